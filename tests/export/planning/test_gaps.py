"""The gap rule, from samples to the rows that an export would write, and to the stop's flags."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest

from tests.export.align.test_alignment import true_state
from tests.support.datasets import planned_take
from tests.support.episodes import (
    ROBOT,
    alter,
    corrupt,
    drop,
    freeze,
    label,
    lose_tracking,
    true_pose,
    true_vector,
    write_episode,
)
from umi_daemon.export.align.rows import own_features
from umi_daemon.export.align.streams import read_streams
from umi_daemon.export.align.table import ACTION, STATE, VALID, column
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.planning.take import plan_take
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.episode import Discard
from umi_daemon.model.poses import Pose, multiply
from umi_daemon.model.samples import ImuSample, PoseSample, RobotStream, Tracking
from umi_daemon.model.settings import RobotSchema
from umi_daemon.model.slots import TRACKERS, Body

STEREO = {"mode": "dual_gripper_stereo"}
H264 = {"mode": "dual_gripper_right_eye", "h264": True}
ROBOT_MODE = {"mode": "robot"}
SCHEMA = RobotSchema(**ROBOT)
ROW_S = 1 / 30


def without_imu(sample, time_s):
    """No row comes from it, and it is a sixth of what a take costs."""
    return None if isinstance(sample, ImuSample) else sample


class Take:
    """A take with no pictures to speak of, and what an export makes of it."""

    def __init__(self, path, options):
        self.source, (take, alignment) = EpisodeFile.read(path), planned_take(path, **options)
        self.plan, streams = take.spans, alignment.streams
        cameras = {slot: streams.cameras[slot] for slot in take.features.cameras}
        self.episodes = []
        for episode in self.plan.episodes:
            rows = alignment.rows(episode.rows, episode.origin_row)
            features = [*rows.features, *own_features(rows, streams, cameras)]
            columns = {feature.key: column(features, feature.key) for feature in features}
            self.episodes.append(columns | {"s": rows.times_ns / 1e9})
        self.flags = [(flag.code, flag.stream) for flag in self.source.result.flags]
        self.cuts = [(cut.reason, cut.stream) for cut in self.plan.usage.cuts]
        self.spans = [(e["s"][0], e["s"][-1] + ROW_S) for e in self.episodes]


@pytest.fixture
def take(tmp_path):
    def make(*faults, seconds=4, options=None, **more):
        (path := tmp_path / "take.mcap").unlink(missing_ok=True)
        write_episode(path, seconds=seconds, faults=[*faults, without_imu], picture=label, **more)
        return Take(path, options or {})

    return make


def about(*spans):
    return [pytest.approx(span, abs=0.051) for span in spans]


def change(stream, *span_s, **fields):
    return alter(stream, lambda sample: replace(sample, **fields), *span_s)


def moved(stream, *span_s, by=(0.3, 0, 0), turn=(0, 0, 0, 1)):
    def move(sample):
        position, orientation = sample.pose
        pose = Pose(tuple(np.add(position, by).tolist()), multiply(orientation, turn))
        return replace(sample, pose=pose)

    return alter(stream, move, *span_s)


def stick(body, start_s, end_s, turning=False, tracking=Tracking.UNKNOWN):
    position, orientation = true_pose(body, start_s)

    def stuck(sample):
        pose = Pose(position, sample.pose.orientation if turning else orientation)
        return replace(sample, pose=pose, tracking=tracking)

    return alter(body, stuck, start_s, end_s)


def recentre(at_s, by_m):
    def fault(sample, time_s):
        if isinstance(sample, PoseSample) and time_s >= at_s:
            return replace(sample, pose=Pose((by_m, 0, 0), (0, 0, 0, 1)).compose(sample.pose))
        return sample

    return fault


def error(episode, anchored_s):
    """How far the worst state or action is from what the hands did."""
    worst = 0
    for key, ahead_s in ((STATE, 0), (ACTION, ROW_S)):
        truth = np.array([true_state(s + ahead_s, anchored_s) for s in episode["s"]])
        worst = max(worst, np.abs(episode[key] - truth[:, : episode[key].shape[1]]).max())
    return worst


NO_POSE = Pose((math.nan,) * 3, (0, 0, 0, 1))
# How to spoil a stream for a while, the take's options, the cut's reason and stream, and the flag.
FAULTS = [
    (lambda *s: lose_tracking("left_tracker", *s), {}, "tracking_gap left_tracker tracking_gap"),
    (lambda *s: drop("right_tracker", *s), {}, "tracking_gap right_tracker tracking_gap"),
    (lambda *s: lose_tracking("head", *s), STEREO, "tracking_gap head tracking_gap"),
    (
        lambda *s: change("left_tracker", *s, pose=NO_POSE),
        {},
        "tracking_gap left_tracker tracking_gap",
    ),
    (
        lambda *s: moved("left_tracker", *s, turn=(0, 0, 0, 0)),
        {},
        "tracking_gap left_tracker tracking_gap",
    ),
    (
        lambda *s: moved("left_tracker", *s, by=(1e300, 0, 0)),
        {},
        "tracking_gap left_tracker tracking_gap",
    ),
    (lambda *s: drop("left_encoder", *s), {}, "opening_gap left_gripper dropped_samples"),
    (
        lambda *s: change("right_encoder", *s, ok=False),
        {},
        "opening_gap right_gripper dropped_samples",
    ),
    (
        lambda *s: change("right_encoder", *s, angle_rad=math.inf),
        {},
        "opening_gap right_gripper non_finite_value",
    ),
    (lambda *s: drop("left_wrist", *s), {}, "camera_gap left_wrist camera_gap"),
    (lambda *s: corrupt("left_tactile_left", *s), {}, "camera_gap left_tactile_left camera_gap"),
    (lambda *s: freeze("right_wrist", *s), {}, "frozen_camera right_wrist camera_gap"),
    (lambda *s: drop("cam_high", *s), ROBOT_MODE, "camera_gap cam_high camera_gap"),
    (lambda *s: drop("qpos", *s), ROBOT_MODE, "robot_gap qpos missing_configured_column"),
    (
        lambda *s: change("qpos", *s, values=(math.nan,) * 6),
        ROBOT_MODE,
        "robot_gap qpos non_finite_value",
    ),
    (lambda *s: change("eef", *s, values=(1.0,)), ROBOT_MODE, "robot_gap eef invalid_vector_dim"),
    (
        lambda *s: change("action_eef", *s, values=(1e300,) * 16),
        ROBOT_MODE,
        "robot_gap action_eef non_finite_value",
    ),
    (
        lambda *s: drop("action_qpos", *s),
        ROBOT_MODE,
        "robot_gap action_qpos missing_configured_column",
    ),
]
each_fault = pytest.mark.parametrize(
    ("fault", "options", "expected"), FAULTS, ids=[case[2] for case in FAULTS]
)


def assert_true(episode, tolerance):
    if "observation.eef" not in episode:
        assert error(episode, anchored_s=0) < tolerance
        return
    for stream, key in SCHEMA.streams.items():
        truth = [true_vector(SCHEMA, stream, time_s) for time_s in episode["s"]]
        held = 0.17 * (stream.is_command and not episode[VALID].all())
        assert np.abs(episode[key] - truth).max() < tolerance + held


@each_fault
def test_a_long_gap_cuts_the_take_and_flags_it(take, fault, options, expected):
    reason, stream, code = expected.split()
    made = take(fault(1.21, 1.59), seconds=2.8, **options)
    assert made.spans == about((0, 1.22), (1.6, 2.77))
    assert made.cuts == [(reason, stream)]
    assert code in dict(made.flags)
    assert [each.stretch for each in made.plan.episodes] == [0, 1]
    assert made.plan.usage.used_s == pytest.approx(sum(b - a for a, b in made.spans), abs=1e-3)
    assert made.source.result.used_s == pytest.approx(made.plan.usage.used_s, abs=0.1)
    for episode in made.episodes:
        assert episode[VALID].all()
        assert_true(episode, 1e-4)


@each_fault
def test_a_short_gap_is_bridged_from_both_sides(take, fault, options, expected):
    made = take(fault(0.51, 0.69), seconds=1, **options)  # for a camera, 200 ms between two frames
    (episode,) = made.episodes
    assert (made.cuts, made.plan.usage.used_s, made.source.result.used_s) == ([], 1, 1)
    assert dict(made.flags).keys().isdisjoint({"tracking_gap", "camera_gap", "dropped_samples"})
    bridged_s = episode["s"][episode[VALID] == 0]
    assert len(bridged_s) and bridged_s.min() > 0.49 and bridged_s.max() < 0.7
    assert_true(episode, 0.008)  # holding the last value would be ten times as far off


@pytest.mark.parametrize("stream", ["left_tracker", "left_encoder", "left_wrist"])
@pytest.mark.parametrize(
    ("gap_s", "kept_s"), [((0, 0.6), (0.6, 1.97)), ((1.4, 2), (0.0, 1.38))], ids=["start", "end"]
)
def test_a_gap_at_an_end_of_the_take_gives_no_row(take, stream, gap_s, kept_s):
    made = take(drop(stream, *gap_s), seconds=2)
    assert made.spans == about(kept_s) and len(made.cuts) == 1 and made.flags
    assert error(made.episodes[0], anchored_s=0.25 if gap_s[0] == 0 else 0) < 1e-4


def test_a_stream_that_begins_a_little_late_only_trims_the_take(take):
    made = take(lose_tracking("left_tracker", 0, 0.19), drop("left_wrist", 0.8), seconds=1)
    assert made.spans == about((0.2, 0.77)) and made.cuts == []
    assert error(made.episodes[0], made.spans[0][0]) < 1e-4


def test_a_cameras_latency_moves_its_gap_and_makes_none_at_the_stop(take):
    cameras = {"left_wrist": {"latency_ms": 400}}
    clean = take(cameras=cameras, seconds=2)
    assert (clean.cuts, clean.flags) == ([], [])
    assert clean.episodes[0]["sync_error_ms"].max() <= 100
    cut = take(drop("left_wrist", 1.61, 1.99), cameras=cameras)
    assert cut.spans == about((0, 1.2), (1.6, 3.65))


@pytest.mark.parametrize(
    "fault",
    [moved("left_tracker", 1.505), moved("left_tracker", 1.505, by=(0, 0, 0), turn=(1, 0, 0, 0))],
    ids=["shift", "flip"],
)
def test_no_action_leads_across_a_jump(take, fault):
    made = take(fault, seconds=3)
    assert made.spans == about((0, 1.48), (1.53, 2.97))
    assert made.cuts == made.flags == [("pose_jump", "left_tracker")]
    assert max(np.abs(e[ACTION] - e[STATE])[:, :9].max() for e in made.episodes) < 0.02


def test_a_tracker_that_flickers_between_two_places_is_one_cut(take):
    away = moved("left_tracker", 1.2, 1.7)
    made = take(lambda sample, at_s: away(sample, at_s) if sample.sequence % 2 else sample)
    assert made.cuts == [("pose_jump", "left_tracker")]
    assert made.spans == about((0, 1.2), (1.7, 3.97))


def test_what_the_recording_did_not_flag_is_flagged_when_it_is_planned(take):
    wrong_zero = change("right_encoder", 2, 2.2, angle_rad=-0.13)
    made = take(lose_tracking("left_tracker", 1.21, 1.59), wrong_zero)
    source = replace(made.source, result=made.source.result.model_copy(update={"flags": []}))
    flags = plan_take(source, read_streams(source.path), ExportOptions())[0].spans.flags
    assert [(flag.code, flag.stream) for flag in flags] == made.flags
    assert (flags[0].spans_s, flags[1].code, made.plan.flags) == ([(1.2, 1.6)], "jaw_zero", [])


@pytest.mark.parametrize(("wrong", "slop", "too"), [(-0.13, -0.11, "small"), (1.16, 1.14, "large")])
def test_nothing_is_left_of_a_take_whose_jaws_read_beyond_a_stop(take, wrong, slop, too):
    assert take(change("right_encoder", 2, 2.2, angle_rad=slop)).cuts == []
    made = take(change("right_encoder", 2, 2.2, angle_rad=wrong))
    assert (made.episodes, made.plan.usage.used_s, made.source.result.used_s) == ([], 0, 0)
    assert made.cuts == [("opening_gap", "right_gripper")]
    assert (made.flags, made.plan.flags) == ([("jaw_zero", "right_encoder")], [])
    assert f"openings are too {too}. Calibrate" in made.plan.notices[0].message
    assert take(change("right_encoder", 2, 2.085, angle_rad=wrong)).cuts == []


def test_the_head_cuts_only_where_it_is_exported(take):
    faults = (lose_tracking("head", 1.2, 1.6), moved("head", 2.8))
    assert take(*faults).cuts == []
    assert take(*faults, **STEREO).cuts == [("tracking_gap", "head"), ("pose_jump", "head")]


@pytest.mark.parametrize(
    ("by_m", "seconds", "discard"), [(0.5, 4, None), (0.04, 1.8, Discard(reason="recentred"))]
)
def test_nothing_is_left_after_a_recentre(take, by_m, seconds, discard):
    made = take(recentre(1.505, by_m), seconds=seconds, discard=discard)
    assert made.spans == about((0, 1.48))
    assert ("recentred", "") in made.cuts and ("pose_jump", "headset") in made.flags
    assert error(made.episodes[0], 0) < 1e-4


@pytest.mark.parametrize(
    ("stuck", "lost_s"),
    [
        (stick(Body.LEFT_TRACKER, 2, 2.4), 2),
        (stick(Body.LEFT_TRACKER, 1.2, 2.4), 1.8),
        (stick(Body.LEFT_TRACKER, 1.2, 2.4, turning=True), 1.2),
    ],
)
def test_a_position_that_stuck_was_lost_before_that_was_reported(take, stuck, lost_s):
    made = take(stuck, lose_tracking("left_tracker", 2.3, 2.4), seconds=6.5)
    assert made.spans[:2] == about((0, lost_s), (2.4, 6.47))
    flag = made.source.result.flags[0]
    assert (flag.code, flag.spans_s) == ("tracking_gap", about((lost_s, 2.4)))


@pytest.mark.parametrize("tracking", [Tracking.STILL, Tracking.TRACKED])
def test_a_hand_that_is_merely_still_is_not_lost(take, tracking):
    made = take(stick(Body.LEFT_TRACKER, 0.5, 9, tracking=tracking), seconds=2)
    assert (made.cuts, made.flags) == ([], []) and made.episodes[0][VALID].all()


def test_h264_is_cut_from_a_lost_packet_until_the_next_keyframe(take):
    made = take(drop("head_h264", 1.19, 1.21), seconds=3, **H264)
    assert made.spans == about((0, 1.17), (1.83, 2.97))
    assert ("camera_gap", "head_right") in set(made.cuts) & set(made.flags)


def test_a_stretch_under_a_second_is_dropped_but_an_uncut_take_never(take):
    made = take(drop("left_wrist", 0.9, 1.3), seconds=2.5)
    assert made.spans == about((1.3, 2.47))
    assert made.cuts == [("too_short", ""), ("camera_gap", "left_wrist")]
    assert take(seconds=0.3).spans == about((0, 0.27))


def test_a_take_of_which_nothing_is_left_says_why(take):
    made = take(lose_tracking("left_tracker", 0.8, 1.2), seconds=2)
    assert (made.episodes, made.plan.usage.used_s, made.source.result.used_s) == ([], 0, 0)
    (notice,) = made.plan.notices
    assert notice.code == "nothing_left"
    assert "0.79 to 1.20 s: the left tracker was not tracked" in notice.message


def test_a_camera_that_is_left_out_causes_no_cut(take):
    made = take(freeze("left_wrist", 1), seconds=3, options={"without_cameras": ["left_wrist"]})
    assert made.spans == about((0, 2.75)) and made.cuts == []
    assert made.episodes[0][VALID].all()


def test_a_slow_camera_may_lose_one_frame_but_not_two(take):
    camera = ROBOT["cameras"]["cam_high"] | {"fps": 5}
    slow = ROBOT_MODE | {"settings": {"robot": ROBOT | {"cameras": {"cam_high": camera}}}}
    assert take(drop("cam_high", 1.5, 1.7), **slow).cuts == []
    assert take(drop("cam_high", 1.5, 1.9), **slow).spans == about((0, 1.43), (2, 4))


def resting(start_s, end_s, tremor=0.0, other_unit=None):
    """The joints stay as they were at `start_s`. The last may be in a far smaller unit."""

    def fault(sample, time_s):
        if getattr(sample, "stream", None) is not RobotStream.QPOS:
            return sample
        moved_s = time_s - min(max(time_s, start_s), end_s) + start_s
        *joints, idle, last = true_vector(SCHEMA, RobotStream.QPOS, moved_s)
        idle = tremor * (sample.sequence % 3)
        return replace(sample, values=(*joints, idle, other_unit(time_s) if other_unit else last))

    return fault


@pytest.mark.parametrize("rest_s", [(0, 1.5), (1, 1.4), (1, 2.5), (2, 4), (0, 4)])
@pytest.mark.parametrize("tremor", [0, 1e-4])
def test_a_picture_that_repeats_while_the_robot_rests_is_true(take, rest_s, tremor):
    made = take(resting(*rest_s, tremor), freeze("cam_high", *rest_s), **ROBOT_MODE)
    assert (made.cuts, made.flags, made.plan.flags, made.spans) == ([], [], [], about((0, 4)))
    assert made.episodes[0][VALID].all() and made.source.result.used_s == 4


@pytest.mark.parametrize(("late_s", "latency_ms"), [(0.1, None), (0.4, 400)])
def test_a_late_camera_may_repeat_until_it_sees_the_robot_move(take, late_s, latency_ms):
    faults = (resting(1, 2.5), freeze("cam_high", 1 + late_s, 2.5 + late_s))
    made = take(*faults, cameras={"cam_high": {"latency_ms": latency_ms}}, **ROBOT_MODE)
    assert (made.cuts, made.flags, len(made.episodes)) == ([], [], 1)


@pytest.mark.parametrize(
    ("joints", "until_s", "code"),
    [
        (resting(0, 0), 1.7, "camera_gap"),
        (resting(1.2, 2.2), 2.7, "frozen_camera"),
        (resting(0, 0, other_unit=lambda time_s: 4096 * (time_s > 3)), 2.7, "frozen_camera"),
    ],
    ids=["moving", "frozen at rest", "mixed units"],
)
def test_a_picture_that_repeats_once_the_robot_moves_was_never_true(take, joints, until_s, code):
    made = take(joints, freeze("cam_high", 1.2, until_s), **ROBOT_MODE)
    assert made.spans == about((0, 1.23), (until_s, 4))
    assert (made.cuts, made.flags) == ([("frozen_camera", "cam_high")], [(code, "cam_high")])
    assert made.source.result.used_s == pytest.approx(made.plan.usage.used_s, abs=0.1)


def test_the_stop_judges_a_rest_and_a_freeze_however_long_ago_they_were(take):
    faults = (resting(11, 13), freeze("cam_high", 11, 13), freeze("cam_wrist", 14, 14.5))
    made = take(*faults, seconds=26, **ROBOT_MODE)
    assert (made.flags, made.plan.flags) == ([("camera_gap", "cam_wrist")], [])
    assert made.spans == about((0, 14.03), (14.5, 26))


def test_a_camera_that_falls_silent_is_cut_even_while_the_robot_rests(take):
    faults = (resting(1, 3), freeze("cam_high", 1, 3), drop("cam_high", 1.5, 2))
    made = take(*faults, **ROBOT_MODE)
    assert made.cuts == made.flags[:1] == [("camera_gap", "cam_high")]
    assert made.spans == about((0, 1.5), (2, 4))


def test_a_command_stream_that_dies_ends_the_episode(take):
    made = take(drop("action_qpos", 1.51), **ROBOT_MODE)
    assert made.spans == about((0, 1.53))
    assert made.flags == [("missing_configured_column", "action_qpos")]


def test_commands_that_are_not_exported_cause_no_cut(take):
    robot = ROBOT | {"columns": ROBOT["columns"] | {"action_qpos": "action"}}
    more = ROBOT_MODE | {"settings": {"robot": robot}, "options": {"action_source": "next_state"}}
    assert take(drop("action_qpos", 1.51), **more).cuts == []


def test_joints_that_die_are_a_cut_and_a_late_first_command_is_none(take):
    dead = take(*(drop(stream, 2) for stream in RobotStream), **ROBOT_MODE)
    assert dead.plan.usage.used_s == 2 and ("robot_gap", "qpos") in dead.cuts
    late = take(drop("action_qpos", 0, 2), **ROBOT_MODE)
    assert (late.cuts, late.flags, late.spans) == ([], [], about((2, 4)))


def test_idle_ends_are_trimmed_before_the_take_is_cut(take):
    def jaws_move_from_2_to_5_s(sample, time_s):
        if getattr(sample, "body", None) in TRACKERS.values():
            return replace(sample, pose=true_pose(sample.body, 0))
        if hasattr(sample, "angle_rad"):
            return replace(sample, angle_rad=min(max(time_s - 2, 0) / 3, 1))
        return sample

    def trimmed(*gap_s):
        faults = (jaws_move_from_2_to_5_s, drop("left_wrist", *gap_s))
        return take(*faults, seconds=6.5, options={"trim_idle": True})

    idle = trimmed(0.5, 1)
    assert (idle.spans, idle.cuts) == (about((1.67, 5.33)), [])
    assert idle.plan.usage.used_s == pytest.approx(3.66, abs=0.05)
    assert trimmed(3.01, 3.49).spans == about((1.67, 3), (3.5, 5.33))


def test_a_subtask_is_cut_like_its_take(take):
    marks = [0.5, 4.2, 5.2]
    faults = (drop("left_wrist", 2.01, 2.49), drop("left_wrist", 4.51, 4.79))
    made = take(*faults, seconds=6, marks=marks, options={"segments": "loosen"})
    names = [(each.segment, each.stretch) for each in made.plan.episodes]
    assert names == [(None, 0), (None, 1), (None, 2), (0, 0), (1, 0), (1, 1), (3, 2)]
    assert made.spans[3:] == about((0, 0.5), (0.5, 2), (2.5, 4.2), (5.2, 5.97))
    assert "cuts leave under 1 s of subtask 3; left out" in [n.message for n in made.plan.notices]
    for (segment, _), episode in zip(names, made.episodes, strict=True):
        assert error(episode, 0 if segment is None else episode["s"][0]) < 1e-4


# Flags that tell of a cut and of nothing else.
CUT_FLAGS = {"tracking_gap", "pose_jump", "camera_gap", "dropped_samples", "frozen_camera"}


@pytest.mark.parametrize("seed", [*range(40), 281, 378])
def test_whatever_cuts_a_take_flags_it_at_the_stop_and_a_clean_take_has_neither(take, seed):
    dice, seconds = random.Random(seed), 2.5
    options = [{}, STEREO, H264, ROBOT_MODE][seed % 4]
    kinds = [fault for fault, o, _ in FAULTS if (o is ROBOT_MODE) == (options is ROBOT_MODE)]
    if options is not ROBOT_MODE:
        kinds += [
            lambda *s: moved("right_tracker", *s, by=(dice.uniform(0.08, 0.14), 0, 0)),
            lambda a, b: stick(Body.LEFT_TRACKER, a, b + 1, turning=dice.random() < 0.5),
            *[lambda *s: drop("head_h264", *s)] * 6 * (options is H264),
        ]

    def jitter(sample, _):
        late_ns = dice.randrange(3_000_000)
        return replace(sample, capture_ns=sample.capture_ns + late_ns)

    faults = []
    for _ in range(0 if seed < 4 else dice.randint(1, 3)):
        start_s = dice.choice([0, seconds - dice.uniform(0.1, 0.6), dice.uniform(0, seconds)])
        faults.append(dice.choice(kinds)(start_s, start_s + dice.uniform(0.12, 0.32)))
    made = take(*faults, jitter, seconds=seconds, **options)

    assert made.plan.flags == [], "a cut that the stop did not flag"
    assert bool(made.cuts) == (made.source.result.used_s < seconds)
    assert bool(made.cuts) <= bool(made.flags)
    assert bool(CUT_FLAGS & dict(made.flags).keys()) <= bool(made.cuts)
    assert faults or (made.cuts, made.flags) == ([], [])
    for episode in made.episodes:
        assert np.isfinite(episode[STATE]).all() and np.isfinite(episode[ACTION]).all()
        assert episode["sync_error_ms"].max() <= 100
