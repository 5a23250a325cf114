"""Worker processes that stay warm, yield to the recorder, and never outlive their owner."""

import multiprocessing
import multiprocessing.forkserver
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    InvalidStateError,
    ProcessPoolExecutor,
)
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

IDLE_NICENESS = 19
PRELOADED = [__name__, "umi_daemon.export.prepare.preparer", "umi_daemon.export.video.transcode"]


class Workers(Executor):
    """Starts no process until it is needed, and starts afresh after one was killed.

    Workers are forked from a server that has imported the codecs once. The owner need not.
    """

    def __init__(self, count: int | None = None, idle: bool = True) -> None:
        self._count = count or usable_cores()
        self._idle = idle
        # A worker has one core, on which the threads of NumPy and OpenCV would only spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(PRELOADED)
        # Only this process holds the far end, which closes when it dies, however it dies.
        self._lifeline, self._held = self._context.Pipe(duplex=False)
        self._lock = threading.Lock()
        self._pool = self._new_pool()

    def warm_up(self) -> None:
        """Returns at once, while the codecs are imported on another core."""
        multiprocessing.forkserver.ensure_running()

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        with self._lock:
            try:
                future = self._pool.submit(fn, *args, **kwargs)
            except BrokenExecutor:
                if self._held.closed:
                    raise
                self._pool = self._new_pool()
                future = self._pool.submit(fn, *args, **kwargs)
        return _safe_to_cancel(future)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Running jobs are stopped, not awaited. The cache takes no harm from that."""
        with self._lock:
            self._held.close()
            self._pool.shutdown(wait)

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(
            self._count, self._context, _enlist, (self._lifeline, self._idle)
        )


def _safe_to_cancel(future: Future[T]) -> Future[T]:
    """Before Python 3.12, a pool that breaks trips over a cancelled job and answers no other."""
    fail = future.set_exception

    def fail_unless_cancelled(exception: BaseException | None) -> None:
        with suppress(InvalidStateError):
            fail(exception)

    future.set_exception = fail_unless_cancelled  # type: ignore[method-assign]
    return future


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _enlist(lifeline: Connection, idle: bool) -> None:
    def leave_with_the_owner() -> None:
        lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the owner to act on
    if idle:
        os.nice(IDLE_NICENESS)
    threading.Thread(target=leave_with_the_owner, daemon=True).start()
