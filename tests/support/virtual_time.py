"""A clock and an event loop on which time passes only when nothing is left to do.

Sockets, terminals, files and threads are all real. To the code under test the machine is
infinitely fast, however busy it is: the next timer falls due only once every byte has been read
and every thread has finished or waits on the clock. The threads that count are those of
`run_in_executor` and `to_thread`, and `OWN_THREADS`. A child process is not waited for.
"""

import asyncio
import math
import selectors
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.clock import Clock

BOOT_NS = 1000 * SECOND_NS
WALL_AT_BOOT_NS = 1_780_000_000 * SECOND_NS
OWN_THREADS = ("recorder",)  # those that the daemon starts without the loop
POLL_S = 0.01  # of real time, between two looks at what cannot wake the one who looks
# Timers are late, as real ones are. Or else a wait for "the next instant" would be for nothing.
LATE_S = 1e-6


@dataclass
class _Wait:
    event: threading.Event
    until_s: float
    woken: threading.Event = field(default_factory=threading.Event)

    def is_over(self, now_s):
        return self.event.is_set() or now_s >= self.until_s


class VirtualClock(Clock):
    """With no loop, `advance` moves it. Add to `wall_offset_ns` to make the date jump."""

    def __init__(self):
        self.wall_offset_ns = WALL_AT_BOOT_NS
        self.on_wait = lambda: None
        self._now_ns = BOOT_NS
        self._waits = {}

    def now_ns(self):
        return self._now_ns

    def wall_ns(self):
        return self._now_ns + self.wall_offset_ns

    def advance(self, seconds):
        self._now_ns += math.ceil(seconds * SECOND_NS)
        self.sleepers()

    def wait(self, event, seconds=None):
        """A test makes a thread hang, while time goes on, by having it wait here."""
        wait = _Wait(event, math.inf if seconds is None else self.now_s() + seconds)
        self._waits[threading.current_thread()] = wait
        try:
            self.on_wait()
            while not wait.is_over(self.now_s()):
                wait.woken.wait(POLL_S)
                wait.woken.clear()
        finally:
            del self._waits[threading.current_thread()]
        return event.is_set()

    def sleepers(self):
        """Wakes each thread whose wait is over. Returns the others, and until when they wait."""
        sleepers = {}
        for thread, wait in self._waits.copy().items():
            if wait.is_over(self.now_s()):
                wait.woken.set()
            else:
                sleepers[thread] = wait.until_s
        return sleepers


def loop_clock():
    """The clock that the running loop keeps, be it virtual or real."""
    return getattr(asyncio.get_running_loop(), "clock", None) or Clock()


async def as_a_client(function, *arguments, **options):
    """`to_thread` for a call that blocks until the loop answers it: time goes on, at speed 1."""
    with ThreadPoolExecutor(1) as thread, asyncio.get_running_loop().at_speed(1):
        return await asyncio.wrap_future(thread.submit(function, *arguments, **options))


class VirtualLoop(asyncio.SelectorEventLoop):
    """`speed` is the most virtual seconds to a real one: 0 stands still, and 1 suits a browser.

    While `hurries` is above zero there is no such limit.
    """

    def __init__(self, clock=None, speed=math.inf):
        self.clock = clock or VirtualClock()
        self.speed = speed
        self.hurries = 0
        self.waits_for_threads = True  # turn it off while they hang on something real
        self._jobs = set()
        super().__init__(_Selector(self))
        self.clock.on_wait = self._write_to_self

    def time(self):
        return self.clock.now_s()

    @contextmanager
    def at_speed(self, speed):
        """For waiting on another process, whose timeouts would else fall due at once."""
        before, self.speed = self.speed, speed
        try:
            yield
        finally:
            self.speed = before

    def run_in_executor(self, executor, function, *arguments):
        def run():
            job.thread = threading.current_thread()
            return function(*arguments)

        job = _Job()
        future = super().run_in_executor(executor, run)
        job.executor = executor or self._default_executor
        self._jobs.add(job)
        future.add_done_callback(lambda _: self._jobs.discard(job))
        return future

    def has_work_beside(self, sleepers):
        """A job that is queued behind sleeping threads sleeps too."""
        asleep = Counter(job.executor for job in self._jobs if job.thread in sleepers)
        return any(
            job.thread not in sleepers and asleep[job.executor] < job.executor._max_workers
            for job in self._jobs
        ) or any(
            each.name in OWN_THREADS and each not in sleepers for each in threading.enumerate()
        )


class _Job:
    executor = thread = None


class _Selector(selectors.PollSelector):
    """Unlike epoll, poll makes a terminal hand over at once what was just written to it."""

    def __init__(self, loop):
        super().__init__()
        self._loop = loop
        self._advanced_at_s = 0.0  # in real time

    def select(self, timeout=None):
        loop = self._loop
        if timeout == 0:
            return super().select(0)
        # In this order: what a thread wrote before it fell asleep is then seen by the poll.
        sleepers = loop.clock.sleepers()
        if loop.waits_for_threads and loop.has_work_beside(sleepers):
            return super().select(POLL_S)
        if ready := super().select(0):
            return ready
        until_woken_s = min(sleepers.values(), default=math.inf) - loop.time()
        step_s = min(math.inf if timeout is None else timeout, until_woken_s)
        speed = math.inf if loop.hurries else loop.speed
        if step_s == math.inf or speed == 0:
            return super().select(POLL_S)
        if speed < math.inf:
            ready, step_s = self._wait_in_real_time(step_s, speed)
        loop.clock.advance(max(step_s, 0) + LATE_S)
        return ready

    def _wait_in_real_time(self, step_s, speed):
        """Returns what became ready, and how much of the step passed until then."""
        began_s = self._advanced_at_s
        ready = super().select(max(0, began_s + step_s / speed - time.monotonic()))
        self._advanced_at_s = time.monotonic()
        return ready, min(step_s, (self._advanced_at_s - began_s) * speed)
