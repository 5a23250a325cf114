"""How full the data disk may get."""

# Left when a take is stopped for lack of space: twice what the recorder can have queued.
MAX_CLOSING_BYTES = 256e6
CLOSING_SHARE = 0.05  # of a disk so small that the above would be most of it
START_CLOSINGS = 1.25  # a start needs more than that, or its take would be stopped at once


def closing_bytes(usable_bytes: int) -> float:
    return min(MAX_CLOSING_BYTES, usable_bytes * CLOSING_SHARE)


def gate_bytes(usable_bytes: int, limit_percent: float) -> float:
    """How much is used when the disk gate closes. Even a limit of 100% leaves room for a stop."""
    fullest_bytes = usable_bytes - START_CLOSINGS * closing_bytes(usable_bytes)
    return min(usable_bytes * limit_percent / 100, fullest_bytes)
