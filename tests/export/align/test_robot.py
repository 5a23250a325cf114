import math
import random
from dataclasses import replace

import numpy as np
import pytest

from tests.support.datasets import (
    export,
    frame_numbers,
    meta,
    plan,
    planned_take,
    rows,
    video_of,
)
from tests.support.episodes import (
    ROBOT,
    START_NS,
    alter,
    drop,
    make_header,
    make_samples,
    true_vector,
    write_episode,
    write_samples,
)
from umi_daemon.export.align.streams import read_streams
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.samples import RobotStream, VectorSample
from umi_daemon.model.settings import RobotSchema
from umi_daemon.playback.whole_take import forgiving_options

SCHEMA = RobotSchema(**ROBOT)
QPOS, EEF, COMMAND, _ = RobotStream


def aligned(path, span=None, **options):
    _, alignment = planned_take(path, **options)
    made = alignment.rows(span or range(len(alignment.grid.times_ns)))
    return {feature.key: feature.values for feature in made.features} | {
        "time_s": made.times_ns / 1e9,
        "measured": made.measured[:-1],
    }


def truth(stream, times_s):
    return np.array([true_vector(SCHEMA, stream, time_s) for time_s in times_s], np.float32)


def published_at(path, times_s, vector=true_vector):
    """Two seconds, in which each stream is published at its own times."""
    header = make_header("robot")
    samples = [s for s in make_samples(header) if not isinstance(s, VectorSample)]
    for stream, times in times_s.items():
        for time_s in times:
            at_ns, values = START_NS + round(time_s * 1e9), vector(SCHEMA, stream, time_s)
            samples.append(
                VectorSample(stream=stream, values=values, capture_ns=at_ns, arrival_ns=at_ns)
            )
    write_samples(path, header, sorted(samples, key=lambda sample: sample.arrival_ns), 2)
    return path


def test_a_dataset_has_state_and_action_beside_the_declared_columns(tmp_path):
    late = write_episode(tmp_path / "a.mcap", "robot", faults=[drop("action_qpos", 0, 0.49)])
    export([late], tmp_path / "out")
    got, times_s = rows(tmp_path / "out"), np.arange(15, 60) / 30
    for stream, key in [*SCHEMA.streams.items(), (QPOS, "observation.state"), (COMMAND, "action")]:
        np.testing.assert_array_equal(got[key], truth(stream, times_s))
    assert got["valid"].all()
    assert frame_numbers(video_of(tmp_path / "out", "cam_high")) == list(range(15, 60))
    info = meta(tmp_path / "out")
    assert (info["robot_type"], info["action_source"]) == ("test_arm", "command")
    assert info["features"]["action"]["names"][3] == "right.shoulder"


def test_each_row_of_a_jittery_loop_is_one_reading_and_the_command_that_answered_it(tmp_path):
    read_s = 0.017 + np.arange(59) / 30 + np.random.default_rng(1).uniform(-0.004, 0.004, 59)
    got = aligned(published_at(tmp_path / "a.mcap", {QPOS: read_s, COMMAND: read_s + 0.008}))
    np.testing.assert_array_equal(got["observation.state"], truth(QPOS, read_s))
    np.testing.assert_array_equal(got["action"], truth(COMMAND, read_s + 0.008))


@pytest.mark.parametrize("hz", [7, 50, 100, 1000])
def test_at_other_rates_states_are_interpolated_and_commands_are_held(tmp_path, hz):
    read_s, commanded_s = np.arange(0.003, 2, 1 / hz), np.arange(0, 2, 0.45)
    times_s = {QPOS: read_s, EEF: read_s, COMMAND: commanded_s}
    got = aligned(published_at(tmp_path / "a.mcap", times_s))
    np.testing.assert_allclose(np.diff(got["time_s"]), 1 / 30, atol=1e-3)
    for stream in (QPOS, EEF):
        wanted = truth(stream, got["time_s"])
        np.testing.assert_allclose(got[SCHEMA.streams[stream]], wanted, atol=1 / hz**2 + 1e-6)
    assert {tuple(row) for row in got["action"]} == set(map(tuple, truth(COMMAND, commanded_s)))
    assert got["measured"].all()


def test_a_bad_vector_is_bridged_and_never_written_as_zeros(tmp_path):
    faults = [
        alter("qpos", lambda s: replace(s, values=(math.nan, *s.values[1:])), 0.09, 0.11),
        alter("eef", lambda s: replace(s, values=s.values[1:]), 0.19, 0.21),
        alter("action_qpos", lambda s: replace(s, values=(1e300,) * 6), 0.29, 0.31),
    ]
    got = aligned(write_episode(tmp_path / "a.mcap", "robot", faults=faults))
    for stream in (QPOS, EEF):
        wanted = truth(stream, got["time_s"])
        np.testing.assert_allclose(got[SCHEMA.streams[stream]], wanted, atol=2e-3)
    np.testing.assert_array_equal(got["action"][9], got["action"][8])
    assert np.flatnonzero(~got["measured"]).tolist() == [3, 6, 9]


def by_turns(low, high):
    return lambda time_s: (low, high)[round(time_s * 100) % 2]


def at_random(*values):
    return lambda time_s: random.Random(time_s).choice(values)


LEAPS = {
    "at rest at pi": by_turns(-3.1416, 3.1416),
    "at rest, in degrees": by_turns(-180, 180),
    "at rest at zero": by_turns(0, 2 * math.pi),
    "trembling, in counts": at_random(4094, 4095, 0, 1),
    "a gripper that is open or shut": lambda time_s: time_s % 0.23 < 0.1,
    "in steps": lambda time_s: time_s // 0.07,
}


def first_joint(tmp_path, joint, hz=100):
    def vector(robot, stream, time_s):
        return (joint(time_s), *true_vector(robot, stream, time_s)[1:])

    read_s = np.arange(0, 2, 1 / hz).tolist()
    path = published_at(tmp_path / "a.mcap", {QPOS: read_s}, vector)
    got = aligned(path, action_source="next_state")
    return got["time_s"], got["observation.state"][:, 0], [joint(time_s) for time_s in read_s]


@pytest.mark.parametrize("case", LEAPS)
def test_no_row_holds_a_value_that_the_joint_never_had(tmp_path, case):
    _, rows, readings = first_joint(tmp_path, LEAPS[case])
    if case == "trembling, in counts":
        assert ((rows <= 1) | (rows >= 4094)).all()
    else:
        assert len(set(rows)) > 1 and set(rows) <= set(np.float32(readings))


@pytest.mark.parametrize("hz", [7, 100])
@pytest.mark.parametrize("turn", [2 * math.pi, 360, -1])
def test_a_joint_that_keeps_turning_wraps_at_once(tmp_path, hz, turn):
    times_s, rows, _ = first_joint(tmp_path, lambda time_s: (1.37 * time_s + 0.1) % 1 * turn, hz)
    off_turns = np.abs((rows / turn - (1.37 * times_s + 0.1) + 0.5) % 1 - 0.5)
    assert off_turns.max() <= 1.37 / hz / 2 + 1e-6 and np.median(off_turns) < 1e-6


@pytest.mark.parametrize("hz", [30, 100])
def test_a_quaternion_keeps_its_sign_in_state_and_action(tmp_path, hz):
    def either_sign(robot, stream, time_s):
        values = np.array(true_vector(robot, stream, time_s))
        if "eef" in stream and random.Random(f"{stream} {time_s}").random() < 0.5:
            values[3:7] *= -1
        return tuple(values.tolist())

    times_s = dict.fromkeys(RobotStream, np.arange(0, 2, 1 / hz))
    got = aligned(published_at(tmp_path / "a.mcap", times_s, either_sign))
    sign = np.sign(got["observation.eef"][0, 3])
    for stream in (EEF, RobotStream.ACTION_EEF):
        wanted = truth(stream, got["time_s"])[:, 3:7]
        np.testing.assert_allclose(got[SCHEMA.streams[stream]][:, 3:7] * sign, wanted, atol=3e-3)


def test_a_stream_that_no_take_published_gets_no_column(tmp_path):
    without = write_episode(tmp_path / "a.mcap", "robot", 1, faults=[drop("eef")])
    summary = export([without], tmp_path / "alone")
    assert "unpublished_column" in [notice.code for notice in summary.notices]
    assert "observation.eef" not in meta(tmp_path / "alone")["features"]
    complete = write_episode(tmp_path / "b.mcap", "robot", 1, number=1)
    lacking, other = plan(without, complete).checks
    assert (lacking.included, lacking.notices[0].code, other.included) == (
        False,
        "nothing_left",
        True,
    )


def mirroring(delay_s):
    def copy(sample):
        time_s = max((sample.capture_ns - START_NS) / 1e9 - delay_s, 0)
        return replace(sample, values=tuple(truth(QPOS, [time_s])[0].tolist()))

    return alter("action_qpos", copy)


@pytest.mark.parametrize("fault", [drop("action_qpos"), mirroring(0), mirroring(1 / 30)])
def test_empty_or_mirrored_commands_are_refused_with_advice_that_works(tmp_path, fault):
    path = write_episode(tmp_path / "a.mcap", "robot", faults=[fault])
    with pytest.raises(InvalidInputError, match="next_state"):
        plan(path).raise_if_blocked()
    got, states = aligned(path, action_source="next_state"), truth(QPOS, np.arange(60) / 30)
    np.testing.assert_array_equal(got["observation.state"], states[:-1])
    np.testing.assert_array_equal(got["action"], states[1:])
    assert got["measured"].all()
    playback = forgiving_options(read_streams(path))
    assert playback.action_source == "next_state"


def test_a_robot_that_reaches_each_command_a_row_later_is_no_mirror(tmp_path):
    path = write_episode(tmp_path / "a.mcap", "robot", faults=[mirroring(-1 / 30)])
    assert len(aligned(path)["action"]) == 60


@pytest.mark.parametrize("source", ["command", "next_state"])
def test_a_range_of_rows_is_those_rows_of_the_whole(tmp_path, source):
    path = write_episode(tmp_path / "a.mcap", "robot")
    whole = aligned(path, action_source=source)
    part = aligned(path, range(10, len(whole["action"])), action_source=source)
    for key, values in whole.items():
        np.testing.assert_array_equal(part[key], values[10:])


def test_idle_rows_are_trimmed(tmp_path):
    still = alter("qpos", lambda s: replace(s, values=true_vector(SCHEMA, QPOS, 1.5)), 0, 1.5)
    path = write_episode(tmp_path / "a.mcap", "robot", 3, faults=[still])
    assert aligned(path, trim_idle=True)["time_s"][0] == pytest.approx(1.03, abs=0.04)


@pytest.mark.parametrize(
    "change", [{"fps": 15}, {"action_source": "next_state"}, {"arms": {"one": list("abcdef")}}]
)
def test_different_robots_make_no_one_dataset(tmp_path, change):
    files = [
        write_episode(tmp_path / f"{n}.mcap", "robot", settings={"robot": robot})
        for n, robot in enumerate([ROBOT, ROBOT | change])
    ]
    assert [finding.code for finding in plan(*files).blockers] == ["mixed_robots"]
