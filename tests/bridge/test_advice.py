"""A project that was made by hand is told which flags it needs, and those flags feed it."""

import shlex

import pytest

from tests.support.robot_messages import JOINTS, options, project, router
from umi_daemon.bridge.messages import Kind
from umi_daemon.bridge.routing.choices import Choices
from umi_daemon.bridge.survey.advice import advice

ARM = "/joint_states /arm_controller/commands"
TWO_ARMS = {"left": JOINTS, "right": JOINTS}


def advised(topics, flags="", transport="ros2", **declared):
    kinds = {"image": Kind.PICTURE, "pose": Kind.POSE, "/": Kind.JOINTS}
    offered = {t: next(kinds[word] for word in kinds if word in t) for t in topics.split()}
    return advice(project(**declared), Choices.of(options(flags)), transport, offered)


@pytest.mark.parametrize(
    ("topics", "declared", "flags"),
    [
        (
            f"{ARM} /cam/image /cam/image/compressed /cam/depth/image",
            {},
            "--action /arm_controller/commands --camera top=/cam/image/compressed",
        ),
        (
            f"{ARM} /gripper/command /wrist/image /top/image",
            {"arms": {"main": ["elbow", "the gripper"]}},
            "--action /arm_controller/commands --action 'main.the gripper=/gripper/command' "
            "--camera top=/top/image",
        ),
        (
            "/puppet/joint_left /puppet/joint_right /master/joint_l /master/joint_r",
            {"arms": TWO_ARMS, "cameras": {}},
            "--qpos left=/puppet/joint_left --qpos right=/puppet/joint_right "
            "--action left=/master/joint_l --action right=/master/joint_r",
        ),
        (ARM, {"arms": TWO_ARMS, "cameras": {}}, "--action /arm_controller/commands"),
        ("/joint_states /tcp_pose", {"streams": ("qpos", "eef"), "cameras": {}}, "--eef /tcp_pose"),
    ],
)
def test_the_flags_that_it_names_leave_nothing_unfed(topics, declared, flags):
    assert advised(topics, **declared)[-1].endswith(f"again, adding {flags}")
    words = shlex.split(flags)
    assert advised(topics, words, **declared) == []
    assert not [line for line in router(words, **declared).describe() if "Nothing" in line]


def test_a_mistyped_topic_is_named_with_those_that_may_be_meant():
    assert advised("/joint_states /a/image /b/image", "--camera top=/a/imag") == [
        "/a/imag is not on offer. Check its name, and start its sender.",
        "Choose, and start the bridge again, adding --camera top=/a/image or --camera top=/b/image",
    ]


def test_no_arm_is_offered_the_other_sides_topic():
    (line,) = advised("/joint_states /left/commands", arms=TWO_ARMS, cameras={})
    assert line.endswith("adding --action left=/left/commands")


def test_on_zeromq_only_cameras_need_flags():
    assert advised("state/a images/high", transport="zmq")[-1].endswith("--camera top=images/high")


def test_a_robot_that_is_not_found_is_missed_aloud():
    assert "ROS_DOMAIN_ID" in advised("")[0]
