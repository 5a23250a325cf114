"""What the rows and statistics of a dataset are, with a trainer or with its choices alone."""

import shlex
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.support.cli import umi
from tests.support.datasets import export, meta, planned_take, rows
from tests.support.demonstration import makers_width_m, matrices, worst_error
from tests.support.episodes import (
    alter,
    label,
    make_header,
    true_angle,
    true_tcp,
    write_episode,
)
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import PoseSample

SMALL = {"cameras": ["left_wrist"], "size": "64x48"}
STATE, ACTION = "observation.state", "action"


def columns(recording, **options):
    """Of each episode, with no picture decoded. `time_s` counts from the start of the take."""
    take, alignment = planned_take(recording, **options)
    every = (alignment.rows(each.rows, each.origin_row) for each in take.spans.episodes)
    return [
        {f.key: f.values for f in made.features} | {"time_s": made.instants_ns / 1e9}
        for made in every
    ]


def blind_take(path, mode="dual_gripper_stereo", seconds=1.5, **more):
    return write_episode(path, mode, seconds, picture=label, **more)


def as_poses(values):
    """From positions and two columns."""
    x, y = values[:, 3:6], values[:, 6:9]
    return matrices(values[:, :3], Rotation.from_matrix(np.stack([x, y, np.cross(x, y)], -1)))


def test_lerobots_action_is_a_step_and_its_state_the_widths_and_the_other_hand(tmp_path):
    (table,) = columns(blind_take(tmp_path / "a.mcap"), trainer="lerobot")
    assert table.keys() == {STATE, ACTION, "time_s"}
    true = {hand: true_tcp(hand, table["time_s"]) for hand in ("left", "right")}
    for at, (hand, poses) in enumerate(true.items()):
        step, action = np.linalg.inv(poses[:-1]) @ poses[1:], table[ACTION][:, 7 * at : 7 * at + 7]
        widths_m = makers_width_m([true_angle(hand, time_s) for time_s in table["time_s"]])
        turns = Rotation.from_matrix(step[:, :3, :3]).as_rotvec()
        assert action == pytest.approx(
            np.column_stack([step[:, :3, 3], turns, widths_m[1:]]), abs=5e-5
        )
        assert table[STATE][:, at] == pytest.approx(widths_m[:-1], abs=5e-5)
    right_in_left = (np.linalg.inv(true["left"]) @ true["right"])[:-1]
    assert max(worst_error(as_poses(table[STATE][:, 2:]), right_in_left)) < 0.05


@pytest.mark.parametrize("trainer", ["lerobot", "umi", "groot"])
def test_an_operator_who_stands_elsewhere_gives_the_same_rows(tmp_path, trainer):
    quarter = (0, 0, np.sqrt(0.5), np.sqrt(0.5))
    room, step_aside = Pose((5.0, -3.0, 0.2), quarter), Pose((0.3, 0.5, -0.1), quarter)

    def elsewhere(sample, _):
        """The whole scene is turned, and the head once more against the hands."""
        if not isinstance(sample, PoseSample):
            return sample
        pose = step_aside.compose(sample.pose) if sample.body == "head" else sample.pose
        return replace(sample, pose=room.compose(pose))

    here, there = (
        blind_take(tmp_path / "a.mcap"),
        blind_take(tmp_path / "b.mcap", faults=[elsewhere]),
    )
    options = {"trainer": trainer, "trim_idle": True, "smooth_ms": 200}
    (one,), (other,) = columns(here, **options), columns(there, **options)
    for key in (STATE, ACTION):
        np.testing.assert_allclose(one[key], other[key], atol=1e-6)
    assert not np.allclose(columns(here)[0][STATE], columns(there)[0][STATE], atol=0.1)


@pytest.mark.parametrize(
    ("options", "kept", "robot_type"),
    [
        ({"cameras": ["head_left"]}, range(29), "xtac_umi_g1"),
        ({"cameras": ["left_wrist"]}, range(20), "bi_taccap_gripper"),
        ({"cameras": ["head_left"], "hands": "right"}, range(10, 29), "handheld_gripper"),
        ({"cameras": ["left_wrist"], "hands": "left"}, range(10), "handheld_gripper"),
    ],
)
def test_a_hand_or_head_that_is_left_out_leaves_the_rows(tmp_path, out, options, kept, robot_type):
    recording = write_episode(tmp_path / "a.mcap", "dual_gripper_stereo", 0.4, h264=True)
    export([recording], out, size="64x48", **options)
    (full,), table = columns(recording), rows(out)
    for key in (STATE, ACTION):
        np.testing.assert_array_equal(table[key], full[key][:, kept])
        described = meta(out, "umi_description")["values"][key]
        assert [value["name"] for value in described] == meta(out)["features"][key]["names"]
        assert all(value["unit"] and value["meaning"] for value in described)
    assert meta(out)["robot_type"] == robot_type


def test_smoothing_takes_out_jitter_delays_nothing_and_spares_the_jaws(tmp_path):
    random = np.random.default_rng(13)

    def jitter(sample):
        turn = Rotation.from_rotvec(random.normal(scale=0.005, size=3)).as_quat()
        return replace(
            sample, pose=sample.pose.compose(Pose(random.normal(scale=0.001, size=3), turn))
        )

    clean = blind_take(tmp_path / "a.mcap", seconds=3)
    shaky = blind_take(tmp_path / "b.mcap", seconds=3, faults=[alter("left_tracker", jitter)])
    true, rough = (columns(each)[0][STATE] for each in (clean, shaky))
    calm, unchanged = (columns(each, smooth_ms=400)[0][STATE] for each in (shaky, clean))

    for part in (slice(0, 3), slice(3, 9)):
        assert np.std((calm - true)[:, part]) < 0.55 * np.std((rough - true)[:, part])
    np.testing.assert_array_equal(calm[:, [9, 19]], rough[:, [9, 19]])
    # A delay of even one row would be 7 mm, at these speeds.
    assert worst_error(as_poses(unchanged), as_poses(true))[0] < 1


def test_smoothing_never_crosses_a_cut(tmp_path):
    def leap(sample):
        return replace(sample, pose=Pose((0.5, 0, 0), (0, 0, 0, 1)).compose(sample.pose))

    recording = blind_take(
        tmp_path / "a.mcap", seconds=2.5, faults=[alter("left_tracker", leap, 1.25)]
    )
    plain, smooth = columns(recording), columns(recording, smooth_ms=300)
    assert len(plain) == 2
    for one, other in zip(plain, smooth, strict=True):
        np.testing.assert_allclose(one[ACTION], other[ACTION], atol=5e-4)


def test_the_open_width_can_be_corrected_at_export(tmp_path):
    wide_open = alter("left_encoder", lambda sample: replace(sample, angle_rad=1.0))
    recording = blind_take(tmp_path / "a.mcap", faults=[wide_open])
    for options, width_m in (({}, 0.1524), ({"open_width_mm": 141}, 0.141)):
        assert columns(recording, trainer="lerobot", **options)[0][STATE][:, 0] == pytest.approx(
            width_m
        )


def measured_take(path, number, width_m):
    header = make_header(number=number)
    left = header.rig.grippers["left"].model_copy(update={"open_width_m": width_m})
    rig = header.rig.model_copy(update={"grippers": header.rig.grippers | {"left": left}})
    return write_episode(path, seconds=0.4, header=header.model_copy(update={"rig": rig}))


def test_a_late_measurement_corrects_that_grippers_earlier_takes(tmp_path, out):
    takes = [measured_take(tmp_path / f"{n}.mcap", n, m) for n, m in enumerate((None, 0.14))]

    def exported(takes):
        notices = export(takes, out, trainer="lerobot", **SMALL).notices
        states = rows(out)[STATE]
        return states[states[:, 1] == states[0, 1], 0], [notice.code for notice in notices]

    (makers_m,), _ = exported(takes[:1])
    (before_m, after_m), codes = exported(takes[1:])  # the first one's recording is not at hand
    assert before_m == makers_m and after_m == pytest.approx(makers_m * 140 / 152.4, rel=0.01)
    assert "mixed_open_widths" in codes
    widths_m, codes = exported(takes)
    assert list(widths_m) == [after_m] * 2 and "mixed_open_widths" not in codes


def test_for_umi_a_hand_is_named_that_rests_elsewhere_in_each_take(tmp_path, out):
    takes = [resting(tmp_path / f"{n}.mcap", "right", n / 10, number=n) for n in range(3)]
    summary = export(takes, out, trainer="umi", **SMALL)
    (notice,) = (each for each in summary.notices if each.code == "constant_dimensions")
    assert "right_tcp.x, right_tcp.y, right_tcp.z" in notice.message


@pytest.fixture
def resting_left_hand(tmp_path):
    return resting(tmp_path / "a.mcap", "left")


def resting(path, hand, away_m=0, **more):
    """It trembles by micrometres, and its jaws are shut."""
    random = np.random.default_rng(13)

    def rest(sample):
        return replace(
            sample,
            pose=Pose(tuple(random.normal(np.add((1.3, 2.2, 1.2), away_m), 2e-6)), (0, 0, 0, 1)),
        )

    shut = alter(f"{hand}_encoder", lambda sample: replace(sample, angle_rad=0.0))
    return write_episode(path, seconds=1.2, faults=[alter(f"{hand}_tracker", rest), shut], **more)


@pytest.mark.parametrize("trainer", ["lerobot", "groot"])
def test_a_dimension_that_barely_moves_does_not_explode(resting_left_hand, out, trainer):
    summary = export([resting_left_hand], out, trainer=trainer, **SMALL)
    values = rows(out)[ACTION]
    stats = {name: np.array(each) for name, each in meta(out, "stats")[ACTION].items()}
    names = meta(out)["features"][ACTION]["names"]

    assert values.std(axis=0)[0] < 1e-5
    assert (0.001 / stats["std"]).max() <= 1
    rising = [name for name in ("min", "q01", "q10", "q90", "q99", "max") if name in stats]
    assert (np.diff([stats[name] for name in rising], axis=0) >= 0).all()
    for low, high in zip(rising, reversed(rising[len(rising) // 2 :]), strict=False):
        assert (2 * 0.001 / (stats[high] - stats[low])).max() == pytest.approx(1)
    moving = names.index("right_gripper.width")
    exact = (values[:, moving].std(), values[:, moving].min(), np.quantile(values[:, moving], 0.99))
    assert [stats[name][moving] for name in ("std", "min", "q99")] == pytest.approx(exact)
    assert "constant_dimensions" not in [notice.code for notice in summary.notices]
    assert "statistics are floored at the sensors' noise" in (out / "README.md").read_text()


@pytest.mark.parametrize(
    ("trainer", "last"), [(None, "left_gripper.pos"), ("umi", "left_gripper.width")]
)
def test_where_there_is_no_floor_every_such_dimension_is_named(
    resting_left_hand, out, trainer, last
):
    summary = export([resting_left_hand], out, trainer=trainer, **SMALL)
    (notice,) = (each for each in summary.notices if each.code == "constant_dimensions")
    named = [name for name in notice.message.split(": ")[1].split(", ") if name.startswith("left")]
    assert named[0] == "left_tcp.x" and named[-1] == last and len(named) == (7 if trainer else 10)
    if not trainer:
        values = rows(out)[STATE]
        assert meta(out, "stats")[STATE]["std"] == pytest.approx(values.std(axis=0), abs=1e-12)


@pytest.mark.parametrize(
    "other",
    [
        {"trainer": None},
        {"hands": "left"},
        {"smooth_ms": 300},
        {"open_width_mm": 150},
        {"size": "32x32"},
    ],
)
def test_takes_with_other_choices_are_never_mixed_in(tmp_path, out, other):
    options = {"trainer": "lerobot", **SMALL}
    export([write_episode(tmp_path / "a.mcap", seconds=0.4)], out, **options)
    with pytest.raises(ConflictError, match="cannot be added to"):
        export([write_episode(tmp_path / "b.mcap", seconds=0.4, number=1)], out, **options | other)


def test_the_summary_and_the_card_end_with_the_training_command(tmp_path):
    recording, out = write_episode(tmp_path / "a.mcap", seconds=0.4), tmp_path / "Ann's cups"
    flags = ("--trainer", "LeRobot", "--hands", "left", "--cameras", "wrist", "--size", "64x48")
    done = umi("export", recording, "--out", out, *flags, "--no-cache", "--workers", 1)
    command = shlex.split(done.stdout.splitlines()[-1])
    assert command[0] == "lerobot-train" and f"--dataset.root={out}" in command
    in_card = shlex.split((out / "README.md").read_text().splitlines()[-2])
    assert [word.replace("$DATASET", str(out)) for word in in_card] == command
    assert [key for key in meta(out)["features"] if "images" in key] == [
        "observation.images.left_wrist"
    ]
