import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from tests.support.datasets import (
    CountingExecutor,
    chart_error,
    chart_jpeg,
    chart_picture,
    export,
    frame_numbers,
    only,
    pictures,
    prepared_whole,
)
from tests.support.episodes import (
    START_NS,
    alter,
    corrupt,
    drop,
    garble,
    numbered_jpeg,
    slot_number,
    write_episode,
)
from umi_daemon.deploy.rectify import lens_map
from umi_daemon.export.align.table import column
from umi_daemon.export.cache import Cache
from umi_daemon.export.plan.cameras import VideoSpec
from umi_daemon.export.prepare.preparer import Preparer
from umi_daemon.export.video.encoders import ENCODERS, choose_encoder, trial
from umi_daemon.export.video.index_first import put_index_first
from umi_daemon.export.video.planes import Warp, from_jpeg, from_video, planes, preprocessing_of
from umi_daemon.export.video.transcode import transcode
from umi_daemon.imaging.rectify import tactile_map
from umi_daemon.model.calibration import TactileRecipe, default_fisheye
from umi_daemon.model.errors import InvalidInputError, UmiError
from umi_daemon.model.settings import TactileOrientation

SKEWED = TactileRecipe(
    output_size=(351, 201), grid=[[(52, 71), (590, 66)], [(88, 409), (556, 414)]]
)


@pytest.fixture
def prepare(tmp_path):
    def run(*slots, options=None, mode="dual_gripper", **take):
        (tmp_path / "take.mcap").unlink(missing_ok=True)
        path = write_episode(tmp_path / "take.mcap", mode, 1, **take)
        with ThreadPoolExecutor(1) as executor:
            preparer = Preparer(Cache(tmp_path / "cache"), executor)
            return prepared_whole(preparer, path, **only(*slots), **options or {})

    return run


def decoded(jpeg):
    return av.CodecContext.create("mjpeg", "r").decode(av.Packet(jpeg))[0]


def invalid_rows(episode):
    return np.flatnonzero(column(episode.features, "valid") == 0).tolist()


@pytest.mark.parametrize("sampling", ["422", "420", "444", "440", "411"])
@pytest.mark.parametrize("size", [(96, 64), (129, 97)])
def test_colours_survive_any_sampling_and_an_odd_size(sampling, size):
    spec = VideoSpec(source_size=size, fps=30, codec="h264", quality="high")
    frame = from_jpeg(decoded(chart_jpeg(size, sampling)), spec)
    assert (frame.width, frame.height) == (size[0] // 2 * 2, size[1] // 2 * 2)
    assert chart_error(frame.to_ndarray(format="rgb24")) <= 3


@pytest.mark.parametrize("sampling", ["422", "420"])
@pytest.mark.parametrize(
    ("warp", "pixel_map"),
    [
        ({"recipe": SKEWED}, tactile_map(SKEWED, TactileOrientation.LANDSCAPE)),
        ({"recipe": SKEWED, "orientation": "portrait"}, None),
        ({"fisheye": default_fisheye()}, lens_map(default_fisheye().model_dump(), (640, 480))),
    ],
)
def test_rectifying_the_planes_equals_rectifying_the_colour_picture(sampling, warp, pixel_map):
    spec = VideoSpec(source_size=(640, 480), fps=30, codec="h264", quality="high", **warp)
    pixel_map = pixel_map or tactile_map(SKEWED, spec.orientation)
    blobs = np.random.default_rng(0).integers(60, 190, (3, 24, 32, 3), np.uint8)
    scenes = [cv2.resize(each, (640, 480), interpolation=cv2.INTER_CUBIC) for each in blobs]
    options = [
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
        getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}"),
    ]
    frames = Warp(spec)([decoded(cv2.imencode(".jpg", s, options)[1].tobytes()) for s in scenes])
    for scene, frame in zip(scenes, frames, strict=True):
        expected = cv2.remap(scene, *pixel_map, cv2.INTER_LINEAR)[: frame.height, : frame.width]
        planar = cv2.cvtColor(expected, cv2.COLOR_BGR2YUV_I420)
        chroma = cv2.resize(
            cv2.cvtColor(expected, cv2.COLOR_BGR2YCrCb)[..., 2], None, fx=0.5, fy=0.5
        )
        luma, u = np.split(frame.to_ndarray().ravel().astype(int), [expected.size // 3])
        assert np.abs(luma - planar.ravel()[: len(luma)]).mean() < 0.8
        assert np.abs(u[: chroma.size] - (chroma.ravel() * (224 / 255) + 15.56)).mean() < 0.7


@pytest.mark.parametrize("sampling", ["422", "420"])
@pytest.mark.parametrize("size", [(320, 240), (160, 120), (224, 224), (160, 240)])
@pytest.mark.parametrize("recipe", [None, SKEWED.model_copy(update={"output_size": (700, 400)})])
def test_shrinking_the_planes_equals_shrinking_the_colour_picture(sampling, size, recipe):
    """Noise in the brightness, in which any shift or any pixel that is passed over shows."""
    spec = VideoSpec(
        source_size=(640, 480), fps=30, codec="h264", quality="high", recipe=recipe, resized=size
    )
    picture = decoded(chart_jpeg((640, 480), sampling))
    luma = planes(picture)[0]
    luma[:] = np.random.default_rng(0).integers(0, 256, luma.shape)
    (frame,) = Warp(spec)([picture]) if recipe else [from_jpeg(picture, spec)]
    expected = preprocessing_of(spec)(luma) * (219 / 255) + 16
    assert np.abs(planes(frame)[0] - expected).max() < 2


@pytest.mark.parametrize(("matrix", "levels"), [("ITU709", "MPEG"), ("ITU601", "JPEG")])
def test_head_video_in_another_colour_space_is_converted(matrix, levels):
    rgb = av.VideoFrame.from_ndarray(chart_picture((192, 64)), "rgb24")
    picture = rgb.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=levels)
    spec = VideoSpec(source_size=(192, 64), fps=30, codec="h264", quality="standard")
    assert chart_error(from_video(picture, spec, False).to_ndarray(format="rgb24")) <= 3


@pytest.mark.parametrize("codec", ["h264", "av1"])
def test_a_video_has_a_frame_for_each_row_at_a_constant_rate(prepare, codec):
    video = prepare("left_tactile_left", options={"codec": codec}).videos["left_tactile_left"]
    assert frame_numbers(video.path) == list(range(0, 116, 4))
    with av.open(str(video.path)) as container:
        assert container.streams.video[0].codec.canonical_name == codec
        packets = [packet for packet in container.demux() if packet.size]
    assert [p.pts * p.time_base for p in packets] == [Fraction(n, 30) for n in range(29)]
    assert [n for n, packet in enumerate(packets) if packet.is_keyframe] == [0, 9, 18, 27]


def test_a_cameras_latency_is_taken_off_its_stamps(prepare):
    episode = prepare("left_wrist", cameras={"left_wrist": {"latency_ms": 100}})
    assert frame_numbers(episode.videos["left_wrist"].path) == list(range(3, 29))


def test_a_better_quality_makes_a_larger_file(prepare):
    noise = np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8)
    jpeg = cv2.imencode(".jpg", cv2.resize(noise, (640, 480)))[1].tobytes()
    episodes = [
        prepare("left_tactile_left", settings={"quality": quality}, picture=lambda *_: jpeg)
        for quality in ("compact", "standard", "high")
    ]
    small, middle, large = (e.videos["left_tactile_left"].path.stat().st_size for e in episodes)
    assert small < middle < large


def with_jpeg(change):
    return lambda frame: replace(frame, jpeg=change(frame.jpeg))


@pytest.mark.parametrize(
    "fault",
    [
        corrupt("left_wrist", 0.33, 0.45),
        alter("left_wrist", with_jpeg(lambda jpeg: b"junk"), 0.33, 0.45),
        alter("left_wrist", with_jpeg(lambda jpeg: b""), 0.33, 0.45),
        alter("left_wrist", with_jpeg(lambda jpeg: jpeg[:2000] + jpeg[-2:]), 0.33, 0.45),
        alter("left_wrist", with_jpeg(lambda _: numbered_jpeg(0, (320, 240))), 0.33, 0.45),
    ],
)
def test_frames_that_do_not_decode_give_way_to_their_nearest_good_neighbours(prepare, fault):
    episode = prepare("left_wrist", faults=[fault])
    expected = [*range(10), 9, 9, 14, 14, *range(14, 29)]
    assert frame_numbers(episode.videos["left_wrist"].path) == expected
    assert invalid_rows(episode) == [10, 11, 12]
    assert column(episode.features, "sync_error_ms")[11] == pytest.approx(66.67, abs=0.01)


def test_frames_without_huffman_tables_and_with_stale_tails_decode(prepare):
    def as_uvc_sends_it(jpeg):
        tables, scan = jpeg.index(b"\xff\xc4"), jpeg.index(b"\xff\xda")
        return jpeg[:tables] + jpeg[scan:] + numbered_jpeg(999)

    episode = prepare("left_wrist", faults=[alter("left_wrist", with_jpeg(as_uvc_sends_it))])
    assert frame_numbers(episode.videos["left_wrist"].path) == list(range(29))


def test_a_frame_without_huffman_tables_is_not_decoded_with_those_of_the_one_before(prepare):
    def own_tables_or_none(frame):
        if frame.sequence % 2:
            tables, scan = frame.jpeg.index(b"\xff\xc4"), frame.jpeg.index(b"\xff\xda")
            return replace(frame, jpeg=frame.jpeg[:tables] + frame.jpeg[scan:])
        picture = cv2.imdecode(np.frombuffer(frame.jpeg, np.uint8), cv2.IMREAD_COLOR)
        jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1]
        return replace(frame, jpeg=jpeg.tobytes())

    episode = prepare("left_wrist", faults=[alter("left_wrist", own_tables_or_none)])
    assert frame_numbers(episode.videos["left_wrist"].path) == list(range(29))


def test_a_camera_with_no_frame_that_decodes_is_named_with_its_file(tmp_path):
    take = write_episode(tmp_path / "take.mcap", seconds=1, faults=[garble("left_wrist")])
    with pytest.raises(InvalidInputError, match=r"take.mcap: no frame of left_wrist decodes"):
        export([take], tmp_path / "out", **only("left_wrist"))


@pytest.mark.parametrize("mode", ["dual_gripper_stereo", "dual_gripper_right_eye"])
def test_h264_is_split_by_eye_and_decodes_from_its_first_row(prepare, mode):
    episode = prepare(mode=mode, h264=True)
    assert tuple(episode.videos) == episode.header.settings.capture_mode.eye_slots
    for place, video in enumerate(episode.videos.values(), 6):
        assert frame_numbers(video.path) == list(range(29))
        assert slot_number(pictures(video.path)[0]) == place
    assert invalid_rows(episode) == []


def test_h264_that_came_in_a_burst_still_shows_each_picture_on_its_own_row(prepare):
    def stalled(packet):
        return replace(packet, capture_ns=START_NS + 700_000_000, arrival_ns=START_NS + 700_000_000)

    faults = [alter("head_h264", stalled, 0.3, 0.7)]
    episode = prepare(mode="dual_gripper_right_eye", h264=True, faults=faults)
    assert frame_numbers(episode.videos["head_right"].path) == list(range(29))
    assert invalid_rows(episode) == []


@pytest.mark.parametrize(
    "fault",
    [
        drop("head_h264", 0.49, 0.51),
        alter("head_h264", lambda packet: replace(packet, data=b""), 0.49, 0.51),
        alter("head_h264", lambda packet: replace(packet, data=packet.data[:12]), 0.49, 0.51),
    ],
)
def test_after_a_broken_packet_no_picture_is_shown_until_the_next_keyframe(prepare, fault):
    episode = prepare(mode="dual_gripper_right_eye", h264=True, faults=[fault])
    expected = [*range(15), *[14] * 5, *[25] * 5, *range(25, 29)]
    assert frame_numbers(episode.videos["head_right"].path) == expected
    assert invalid_rows(episode) == list(range(15, 24))


def test_a_pickled_job_runs_on_files_in_memory_and_reads_only_what_it_shows(tmp_path):
    class Recording(io.BytesIO):
        reads = 0

        def read(self, size):
            self.reads += 1
            return super().read(size)

    path = write_episode(
        tmp_path / "a.mcap", seconds=1, faults=[drop("left_tactile_left", 0.2, 0.6)]
    )
    with CountingExecutor() as executor:
        preparer = Preparer(Cache(tmp_path / "cache"), executor)
        local = prepared_whole(preparer, path, **only("left_tactile_left"))
    recording, out = Recording(path.read_bytes()), io.BytesIO()
    made = transcode(pickle.loads(pickle.dumps(executor.jobs[0])), recording, out)
    put_index_first(out)
    video = local.videos["left_tactile_left"]
    assert (made, out.getvalue()) == (video.made, video.path.read_bytes())
    assert recording.reads == len(set(frame_numbers(video.path))) == 18


def test_the_first_encoder_that_really_works_is_chosen():
    assert choose_encoder() == next(encoder for encoder in ENCODERS if trial(encoder) is None)
    software = choose_encoder("libx264")
    assert trial(replace(software, options={"preset": "none"})) is not None
    assert trial(replace(software, options={"x264-params": "bframes=2"})) == "it writes B-frames"
    with pytest.raises(UmiError, match="x265 is unknown"):
        choose_encoder("x265")
