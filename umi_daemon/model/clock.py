"""The time. Only this module reads it; every other is handed a `Clock`, so a test can set it.

A coroutine waits with `asyncio.sleep`, on a loop that keeps the same time. A thread waits here.
The bridge takes this module along, so it keeps to Python 3.8 and the standard library.
"""

from __future__ import annotations

import threading
import time

MILLISECOND_NS = 1_000_000
SECOND_NS = 1_000_000_000


class Clock:
    def now_ns(self) -> int:
        """`CLOCK_MONOTONIC`, on which every sample is dated."""
        return time.monotonic_ns()

    def wall_ns(self) -> int:
        """The date. It can jump, so nothing is ordered or timed by it."""
        return time.time_ns()

    def wait(self, event: threading.Event, seconds: float | None = None) -> bool:
        """Blocks until `event` is set, or for `seconds`. Says whether it is set."""
        return event.wait(seconds)

    def now_s(self) -> float:
        return self.now_ns() / SECOND_NS

    def wall_s(self) -> float:
        return self.wall_ns() / SECOND_NS

    def sleep(self, seconds: float) -> None:
        self.wait(threading.Event(), seconds)
