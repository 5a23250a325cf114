"""Python's search for garbage, in jobs that hold thousands of episodes."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

PARTIAL_FOR_EACH_FULL = 300  # collections. Python's own choice is 10


@contextmanager
def few_full_collections() -> Iterator[None]:
    """Each walks all that was read so far, which trebles the time to read a large manifest."""
    before = gc.get_threshold()
    gc.set_threshold(*before[:2], PARTIAL_FOR_EACH_FULL)
    try:
        yield
    finally:
        gc.set_threshold(*before)
