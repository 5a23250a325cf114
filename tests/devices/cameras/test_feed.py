import random

import pytest

from tests.support.cameras import noise_jpeg
from umi_daemon.devices.cameras.feed import Feed
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.samples import Defect, Fault
from umi_daemon.model.settings import CameraFormat

JPEG = noise_jpeg()


def new_feed(fps=30):
    samples = []
    return Feed("left_wrist", CameraFormat(width=64, height=48, fps=fps), samples.append), samples


def deliver(feed, at_s, jpeg=JPEG, **options):
    at_ns = round(at_s * SECOND_NS)
    feed.deliver(jpeg, capture_ns=at_ns, arrival_ns=at_ns, device_ns=0, sequence=None, **options)
    return feed.status(at_ns)


def times(start_s, end_s, fps):
    return [start_s + n / fps for n in range(round((end_s - start_s) * fps))]


@pytest.mark.parametrize("healthy_s", [0, 5])
@pytest.mark.parametrize("fps", [30, 120])
def test_half_the_rate_is_slow_within_three_seconds_until_it_recovers(fps, healthy_s):
    feed, _ = new_feed(fps)
    assert not any(deliver(feed, at).slow for at in times(0, healthy_s, fps))
    halved = {at: deliver(feed, at) for at in times(healthy_s, 10, fps / 2)}
    assert all(status.slow for at, status in halved.items() if at > healthy_s + 2.5)
    assert halved[max(halved)].fps == pytest.approx(fps / 2, abs=1)
    assert not [deliver(feed, at) for at in times(10, 12, fps)][-1].slow


@pytest.mark.parametrize("fps", [1, 5, 30, 120])
def test_unstamped_frames_that_come_in_bursts_raise_no_alarm(fps):
    feed, _ = new_feed(fps)
    chance, busy_until = random.Random(1), 0
    for at in times(0, 30, fps):
        if at > busy_until and chance.random() < 2 / fps:
            busy_until = at + chance.uniform(0, 0.7)
        assert not deliver(feed, max(at, busy_until)).slow


def test_one_gap_is_not_a_slow_camera():
    feed, _ = new_feed()
    assert not any(deliver(feed, at).slow for at in times(0, 4, 30) + times(4.6, 9, 30))


@pytest.mark.parametrize(("fps", "slow"), [(26, True), (28, False), (60, False)])
def test_the_line_is_drawn_at_ninety_percent(fps, slow):
    feed, _ = new_feed()
    assert [deliver(feed, at) for at in times(0, 4, fps)][-1].slow is slow


def test_a_camera_is_online_only_while_good_frames_come():
    feed, _ = new_feed()
    assert "damaged" in deliver(feed, 1, b"junk first frame").problem
    assert deliver(feed, 2).online
    assert deliver(feed, 2.1, JPEG[:-9]).online
    wrong = deliver(feed, 4, noise_jpeg((32, 16)))
    assert (wrong.online, wrong.size, wrong.bad_frames) == (False, (32, 16), 3)
    assert wrong.problem == "sends 32x16 pictures; set it to 64x48"
    deliver(feed, 5)
    assert feed.status(7 * SECOND_NS).problem == "has stopped sending frames"


def test_the_kernels_error_flag_marks_a_frame_that_looks_whole():
    feed, samples = new_feed()
    deliver(feed, 1, damaged=True)
    assert (samples[0].jpeg, samples[0].defect) == (JPEG, Defect.INCOMPLETE)


def test_failed_retries_after_a_loss_are_not_further_disconnects():
    feed, samples = new_feed()
    deliver(feed, 1)
    feed.fail("unplugged", SECOND_NS)
    feed.fail("not found", SECOND_NS)
    status = feed.status(SECOND_NS)
    assert (status.online, status.disconnects, status.problem) == (False, 1, "not found")
    faults = [(s.code, s.stream, s.detail) for s in samples if isinstance(s, Fault)]
    assert faults == [("disconnected", "left_wrist", "unplugged")]
