import math
import random
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support.episodes import (
    ROBOT,
    START_NS,
    alter,
    corrupt,
    drop,
    label,
    lose_tracking,
    make_header,
    make_samples,
)
from umi_daemon.imaging.sharpness import sharpest, sharpness
from umi_daemon.model.episode import FlagCode
from umi_daemon.model.flag_words import flag_finding
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import CameraFrame, Defect, Mark, VideoPacket
from umi_daemon.recording.quality import focus
from umi_daemon.recording.quality.assessment import Assessment
from umi_daemon.recording.quality.spans import MAX_SPANS, Spans
from umi_daemon.recording.topics import Loss
from umi_daemon.recording.writer import TopicSample

MS = 1_000_000
STEREO = {"mode": "dual_gripper_stereo"}
H264 = STEREO | {"h264": True}
ROBOT_MODE = {"mode": "robot"}


def assess(*faults, seconds=3, picture=label, marks=(), **header_options):
    header = make_header(**header_options)
    samples = make_samples(header, seconds, faults=faults, picture=picture, marks=marks)
    assessment = Assessment(header)
    assessment.add(map(TopicSample.of, samples))
    result = assessment.result(START_NS + round(seconds * 1e9))
    assert [flag.detail for flag in result.flags if not flag_finding(flag)] == [], "not in DETAILS"
    return result


def change(stream, *span_s, **fields):
    return alter(stream, lambda sample: replace(sample, **fields), *span_s)


def thin(stream, every, *span_s):
    return alter(stream, lambda sample: sample if sample.sequence % every else None, *span_s)


def delay(stream, delay_ms, *span_s):
    return alter(stream, lambda s: replace(s, capture_ns=s.capture_ns + delay_ms * MS), *span_s)


def shifted(sample):
    (x, y, z), orientation = sample.pose
    return replace(sample, pose=Pose((x + 0.3, y, z), orientation))


def flipped(sample):
    position, orientation = sample.pose
    return replace(sample, pose=Pose(position, tuple(-part for part in orientation)))


def unwritten(sample):
    times = {"capture_ns": sample.capture_ns, "arrival_ns": sample.arrival_ns}
    return Loss(topic="/gripper/left/imu", count=1, duration_ns=0, **times)


# The fault, the options of the take, and the only flag that it raises: code, stream, first span.
RAISED = [
    ([], {"seconds": 0.9}, "episode_too_short", "", (0, 0.9)),
    ([drop("action_qpos", 0, 2.8)], ROBOT_MODE, "episode_too_short", "", (0, 3)),
    (
        [],
        ROBOT_MODE | {"settings": {"robot": ROBOT | {"min_episode_frames": 91}}},
        "episode_too_short",
        "",
        (0, 3),
    ),
    ([drop("left_tactile_right")], {}, "missing_camera", "left_tactile_right", (0, 3)),
    ([drop("cam_high")], ROBOT_MODE, "missing_camera", "cam_high", (0, 3)),
    (
        [drop("head_h264")],
        H264 | {"mode": "dual_gripper_right_eye"},
        "missing_camera",
        "head_right",
        (0, 3),
    ),
    ([lose_tracking("left_tracker", 1, 1.7)], {}, "tracking_lost", "left_tracker", (1, 1.7)),
    ([lose_tracking("head", 1, 1.7)], STEREO, "tracking_lost", "head", (1, 1.7)),
    ([drop("right_tracker")], {}, "tracking_lost", "right_tracker", (0.25, 3)),
    (
        [lose_tracking("left_tracker", 1, 1.4), lose_tracking("right_tracker", 2, 2.4)],
        {},
        "tracking_lost",
        "left_tracker,right_tracker",
        (1, 1.4),
    ),
    ([lose_tracking("left_tracker", 1, 1.55)], {}, "tracking_gap", "left_tracker", (1, 1.55)),
    ([change("left_encoder", 1, 1.2, angle_rad=-0.13)], {}, "jaw_zero", "left_encoder", (0, 3)),
    ([change("left_encoder", 1, 1.2, angle_rad=1.16)], {}, "jaw_zero", "left_encoder", (0, 3)),
    ([drop("left_encoder", 1, 1.22)], {}, "dropped_samples", "left_encoder", (1, 1.22)),
    (
        [drop("action_qpos", 2)],
        ROBOT_MODE,
        "missing_configured_column",
        "action_qpos",
        (1.97, 2.97),
    ),
    ([change("left_wrist", 1, 1.95, jpeg=b"same")], {}, "camera_gap", "left_wrist", (1, 1.97)),
    (
        [],
        {"cameras": {"right_tactile_left": {"tactile_recipe": None}}},
        "missing_tactile_recipe",
        "right_tactile_left",
        (0, 3),
    ),
    (
        [delay("left_wrist", -50, 1, 1.01)],
        {},
        "non_monotonic_timestamp",
        "left_wrist",
        (0.95, 0.97),
    ),
    (
        [change("eef", 1.01, 1.04, capture_ns=START_NS + 1000 * MS)],
        ROBOT_MODE,
        "non_monotonic_timestamp",
        "eef",
        (1, 1),
    ),
    (
        [change("qpos", 1, 1.2, values=(math.nan,) * 6)],
        ROBOT_MODE,
        "non_finite_value",
        "qpos",
        (1, 1.17),
    ),
    (
        [change("left_encoder", 2, 2.001, angle_rad=math.inf)],
        {},
        "non_finite_value",
        "left_encoder",
        (2, 2),
    ),
    (
        [change("left_tracker", 2, 2.001, pose=Pose((math.inf, 0, 0), (0, 0, 0, 1)))],
        {},
        "non_finite_value",
        "left_tracker",
        (2, 2),
    ),
    (
        [change("head_left", 1, 1.01, defect=Defect.WRONG_SIZE)],
        STEREO,
        "invalid_image_shape",
        "head_left",
        (1, 1),
    ),
    ([drop("action_eef")], ROBOT_MODE, "missing_configured_column", "action_eef", (0, 3)),
    ([change("eef", 2, 2.01, values=(0.0,) * 15)], ROBOT_MODE, "invalid_vector_dim", "eef", (2, 2)),
    ([drop("left_wrist", 0, 0.3)], {}, "camera_gap", "left_wrist", (0, 0.3)),
    ([drop("left_wrist", 1, 1.22)], {}, "camera_gap", "left_wrist", (0.97, 1.23)),
    ([drop("left_wrist", 2.7, 3)], {}, "camera_gap", "left_wrist", (2.67, 3)),
    ([thin("right_wrist", 2)], {}, "low_frame_rate", "right_wrist", (0.03, 2.97)),
    (
        [thin("left_tactile_left", 7, 1, 2.5)],
        {},
        "low_frame_rate",
        "left_tactile_left",
        (1.04, 2.47),
    ),
    ([corrupt("right_wrist", 1, 1.01)], {}, "bad_frames", "right_wrist", (1, 1)),
    ([change("left_wrist", 1, 2.1, jpeg=b"same")], {}, "frozen_camera", "left_wrist", (1, 2.07)),
    (
        [change("cam_wrist", 1.5, 3, jpeg=b"same")],
        ROBOT_MODE,
        "frozen_camera",
        "cam_wrist",
        (1.5, 2.97),
    ),
    ([alter("right_tracker", shifted, 2)], {}, "pose_jump", "right_tracker", (1.99, 2)),
    ([alter("left_imu", unwritten, 1, 1.5)], {}, "dropped_samples", "left_imu", (1, 1.49)),
]

TOLERATED = {
    "a take of just a second": ([], {"seconds": 1}),
    "tracking lost for 200 ms": ([lose_tracking("left_tracker", 1.005, 1.195)], {}),
    "jaws that are pressed shut": ([change("left_encoder", 1, 2, angle_rad=-0.11)], {}),
    "jaws with slop at their open stop": ([change("left_encoder", 1, 2, angle_rad=1.11)], {}),
    "no jaw opening for 200 ms": ([drop("left_encoder", 1.005, 1.195)], {}),
    "no recipe for raw tactile images": (
        [],
        {
            "cameras": {"left_tactile_left": {"tactile_recipe": None}},
            "settings": {"rectify_tactile": False},
        },
    ),
    "a silence of 200 ms": ([drop("left_wrist", 1, 1.16)], {}),
    "95% of the rate": ([thin("left_wrist", 20)], {}),
    "half rate for 4% of the take": ([thin("cam_high", 2, 1, 2.2)], ROBOT_MODE | {"seconds": 30}),
    "under 1% incomplete": ([corrupt("left_tactile_left", 1, 1.02)], {}),
    "the same picture for 200 ms": ([change("left_wrist", 1, 1.19, jpeg=b"same")], {}),
    "a quaternion that changes sign": ([alter("left_tracker", flipped, 1)], {}),
    "a hand that moved while out of view": (
        [lose_tracking("left_tracker", 1, 1.15), alter("left_tracker", shifted, 1.1)],
        {},
    ),
    "an encoder that says it has no reading": (
        [change("left_encoder", 1, 1.1, angle_rad=math.nan, ok=False)],
        {},
    ),
    "a mark dated back before another": (
        [lambda s, t: replace(s, capture_ns=START_NS) if isinstance(s, Mark) and t > 1 else s],
        {"marks": [1, 2]},
    ),
}


@pytest.mark.parametrize(("faults", "options", "code", "stream", "span_s"), RAISED)
def test_a_fault_raises_its_flag_with_stream_and_time(faults, options, code, stream, span_s):
    flags = assess(*faults, **options).flags
    assert [(flag.code, flag.stream) for flag in flags] == [(code, stream)]
    assert flags[0].spans_s[0] == pytest.approx(span_s, abs=0.03)
    assert stream in flags[0].detail


def test_every_flag_of_a_recording_has_a_case_and_a_row_in_the_manual():
    later = {FlagCode.FRAME_COUNT_MISMATCH, FlagCode.RESCUED, FlagCode.BORROWED_CALIBRATION}
    later |= {FlagCode.ROBOT_CANNOT_FOLLOW}
    assert {case[2] for case in RAISED} | {FlagCode.BLURRED_CAMERA} == set(FlagCode) - later
    manual = (Path(__file__).parents[2] / "docs/reference/quality.md").read_text()
    assert [code for code in FlagCode if f"| `{code}` |" not in manual] == []


@pytest.mark.parametrize("case", TOLERATED)
def test_what_is_within_the_limits_raises_nothing(case):
    faults, options = TOLERATED[case]
    assert assess(*faults, **options).flags == []


def test_a_camera_with_only_bad_frames_is_missing():
    assert [flag.code for flag in assess(corrupt("left_wrist")).flags] == [
        "missing_camera",
        "bad_frames",
    ]


def test_a_gap_in_h264_is_a_gap_in_both_eyes():
    flags = assess(drop("head_h264", 1, 1.22), **H264).flags
    assert [(f.code, f.stream) for f in flags] == [
        ("camera_gap", "head_left"),
        ("camera_gap", "head_right"),
    ]


def test_gaps_in_a_devices_numbering_are_counted_but_a_reconnection_is_not():
    restarted = alter("left_wrist", lambda s: replace(s, sequence=s.sequence - 60), 2)
    counts = assess(drop("left_wrist", 1, 1.09), restarted, drop("left_imu", 1, 1.015)).counts
    assert (counts["/camera/left_wrist/jpeg"].missed, counts["/gripper/left/imu"].missed) == (3, 2)


@pytest.mark.parametrize("options", [{}, STEREO, H264, ROBOT_MODE])
@pytest.mark.parametrize("seed", range(3))
def test_a_clean_take_with_jitter_and_bursts_raises_nothing(options, seed):
    dice = random.Random(seed)

    def jitter(sample, time_s):
        """All is held up for 150 ms of each second. H.264 has no time but that of its arrival."""
        held_ms = max(0, 150 - (time_s + seed / 3) % 1 * 1000)
        arrival_ns = sample.arrival_ns + round((held_ms or dice.uniform(0, 3)) * MS)
        if isinstance(sample, VideoPacket):
            return replace(sample, capture_ns=arrival_ns, arrival_ns=arrival_ns)
        if isinstance(sample, CameraFrame) and dice.random() < 0.005:
            return None
        capture_ns = sample.capture_ns + round(dice.uniform(-2, 2) * MS)
        return replace(sample, capture_ns=capture_ns, arrival_ns=arrival_ns + sample.sequence)

    assert assess(jitter, **options).flags == []


def test_spans_stay_few_and_still_cover_every_instance():
    spans = Spans()
    for second in range(1000):
        spans.add(second * 1000 * MS, (second * 1000 + 10) * MS)
    shown = spans.flag(FlagCode.CAMERA_GAP, "left_wrist", "gaps").spans_s
    assert (len(shown), shown[0], shown[-1][1]) == (MAX_SPANS, (0, 0.01), 999.01)
    assert (spans.count, spans.total_ns) == (1000, 10_000 * MS)


def jpeg_of(image, blur_px=0):
    seen = cv2.GaussianBlur(image, (0, 0), blur_px) if blur_px else image
    return cv2.imencode(".jpg", seen)[1].tobytes()


def blur_flags(jpegs, baseline, seconds):
    def picture(number, size, slot):
        return jpegs[number % len(jpegs)] + label(number, size, slot)

    cameras = {"cam_wrist": {"sharpness_baseline": baseline}}
    flags = assess(picture=picture, seconds=seconds, cameras=cameras, **ROBOT_MODE).flags
    return [(flag.code, flag.stream) for flag in flags]


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(focus, "LONGEST_WAIT_S", 60)


@pytest.mark.parametrize("seconds", [3, 40])
def test_only_a_take_with_no_sharp_moment_is_blurred(seconds, patient):
    scene = np.random.default_rng(0).integers(0, 2, (15, 20), np.uint8).repeat(8, 0).repeat(8, 1)
    sharp, soft = jpeg_of(scene * 200), jpeg_of(scene * 200, blur_px=3)
    baseline = sharpness(sharp)
    assert blur_flags([soft], baseline, seconds) == [("blurred_camera", "cam_wrist")]
    assert blur_flags([soft, soft, sharp], baseline, seconds) == []
    assert blur_flags([soft], None, seconds) == []
    assert blur_flags([b"no picture"], baseline, seconds) == []


@pytest.mark.samples
@pytest.mark.parametrize("camera", ["cam_left_wrist", "cam_right_wrist"])
def test_real_wrist_footage_passes_and_fails_once_blurred(samples, camera, patient):
    import av

    [video] = (samples / "robot_episode/videos").glob(f"*/*.{camera}/*.mp4")
    with av.open(video) as container:
        frames = islice(container.decode(video=0), 0, None, 3)
        images = [frame.to_ndarray(format="bgr24") for frame in frames]
    clean = [jpeg_of(image) for image in images]
    baseline = sharpest([sharpness(jpeg) for jpeg in clean])
    assert blur_flags(clean, baseline, len(clean) / 30) == []
    blurred = [jpeg_of(image, blur_px=3) for image in images]
    assert blur_flags(blurred, baseline, len(clean) / 30) == [("blurred_camera", "cam_wrist")]


def test_both_hands_lost_at_once_count_once_towards_a_fifth_of_the_take():
    flags = assess(*(lose_tracking(f"{side}_tracker", 1, 1.5) for side in ("left", "right"))).flags
    assert [flag.code for flag in flags] == ["tracking_gap"] * 2


def test_a_camera_that_is_seconds_behind_at_the_stop_leaves_a_gap():
    def behind(by_ms):
        late = alter("left_wrist", lambda s: replace(s, arrival_ns=s.arrival_ns + by_ms * MS))
        return assess(late, drop("left_wrist", 3 - by_ms / 1000, 4)).flags

    assert behind(300) == []
    [flag] = behind(1500)
    assert (flag.code, flag.stream) == ("camera_gap", "left_wrist")
    assert flag.spans_s == [pytest.approx((1.5, 3), abs=0.05)]
