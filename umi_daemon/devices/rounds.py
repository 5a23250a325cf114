"""Waking up costs more than handling a sample does, so fast streams are read in rounds, together.

Only a stream with stamps may wait for a round, as any other is dated by its arrival.
"""

import time

# Out of step with every device's rate, so that some samples are read fresh: those set the clocks.
ROUND_S = 0.0237


def until_next_round_s() -> float:
    return -time.monotonic() % ROUND_S
