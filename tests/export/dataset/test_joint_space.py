"""An export in a target arm's joints: its rows, its cuts, its files, and adding to it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from tests.support.arms import BUILT_IN_URDFS
from tests.support.cli import umi
from tests.support.datasets import export, meta, plan, rows, write
from tests.support.episodes import drop, garble, label, lose_tracking, write_episode
from tests.support.formats import edit, read_dataset, snapshot
from tests.support.groot import groups, modality_config
from tests.support.joint_space import (
    NO_CAMERA,
    STATE,
    TINY,
    UR5E,
    assert_retraces,
    jerk,
    write_take,
)
from umi_daemon.cli.export import export_files
from umi_daemon.deploy import Deployment
from umi_daemon.export.dataset.robot_file import placement_in
from umi_daemon.export.joints import solutions
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.planning import placing
from umi_daemon.kinematics.follow import follow
from umi_daemon.model.episode import Flag
from umi_daemon.model.errors import ConflictError, InvalidInputError

POSTURE = np.array(UR5E["posture"]["right"])
RIGHT = UR5E | {"hands": "right"}


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    """A clean one, and one that is untracked at first, and in which a hand outruns the arm."""
    folder = tmp_path_factory.mktemp("joints")
    faults = [lose_tracking("left_tracker", 0, 0.4), jerk("right_tracker", 2.0)]
    return [
        write_take(folder / "0.mcap", id="e0", marks=[0.6]),
        write_take(
            folder / "1.mcap", 3.6, id="e1", number=1, faults=faults, started_wall_ns=10**18
        ),
    ]


@pytest.fixture(scope="module")
def dataset(takes):
    return export(takes, takes[0].with_name("dataset"), trainer="lerobot", **UR5E, **TINY).out


@pytest.fixture(scope="module")
def full(takes):
    return export(takes, takes[0].with_name("full"), **NO_CAMERA).out


def codes(findings):
    return [finding.code for finding in findings]


def test_the_joints_retrace_the_full_exports_rows(dataset, full):
    assert_retraces(dataset, full, "ur5e")

    info, arms = meta(dataset), meta(dataset, "robot")["arms"]
    names = info["features"][STATE]["names"]
    assert names == info["features"]["action"]["names"] and info["robot_type"] == "UR5e"
    assert names[::7] == ["left.shoulder_pan_joint", "right.shoulder_pan_joint"]
    assert names[6::7] == ["left_gripper.width", "right_gripper.width"]
    assert {side: arm["base"] for side, arm in arms.items()} == UR5E["base"]


def test_the_widths_are_in_metres_as_a_trainers_are(takes, dataset, out):
    widths_m = rows(export(takes[:1], out, trainer="lerobot", **TINY).out)[STATE][:, :2]
    assert np.array_equal(rows(dataset)[STATE][: len(widths_m), 6::7], widths_m)


@pytest.mark.parametrize(
    ("trim", "options"),
    [
        ({"start_s": 0.7, "end_s": 3.4}, {"smooth_ms": 200}),
        (None, {"trim_idle": True, "hands": "left"}),
    ],
)
def test_a_trimmed_take_has_the_full_exports_frame(takes, tmp_path, out, trim, options):
    take = tmp_path / "1.mcap"
    shutil.copy(takes[1], take)
    edit(take, trim=trim)
    export([take], out, **UR5E, **NO_CAMERA, **options)
    assert_retraces(out, export([take], tmp_path / "full", **NO_CAMERA, **options).out, "ur5e")


def test_a_segment_keeps_its_takes_frame_and_joints(takes, out):
    export(takes[:1], out, segments="strict", **RIGHT, **NO_CAMERA)
    table = rows(out)
    whole = table["episode_index"] == 0
    assert table["episode_index"].max() == 2
    assert np.array_equal(table[STATE][whole], table[STATE][~whole])


def test_what_the_arm_cannot_follow_is_cut_however_short(takes, dataset):
    [check] = plan(takes[1], **UR5E, **NO_CAMERA).checks

    lost, outrun = check.usage.cuts
    assert (lost.reason, outrun.reason) == ("tracking_gap", "robot_cannot_follow")
    assert (outrun.trouble.reason, outrun.trouble.side) == ("joint_speed", "right")
    start_s, end_s = outrun.span_s
    assert 1.85 < start_s < 2.04 and 2.0 < end_s < 2.2 and end_s - start_s < 0.2
    first, second = check.usage.stretches_s
    assert first[1] < start_s and end_s <= second[0]
    assert codes(check.notices) == ["cut", "tracking_gap"]
    for words in (check.notices[0].message, (dataset / "README.md").read_text()):
        assert "the right arm's" in words and "times slower would do" in words
    assert len(read_dataset(dataset)) == 3


def test_the_verdict_on_a_projects_arm_counts_for_nothing(takes, tmp_path, out):
    take = tmp_path / "0.mcap"
    shutil.copy(takes[0], take)
    flag = Flag(code="robot_cannot_follow", detail="", stream="right_tracker", spans_s=[(0, 1)])
    edit(take, flags=[flag])
    assert codes(plan(take, **NO_CAMERA).notices) == ["robot_cannot_follow"]

    summary = export([take], out, skip_suspect=True, **RIGHT, **NO_CAMERA)

    assert summary.takes[0].whole and "robot_cannot_follow" not in codes(summary.notices)
    assert meta(out, "xumi_collection_devices")["episodes"][0]["flags"] == []


def test_with_nothing_left_it_says_why_and_what_to_do(takes):
    planned = plan(takes[0], max_opening_mm=20, **RIGHT, **NO_CAMERA)
    advice, why = planned.blockers
    assert advice.code == "robot_cannot_follow" and "widest opening" in advice.message
    assert "wider than the robot's" in why.message
    assert planned.arm.name == "UR5e" and "right arm's base" in planned.arm.words[1].message


def test_the_card_says_which_gripper_the_joints_are_for(takes, dataset):
    vendors = "at (36.6, 0, 212.9) mm, it points along +Z, and its camera is on the side of -X."
    assert (dataset / "README.md").read_text().count(vendors) == 1
    turned = plan(takes[0], tool=[0, 0, 0.2], tool_turn_deg=30, **RIGHT, **NO_CAMERA).arm.words[-1]
    assert turned.message.endswith(
        "(0, 0, 200) mm, it points along +Z, and its camera is on the side of (-0.87, -0.5, 0)."
    )


def test_preparing_refuses_a_row_that_is_not_followed(takes, out):
    planned, uncut = (plan(takes[1], hands="right", **NO_CAMERA, **arm) for arm in (UR5E, {}))
    take = planned.takes[0].model_copy(update={"spans": uncut.takes[0].spans})
    with pytest.raises(InvalidInputError, match="cannot follow all that was planned"):
        write(planned.model_copy(update={"takes": [take]}), out)


def test_frames_that_do_not_decode_cut_it_again_and_the_arms_cuts_stay(tmp_path, out):
    faults = [jerk("right_tracker", 1.3), garble("right_wrist", 2.6, 3.1)]
    take = write_take(tmp_path / "a.mcap", 3.1, faults=faults)
    export([take], out, **RIGHT, **TINY)
    cuts = meta(out, "xumi_collection_devices")["takes"][0]["cuts"]
    assert [cut["reason"] for cut in cuts] == ["robot_cannot_follow", "undecodable"]
    assert meta(out)["total_episodes"] == 2


def test_the_arm_is_placed_once_by_the_takes_that_are_exported(takes, tmp_path, monkeypatch):
    failed = write_episode(tmp_path / "2.mcap", id="e2", number=2, picture=label)
    edit(failed, review={"verdict": "fail"})
    blind = write_episode(tmp_path / "3.mcap", faults=[drop("right_wrist")], picture=label)

    def placed_by(*files):
        return plan(*files, skip_blocked=True, **RIGHT, **TINY).arm.placement

    assert placed_by(*takes, failed, blind) == placed_by(*takes[::-1])
    assert placed_by(*takes).takes == 2
    monkeypatch.setattr(placing, "MOST_TAKES", 1)
    assert placed_by(*takes[::-1]) == placed_by(takes[0])


def test_the_command_adds_to_a_dataset_with_its_placement(takes, full, out):
    export(takes[:1], out, **UR5E, **NO_CAMERA)
    before = (out / "meta/robot.json").read_bytes()
    flags = ("--robot", "UR5E", "--without-camera", "wrist,tactile", "--no-cache", "--workers", 1)

    done = umi("export", *takes, "--out", out, *flags)

    assert done.returncode == 0, done.stderr
    assert "The left arm's base stands upright" in done.stdout and "1 there already" in done.stdout
    assert (out / "meta/robot.json").read_bytes() == before
    assert_retraces(out, full, "ur5e")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"robot": "fr3", "posture": {}}, "the target arm is UR5e there, but FR3 now"),
        ({"robot": None, "base": {}, "posture": {}}, "the target arm is UR5e there, but absent"),
        ({"base": {"left": [-0.11, 0.24, -0.357, 0, 0, 0, 1]}}, "left arm's base is 5 cm and 180°"),
        ({"posture": {"left": [0] * 6}}, "the left arm's posture is not the one that it was made"),
        ({"tool_turn_deg": 90}, "the tool is 5.18 cm and 90° from the one that it was made with"),
        ({"joint_speeds": [9]}, "the list of joint speeds is"),
        ({"max_opening_mm": 200}, "the widest opening is none there, but 200 mm now"),
        ({"mounting": "hanging", "base": {}}, "mounting is upright there, but hanging now"),
    ],
)
def test_another_arm_or_base_is_never_mixed_in(takes, dataset, change, words):
    options, before = UR5E | TINY | {"trainer": "lerobot"} | change, snapshot(dataset)
    with pytest.raises(ConflictError, match=words):
        placement_in(dataset, ExportOptions(**options))
        export(takes, dataset, **options)
    assert snapshot(dataset) == before


def test_writing_too_refuses_another_placement_or_a_dataset_of_poses(takes, dataset, full):
    moved = UR5E | {"base": UR5E["base"] | {"right": [-0.34, -0.2, -0.357, 0, 0, 0, 1]}}
    with pytest.raises(ConflictError, match="the right arm's base"):
        export(takes[:1], dataset, trainer="lerobot", **moved, **TINY)
    with pytest.raises(ConflictError, match="the target arm is absent there, but UR5e now"):
        export(takes[:1], full, **UR5E, **NO_CAMERA)


def test_every_format_has_the_same_joints(takes, dataset, out, layout):
    export(takes[:1], out, **UR5E, **TINY, **layout)
    [episode] = read_dataset(out)
    assert np.array_equal(episode.states, read_dataset(dataset)[0].states)
    assert meta(out, "robot")["arms"] == meta(dataset, "robot")["arms"]


def test_groot_gets_each_arm_and_gripper_as_a_group(takes, out):
    export(takes[:1], out, trainer="groot", **RIGHT, **TINY)
    actions, config = groups(out, "action"), modality_config(out)["action"]
    assert {name: each.shape[1] for name, each in actions.items()} == {
        "right_arm": 6,
        "right_gripper": 1,
    }
    assert config["modality_keys"] == list(actions)
    as_it_is = {"rep": "absolute", "type": "non_eef", "format": "default"}
    assert config["action_configs"] == [as_it_is] * 2

    deployment = Deployment(out)
    deployment.add_frame("right_wrist", np.zeros((480, 640, 3), np.uint8), 0)
    deployment.add_joints("right", POSTURE, 0)
    deployment.add_width("right", 0.05, 0)
    observation = deployment.observe()
    assert observation.inputs["state"]["right_arm"][0, 0] == pytest.approx(POSTURE)
    last = deployment.targets({n: each[None] for n, each in actions.items()}, observation)[-1]
    assert np.array_equal(last.joints["right"], actions["right_arm"][-1])


@pytest.mark.parametrize("described_by", ["meta/umi_description.json", "meta/info.json"])
def test_deploy_takes_joints_and_gives_joints(dataset, described_by):
    deployment, table = Deployment(dataset / described_by), rows(dataset)
    for hand, states in zip(deployment.hands, np.hsplit(table[STATE], 2), strict=True):
        for row in (0, 1):
            deployment.add_joints(hand, states[row, :6], row / 30)
            deployment.add_width(hand, states[row, 6], row / 30)
    deployment.add_frame("right_wrist", np.zeros((480, 640, 3), np.uint8), 0.5 / 30)
    observation = deployment.observe()
    assert observation.inputs[STATE][0] == pytest.approx(table[STATE][:2].mean(axis=0))

    chunk = table["action"][:2].copy()
    chunk[1, 2] = 3.2  # past the elbow's limit
    first, second = deployment.targets(chunk, observation)

    assert (first.poses, first.time_s) == ({}, pytest.approx(1.5 / 30))
    assert [*first.joints["right"], first.widths_m["right"]] == chunk[0, 7:].tolist()
    assert (deployment.joints["left"][2], second.joints["left"][2]) == ("elbow_joint", np.pi)


def test_deploy_takes_no_joint_for_a_pose_nor_a_degree_for_a_radian(dataset, full):
    deployment = Deployment(dataset)
    for mistake, words in (
        (lambda: deployment.add_pose("left", np.eye(4), 0), "give `add_joints`"),
        (lambda: deployment.add_joints("left", [0] * 7, 0), "one number for each of shoulder_pan"),
        (lambda: deployment.add_joints("left", np.degrees(POSTURE), 0), "give radians"),
        (lambda: Deployment(full).add_joints("left", POSTURE, 0), "give `add_pose`"),
    ):
        with pytest.raises(ValueError, match=words):
            mistake()


def test_a_urdfs_names_stay_text_and_its_content_stays_out(takes, out):
    urdf = BUILT_IN_URDFS["ur5e"].replace('name="ur5e"', 'name="../&lt;b&gt;|臂 X"')
    urdf = urdf.replace("elbow_joint", "&lt;i&gt;|elbow") + "<!-- a private remark -->"
    options = RIGHT | NO_CAMERA | {"robot": urdf, "tip": ["tool0"]}

    summary = export(takes[:1], out, **options)

    assert ExportOptions(**options).kind == "lerobot-v3-b-x-joints"
    assert meta(out)["robot_type"] == summary.arm.name == "../<b>|臂 X"
    card, report = ((out / name).read_text() for name in ("README.md", "report.html"))
    assert r"../\<b\>\|臂 X" in card and r"right.\<i\>\|elbow" in card
    assert "<b>|" not in report and "<i>|" not in report and "right_tcp" in report
    assert "private" not in json.dumps([str(each) for each in snapshot(out).values()])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tip": ["flange"]}, "tip: only for a target arm"),
        ({"robot": " "}, "robot: give an arm's name"),
        ({"robot": "ur5e", "trainer": "umi"}, "choose lerobot or groot"),
        ({"robot": "ur5e", "tcp_frame": "mirrored-v1"}, "no TCP axes to mirror"),
    ],
)
def test_options_that_do_not_go_with_it_are_refused(options, words):
    with pytest.raises(ValidationError, match=words):
        ExportOptions(**options)


def test_a_robots_take_is_refused(tmp_path):
    take = write_episode(tmp_path / "a.mcap", "robot", 0.5, picture=label)
    [blocker] = plan(take, robot="ur5e").blockers
    assert blocker.code == "needs_grippers" and "joints already" in blocker.message


def test_a_take_is_solved_once_until_what_is_asked_changes(takes, tmp_path, monkeypatch):
    solved = []
    monkeypatch.setattr(solutions, "follow", lambda *of: solved.append(of) or follow(*of))
    take = Path(shutil.copy(takes[1], tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def exported(name, **changes):
        options = ExportOptions(**UR5E | NO_CAMERA | changes)
        export_files([take], tmp_path / name, options, workers=1)
        return rows(tmp_path / name)["action"].tolist(), meta(
            tmp_path / name, "xumi_collection_devices"
        )["takes"]

    first = exported("first")
    assert exported("again") == first and len(solved) == 1
    [kept] = tmp_path.glob("cache/**/joints.npz")
    kept.write_bytes(kept.read_bytes()[:-100])
    assert exported("damaged") == first and len(solved) == 2

    assert exported("faster", joint_speeds=[50]) != first and len(solved) == 3
    edit(take, trim={"start_s": 0.7, "end_s": 3.4})
    exported("trimmed", joint_speeds=[50])
    assert len(solved) == 4
