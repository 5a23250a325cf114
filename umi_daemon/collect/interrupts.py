"""Stops a script where it is: at its time limit, at a key, or at Ctrl-C.

A script runs on the main thread, where a signal can raise in the midst of any sleep or loop.
Outside the script nothing raises, so no signal ever lands in the middle of a start or a save.
"""

import os
import select
import signal
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import Enum, auto

KEY_POLL_S = 0.1


class Reason(Enum):
    TIME_UP = auto()
    REDO = auto()
    FINISH = auto()
    QUIT = auto()


LEFT_ARROWS, ESCAPE = (b"\x1b[d", b"\x1bod"), b"\x1b"  # in lower case, as keys are looked up
KEYS = {
    **dict.fromkeys((b"r", *LEFT_ARROWS), Reason.REDO),
    **dict.fromkeys((b"q", ESCAPE), Reason.FINISH),
}
SIGNALS = {
    signal.SIGALRM: Reason.TIME_UP,
    signal.SIGUSR1: Reason.REDO,
    signal.SIGUSR2: Reason.FINISH,
    signal.SIGINT: Reason.QUIT,
    signal.SIGTERM: Reason.QUIT,
}


class Interrupted(BaseException):
    """Like KeyboardInterrupt, it passes a script's `except Exception`, and runs its `finally`."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Interrupts:
    def __init__(self) -> None:
        self.ending: Reason | None = None  # stays once it is asked for
        self._allowed = False

    @contextmanager
    def allowed(self, limit_s: float | None = None) -> Iterator[None]:
        try:
            self._allowed = True
            if self.ending:
                raise Interrupted(self.ending)
            signal.setitimer(signal.ITIMER_REAL, limit_s or 0)
            yield
        finally:
            self._allowed = False
            signal.setitimer(signal.ITIMER_REAL, 0)

    def interrupt(self, reason: Reason) -> None:
        if reason in (Reason.FINISH, Reason.QUIT):
            self.ending = reason
        if self._allowed:
            raise Interrupted(reason)


@contextmanager
def listening() -> Iterator[Interrupts]:
    """Keys are read only from a terminal."""
    interrupts = Interrupts()
    with ExitStack() as undo:
        for number in SIGNALS:
            before = signal.signal(
                number, lambda n, _: interrupts.interrupt(SIGNALS[signal.Signals(n)])
            )
            undo.callback(signal.signal, number, before)
        if sys.stdin.isatty():
            terminal, done = sys.stdin.fileno(), threading.Event()
            undo.callback(
                termios.tcsetattr, terminal, termios.TCSAFLUSH, termios.tcgetattr(terminal)
            )
            tty.setcbreak(terminal)
            reader = threading.Thread(target=_read_keys, args=[terminal, done], daemon=True)
            reader.start()
            undo.callback(reader.join)
            undo.callback(done.set)
        yield interrupts


def _read_keys(terminal: int, done: threading.Event) -> None:
    main = threading.main_thread().ident
    assert main
    numbers = {reason: number for number, reason in SIGNALS.items()}
    while not done.is_set():
        if select.select([terminal], [], [], KEY_POLL_S)[0]:
            if not (key := os.read(terminal, 16)):
                return
            if reason := KEYS.get(key.lower()):
                signal.pthread_kill(main, numbers[reason])
