"""A stand-in for the daemon's child processes, which would each take a second to start."""

import ast
import asyncio
import pickle
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

from umi_daemon.model.clock import Clock
from umi_daemon.processes.child import Reporter, Step


def _in_turn(function):
    lock = threading.RLock()

    def locked(*arguments, **options):
        with lock:
            return function(*arguments, **options)

    return locked


# Python 3.11 counts a parse's depth in one place for all threads, and fails if two overlap. numpy
# parses the head of each array that it loads. A real child has its interpreter to itself.
ast.parse = _in_turn(ast.parse)


class ThreadPool:
    """Does the work on a thread, during which virtual time stands still unless `holds_time` is off.

    Work is paused, or ended, at its next report. Work and news are pickled, as for a process.
    It runs at the test's own priority, so that it cannot starve, and is handed the loop's clock.
    """

    def __init__(self, niceness=0, holds_time=True):
        self.calls = 0
        self._holds_time = holds_time
        self._unpaused = threading.Event()
        self._unpaused.set()

    async def run(self):
        await asyncio.Event().wait()

    def pause(self, paused):
        self._unpaused.clear() if paused else self._unpaused.set()

    async def call(self, work, listen=None):
        loop = asyncio.get_running_loop()
        clock = getattr(loop, "clock", Clock())
        ended = threading.Event()

        def tell(news):
            while not (ended.is_set() or self._unpaused.is_set()):
                clock.wait(self._unpaused, 0.1)
            if ended.is_set():
                raise CancelledError
            if listen:
                asyncio.run_coroutine_threadsafe(listen(_copied(news)), loop).result()

        reporter = _EveryStep(tell, clock)
        thread = ThreadPoolExecutor(1)
        if self._holds_time:
            done = loop.run_in_executor(thread, _copied(work), reporter)
        else:
            done = asyncio.wrap_future(thread.submit(_copied(work), reporter))
        try:
            return _copied(await asyncio.shield(done))
        finally:
            ended.set()
            self.calls += 1
            await asyncio.gather(done, return_exceptions=True)
            thread.shutdown(wait=False)


class _EveryStep(Reporter):
    """While time stands still, the next step would never be due."""

    def progress(self, stage, done, total):
        self.tell(Step(stage, done, total))


def _copied(value):
    return pickle.loads(pickle.dumps(value))
