"""Work that goes on beside a `with` block."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event


@contextmanager
def in_background(work):
    """Runs `work(done)` on a thread. Leaving sets `done`, waits, and raises what `work` raised."""
    done = Event()
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work, done)
        try:
            yield
        finally:
            done.set()
            working.result()
