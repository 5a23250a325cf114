"""A child of the daemon: it does one piece of work after another, and reports over a socket."""

import ctypes
import os
import pickle
import select
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

import psutil

from umi_daemon.model.clock import Clock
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


class ChildBugError(Exception):
    """Holds the traceback of an error that nobody foresaw."""


class Reporter:
    """All that work is handed: a way to tell the daemon what it is doing, and the time."""

    def __init__(self, tell: Callable[[object], None], clock: Clock) -> None:
        self.tell = tell
        self.clock = clock
        self._stage = ""
        self._due_s = 0.0

    def progress(self, stage: str, done: float, total: float) -> None:
        if stage != self._stage or self.clock.now_s() >= self._due_s:
            self._stage, self._due_s = stage, self.clock.now_s() + STEP_EVERY_S
            self.tell(Step(stage, done, total))


def framed(message: object) -> bytes:
    content = pickle.dumps(message)
    return len(content).to_bytes(LENGTH_BYTES) + content


def _outcome(work: Callable[[Reporter], object], reporter: Reporter) -> object:
    try:
        return Returned(work(reporter))
    except (UmiError, OSError) as error:
        return error
    except Exception:
        return ChildBugError(traceback.format_exc())


def _exit_with_the_daemon(connection: socket.socket) -> None:
    hang_up = select.poll()
    hang_up.register(connection, select.POLLRDHUP)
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
    connection = socket.socket(fileno=descriptor)
    connection.set_inheritable(False)
    threading.Thread(target=_exit_with_the_daemon, args=[connection], daemon=True).start()
    with suppress(ConnectionError), connection.makefile("rb") as requests:
        while length := int.from_bytes(requests.read(LENGTH_BYTES)):
            if len(request := requests.read(length)) < length:
                break
            reporter = Reporter(lambda news: connection.sendall(framed(news)), Clock())
            reporter.tell(_outcome(pickle.loads(request), reporter))
    _end_the_group()  # the daemon is gone, and this thread was the first to notice
