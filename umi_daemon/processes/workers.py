"""Worker processes that stay warm, share their owner's priority, and never outlive it."""

import multiprocessing
import multiprocessing.forkserver
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from functools import partial
from multiprocessing.connection import Connection
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Workers(Executor):
    """Starts no process until it is needed, and starts afresh after one was killed.

    Workers are forked from a server that has imported `preload` once. The owner need not.
    """

    def __init__(self, preload: Sequence[str], count: int | None = None) -> None:
        self._count = count or usable_cores()
        # A worker has one core, on which the threads of NumPy and OpenCV would only spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([__name__, *preload])
        # Only this process holds the writing end, which closes when it dies, however it dies.
        self._owner_gone, self._owner_alive = self._context.Pipe(duplex=False)
        self._lock = threading.Lock()
        self._processes = self._new_processes()
        # Jobs wait, and are cancelled, in front of the process pool. Before Python 3.12, one that
        # breaks while it holds a cancelled job answers no other. The spare thread keeps it fed.
        self._queue = ThreadPoolExecutor(self._count + 1)

    def warm_up(self) -> None:
        """Returns at once, while `preload` is imported on another core."""
        multiprocessing.forkserver.ensure_running()

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._queue.submit(lambda: self._start(partial(fn, *args, **kwargs)).result())

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Running jobs are stopped, not awaited. They and all that wait fail."""
        with self._lock:
            self._owner_alive.close()
            self._processes.shutdown(wait)
        self._queue.shutdown(wait)

    def _start(self, job: Callable[[], T]) -> Future[T]:
        with self._lock:
            if self._owner_alive.closed:
                raise BrokenExecutor("the workers have been shut down")
            try:
                return self._processes.submit(job)
            except BrokenExecutor:
                self._processes = self._new_processes()
                return self._processes.submit(job)

    def _new_processes(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._count, self._context, _set_up, (self._owner_gone,))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _set_up(owner_gone: Connection) -> None:
    def exit_with_the_owner() -> None:
        owner_gone.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the owner to act on
    threading.Thread(target=exit_with_the_owner, daemon=True).start()
