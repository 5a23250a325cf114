import io

import av
import numpy as np
import pytest
from PIL import Image

from umi_daemon.model.calibration import TactileRecipe
from umi_daemon.model.samples import VideoPacket
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import TACTILE_SLOTS
from umi_daemon.web.preview.feeds import FPS, plan_feeds
from umi_daemon.web.preview.renderer import Renderer

CAMERAS = CaptureSettings(capture_mode="dual_gripper_stereo").cameras
RED, BLUE = (220, 20, 20), (20, 20, 220)
MIRRORING = TactileRecipe(grid=[[(639, 0), (0, 0)], [(639, 479), (0, 479)]])


def red_then_blue(width=640):
    return np.hstack([np.full((480, width // 2, 3), colour, np.uint8) for colour in (RED, BLUE)])


def encode(pixels, quality=85):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return file.getvalue()


def decode(jpeg):
    return np.asarray(Image.open(io.BytesIO(jpeg)), int)


def grainy(spread):
    return np.random.default_rng(0).normal(128, spread, (480, 640, 3)).clip(0, 255).astype(np.uint8)


def test_wrists_keep_their_bytes_and_the_other_feeds_are_halved():
    jpeg = encode(red_then_blue())
    pictures = Renderer().render(plan_feeds(CAMERAS, {}), dict.fromkeys(CAMERAS, jpeg), [])
    assert pictures.pop("left_wrist") == pictures.pop("right_wrist") == jpeg
    assert [decode(picture).shape for picture in pictures.values()] == [(240, 320, 3)] * 6


def test_a_tactile_feed_is_rectified_as_soon_as_it_has_a_recipe():
    slot, renderer = TACTILE_SLOTS[0], Renderer()
    jpegs = {slot: encode(red_then_blue())}
    raw = decode(renderer.render(plan_feeds(CAMERAS, {}), jpegs, [])[slot])
    rectified = decode(renderer.render(plan_feeds(CAMERAS, {slot: MIRRORING}), jpegs, [])[slot])
    assert raw[100, 10] == pytest.approx(RED, abs=8)
    assert rectified.shape == (200, 350, 3)
    assert rectified[100, 168] == pytest.approx(BLUE, abs=8)
    assert rectified[100, 182] == pytest.approx(RED, abs=8)


def test_a_frame_without_huffman_tables_gets_them():
    whole = encode(red_then_blue())
    bare = whole[: whole.index(b"\xff\xc4")] + whole[whole.index(b"\xff\xda") :]
    picture = Renderer().render(plan_feeds(CAMERAS, {}), {"left_wrist": bare}, [])["left_wrist"]
    assert b"\xff\xc4" in picture
    assert np.array_equal(decode(picture), decode(whole))


@pytest.mark.parametrize(
    "oddity",
    [
        lambda head, scan: head[: head.index(b"\xff\xc4")] + scan,
        lambda head, scan: head + bytes(3) + scan,
        lambda head, scan: head + scan + bytes(300),
        lambda head, scan: head + scan[:-100] + scan[-2:],
    ],
    ids=["no tables", "stray bytes", "leftovers", "a hole"],
)
def test_a_frame_that_browsers_would_draw_is_halved_too(oddity):
    head, marker, scan = encode(red_then_blue()).partition(b"\xff\xda")
    jpegs = {"head_left": oddity(head, marker + scan)}
    picture = decode(Renderer().render(plan_feeds(CAMERAS, {}), jpegs, [])["head_left"])
    assert picture[100, 10] == pytest.approx(RED, abs=8)
    assert picture[100, 310] == pytest.approx(BLUE, abs=8)


def test_a_frame_that_does_not_decode_is_left_out():
    jpegs = {"head_left": b"\xff\xd8 no picture \xff\xd9", "head_right": encode(red_then_blue())}
    assert list(Renderer().render(plan_feeds(CAMERAS, {}), jpegs, [])) == ["head_right"]


@pytest.mark.parametrize(("grain", "least_fps"), [(16, 14), (100, 5)])
def test_eight_feeds_of_large_frames_stay_under_15_megabits(grain, least_fps):
    jpegs = dict.fromkeys(CAMERAS, encode(grainy(grain), quality=91))
    assert len(jpegs["left_wrist"]) > 135_000
    feeds, renderer = plan_feeds(CAMERAS, {}), Renderer()
    refreshes = [renderer.render(feeds, jpegs, []) for _ in range(3 * FPS)]
    sent_bytes = sum(len(picture) for pictures in refreshes for picture in pictures.values())
    assert sent_bytes * 8 / 3 < 15e6
    for slot in CAMERAS:
        assert sum(slot in pictures for pictures in refreshes[-FPS:]) >= least_fps


def test_h264_is_split_into_eyes_from_its_first_keyframe_on():
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.gop_size = 1280, 480, "yuv420p", 3
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency"}
    picture = red_then_blue(1280)
    eyes = ("head_left", "head_right")
    packets = [
        VideoPacket(
            capture_ns=0, arrival_ns=0, eye_slots=eyes, data=bytes(p), keyframe=p.is_keyframe
        )
        for _ in range(5)
        for p in encoder.encode(av.VideoFrame.from_ndarray(picture, "rgb24"))
    ]
    feeds, renderer = plan_feeds(CAMERAS, {}), Renderer()
    assert renderer.render(feeds, {}, packets[1:3]) == {}
    pictures = renderer.render(feeds, {}, packets[3:])
    left, right = (decode(pictures[slot]) for slot in eyes)
    assert left.shape == right.shape == (240, 320, 3)
    assert left[120, 300] == pytest.approx(RED, abs=12)
    assert right[120, 20] == pytest.approx(BLUE, abs=12)
