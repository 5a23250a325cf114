"""A stand-in for the daemon's child processes, which would each take a second to start."""

import asyncio
import pickle
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

from umi_daemon.processes.child import Reporter


class ThreadPool:
    """Does the work on a thread, during which virtual time stands still unless `holds_time` is off.

    Work is paused, or ended, at its next report. Work and news are pickled, as for a process.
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
        reporter = _Reporter(loop, listen, self._unpaused)
        thread = ThreadPoolExecutor(1)
        if self._holds_time:
            done = loop.run_in_executor(thread, _copied(work), reporter)
        else:
            done = asyncio.wrap_future(thread.submit(_copied(work), reporter))
        try:
            return _copied(await asyncio.shield(done))
        finally:
            reporter.ended = True
            self.calls += 1
            await asyncio.gather(done, return_exceptions=True)
            thread.shutdown(wait=False)


class _Reporter(Reporter):
    def __init__(self, loop, listen, unpaused):
        super().__init__(None)
        self._loop, self._listen, self._unpaused = loop, listen, unpaused
        self.ended = False

    def tell(self, news):
        while not (self.ended or self._unpaused.is_set()):
            self._loop.clock.wait(self._unpaused, 0.1)
        if self.ended:
            raise CancelledError
        if self._listen:
            asyncio.run_coroutine_threadsafe(self._listen(_copied(news)), self._loop).result()


def _copied(value):
    return pickle.loads(pickle.dumps(value))
