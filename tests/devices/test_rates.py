import pytest

from umi_daemon.devices.rates import RateMeter

S = 10**9


def run(meter, hz, since_s, until_s):
    for n in range(round((until_s - since_s) * hz) + 1):
        meter.tick(round((since_s + n / hz) * S), size=1000)


def test_a_young_stream_shows_its_true_rate():
    run(meter := RateMeter(), 30, 10, 10.5)
    assert meter.hz(21 * S // 2) == pytest.approx(30)
    assert meter.bytes_per_s(21 * S // 2) == pytest.approx(30_000)


def test_a_change_of_rate_shows_fully_in_two_seconds():
    run(meter := RateMeter(), 30, 10, 15)
    run(meter, 15, 15, 17)
    assert meter.hz(17 * S) == pytest.approx(15)


def test_a_silent_stream_has_no_rate_and_starts_afresh():
    meter = RateMeter()
    assert meter.hz(S) == 0
    run(meter, 30, 10, 15)
    assert meter.hz(17 * S) == 0
    run(meter, 100, 20, 21)
    assert meter.hz(21 * S) == pytest.approx(100)


def test_a_stream_that_is_read_in_batches_shows_its_rate_whenever_it_is_asked():
    meter, batch_ns = RateMeter(), 95 * S // 1000
    for n in range(1198):
        true_ns = n * S // 120
        meter.tick(last_ns := true_ns + -true_ns % batch_ns)
    for later_ns in range(0, batch_ns, S // 100):
        assert meter.hz(last_ns + later_ns) == pytest.approx(120, rel=0.01)
