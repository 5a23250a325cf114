"""The ways to crash. Each is a context manager, and is given the folders that the daemon writes.

`reason` is why the open take is then discarded, and `prefix` a command to run the daemon under.
`recover` is called once all the daemon's processes have ended.
"""

import os
import signal
from contextlib import nullcontext, suppress

import psutil

from tests.support.power import Power


class Kill(nullcontext):
    """`kill -9` of the daemon alone. Its workers must notice that by themselves."""

    reason = "daemon_killed"
    prefix = ()

    def __init__(self, folder, disks, seed):
        super().__init__(self)
        for disk in disks:
            disk.mkdir()

    def strike(self, daemon):
        os.kill(daemon, signal.SIGKILL)

    def recover(self):
        pass


class PowerCut(Power):
    """Both disks lose what was not synced, and every process ends."""

    reason = "power_lost"

    def strike(self, daemon):
        def kill():
            os.kill(daemon, signal.SIGKILL)
            for process in living_in(daemon):
                with suppress(psutil.NoSuchProcess):
                    process.kill()

        self.cut(kill)

    def recover(self):
        self.restore()


def strike_with(workers, blow, daemon):
    """These workers end at the same instant, which the daemon does not live to see."""

    def send(number):
        for worker in workers:
            with suppress(ProcessLookupError):
                os.killpg(worker.pid, number)

    send(signal.SIGSTOP)
    blow.strike(daemon)
    send(signal.SIGKILL)


def living_in(session):
    found = []
    for pid in psutil.pids():
        with suppress(ProcessLookupError, psutil.NoSuchProcess):
            if os.getsid(pid) == session and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                found.append(psutil.Process(pid))
    return found
