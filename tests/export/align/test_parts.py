"""Vectors in parts, from the flags at the stop to the rows."""

import math
import random
from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import pytest

from tests.support.datasets import export, frame_numbers, meta, plan, planned_take, rows, video_of
from tests.support.episodes import ROBOT, WALL_NS, alter, freeze, true_vector
from tests.support.parts import (
    COMMAND,
    EEF,
    EEF_COMMAND,
    JOINTS_ONLY,
    LEFT,
    QPOS,
    RIGHT,
    WHOLE,
    Sender,
    spoil,
    ticks,
    write_parts,
)
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.flag_words import flag_finding
from umi_daemon.model.samples import MAX_VECTOR_PARTS
from umi_daemon.model.settings import RobotSchema
from umi_daemon.overview.tracing import read_motion

SCHEMA = RobotSchema(**ROBOT)
COMMANDS = Sender(COMMAND, WHOLE, ticks(30))
LEFT_ARM, RIGHT_ARM = Sender(QPOS, LEFT, ticks(30)), Sender(QPOS, RIGHT, ticks(30, 0.016))
RIGHT_NAMES = "right.shoulder, right.elbow, right.gripper"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "take.mcap"


def planned_rows(path, **options):
    """Those of all its episodes, with each row's time and whether no value of it is bridged."""
    take, alignment = planned_take(path, **options)
    assert take.spans.flags == [], "the stop did not flag a cut"
    made = [alignment.rows(episode.rows) for episode in take.spans.episodes]
    tables = [
        {feature.key: feature.values for feature in each.features}
        | {"time_s": each.times_ns / 1e9, "measured": each.measured[:-1]}
        for each in made
    ]
    return {key: np.concatenate([table[key] for table in tables]) for key in tables[0]}


def truth(stream, times_s, robot=SCHEMA):
    return np.array([true_vector(robot, stream, time_s) for time_s in times_s])


def assert_true(got, atol=2e-4):
    """No joint moves faster than 1 a second, so an error of 0.001 is at least a millisecond."""
    np.testing.assert_allclose(got["observation.state"], truth(QPOS, got["time_s"]), atol=atol)


def test_two_arms_out_of_phase_give_rows_that_are_true_for_both(path, tmp_path):
    senders = [LEFT_ARM, RIGHT_ARM]
    senders += [replace(arm, stream=COMMAND, times_s=arm.times_s + 0.003) for arm in senders]
    result = write_parts(path, senders)
    assert result.flags == [] and result.used_s == 4
    export([path], tmp_path / "out")
    got = rows(tmp_path / "out")
    times_s = got["capture_time"] - WALL_NS / 1e9
    np.testing.assert_allclose(times_s, np.arange(1, 120) / 30, atol=1e-6)
    assert_true(got | {"time_s": times_s})
    # The left arm's answer to the row's reading, and the right arm's command that is in force.
    answers, held = truth(COMMAND, times_s + 0.003), truth(COMMAND, times_s + 0.019 - 1 / 30)
    np.testing.assert_allclose(got["action"], np.hstack([answers[:, :3], held[:, 3:]]), atol=1e-6)
    assert got["valid"].all()
    assert frame_numbers(video_of(tmp_path / "out", "cam_high")) == list(range(1, 120))


SOUND = {
    "equal stamps": [LEFT_ARM, Sender(QPOS, RIGHT, ticks(30))],
    "8 ms apart": [LEFT_ARM, Sender(QPOS, RIGHT, ticks(30, 0.008))],
    "places in any order": [Sender(QPOS, (5, 0, 3), ticks(30)), Sender(QPOS, (4, 2, 1), ticks(50))],
    "all places, in another order": [Sender(QPOS, (5, 4, 3, 2, 1, 0), ticks(30))],
    "overlapping": [Sender(QPOS, (0, 1, 2, 3), ticks(30)), Sender(QPOS, RIGHT, ticks(30, 0.016))],
    "whole and a part": [Sender(QPOS, WHOLE, ticks(30, 0.001)), RIGHT_ARM],
    "an echo 1 ms later": [LEFT_ARM, RIGHT_ARM, Sender(QPOS, (4, 5), ticks(30, 0.017))],
    "the same stamps twice": [LEFT_ARM, RIGHT_ARM, Sender(QPOS, (4, 5), RIGHT_ARM.times_s)],
    "whole, then in parts": [
        Sender(QPOS, WHOLE, ticks(30, 0, 2)),
        Sender(QPOS, LEFT, ticks(100, 2)),
        Sender(QPOS, RIGHT, ticks(50, 2.01)),
    ],
}


@pytest.mark.parametrize("case", SOUND)
def test_sound_parts_raise_no_flag_and_give_true_rows(path, case):
    assert write_parts(path, [*SOUND[case], COMMANDS]).flags == []
    got = planned_rows(path)
    assert len(got["time_s"]) >= 117 and got["measured"].all()
    assert_true(got)


def test_a_slow_gripper_beside_a_fast_arm(path):
    senders = [Sender(QPOS, (0, 1, 2, 3, 4), ticks(500)), Sender(QPOS, (5,), ticks(10, 0.05))]
    assert write_parts(path, [*senders, COMMANDS]).flags == []
    got = planned_rows(path)
    assert 0.05 <= got["time_s"][0] < 0.09 and 3.91 < got["time_s"][-1] <= 3.95
    assert got["measured"].all()
    assert_true(got, atol=5e-3)


@pytest.mark.parametrize("command_hz", [30, 100, 500])
@pytest.mark.parametrize("hz", [30, 50, 500])
def test_a_bridges_rows_are_within_5_ms_despite_jitter(path, hz, command_hz):
    jitter = np.random.default_rng(hz).uniform
    read_s = ticks(hz, 0.007) + jitter(0, min(0.3 / hz, 0.004), len(ticks(hz, 0.007)))
    asked_s = ticks(command_hz, 0.0115)
    senders = [Sender(QPOS, WHOLE, read_s), Sender(EEF, WHOLE, ticks(30, 0.018))]
    robot = {"columns": JOINTS_ONLY["columns"] | {"eef": "observation.eef"}}
    result = write_parts(path, [*senders, Sender(COMMAND, WHOLE, asked_s)], robot, bridge="ros2")
    assert result.flags == []
    got = planned_rows(path)
    assert_true(got)
    np.testing.assert_allclose(got["observation.eef"], truth(EEF, got["time_s"]), atol=1e-3)
    sent = np.abs(got["action"][:, None] - truth(COMMAND, asked_s)).max(axis=2).argmin(axis=1)
    assert (np.append(asked_s, math.inf)[sent + 1] > got["time_s"]).all(), "a stale command"
    assert (asked_s[sent] - got["time_s"]).max() <= 0.005


def test_fast_readings_let_the_rows_fall_on_the_pictures(path):
    senders = [Sender(stream, WHOLE, ticks(500, 0.016)) for stream in (QPOS, COMMAND)]
    write_parts(path, senders, bridge="zmq")
    frames = planned_rows(path)["time_s"] * 30
    assert np.abs(frames - frames.round()).max() / 30 < 0.001


@pytest.mark.parametrize("stream", [QPOS, COMMAND])
@pytest.mark.parametrize("silent_s", [(0, 1.5), (1.5, 2.2), (2.5, 4)])
def test_a_silent_part_cuts_and_flags_the_take_by_name(path, stream, silent_s):
    senders = [Sender(each, LEFT, ticks(30)) for each in (QPOS, COMMAND)]
    senders += [
        Sender(each, RIGHT, ticks(100, without=silent_s if each is stream else (0, 0)))
        for each in (QPOS, COMMAND)
    ]
    result = write_parts(path, senders)
    (flag,) = result.flags
    assert (flag.code, flag.stream) == ("missing_configured_column", stream)
    assert flag.spans_s == [pytest.approx(silent_s, abs=0.011)]
    assert flag_finding(flag).startswith(f"No usable value of {RIGHT_NAMES} came for")
    got = planned_rows(path)
    assert not ((got["time_s"] > silent_s[0]) & (got["time_s"] < silent_s[1])).any()
    assert len(got["time_s"]) / 30 == pytest.approx(result.used_s, abs=0.1)
    assert result.used_s == pytest.approx(4 - np.ptp(silent_s), abs=0.1)
    assert_true(got)


def test_a_silence_within_another_parts_is_shown_as_one_cut(path):
    left, right = ticks(100, without=(1, 3)), ticks(100, without=(1.5, 2))
    result = write_parts(path, [Sender(QPOS, LEFT, left), Sender(QPOS, RIGHT, right), COMMANDS])
    assert [flag.spans_s for flag in result.flags] == [[(0.99, 3)]]
    assert [cut.span_s for cut in plan(path).checks[0].usage.cuts if cut.stream] == [(0.99, 3)]


def test_one_arms_commands_may_begin_a_little_after_the_others(path):
    late = [Sender(COMMAND, LEFT, ticks(30, 0.5)), Sender(COMMAND, RIGHT, ticks(30, 1.21))]
    assert write_parts(path, [LEFT_ARM, RIGHT_ARM, *late]).flags == []
    assert 1.21 <= planned_rows(path)["time_s"][0] < 1.25


def test_a_part_that_another_covers_may_fall_silent(path):
    senders = [Sender(QPOS, WHOLE, ticks(30)), Sender(QPOS, RIGHT, ticks(100, without=(1, 2)))]
    assert write_parts(path, [*senders, COMMANDS]).flags == []
    assert_true(planned_rows(path))


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"values": (math.nan, 0, 0)}, "non_finite_value"),
        ({"values": (0, 0, 0, 0, 0, 0)}, "invalid_vector_dim"),
        ({"values": ()}, "invalid_vector_dim"),
        ({"places": (3, 4, 6)}, "invalid_vector_dim"),
        ({"places": (3, 4, 4)}, "invalid_vector_dim"),
    ],
)
def test_a_bad_part_is_bridged_and_its_rows_are_not_valid(path, changes, code):
    faults = [spoil(RIGHT, 1, 1.1, **changes)]
    (flag,) = write_parts(path, [LEFT_ARM, RIGHT_ARM, COMMANDS], faults=faults).flags
    assert flag.code == code and flag_finding(flag)
    got = planned_rows(path)
    assert (got["time_s"][~got["measured"]] * 30).round().tolist() == [30, 31, 32, 33]
    assert_true(got, atol=3e-3)


def test_time_must_advance_within_a_part(path):
    right = Sender(QPOS, RIGHT, np.sort([*ticks(30), 1]))
    (flag,) = write_parts(path, [LEFT_ARM, right, COMMANDS]).flags
    assert (flag.code, flag.spans_s) == ("non_monotonic_timestamp", [(1, 1)])


def test_the_number_of_parts_is_bounded(path):
    robot = {"arms": {"one": list("abcdefgh")}}
    many = islice(combinations(range(8), 4), MAX_VECTOR_PARTS + 3)
    senders = [Sender(QPOS, places, [1 + number / 100]) for number, places in enumerate(many)]
    result = write_parts(path, [Sender(QPOS, WHOLE, ticks(30)), *senders, COMMANDS], robot)
    count = result.counts["/robot/qpos"]
    assert (len(count.parts), count.bad) == (MAX_VECTOR_PARTS, 4)
    assert [flag.code for flag in result.flags] == ["invalid_vector_dim"]
    assert len(planned_take(path)[1].streams.vectors[QPOS]) == MAX_VECTOR_PARTS


@pytest.mark.parametrize("stream", [QPOS, COMMAND])
def test_a_value_that_no_part_gave_is_never_invented(path, stream):
    senders = [
        Sender(each, LEFT if each is stream else WHOLE, ticks(30)) for each in (QPOS, COMMAND)
    ]
    (flag,) = write_parts(path, senders).flags
    assert RIGHT_NAMES in flag.detail
    with pytest.raises(InvalidInputError, match=RIGHT_NAMES):
        plan(path).raise_if_blocked()
    assert bool(read_motion(path).points) == (stream is COMMAND)


def test_a_stream_that_lacks_an_arm_costs_only_its_column(path, tmp_path):
    robot = {"columns": JOINTS_ONLY["columns"] | {"eef": "observation.eef"}}
    write_parts(
        path, [LEFT_ARM, RIGHT_ARM, COMMANDS, Sender(EEF, tuple(range(8)), ticks(30))], robot
    )
    summary = export([path], tmp_path / "out")
    assert "unpublished_column" in [notice.code for notice in summary.notices]
    assert "observation.eef" not in meta(tmp_path / "out")["features"]
    assert meta(tmp_path / "out")["total_frames"] == 119


def the_state(robot, stream, time_s):
    return true_vector(robot, QPOS, time_s)


@pytest.mark.parametrize("copied", [[LEFT, RIGHT], [LEFT]])
def test_commands_mirror_the_state_only_if_every_part_does(path, copied):
    commands = [
        replace(arm, stream=COMMAND, vector=the_state if arm.places in copied else true_vector)
        for arm in (LEFT_ARM, RIGHT_ARM)
    ]
    write_parts(path, [LEFT_ARM, RIGHT_ARM, *commands])
    assert [each.code for each in plan(path).blockers] == ["no_commands"] * (len(copied) - 1)


def test_fewer_commands_than_joints_are_held_to_the_joints_of_their_names(path):
    names = {"action_qpos": ["right.elbow", "left.shoulder"]}
    copy = Sender(COMMAND, WHOLE, ticks(30), lambda *at: the_state(*at)[4::-4])
    write_parts(path, [Sender(QPOS, WHOLE, ticks(30)), copy], {"names": names})
    assert [each.code for each in plan(path).blockers] == ["no_commands"]


def resting_until(time_s):
    return lambda robot, stream, at_s: true_vector(robot, stream, max(at_s, time_s))


@pytest.mark.parametrize("right_rests", [True, False])
def test_a_camera_may_repeat_only_while_every_part_rests(path, right_rests):
    senders = [replace(LEFT_ARM, vector=resting_until(2)), COMMANDS]
    senders.append(replace(RIGHT_ARM, vector=resting_until(2 * right_rests)))
    result = write_parts(path, senders, faults=[freeze("cam_high", 0, 2)])
    assert [flag.code for flag in result.flags] == ["frozen_camera"] * (not right_rests)
    assert planned_rows(path)["time_s"][0] == pytest.approx(0 if right_rests else 2, abs=0.04)


def test_idle_rows_are_trimmed_until_any_part_moves(path):
    senders = [replace(LEFT_ARM, vector=resting_until(3)), COMMANDS]
    write_parts(path, [*senders, replace(RIGHT_ARM, vector=resting_until(1.5))])
    assert planned_rows(path, trim_idle=True)["time_s"][0] == pytest.approx(1.03, abs=0.05)


def test_the_overview_follows_each_part(path):
    write_parts(path, [LEFT_ARM, RIGHT_ARM, COMMANDS])
    motion = read_motion(path)
    np.testing.assert_allclose(motion.points[:-1], truth(QPOS, motion.times_s[:-1]), atol=0.025)


def test_quaternions_are_found_by_their_names_and_keep_their_signs(path):
    """Poses of seven values, and commands that have them in another order."""
    pose, asked = ["x", "y", "z", "qw", "qx", "qy", "qz"], ["qx", "qy", "qz", "qw"]
    names = {
        "eef": [f"{side}_{name}" for side in "lr" for name in pose],
        "action_eef": [f"r_{name}" for name in asked],
    }

    def either_sign(robot, stream, time_s):
        values = np.array(true_vector(SCHEMA, EEF, time_s))
        values[11:15] *= random.Random(f"{stream} {time_s}").choice([-1, 1])
        return np.delete(values, [7, 15]) if stream is EEF else values[[12, 13, 14, 11]]

    senders = [
        Sender(EEF, tuple(range(7)), ticks(30), either_sign),
        Sender(EEF, tuple(range(7, 14)), ticks(50, 0.005), either_sign),
        Sender(EEF_COMMAND, WHOLE, ticks(30), either_sign),
    ]
    robot = {"names": names, "columns": ROBOT["columns"]}
    assert write_parts(path, [LEFT_ARM, RIGHT_ARM, COMMANDS, *senders], robot).flags == []
    got = planned_rows(path)
    wanted = truth(EEF, got["time_s"])[:, 11:15] * np.sign(got["observation.eef"][0, 10])
    np.testing.assert_allclose(got["observation.eef"][:, 10:], wanted, atol=1e-4)
    np.testing.assert_allclose(got["action.eef"], wanted[:, [1, 2, 3, 0]], atol=1e-4)


def test_a_replays_values_stay_as_they_came(path):
    def flip(sample):
        return replace(sample, values=tuple(-value for value in sample.values))

    senders = [Sender(stream, WHOLE, ticks(30)) for stream in (QPOS, EEF)]
    senders.append(Sender(COMMAND, WHOLE, ticks(30), the_state))
    robot = {"replay_of": "abc", "columns": JOINTS_ONLY["columns"] | {"eef": "observation.eef"}}
    write_parts(path, senders, robot, faults=[alter("eef", flip, 2)], bridge="replay")
    got = planned_rows(path)
    np.testing.assert_array_equal(got["action"], got["observation.state"])
    wanted = truth(EEF, ticks(30)) * np.where(ticks(30) < 2, 1, -1)[:, None]
    np.testing.assert_array_equal(got["observation.eef"], wanted.astype(np.float32))


@pytest.mark.parametrize(("column", "flags"), [("action", 0), ("action.qpos", 1)])
def test_absent_commands_are_flagged_only_if_they_would_fill_a_column(path, column, flags):
    columns = JOINTS_ONLY["columns"] | {"action_qpos": column}
    robot = {"columns": columns, "action_source": "next_state"}
    assert len(write_parts(path, [LEFT_ARM, RIGHT_ARM], robot).flags) == flags
