"""Small pieces of work for a child process, which finds them by this module's name."""

import os
import subprocess
import sys
import time

from umi_daemon.model.errors import NotFoundError


def identify(reporter):
    reporter.progress("identifying", 1, 2)
    return os.getpid(), os.nice(0)


def refuse(reporter):
    raise NotFoundError("absent", "It is not there")


def divide_by_zero(reporter):
    return 1 / 0


def never_end(reporter):
    """Tells the ids of itself and of a worker, and never ends."""
    worker = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    reporter.tell([os.getpid(), worker.pid])
    time.sleep(600)
