"""The built-in arms, and what the options do to any arm."""

import numpy as np
import pytest

from tests.support.arms import BUILT_IN_TIPS, ONE_ARM, TWO_ARMS, misses, pose, retrace
from umi_daemon.kinematics.built_in import BUILT_IN
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.robots import robot_of
from umi_daemon.model.arm import ArmOptions
from umi_daemon.model.errors import InvalidInputError

HERE, THERE = (0, 0.3, -0.6, 1, 0, 0, 0), (0, -0.3, -0.6, 1, 0, 0, 0)


def arm_of(robot="ur5e", **options):
    return robot_of(ArmOptions(robot=robot, **options)).arms["left"]


@pytest.mark.parametrize(
    ("name", "degrees", "flange"),
    [
        ("ur5e", [0] * 6, (0.8172, 0.2329, 0.0628)),  # half a turn from the table's own base
        ("fr3", [0, -45, 0, -135, 0, 90, 45], (0.3069, 0, 0.5903)),
        ("piper", [0] * 6, (0.05613, 0, 0.21327)),
    ],
)
def test_a_built_in_arm_is_that_of_its_makers_table(name, degrees, flange):
    arm = arm_of(name)
    chain = Chain(arm)
    assert chain.points(np.radians(degrees))[-2] == pytest.approx(flange, abs=5e-5)
    joints = chain.scattered(20)
    judged = retrace(name, BUILT_IN_TIPS[name], chain.names, joints, tool=arm.tool)
    assert max(misses(judged, chain.tcp(joints))) < 1e-3


@pytest.mark.samples
@pytest.mark.parametrize(("name", "file"), [("ur5e", "ur5e"), ("piper", "piper"), ("fr3", "panda")])
def test_a_built_in_arm_moves_as_a_real_urdf_of_it(samples, name, file):
    """The Panda has the FR3's geometry."""
    arm = arm_of(name)
    chain = Chain(arm)
    tip, *names = (each.replace("fr3", "panda") for each in (arm.tip, *chain.names))
    joints, text = chain.scattered(20), (samples / f"urdf/{file}.urdf").read_text()
    assert max(misses(retrace(text, tip, names, joints, tool=arm.tool), chain.tcp(joints))) < 0.2


@pytest.mark.parametrize("typed", ["UR5e", " ur5e\n", "UR 5e", "ur-5e", "UR_5E"])
def test_a_name_may_be_typed_in_any_way(typed):
    assert robot_of(ArmOptions(robot=typed)).name == "UR5e"


def test_the_manual_has_each_built_in_joint(pytestconfig):
    page = (pytestconfig.rootpath / "docs/reference/arms.md").read_text()
    for known in BUILT_IN.values():
        section = page.split(f"### {known.name}\n")[1].split("\n#")[0]
        assert f"`{known.root}`" in section
        assert f"`{known.tip}`" in section
        for row in known.rows:
            values = (row.a_m, row.alpha_deg, row.d_m, row.added_deg, *row.limits, row.speed)
            assert f"| `{row.joint}` | {' | '.join(f'{x:.5g}' for x in values)} |" in section


def test_the_path_of_a_real_file_is_refused_and_not_opened(tmp_path):
    (tmp_path / "arm.urdf").write_text(ONE_ARM)
    with pytest.raises(InvalidInputError, match=r"ur5e, fr3, piper.*send what the file holds"):
        arm_of(str(tmp_path / "arm.urdf"))


def test_the_vendors_gripper_points_along_the_flange_with_its_underside_to_x():
    forward, left, up, tcp = pose(arm_of().tool)[:3].T
    assert [*forward, *left, *up] == pytest.approx([0, 0, 1, 0, 1, 0, -1, 0, 0])
    assert tcp == pytest.approx((0.036575, 0, 0.2129217))


def test_a_turn_is_about_the_flanges_axis():
    forward, left, _, tcp = pose(arm_of(tool_turn_deg=90).tool)[:3].T
    assert [*forward, *left, *tcp] == pytest.approx([0, 0, 1, -1, 0, 0, 0, 0.036575, 0.2129217])


def test_a_tool_is_a_position_or_a_whole_pose():
    assert arm_of(tool=[0, 0, 0.1]).tool == (0, 0, 0.1, *arm_of().tool[3:])
    rounded = arm_of(tool=[0.1, 0, 0, 0.71, 0, 0, 0.71])
    assert rounded.tool == pytest.approx((0.1, 0, 0, 0.5**0.5, 0, 0, 0.5**0.5))


def test_speeds_are_one_for_all_or_one_for_each():
    assert list(Chain(arm_of("piper")).speeds) == [3] * 6
    assert list(Chain(arm_of(joint_speeds=[2])).speeds) == [2] * 6
    assert list(Chain(arm_of(joint_speeds=[1, 2, 3, 4, 5, 6])).speeds) == [1, 2, 3, 4, 5, 6]


def test_the_jaws_and_the_grippers_body_are_kept_in_metres():
    robot = robot_of(ArmOptions(robot="piper", max_opening_mm=66, tool_radius_mm=30))
    assert (robot.max_opening_m, robot.tool_radius_m, robot.notices) == (0.066, 0.03, [])


@pytest.mark.parametrize(
    ("options", "codes"),
    [
        ({"joint_speeds": [180]}, ["speeds_doubtful"]),
        ({"base": {"left": HERE, "right": HERE}}, ["same_base"]),
        ({"robot": ONE_ARM, "tip": ["link5"], "tool": HERE}, ["few_joints"]),
        ({"base": {"left": HERE, "right": THERE}, "tip": ["Tool0"]}, []),
        ({"robot": TWO_ARMS, "base": {"left": HERE, "right": HERE}}, ["tip_found"]),
    ],
)
def test_what_is_probably_not_meant_gets_a_notice(options, codes):
    robot = robot_of(ArmOptions(**{"robot": "ur5e"} | options))
    assert [notice.code for notice in robot.notices] == codes


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"robot": None}, "one of ur5e, fr3, piper"),
        ({"robot": "ur10"}, "one of ur5e, fr3, piper"),
        ({"tip": ["wrist_1_link"]}, "ends at its flange, tool0"),
        ({"tool": [0, 0.2]}, "x, y, z in metres"),
        ({"tool": [0, 0, 0.2, 0, 0, 1.57]}, "x, y, z in metres"),
        ({"tool": [36, 0, 213]}, "x, y, z in metres"),
        ({"tool": [0, 0, 0.2, 0, 0, 0, 0]}, "tool's rotation must be a quaternion"),
        ({"tool_radius_mm": 0.04}, "in millimetres"),
        ({"joint_speeds": [1, 2]}, "or 6: for shoulder_pan_joint, "),
        ({"base": {"left": (300, 0, -600, 1, 0, 0, 0)}}, "base in metres"),
        ({"base": {"left": (0, 0, 0, 0, 0, 0, 90)}}, "base's rotation must be a quaternion"),
        ({"robot": TWO_ARMS, "base": {"left": HERE, "right": THERE}}, "one base for both"),
        ({"posture": {"right": [0] * 7}}, "right arm's posture needs 6 values"),
        ({"posture": {"left": [0, -90, 0, 0, 0, 0]}}, "shoulder_lift_joint must be from -6.283"),
    ],
)
def test_a_wrong_option_gets_advice(options, advice):
    with pytest.raises(InvalidInputError, match=advice):
        arm_of(**options)
