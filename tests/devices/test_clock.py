import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from umi_daemon.devices.clock import DeviceClock

MS, S = 10**6, 10**9
EPOCH_NS = 1_780_000_000 * S


def errors_ms(seconds, stamp=lambda t: t, delay=lambda t: 0):
    """How far each of 100 samples a second is dated from the truth, by its true time in seconds."""
    clock, jitter, errors, arrival_ns = DeviceClock(), random.Random(1), {}, 0
    for true_ns in range(S, seconds * S, 10 * MS):
        if (late_ns := delay(true_ns)) is not None:
            arrival_ns = max(arrival_ns, true_ns + late_ns + int(jitter.expovariate(1 / (3 * MS))))
            capture_ns = clock.to_host(EPOCH_NS + stamp(true_ns), arrival_ns)
            errors[true_ns / S] = (capture_ns - true_ns) / MS
    return errors


def worst(errors, since_s):
    return max(abs(error) for at_s, error in errors.items() if at_s >= since_s)


@pytest.mark.parametrize("ppm", [-100, 0, 100])
def test_jitter_is_removed_and_drift_is_followed(ppm):
    assert worst(errors_ms(200, stamp=lambda t: t + t * ppm // 10**6), since_s=2) < 1


def test_a_host_that_stalls_for_five_seconds_still_dates_the_backlog_rightly():
    errors = errors_ms(40, delay=lambda t: 25 * S - t if 20 * S < t < 25 * S else 0)
    assert worst(errors, since_s=2) < 1


@pytest.mark.parametrize("since_s", [4, 9, 20])
def test_a_long_congestion_is_not_taken_for_a_step_or_a_drift(since_s):
    def congested(true_ns):
        into_ns = true_ns - since_s * S
        return 50 * MS + into_ns // 50 if 0 < into_ns < 10 * S else 0

    assert worst(errors_ms(60, delay=congested), since_s=2) < 2


@pytest.mark.parametrize("step_ns", [-3 * 3600 * S, -50 * MS, 50 * MS, 3 * 3600 * S])
def test_a_clock_that_is_set_is_followed_at_once(step_ns):
    errors = errors_ms(30, stamp=lambda t: t + step_ns * (t > 20 * S))
    assert worst(errors, since_s=2) < 20
    assert worst(errors, since_s=21) < 1


def test_a_clock_that_stood_still_during_a_silence_is_followed_within_seconds():
    errors = errors_ms(
        40,
        stamp=lambda t: t - 2 * S * (t > 20 * S),
        delay=lambda t: None if 20 <= t / S < 23 else 0,
    )
    assert worst(errors, since_s=28) < 1


def test_a_late_first_sample_does_not_bunch_up_those_after_it():
    clock = DeviceClock()
    arrivals = [S + 9 * MS, *range(S + 10 * MS, 2 * S, 10 * MS)]
    captures = [clock.to_host(n * 10 * MS, arrival) for n, arrival in enumerate(arrivals)]
    assert min(b - a for a, b in pairwise(captures[1:])) >= 7 * MS
    assert captures[-1] == arrivals[-1]


def test_a_stamp_that_never_moves_leaves_the_arrival_times():
    clock = DeviceClock()
    assert [clock.to_host(5, n * S) for n in range(1, 9)] == [n * S for n in range(1, 9)]


@given(st.lists(st.tuples(st.integers(-S, 3 * S), st.integers(1, 2 * S))))
def test_captures_always_increase_and_never_follow_their_arrival(steps):
    clock, device_ns, arrival_ns, last_ns = DeviceClock(), 0, S, 0
    for device_step, arrival_step in steps:
        device_ns, arrival_ns = device_ns + device_step, arrival_ns + arrival_step
        capture_ns = clock.to_host(device_ns, arrival_ns)
        assert last_ns < capture_ns <= arrival_ns
        last_ns = capture_ns
