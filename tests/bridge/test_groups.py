"""A project that was declared by hand, and the groups of a ZeroMQ node."""

import pytest

from tests.support.robot_messages import joints, ns, pose, route, router
from umi_daemon.bridge.messages import Lost
from umi_daemon.bridge.routing.groups import group_of_each

TWO = {"left": ["elbow", "gripper"], "right": ["elbow", "gripper"]}
ALL = ("qpos", "eef", "action_qpos", "action_eef")


def on_zmq(groups, flags="", arms=TWO, **declared):
    return router(flags, "zmq", groups=tuple(groups.items()), arms=arms, **declared)


def recorded(to, *messages):
    return [(each.stream, each.places, each.values) for each in route(to, *messages)]


@pytest.mark.parametrize(
    ("arms", "groups", "paired"),
    [
        ("left right", "right left", "left right"),
        ("right left", "left_arm right_arm head", "right_arm left_arm"),
        ("follower_R follower_L", "leftArm rightArm", "rightArm leftArm"),
        ("arm2 arm1", "arm_1 arm_2", "arm_2 arm_1"),
        ("main", "arm", "arm"),
        ("a b", "left_arm right_arm", "left_arm right_arm"),
        ("arm arm", "left_arm right_arm", "left_arm right_arm"),
        # Where nothing tells, or the names say otherwise, no group is taken.
        ("arm", "left_arm right_arm", "arm"),
        ("left right", "left_arm head right_a right_b", "left_arm right"),
        ("right", "left_arm", "right"),
    ],
)
def test_an_arm_takes_the_group_that_its_name_means(arms, groups, paired):
    assert (
        group_of_each(arms.split(), tuple((name, 1) for name in groups.split())) == paired.split()
    )


@pytest.mark.parametrize(
    ("groups", "flags"),
    [
        ({"right": 2, "left": 2}, ""),
        ({"right_arm": 2, "left_arm": 2}, ""),
        ({"a": 2, "b": 2}, "--qpos left=state/b --qpos right=state/a"),
    ],
)
def test_flat_commands_follow_the_order_of_the_groups(groups, flags):
    to, (right, left) = on_zmq(groups, flags, streams=ALL), groups
    assert recorded(
        to,
        joints(f"state/{left}", [1, 2]),
        pose(f"eef/{right}", [5] * 8),
        joints("action", [30, 40, 10, 20]),
        pose("action_eef", [2] * 8 + [1] * 8),
    ) == [
        ("qpos", (0, 1), (1, 2)),
        ("eef", tuple(range(8, 16)), (5,) * 8),
        ("action_qpos", None, (10, 20, 30, 40)),
        ("action_eef", None, (1,) * 8 + (2,) * 8),
    ]
    assert to.due(ns(0.5)) == []


@pytest.mark.parametrize(
    "odd", [Lost("state/right", "", 0, 0, 1, "Odd."), joints("state/right", [3])]
)
def test_a_misshapen_group_does_not_swap_the_commands(odd):
    to = on_zmq({"left": 2, "right": 2})
    route(to, joints("state/right", [3, 4]), joints("state/left", [1, 2]), odd)
    assert recorded(to, joints("action", [10, 20, 30, 40]))[0][2] == (10, 20, 30, 40)


@pytest.mark.parametrize("action", [[7, 30, 40, 10, 20], [30, 40, 10, 20]])
def test_a_group_that_the_project_lacks_is_left_out_of_the_commands(action):
    to = on_zmq({"head": 1, "right": 2, "left": 2})
    assert recorded(to, joints("action", action)) == [("action_qpos", None, (10, 20, 30, 40))]


def test_one_arm_may_have_the_joints_of_all_groups():
    to = on_zmq({"arm": 3, "hand": 1}, arms={"arm": ["a", "b", "c", "d"]}, streams=ALL)
    assert "eef/arm" in to.topics()
    assert recorded(to, joints("state/hand", [4]), joints("action", [10, 20, 30, 40])) == [
        ("qpos", (3,), (4,)),
        ("action_qpos", None, (10, 20, 30, 40)),
    ]
