import av
import pytest

from firmware_protocol.headset_messages import StartVideo, StopVideo
from firmware_protocol.headset_video import RecordParser
from tests.support.wire import headset_vector
from umi_daemon.devices.headset.eyes import SLOTS, WantedVideo
from umi_daemon.devices.headset.video import MAX_PREROLL_PACKETS, H264Stream

MS, S = 10**6, 10**9
SETS, KEY, SECOND, THIRD = RecordParser().feed(headset_vector("h264_stream")[0])


@pytest.fixture
def video():
    return H264Stream(WantedVideo(SLOTS, (640, 480)), port=5000, now_ns=0)


def play(video, *records):
    return [packet for record in records if (packet := video.receive(record, S))]


def test_the_preroll_starts_at_the_last_keyframe_and_decodes_by_itself(video):
    play(video, SETS, KEY, SECOND, KEY, SECOND, THIRD)
    decoder = av.CodecContext.create("h264", "r")
    packets = [*(av.Packet(packet.data) for packet in video.preroll), None]
    assert [frame.width for packet in packets for frame in decoder.decode(packet)] == [256] * 3
    assert [packet.sequence for packet in video.preroll] == [3, 4, 5]
    assert len({packet.capture_ns for packet in video.preroll}) == 3


def test_the_size_comes_from_the_stream_and_not_from_the_request(video):
    play(video, SETS, KEY)
    assert [meter.status(S).size for meter in video.meters.values()] == [(128, 96)] * 2


def test_nothing_passes_that_could_not_be_decoded(video):
    assert play(video, KEY, SECOND, SETS, THIRD) == []
    assert [packet.data for packet in play(video, SETS + KEY)] == [SETS + KEY]
    video.interrupt()
    assert video.preroll == []
    resumed = [(packet.sequence, packet.data) for packet in play(video, THIRD, KEY, SECOND)]
    assert resumed == [(6, SETS + KEY), (7, SECOND)]


def test_a_stream_without_keyframes_does_not_fill_the_memory(video):
    packets = play(video, SETS, KEY, *[SECOND] * 2 * MAX_PREROLL_PACKETS)
    assert (len(packets), video.preroll) == (2 * MAX_PREROLL_PACKETS + 1, [])


def test_missing_video_is_asked_for_again_ever_more_slowly(video):
    asked = {t / S: r for t in range(0, 80 * S, 100 * MS) if (r := video.due_request(t))}
    starts = [at_s for at_s, r in asked.items() if r == StartVideo(5000, 1280, 480, 30, 2)]
    assert starts == [0.5, 4, 10.5, 23, 47.5, 72]
    assert [at_s + 0.5 for at_s, r in asked.items() if r == StopVideo()] == starts[1:]


def test_video_that_flows_is_left_alone_until_three_silent_seconds(video):
    video.due_request(S)
    video.receive(SETS + KEY, 100 * S)
    assert [video.due_request(at_s * S) for at_s in (102, 103)] == [None, StopVideo()]


def test_one_eye_is_asked_for_alone():
    video = H264Stream(WantedVideo(("head_right",), (1024, 768)), 5000, 0)
    assert video.due_request(S) == StartVideo(5000, 1024, 768, 30, 1)
