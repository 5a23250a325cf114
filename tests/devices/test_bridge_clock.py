import random
from itertools import pairwise

import pytest

from umi_daemon.devices.bridge_clock import BridgeClock

MS = 1_000_000


def errors_ms(delay_ms, theirs_ms=lambda ms: ms + 777_000, seconds=30):
    """By true time, of a sample at 500 Hz. A batch goes 20 ms after the last one's answer."""
    clock, errors, dated_ms, ms = None, {}, 0, 20
    while ms < 1000 * seconds:
        sent_ns, arrival_ns = round(theirs_ms(ms) * MS), round((ms + delay_ms(ms)) * MS)
        clock = clock or BridgeClock(sent_ns, arrival_ns)
        clock.observe(sent_ns, arrival_ns)
        for dated_ms in range(dated_ms + 2, ms + 1, 2):  # noqa: B020
            errors[dated_ms] = clock.date("qpos", round(theirs_ms(dated_ms) * MS)) / MS - dated_ms
        ms = arrival_ns // MS + 20
    return errors


@pytest.mark.parametrize("drift", [-150e-6, 0, 150e-6])
@pytest.mark.parametrize(
    ("late_ms", "until_ms"), [(0, 0), (8000, 5100), (80, 15_000)], ids=["good", "stall", "slow"]
)
def test_neither_jitter_nor_drift_nor_a_bad_link_shifts_a_time(drift, late_ms, until_ms):
    chance = random.Random(1)

    def delay_ms(ms):
        return 0.5 + chance.expovariate(1 / 3) + late_ms * (5000 < ms < until_ms)

    errors = errors_ms(delay_ms, lambda ms: ms * (1 + drift) + 777_000)
    assert max(abs(error) for ms, error in errors.items() if ms > 1000) < 5


def test_a_late_first_batch_is_made_up_for_without_bunching():
    errors = errors_ms(lambda ms: 6 if ms == 20 else 1, seconds=1)
    times = [ms + error for ms, error in errors.items()]
    assert min(b - a for a, b in pairwise(times)) >= 1.5
    assert errors[500] == pytest.approx(1)


def test_a_bridge_whose_computer_slept_is_soon_dated_rightly_again():
    errors = errors_ms(lambda ms: 1, lambda ms: ms - 60_000 * (ms > 2000), seconds=3)
    assert errors[2100] == errors[2900] == pytest.approx(1)
