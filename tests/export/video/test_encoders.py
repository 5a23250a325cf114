"""What each quality makes of the same pictures, and which encoder gets the work."""

import io

import av
import cv2
import numpy as np
import pytest

from tests.support.episodes import frame_number, numbered_jpeg
from umi_daemon.export.plan.cameras import VideoSpec
from umi_daemon.export.video import encoders
from umi_daemon.export.video.encoders import choose_encoder, encode
from umi_daemon.model.settings import Quality

SIZE = (320, 240)


def encoded(pictures, quality, codec="h264"):
    spec = VideoSpec(source_size=SIZE, fps=30, codec=codec, quality=quality)
    frames = [av.VideoFrame.from_ndarray(p, "bgr24").reformat(format="yuv420p") for p in pictures]
    video = io.BytesIO()
    encode(frames, video, spec, choose_encoder("libx264", spec.codec))
    return io.BytesIO(video.getvalue())


@pytest.mark.parametrize("codec", ["h264", "av1"])
def test_a_compact_video_has_its_frames_in_order_and_a_keyframe_each_second(codec):
    jpegs = (np.frombuffer(numbered_jpeg(n, SIZE), np.uint8) for n in range(62))
    pictures = [cv2.imdecode(jpeg, cv2.IMREAD_COLOR) for jpeg in jpegs]
    with av.open(encoded(pictures, "compact", codec)) as video:
        packets = list(video.demux())
        frames = [frame for packet in packets for frame in packet.decode()]
    assert [frame_number(frame.to_ndarray(format="rgb24")) for frame in frames] == list(range(62))
    assert [n for n, packet in enumerate(packets) if packet.is_keyframe] == [0, 30, 60]
    assert all(packet.pts == packet.dts for packet in packets)


def test_compact_spends_hardly_a_byte_on_a_sensors_noise():
    random = np.random.default_rng(0)
    still = cv2.resize(random.uniform(40, 210, (24, 32, 3)), SIZE, interpolation=cv2.INTER_LINEAR)
    clean, noisy = (
        [(still + random.normal(0, levels, (240, 320, 1))).astype(np.uint8) for _ in range(30)]
        for levels in (0, 3)
    )
    sizes = [len(encoded(each, "compact").getvalue()) for each in (clean, noisy)]
    assert sizes[1] < 1.5 * sizes[0]
    assert sizes[1] < len(encoded(noisy, "standard").getvalue()) / 4


@pytest.mark.parametrize(("quality", "levels"), [("standard", 4), ("compact", 10)])
def test_a_faint_touch_shows_on_its_own_row_and_not_only_at_the_next_keyframe(quality, levels):
    pictures = np.full((6, 240, 320, 3), 120, np.uint8)
    pictures[4:, 100:132, 150:182] += levels
    with av.open(encoded(pictures, quality)) as video:
        seen = [f.to_ndarray(format="rgb24")[100:132, 150:182].mean() for f in video.decode()]
    assert seen[3] == pytest.approx(seen[0], abs=0.5) and seen[4] - seen[3] > levels / 2


def test_hardware_encodes_compact_videos_only_if_it_is_named(monkeypatch):
    monkeypatch.setattr(encoders, "trial", lambda *_: None)
    choose = choose_encoder.__wrapped__
    assert choose(quality=Quality.STANDARD).name == "h264_rkmpp"
    assert choose(quality=Quality.COMPACT).name == "libx264"
    assert choose("h264_nvenc", quality=Quality.COMPACT).name == "h264_nvenc"
