"""A clock and an event loop on which time passes only when nothing is left to do.

Sockets, terminals, files and threads are all real. To the code under test the machine is
infinitely fast, however busy it is: the next timer falls due only once every byte has been read
and every thread has finished or waits on the clock. A child process is not waited for.
"""

import asyncio
import math
import selectors
import threading
import time
from contextlib import contextmanager

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.clock import Clock

BOOT_NS = 1000 * SECOND_NS
WALL_AT_BOOT_NS = 1_780_000_000 * SECOND_NS
GLANCE_S = 0.0005  # of real time, between two looks at another thread
LATE_S = (
    1e-6  # as a real timer is; or code that waits for "the next instant" would wait for nothing
)
OWN_THREADS = ("recorder",)  # those that the daemon starts without the loop


class VirtualClock(Clock):
    """With no loop, `advance` moves it. Add to `wall_offset_ns` to make the date jump."""

    def __init__(self):
        self._now_ns = BOOT_NS
        self.wall_offset_ns = WALL_AT_BOOT_NS
        self._waits = {}

    def now_ns(self):
        return self._now_ns

    def wall_ns(self):
        return self._now_ns + self.wall_offset_ns

    def advance(self, seconds):
        self._now_ns += math.ceil(seconds * SECOND_NS)

    def wait(self, event, seconds=None):
        """A test makes a thread hang, while time goes on, by having it wait here."""
        until_s = math.inf if seconds is None else self.now_s() + seconds
        self._waits[threading.current_thread()] = (event, until_s)
        try:
            while self.now_s() < until_s and not event.wait(GLANCE_S):
                pass
        finally:
            del self._waits[threading.current_thread()]
        return event.is_set()

    def sleepers(self):
        """Each thread that waits for something yet to come, and until when."""
        waits = self._waits.copy().items()
        return {
            thread: until_s
            for thread, (event, until_s) in waits
            if until_s > self.now_s() and not event.is_set()
        }


class _Selector(selectors.PollSelector):
    """Unlike epoll, poll makes a terminal hand over at once what was just written to it."""

    def select(self, timeout=None):
        loop = self.loop
        if timeout == 0:
            return super().select(0)
        sleepers = loop.clock.sleepers()
        if loop.has_work_beside(sleepers):
            return super().select(GLANCE_S)
        if ready := super().select(0):
            return ready
        until_woken_s = min(sleepers.values(), default=math.inf) - loop.time()
        step_s = min(math.inf if timeout is None else timeout, until_woken_s)
        speed = math.inf if loop.hurries else loop.speed
        if step_s == math.inf or not speed:
            return super().select(0.05)
        if speed < math.inf:
            began_s = time.monotonic()
            ready = super().select(max(0, self.passed_s + step_s / speed - began_s))
            now_s = time.monotonic()
            if ready:
                step_s = min(step_s, (now_s - self.passed_s) * speed)
            self.passed_s = now_s
        loop.clock.advance(step_s + LATE_S)
        return ready

    passed_s = 0.0  # the real time at which time last passed


class VirtualLoop(asyncio.SelectorEventLoop):
    """`speed` is the most virtual seconds to a real one: 0 stands still, and 1 suits a browser."""

    def __init__(self, clock=None, speed=math.inf):
        self.clock = clock or VirtualClock()
        self.speed = speed
        self.hurries = 0
        self._jobs = set()
        selector = _Selector()
        selector.loop = self
        super().__init__(selector)

    def time(self):
        return self.clock.now_s()

    def run_in_executor(self, executor, function, *arguments):
        job = _Job(function, arguments)
        future = super().run_in_executor(executor, job)
        self._jobs.add(job)
        future.add_done_callback(lambda _: self._jobs.discard(job))
        return future

    def has_work_beside(self, sleepers):
        threads = [job.thread for job in self._jobs]
        threads += [thread for thread in threading.enumerate() if thread.name in OWN_THREADS]
        return any(thread not in sleepers for thread in threads)

    @contextmanager
    def at_speed(self, speed):
        """For waiting on another process, whose timeouts would else fall due at once."""
        before, self.speed = self.speed, speed
        try:
            yield
        finally:
            self.speed = before


class _Job:
    def __init__(self, function, arguments):
        self._function, self._arguments = function, arguments
        self.thread = None

    def __call__(self):
        self.thread = threading.current_thread()
        return self._function(*self._arguments)
