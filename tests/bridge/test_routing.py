"""Which message fills which values."""

import math
from dataclasses import replace

import pytest

from tests.support.robot_messages import (
    JOINTS,
    POSE,
    joints,
    ns,
    options,
    picture,
    pose,
    route,
    router,
    stamp,
)
from umi_daemon.bridge.messages import BridgeError, Lost
from umi_daemon.bridge.samples import Loss, Picture, Vector

STATE = {"shoulder": 1, "elbow": 2, "wrist": 3, "gripper": 4}
TWO = {"left": ["a", "b"], "right": ["a", "b"]}
ALL = ("qpos", "eef", "action_qpos", "action_eef")


def filled(samples):
    return [(each.stream, each.places, each.values) for each in samples]


def test_joints_go_by_name_with_no_flag_and_extra_ones_are_passed_over():
    shuffled = {"wheel": 9, "gripper": 4, "wrist": 3, "shoulder": 1, "elbow": 2}
    samples = route(router(), joints("/joint_states", shuffled, at=5))
    assert samples == [Vector("qpos", (1, 2, 3, 4), ns(5), stamp(5))]


def test_nodes_that_share_a_topic_each_give_a_part():
    samples = route(
        router(),
        joints("/joint_states", {"elbow": 2, "shoulder": 1, "wrist": 3}, sender="arm"),
        joints("/joint_states", {"gripper": 4}, sender="hand"),
        joints("/joint_states", {"wheel": 9}, at=60, sender="base"),
    )
    assert filled(samples) == [("qpos", (0, 1, 2), (1, 2, 3)), ("qpos", (3,), (4,))]


def test_two_arms_may_use_the_same_names_on_two_topics():
    to = router("--qpos left=/l --qpos right=r", arms=TWO)
    samples = route(to, joints("/r", {"b": 4, "a": 3}), joints("/l", [1, 2]))
    assert filled(samples) == [("qpos", (2, 3), (3, 4)), ("qpos", (0, 1), (1, 2))]


def test_on_one_topic_they_need_a_prefix():
    to = router(arms=TWO)
    [loss] = route(to, joints("/joint_states", {"a": 1, "b": 2}))
    assert "--qpos ARM=/joint_states" in loss.problem
    samples = route(to, joints("/joint_states", {"right_a": 3, "right_b": 4}))
    assert filled(samples) == [("qpos", (2, 3), (3, 4))]


def test_flags_win_over_the_project_which_wins_over_names():
    topics = {"transport": "ros2", "streams": {"qpos": {"left": "/l"}}, "cameras": {"top": "/c"}}
    assert router(arms=TWO, topics=topics).topics() == {"/l", "/joint_states", "/c"}
    flagged = router("--qpos left=/x --camera top=/y", arms=TWO, topics=topics)
    assert flagged.topics() == {"/x", "/joint_states", "/y"}
    on_zmq = router(transport="zmq", arms=TWO, topics=topics)
    assert on_zmq.topics() == {"state/left", "state/right", "action", "images/top"}


def test_one_value_may_have_a_topic_of_its_own():
    to = router("--action /arm --action gripper=/hand")
    samples = route(to, joints("/arm", [1, 2, 3]), joints("/hand", [4]))
    assert filled(samples) == [("action_qpos", (0, 1, 2), (1, 2, 3)), ("action_qpos", (3,), (4,))]


def test_the_name_of_an_arm_never_stands_for_another_arms_joint():
    to = router("--qpos arm=/a --qpos lift=/l", arms={"arm": ["lift", "elbow"], "lift": ["z"]})
    samples = route(to, joints("/a", [1, 2]), joints("/l", [3]))
    assert filled(samples) == [("qpos", (0, 1), (1, 2)), ("qpos", (2,), (3,))]


def test_commands_may_cover_fewer_joints():
    to = router("--action /c", names={"action_qpos": ["arm.elbow", "arm.wrist"]})
    assert filled(route(to, joints("/c", STATE))) == [("action_qpos", None, (2, 3))]


def test_a_flag_may_give_the_order_of_an_array():
    to = router("--action wrist,shoulder,gripper,elbow=/c")
    assert filled(route(to, joints("/c", [3, 1, 4, 2]))) == [("action_qpos", None, (1, 2, 3, 4))]


def test_an_array_in_another_order_is_refused_once_the_arm_shows_it():
    to = router("--action /c")
    for at in (0, 0.6, 1.2):
        *_, last = route(to, joints("/joint_states", STATE, at), joints("/c", [3, 1, 2, 4], at))
    assert "not in the order shoulder, elbow, wrist, gripper" in last.problem
    assert isinstance(route(to, joints("/c", [0, 0, 0, 0], 1.3))[-1], Loss)


def test_a_wrong_length_reaches_the_daemon():
    to = router("--qpos left=/l --qpos right=/r --action /c", arms=TWO)
    samples = route(to, joints("/r", [1, 2, 3]), joints("/c", [1]))
    assert filled(samples) == [("qpos", (2, 3), (1, 2, 3)), ("action_qpos", None, (1,))]
    assert "/r has 3 values, and the project expects 2" in to.remarks()[0]


@pytest.mark.parametrize(
    ("message", "problem"),
    [
        (replace(joints("/joint_states", STATE), values=()), "4 names and 0 positions"),
        (replace(joints("/joint_states", STATE), names=("elbow",) * 4), "names a joint twice"),
        (joints("/joint_states", [0] * 2000), "2000 values, and the project expects 4"),
        (joints("/joint_states", {"Elbow": 1}, at=9), "names Elbow, but the project has shoulder"),
        (pose("/joint_states"), "does not carry joint positions"),
        (picture("/joint_states"), "does not carry joint positions"),
    ],
)
def test_what_cannot_be_routed_is_counted(message, problem):
    to = router()
    to.due(0)
    [loss] = route(to, message)
    assert (loss.stream, loss.count) == ("qpos", 1)
    assert problem in loss.problem


def test_two_senders_of_one_joint_are_both_refused_until_one_stops():
    to = router()
    route(to, joints("/joint_states", STATE, sender="driver"))
    both = [
        joints("/joint_states", STATE, n / 50, "gui" if n % 5 == 1 else "driver")
        for n in range(1, 50)
    ]
    assert {type(sample) for sample in route(to, *both)} == {Loss}
    assert isinstance(route(to, joints("/joint_states", STATE, 1.2, "driver"))[0], Vector)
    assert isinstance(route(to, joints("/joint_states", STATE, 2, "restarted"))[0], Vector)


def test_on_ros_2_a_second_sender_shows_by_its_leaps():
    zeros = dict.fromkeys(JOINTS, 0)
    messages = [joints("/joint_states", STATE if n % 10 else zeros, n / 100) for n in range(200)]
    samples = route(router(transport="ros2"), *messages)
    assert all("more than one sender" in loss.problem for loss in samples[35:])


@pytest.mark.parametrize("elbow", [(math.pi, -math.pi), (2047, 2048), (0.0, 0.2)])
def test_a_joint_that_wraps_or_jitters_is_no_second_sender(elbow):
    messages = [
        joints("/joint_states", STATE | {"elbow": elbow[n % 2]}, n / 100) for n in range(50)
    ]
    assert {type(each) for each in route(router(transport="ros2"), *messages)} == {Vector}


def test_a_pose_takes_its_gripper_from_the_joints_of_its_own_kind():
    to = router("--eef /p --action /c --action-eef /t", streams=ALL)
    samples = route(to, pose("/p"), joints("/joint_states", STATE), joints("/c", [5, 6, 7, 8]))
    assert filled(samples) == [
        ("eef", tuple(range(7)), POSE),
        ("qpos", None, (1, 2, 3, 4)),
        ("eef", (7,), (4,)),
        ("action_qpos", None, (5, 6, 7, 8)),
        ("action_eef", (7,), (8,)),
    ]


def test_a_gripper_with_a_plain_name_needs_a_flag():
    declared = {"arms": {"arm": ["j1", "j2"]}, "streams": ("qpos", "eef")}
    assert "add --gripper JOINT" in "".join(router("--eef /p", **declared).describe())
    samples = route(router("--eef /p --gripper j2", **declared), joints("/joint_states", [1, 2]))
    assert filled(samples)[-1] == ("eef", (7,), (2,))


def test_a_project_may_name_seven_values_in_its_own_order():
    names = {"eef": ["x", "y", "z", "qx", "qy", "qz", "qw"]}
    to = router("--eef /p", streams=("qpos", "eef"), names=names)
    assert filled(route(to, pose("/p"))) == [("eef", None, (0.1, 0.2, 0.3, 0, 0, 0, 1))]


def test_what_the_transport_lost_is_lost_to_all_that_it_feeds():
    to = router("--eef /p --camera top=/c", streams=("qpos", "eef"))

    def losers(topic):
        losses = route(to, Lost(topic, "", 0, 0, 3, "Too slow."))
        assert {(loss.count, loss.problem) for loss in losses} == {(3, "Too slow.")}
        return [loss.stream or loss.camera for loss in losses]

    assert losers("/c") == ["top"]
    assert losers("/joint_states") == ["qpos", "eef"]
    assert losers("") == ["top", "qpos", "eef"]


def test_pictures_go_to_their_camera():
    to, frame = router("--camera top=/c"), picture("/c", at=2)
    assert route(to, frame) == [Picture("top", frame, ns(2))]
    assert route(to, joints("/c", [1]))[0].camera == "top"


def test_it_says_what_nothing_feeds_and_what_stays_silent():
    to = router()
    assert to.describe() == [
        "/joint_states gives the joint positions of arm.",
        "Nothing gives the joint commands of arm: add --action TOPIC.",
        "Nothing gives the camera top: add --camera top=TOPIC.",
    ]
    route(to, joints("/joint_states", {"shoulder": 1, "elbow": 2, "wrist": 3, "hand": 4}))
    to.due(ns(4))
    assert to.remarks() == [
        "No joint positions of arm.gripper on /joint_states so far. "
        "It names hand; check the project's joints."
    ]
    assert to.remarks() == []


def test_an_array_of_the_wrong_length_is_not_also_called_silent():
    to = router("--action /arm")
    route(to, joints("/joint_states", STATE), joints("/arm", [1, 2]))
    to.due(ns(4))
    assert ["has 2 values" in each for each in to.remarks()] == [True]


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--eef /p", "no tool poses: leave out --eef"),
        ("--qpos lft=/a", "They are arm.shoulder, arm.elbow"),
        ("--camera side=/a", "no camera side, only top"),
        ("--gripper claw", "not a joint of the project"),
    ],
)
def test_a_flag_that_does_not_fit_the_project_is_refused(flags, advice):
    with pytest.raises(BridgeError, match=advice):
        router(flags)


@pytest.mark.parametrize(
    "flags", ["--qpos left=", "--qpos =/a", "--camera /a", "--seconds nan", "--fps 0"]
)
def test_a_malformed_flag_is_refused(flags, capsys):
    with pytest.raises(SystemExit):
        options(flags)
    assert repr(flags.split()[1]) in capsys.readouterr().err
