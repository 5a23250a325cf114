"""The far end of `helpers`: a process that does one piece of work after another for the daemon."""

import ctypes
import os
import pickle
import select
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

import psutil

from umi_daemon.model.errors import UmiError

LENGTH_BYTES = 8
STEP_EVERY_S = 0.1
PR_SET_PDEATHSIG = 1

T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    stage: str
    done: float
    total: float


@dataclass(frozen=True)
class Returned(Generic[T]):
    value: T


class HelperBugError(Exception):
    """Holds the traceback of an error that nobody foresaw."""


class Reporter:
    """How work tells the daemon what it is doing."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self._stage = ""
        self._due_s = 0.0

    def progress(self, stage: str, done: float, total: float) -> None:
        if stage != self._stage or time.monotonic() >= self._due_s:
            self._stage, self._due_s = stage, time.monotonic() + STEP_EVERY_S
            self.tell(Step(stage, done, total))

    def tell(self, news: object) -> None:
        self._line.sendall(framed(news))


def framed(message: object) -> bytes:
    content = pickle.dumps(message)
    return len(content).to_bytes(LENGTH_BYTES) + content


def _outcome(work: Callable[[Reporter], object], reporter: Reporter) -> object:
    try:
        return Returned(work(reporter))
    except (UmiError, OSError) as error:
        return error
    except Exception:
        return HelperBugError(traceback.format_exc())


def _leave_with_the_daemon(line: socket.socket) -> None:
    hang_up = select.poll()
    hang_up.register(line, select.POLLRDHUP)
    hang_up.poll()
    _end_the_group()


def _end_the_group() -> None:
    os.killpg(os.getpid(), signal.SIGCONT)
    os.killpg(os.getpid(), signal.SIGTERM)


def main() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGCONT)
    descriptor, niceness = map(int, sys.argv[1:])
    os.nice(niceness)
    psutil.Process().ionice(psutil.IOPRIO_CLASS_BE, 7)
    line = socket.socket(fileno=descriptor)
    line.set_inheritable(False)
    threading.Thread(target=_leave_with_the_daemon, args=[line], daemon=True).start()
    with suppress(ConnectionError), line.makefile("rb") as orders:
        while length := int.from_bytes(orders.read(LENGTH_BYTES)):
            if len(order := orders.read(length)) < length:
                break
            reporter = Reporter(line)
            reporter.tell(_outcome(pickle.loads(order), reporter))
    _end_the_group()  # the daemon is gone, and this thread was the first to notice
