import random

import pytest

from firmware_protocol.headset import FrameParser
from firmware_protocol.headset_messages import EyeImage, decode_from_headset
from tests.support.wire import headset_vector
from umi_daemon.devices.headset.eyes import JpegEyes, WantedVideo
from umi_daemon.devices.headset.pose_clock import PoseClock

MS, S = 10**6, 10**9
JPEG = decode_from_headset(FrameParser().feed(headset_vector("jpeg_pair_xense")[0])[0]).jpeg


def headset_time(true_ns):
    return 1_780_000_000 * S + true_ns + true_ns * 40 // 10**6


def synchronised(one_way_ms, echoes):
    """A clock after 20 s of poses over a link with jitter."""
    clock, jitter = PoseClock(), random.Random(2)

    def delay():
        return one_way_ms * MS + int(jitter.expovariate(1 / (2 * MS)))

    for n, true_ns in enumerate(range(0, 20 * S, 11 * MS)):
        clock.observe(headset_time(true_ns), true_ns + delay())
        if n % 23 == 0 and clock.begin_probe(true_ns) and echoes:
            echoed_ns = true_ns + delay()
            clock.receive_echo(headset_time(echoed_ns) // MS, echoed_ns + delay())
    return clock


def error_ms(clock):
    return (clock.estimate(headset_time(20 * S)) - 20 * S) / MS


def image(stamp_ns, eye=0, jpeg=JPEG):
    return EyeImage("PA1", eye, 640, 480, 1, stamp_ns, jpeg)


def test_echoes_take_the_links_delay_out():
    clock = synchronised(8, echoes=True)
    assert (clock.method, error_ms(clock)) == ("echo", pytest.approx(0, abs=1))


def test_without_echoes_the_shortest_delay_stays_in():
    clock = synchronised(8, echoes=False)
    assert (clock.method, error_ms(clock)) == ("arrival", pytest.approx(8, abs=1))


def probed(minutes, one_way_ms, jitter_ms, echoes=True):
    """The probes of each minute, and the clock's error at each tick. `one_way_ms` takes a time."""
    clock, jitter, probes, errors_ms = PoseClock(), random.Random(3), [0] * minutes, []

    def after(sent_ns):
        return sent_ns + int((one_way_ms(sent_ns) + jitter.expovariate(1 / jitter_ms)) * MS)

    for true_ns in range(0, minutes * 60 * S, 25 * MS):
        clock.observe(headset_time(true_ns), after(true_ns))
        if true_ns % (250 * MS) == 0:
            if clock.begin_probe(true_ns):
                probes[true_ns // (60 * S)] += 1
                if echoes:
                    echoed_ns = after(true_ns)
                    clock.receive_echo(headset_time(echoed_ns) // MS, after(echoed_ns))
            errors_ms.append(abs(clock.estimate(headset_time(true_ns)) - true_ns) / MS)
    return probes, errors_ms


def test_a_cable_gets_a_burst_of_probes_and_then_few():
    probes, errors_ms = probed(5, lambda _: 0.3, jitter_ms=0.2)
    assert probes[0] >= 40 and max(probes[1:]) <= 16
    assert max(errors_ms[40:]) < 1


def test_a_link_that_has_become_slower_is_measured_again():
    _, errors_ms = probed(4, lambda true_ns: 3 if true_ns < 120 * S else 9, jitter_ms=1)
    assert max(errors_ms[40:480]) < 1 and max(errors_ms[-160:]) < 1


def test_an_app_that_ignores_probes_is_asked_once_a_minute():
    assert probed(3, lambda _: 0.3, jitter_ms=0.2, echoes=False)[0] == [3, 1, 1]


def test_the_reference_echo_gives_the_reference_offset():
    expect = headset_vector("time_echo")[1]
    sent_ns, received_ns = (expect["clock"][f"host_{k}_ms"] * MS for k in ("sent", "received"))
    clock, stamp_ms = PoseClock(), expect["messages"][0]["stamp"]
    clock.observe(stamp_ms * MS - S, received_ns - S + 5 * MS)
    assert clock.begin_probe(sent_ns) and not clock.begin_probe(sent_ns + S)
    clock.receive_echo(stamp_ms, received_ns)
    assert (
        stamp_ms * MS - clock.estimate(stamp_ms * MS)
        == expect["clock"]["headset_minus_host_ms"] * MS
    )


def test_a_step_of_the_headsets_clock_forgets_the_echoes():
    clock = synchronised(8, echoes=True)
    clock.observe(headset_time(20 * S) + 3600 * S, 20 * S + 8 * MS)
    assert (clock.method, clock.delay_ns) == ("arrival", 0)


def test_eyes_on_the_pose_clock_are_dated_by_it_however_long_they_took_to_encode():
    eyes = JpegEyes(synchronised(1, echoes=True))
    frame = eyes.receive(image(headset_time(20 * S)), WantedVideo(), 20 * S + 45 * MS)
    assert frame.capture_ns == pytest.approx(20 * S, abs=MS)
    assert eyes.meters["head_left"].clock_ahead_s == pytest.approx(-0.045, abs=0.001)


@pytest.mark.parametrize(("shift_s", "ahead_s"), [(2.5, 2.5), (-9, -9), (-1_779_999_000, None)])
def test_eyes_on_another_clock_are_dated_in_pairs_by_their_arrivals(shift_s, ahead_s):
    eyes = JpegEyes(synchronised(0, echoes=False))
    for true_ns in range(20 * S, 21 * S, 33 * MS):
        for eye, taken_ns in enumerate([true_ns, true_ns - 66 * MS]):  # the left eye leads
            stamp_ns = headset_time(taken_ns) + int(shift_s * S)
            frame = eyes.receive(image(stamp_ns, eye), WantedVideo(), true_ns)
            assert frame.capture_ns == pytest.approx(taken_ns, abs=MS)
    assert eyes.meters["head_left"].clock_ahead_s == pytest.approx(ahead_s, abs=0.01)


def test_a_cut_picture_is_passed_on_and_counted_but_does_not_bring_its_eye_online():
    eyes = JpegEyes(PoseClock())
    assert eyes.receive(image(1, jpeg=JPEG[:-9]), WantedVideo(), S).defect == "incomplete"
    status = eyes.meters["head_left"].status(S)
    assert (status.online, status.bad_frames, status.clock_ahead_s) == (False, 1, None)


def test_an_eye_of_the_wrong_size_is_online_with_frames_that_a_take_cannot_use():
    eyes = JpegEyes(PoseClock())
    assert (
        eyes.receive(image(1), WantedVideo(("head_left",), (1024, 768)), S).defect == "wrong_size"
    )
    status = eyes.meters["head_left"].status(S)
    assert (status.online, status.size) == (True, (640, 480))
