"""Where a URDF's arms end, which hand each is for, and how the gripper sits on it."""

from math import pi

import numpy as np
import pytest

from tests.support.arms import (
    ON_A_TORSO,
    ONE_ARM,
    TWO_ARMS,
    gripper,
    joint,
    misses,
    retrace,
    six_joints,
    urdf,
)
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.robots import robot_of
from umi_daemon.model.arm import ArmOptions
from umi_daemon.model.errors import InvalidInputError

BARE = six_joints()[:-1]  # ends at link6, with no link that is named a flange
NUMBERED = urdf(
    "numbered",
    *six_joints("arm1_", at="0 0.3 0"),
    *gripper("arm1_", "arm1_flange"),
    *six_joints("arm2_", at="0 -0.3 0"),
    *gripper("arm2_", "arm2_flange"),
)


def read(text, *tips, **options):
    return robot_of(ArmOptions(robot=text, tip=list(tips), **options))


def tips_of(robot):
    return robot.arms["left"].tip, robot.arms["right"].tip


def codes_of(robot):
    return [notice.code for notice in robot.notices]


def fixed(parent, child, xyz=None, rpy=None):
    return joint(f"to_{child}", parent, child, "fixed", xyz, rpy)


def tcp_at_zero(text, robot):
    """The arms of these files then point straight up."""
    arm = robot.arms["left"]
    return retrace(text, arm.tip, [], [[]], tool=arm.tool)


PLATE = fixed("link6", "link7", "0 0 0.1")
ENDS = {
    "nothing more": ([], "link6"),
    "a plate": ([PLATE], "link7"),
    "a gripper on it": ([PLATE, *gripper(on="link7")], "link7"),
    "a gripper on the last link": (gripper(on="link6"), "link6"),
    "a gripper with no plate": (
        [fixed("link6", "hand", "0 0 0.1"), fixed("hand", "ee_link", "0 0 0.1")],
        "hand",
    ),
    "a TCP": ([PLATE, fixed("link7", "tcp", "0 0 0.15")], "link7"),
    "a frame named after a gripper": ([fixed("link6", "right_gripper", "0 0 0.2"), PLATE], "link7"),
    "a sensor": ([fixed("link6", "realsense", "0.06 0 0.03"), PLATE], "link7"),
    "a camera that tilts": ([joint("camera_tilt", "link5", "lens"), PLATE], "link7"),
    "one jaw": ([joint("7", "link6", "moving_jaw", xyz="0 0.02 0.03")], "link6"),
    "a gripper that turns": (
        [joint("turn_gripper", "link6", "link7", xyz="0 0 0.05"), *gripper(on="link7")],
        "link7",
    ),
    "one slide": ([joint("7", "link6", "link7", "prismatic", limits=(0, 0.04))], "link6"),
    "fingers with no names": (
        [
            joint(f"{f}{n}", f"{f}_{n - 1}" if n else "link6", f"{f}_{n}")
            for f in "ab"
            for n in range(4)
        ],
        "link6",
    ),
    "ROS-Industrial's frames": (
        [
            fixed("link6", "flange", rpy=(0, -pi / 2, -pi / 2)),
            fixed("flange", "tool0", rpy=(pi / 2, 0, pi / 2)),
            *gripper(on="tool0"),
        ],
        "tool0",
    ),
}


@pytest.mark.parametrize("name", ENDS)
def test_the_flange_is_found_and_named(name):
    joints, flange = ENDS[name]
    robot = read(urdf("arm", *BARE, *joints))
    assert (tips_of(robot), robot.one_base) == ((flange, flange), False)
    [notice] = robot.notices
    assert f"on the link {flange}." in notice.message


def test_wheels_and_a_head_are_no_arms():
    wheels = [joint(f"wheel{n}", "base", f"tyre{n}", "continuous") for n in range(4)]
    head = [joint("HeadPan", "base", "a"), joint("HeadTilt", "a", "b")]
    assert tips_of(read(urdf("mobile", *wheels, *head, *six_joints()))) == ("flange", "flange")


def test_a_boom_is_not_taken_for_a_second_arm():
    text = urdf("cell", *six_joints(), *six_joints("boom_")[:5])
    with pytest.raises(InvalidInputError, match=r"Likely ones: flange, boom_link4\."):
        read(text)
    assert tips_of(read(text, "flange")) == ("flange", "flange")


def test_of_three_arms_two_must_be_named():
    text = urdf("three", *six_joints("a_"), *six_joints("b_"), *six_joints("c_"))
    with pytest.raises(InvalidInputError, match=r"Likely ones: a_flange, b_flange, c_flange\."):
        read(text)
    assert tips_of(read(text, "c_flange,a_flange")) == ("c_flange", "a_flange")


@pytest.mark.parametrize(
    ("text", "typed", "tips", "told"),
    [
        (TWO_ARMS, [], ("left_flange", "right_flange"), True),
        (TWO_ARMS, ["left_hand", "right_hand"], ("left_hand", "right_hand"), False),
        (TWO_ARMS, ["right_hand, Left_Hand"], ("left_hand", "right_hand"), True),
        (TWO_ARMS, ["Left = right_hand", "left_hand"], ("right_hand", "left_hand"), False),
        (TWO_ARMS, ["right=left_hand,left=right_hand"], ("right_hand", "left_hand"), False),
        (TWO_ARMS, ["right_hand"], ("left_hand", "right_hand"), True),
        (TWO_ARMS.replace("left_", "R").replace("right_", "L_"), [], ("L_flange", "Rflange"), True),
        (NUMBERED, [], ("arm1_flange", "arm2_flange"), True),
        (NUMBERED, ["arm2_hand", "arm1_hand"], ("arm2_hand", "arm1_hand"), False),
        (NUMBERED, ["right=arm1_hand"], ("arm2_hand", "arm1_hand"), True),
        (NUMBERED, ["arm2_hand"], ("arm1_hand", "arm2_hand"), True),
    ],
    ids=lambda value: "" if isinstance(value, str) else str(value),
)
def test_two_arms_in_one_file_are_dealt_to_the_hands(text, typed, tips, told):
    robot = read(text, *typed)
    assert (tips_of(robot), robot.one_base) == (tips, True)
    assert codes_of(robot) == ["tip_found"] * told


def test_one_arm_of_two_can_serve_both_hands():
    robot = read(TWO_ARMS, "left=left_flange", "right=left_flange")
    assert (tips_of(robot), robot.one_base) == (("left_flange", "left_flange"), False)


def test_a_joint_that_moves_both_arms_is_held_still():
    robot = read(ON_A_TORSO)
    for arm in robot.arms.values():
        assert (arm.joints[0].name, arm.joints[0].limits) == ("waist", (0.1, 0.1))
        assert list(Chain(arm).moves) == [False, *[True] * 6]
    assert "held still: waist = 0.1." in robot.notices[1].message


@pytest.mark.parametrize(
    ("text", "typed", "advice"),
    [
        (ONE_ARM, ["tool0"], "no link tool0. .* Likely ones: flange"),
        (ONE_ARM, ["camra"], "Likely ones: flange, camera"),
        (ONE_ARM, ["roll"], "Likely ones: flange, link6"),  # a joint's name
        (ONE_ARM, ["base"], "No joint moves the link base. .* flange"),
        (ONE_ARM, ["finger_b"], "other_jaw mimics another. Name flange as the tip"),
        (ONE_ARM, ["flange", "link3"], "on the same arm"),
        (TWO_ARMS, ["a,b,c"], "one for each hand"),
        (TWO_ARMS, ["left=left_hand", "left=right_hand"], "one for each hand"),
        (TWO_ARMS.replace("right_tcp", "point"), ["left_tcp"], "has no link like left_tcp"),
        (
            ONE_ARM.replace('<child link="link4"/>', '<child link="link4"/><mimic joint="pan"/>'),
            [],
            "twist mimics pan.* such as link3",
        ),
    ],
    ids=lambda value: "" if isinstance(value, str) else str(value),
)
def test_a_wrong_tip_gets_advice(text, typed, advice):
    with pytest.raises(InvalidInputError, match=advice):
        read(text, *typed)


def test_a_tip_on_another_gripper_is_pointed_out():
    for tip in ("tcp", "finger_a"):
        notice = read(ONE_ARM, tip).notices[0]
        assert "name the flange (flange) as the tip" in notice.message
    assert read(ONE_ARM, "tcp", tool=[0, 0, 0]).notices == []
    assert read(ONE_ARM, "hand").notices == []


def test_flange_and_tool0_hold_the_gripper_alike():
    text = urdf("arm", *BARE, *ENDS["ROS-Industrial's frames"][0])
    on_flange, on_tool0 = (read(text, tip, tool_turn_deg=30) for tip in ("flange", "tool0"))
    assert max(misses(tcp_at_zero(text, on_flange), tcp_at_zero(text, on_tool0))) < 1e-3
    assert "flange +X" in on_flange.notices[0].message


@pytest.mark.parametrize("axis", ["0 0 1", "0 0 -1"])
@pytest.mark.parametrize("rpy", [(0, 0, 0), (3.14, 0, 0), (1.57, 0, 0), (0, -1.57, 1), (2, 1, 0.3)])
def test_the_gripper_points_away_from_the_arm_however_the_tip_is_turned(rpy, axis):
    roll = joint("roll", "link5", "link6", xyz="0 0 0.05", axis=axis)
    text = urdf("arm", *BARE[:-1], roll, fixed("link6", "end", rpy=rpy))
    robot = read(text, "end", tool_turn_deg=70)
    [tcp] = tcp_at_zero(text, robot)
    assert tcp[:3, 0] == pytest.approx((0, 0, 1), abs=0.002)
    assert tcp[2, 3] == pytest.approx(1.02 + 0.2129, abs=0.001)
    assert codes_of(robot) == ["tool_direction"] * any(rpy)


def test_a_wrist_may_end_in_a_joint_that_bends():
    bend = joint("bend", "link4", "link5", xyz="0 0 0.2", rpy=(pi / 2, 0, 0))
    text = urdf("arm", *BARE[:-2], bend, fixed("link5", "palm", "0 0.05 0"))
    robot = read(text)
    assert robot.arms["left"].tip == "palm"
    assert tcp_at_zero(text, robot)[0, :3, 0] == pytest.approx((0, 0, 1))


def test_a_tilted_bracket_keeps_its_tilt():
    text = urdf("arm", *six_joints(), fixed("flange", "bracket", "0 0 0.02", (0, pi / 4, 0)))
    forward = tcp_at_zero(text, read(text, "bracket"))[0, :3, 0]
    assert forward == pytest.approx(np.sqrt([0.5, 0, 0.5]))
