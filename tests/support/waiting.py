"""Waiting on a condition. The deadline is generous, as only a failing test ever reaches it."""

import asyncio
import time

PATIENCE_S = 60
POLL_S = 0.02


def wait_for(condition, timeout_s=PATIENCE_S):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout_s} s"
        time.sleep(POLL_S)
    return value


async def until(condition, timeout_s=PATIENCE_S):
    """`wait_for`, on the event loop."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout_s} s"
        await asyncio.sleep(POLL_S)
    return value
