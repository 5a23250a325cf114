"""From what is typed to `ArmOptions`."""

import json
import os
import shlex

import numpy as np
import pytest
import typer

from tests.support.arms import ONE_ARM, pose
from umi_daemon.cli.arm_flags import arm_flags, arm_options
from umi_daemon.cli.flags import with_groups
from umi_daemon.kinematics.robots import robot_of
from umi_daemon.model.arm import MAX_URDF_BYTES, ArmOptions
from umi_daemon.model.errors import InvalidInputError

app = typer.Typer()


@app.command()
@with_groups(arm=arm_flags)
def options_of(arm):
    return arm_options(**arm)


def typed(line):
    return app(shlex.split(line), standalone_mode=False)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_option_has_a_flag():
    options = typed(
        "--robot 'UR 5e' --tip tool0 --tool -0.01,0,0.2 --tool-turn-deg -45 --joint-speeds 2 "
        "--max-opening-mm 80 --tool-radius-mm 0 --mounting Hanging --base -1,0,0,1,0,0,0 "
        "--posture -1,0,0,0,0,0"
    )
    assert options == ArmOptions(
        robot="ur5e",
        tip=["tool0"],
        tool=[-0.01, 0, 0.2],
        tool_turn_deg=-45,
        joint_speeds=[2],
        max_opening_mm=80,
        tool_radius_mm=0,
        mounting="hanging",
        base=dict.fromkeys(("left", "right"), (-1, 0, 0, 1, 0, 0, 0)),
        posture={side: [-1, 0, 0, 0, 0, 0] for side in ("left", "right")},
    )
    assert options.model_fields_set == set(ArmOptions.model_fields)
    assert typed("").model_fields_set == set()


@pytest.mark.parametrize(
    "numbers", ["-1,0,2", "[-1, 0.0, 2e0]", " -1 0  2 ", "\u22121\uff0c0\uff0c\uff12"]
)
def test_numbers_may_be_typed_or_pasted(numbers):
    assert typed(f"--tool '{numbers}'").tool == [-1, 0, 2]


@pytest.mark.parametrize(("mounting", "up"), [("upright", 1), ("hanging", -1)])
def test_a_heading_is_where_the_roots_x_points(mounting, up):
    bases = typed(f"--base ' Right = 0.1,-0.3,-0.6,90' --mounting {mounting}").base
    assert list(bases) == ["right"]
    x, _, z, position = pose(bases["right"])[:3].T
    assert np.allclose([x, z, position], [(0, 1, 0), (0, 0, up), (0.1, -0.3, -0.6)])


def test_two_bases_with_no_side_are_the_left_and_the_right():
    bases = typed("--base 0,0.3,0,0 --base 0,-0.3,0,0").base
    assert (bases["left"][1], bases["right"][1]) == (0.3, -0.3)


@pytest.mark.parametrize("name", ["set", "set/meta/robot.json"])
def test_a_placement_is_read_from_a_dataset_and_flags_go_over_it(tmp_path, name):
    stand = {"base": [0, 1, 0, 1, 0, 0, 0], "posture": [0.5] * 6, "tip": "tool0"}
    (tmp_path / "set/meta").mkdir(parents=True)
    saved = {"name": "UR5e", "arms": {"left": stand, "right": stand}}
    (tmp_path / "set/meta/robot.json").write_text(json.dumps(saved))
    options = typed(f"--placement {name} --base right=0,-1,0,0")
    assert options.base == {"left": (0, 1, 0, 1, 0, 0, 0), "right": (0, -1, 0, 1, 0, 0, 0)}
    assert options.posture == {"left": [0.5] * 6, "right": [0.5] * 6}


def test_a_file_is_passed_on_with_only_its_kinematics(tmp_path):
    mesh = '<link name="hand"><visual><mesh filename="/home/ann/hand.stl"/></visual></link>'
    text = ONE_ARM.replace('<link name="hand"/>', mesh)
    (tmp_path / "my arm.URDF").write_text(text, encoding="utf-16")
    options = typed("--robot 'my arm.URDF'")
    assert "ann" not in options.robot
    assert robot_of(options) == robot_of(ArmOptions(robot=ONE_ARM))


def test_a_urdf_may_come_through_a_pipe():
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as pipe:
        pipe.write(ONE_ARM)
    with os.fdopen(reading):
        assert robot_of(typed(f"--robot /dev/fd/{reading}")).name == "one_arm"


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("--robot ur10", "no file or built-in arm “ur10”. Give ur5e, fr3, piper, or the path"),
        ("--robot ''", "no file or built-in arm"),
        ("--robot .", "this is a folder"),
        ("--robot large.urdf", "large.urdf: A URDF may have up to 2 MB"),
        ("--robot arm.xacro", "arm.xacro: This is a xacro file"),
        ("--robot mesh.stl", "mesh.stl: This is not a URDF"),
        ("--tool 0,0,20cm", "--tool: give numbers"),
        ("--tool 0,,1", "--tool: give numbers"),
        ("--base 0,0,nan,0", "--base: give numbers"),
        ("--base 0,0,0", "--base: give x,y,z,heading"),
        ("--base top=0,0,0,0", "--base: before the = put left or right"),
        ("--base left=0,0,0,0 --base LEFT=1,0,0,0", "once with left= and once with right="),
        ("--posture 1 --posture left=1", "once with left= and once with right="),
        ("--joint-speeds 0", "give more than 0"),
        ("--placement other.json", "other.json: .*meta/robot.json"),
        ("--placement arm.xacro", "arm.xacro: it is not JSON, from line 1 on"),
        ("--placement .", "this is no dataset in joint space"),
    ],
)
def test_a_mistake_gets_advice(tmp_path, line, advice):
    (tmp_path / "large.urdf").write_bytes(b" " * (MAX_URDF_BYTES + 1))
    (tmp_path / "arm.xacro").write_text("<robot><xacro:arm/></robot>")
    (tmp_path / "mesh.stl").write_bytes(bytes(range(256)))
    (tmp_path / "other.json").write_text("{}")
    with pytest.raises(InvalidInputError, match=advice):
        typed(line)


def test_a_placement_asks_for_the_tip_that_it_was_made_with(tmp_path):
    (tmp_path / "arm.urdf").write_text(ONE_ARM)
    saved = {"arms": {"left": {"base": [0, 1, 0, 1, 0, 0, 0], "tip": "hand"}}}
    (tmp_path / "fit.json").write_text(json.dumps(saved))
    with pytest.raises(InvalidInputError, match="was made with --tip hand"):
        typed("--robot arm.urdf --placement fit.json")
    assert typed("--robot arm.urdf --placement fit.json --tip flange").base["left"][1] == 1
