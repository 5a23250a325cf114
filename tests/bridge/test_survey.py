"""Listening to robots whose topics are named as their makers name them, and creating projects."""

import threading
from dataclasses import replace
from functools import partial

import pytest

from tests.support.robot_messages import (
    POSE,
    joints,
    options,
    picture,
    pose,
    route,
    router,
    trajectory,
)
from tests.support.virtual_rig import VirtualRig
from umi_daemon.bridge.messages import BridgeError, Joints, Kind, Lost, Pose, RawPicture, Trajectory
from umi_daemon.bridge.routing.choices import Choices
from umi_daemon.bridge.samples import Picture, Vector
from umi_daemon.bridge.survey import survey
from umi_daemon.bridge.survey.heard import Heard
from umi_daemon.bridge.survey.proposal import Proposal
from umi_daemon.model.settings import RobotSchema

KINDS = {
    Joints: Kind.JOINTS,
    Pose: Kind.POSE,
    Trajectory: Kind.TRAJECTORY,
    RawPicture: Kind.PICTURE,
}
CAMERA = picture("/camera/color/image_raw")
UR_JOINTS = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"]
UR = joints("/joint_states", {name: UR_JOINTS.index(name) / 2 for name in sorted(UR_JOINTS)})
HAND = joints("/joint_states", {"left_knuckle": 0.1}, sender="hand")


def numbered(topic, stem, count, first=0.0):
    return joints(topic, {f"{stem}{n}": first + n for n in range(count)})


def piper(side, first):
    return [
        numbered(f"/puppet/joint_{side}", "joint", 7, first),
        numbered(f"/master/joint_{side}", "joint", 7, first),
        pose(f"/puppet/end_pose_{side}"),
        picture(f"/camera_{side[0]}/color/image_raw"),
        picture(f"/camera_{side[0]}/depth/image_raw", encoding="16UC1"),
    ]


def r1_lite(side):
    return [
        joints(f"/hdas/feedback_gripper_{side}", {f"{side}_gripper_joint": 100}),
        numbered(f"/hdas/feedback_arm_{side}", f"{side}_arm_joint", 6),
        numbered(f"/motion_target/target_joint_state_arm_{side}", f"{side}_arm_joint", 6),
        numbered(f"/eva/hil/input_joint_state_arm_{side}", f"{side}_arm_joint", 6),
        joints(f"/motion_target/target_position_gripper_{side}", [100]),
        pose(f"/relaxed_ik/motion_control/pose_ee_arm_{side}"),
    ]


ALOHA_JOINTS = dict.fromkeys(["waist", "shoulder", "gripper", "left_finger", "right_finger"], 0)
FINGERS = {"fr3_finger_joint1": 0.04, "fr3_finger_joint2": 0.04}
FR3 = {f"fr3_joint{n}": n for n in range(1, 8)}
PIPERS = [*piper("right", 10), *piper("left", 0)]
ROBOTS = {
    "piper": PIPERS,
    "r1_lite": [*r1_lite("left"), *r1_lite("right"), CAMERA],
    "aloha": [
        CAMERA,
        *(
            joints(f"/{who}_{side}/joint_states", ALOHA_JOINTS)
            for who in ("master", "puppet")
            for side in ("left", "right")
        ),
    ],
    "ur": [
        HAND,
        UR,
        joints("/forward_position_controller/commands", [0, 0.5, 1, 1.5, 2, 2.5]),
        CAMERA,
    ],
    "franka": [
        joints("/joint_states", FINGERS | FR3),
        joints("/franka/joint_states", FR3),
        joints("/franka_gripper/joint_states", FINGERS),
        pose("/franka_robot_state_broadcaster/current_pose"),
        pose("/cartesian_impedance_controller/equilibrium_pose"),
        joints("/gripper_controller/commands", [0.04]),
        pose("/goal_pose"),
        CAMERA,
    ],
    "two_on_one_topic": [
        joints("/joint_states", {"right_a": 1, "left_a": 2, "lift": 3, "right_left_finger": 4}),
        trajectory("/left_controller/joint_trajectory", ["left_a"], {0.1: [2]}),
        trajectory("/right_controller/joint_trajectory", ["right_a"], {0.1: [1]}),
        CAMERA,
    ],
    "own_leader": [
        numbered("/robot1/joint_states", "j", 3),
        numbered("/robot2/joint_states", "j", 3),
        numbered("/gello2/joint_states", "motor", 3),
        CAMERA,
    ],
    "zmq": [
        joints("state/right_arm", [1, 2]),
        joints("state/left_arm", [3, 4]),
        joints("state/head", [5]),
        pose("eef/right_arm", [*POSE, 1]),
        pose("eef/left_arm", [*POSE, 1]),
        joints("action", [1, 2, 3, 4]),
        pose("action_eef", [*POSE, 1] * 2),
        picture("images/3rd view"),
    ],
}


def repeated(message, n, hz=30):
    at_ns = round(n * 1e9 / hz)
    return replace(message, heard_ns=at_ns, stamp_ns=message.stamp_ns and message.stamp_ns + at_ns)


def proposed(messages, flags="", transport="ros1", silent=(), hz=30):
    heard = {topic: Heard(topic, kind) for topic, kind in silent}
    for message in messages:
        each = heard.setdefault(message.topic, Heard(message.topic, KINDS[type(message)]))
        for n in range(3):
            each.add(repeated(message, n, hz))
    return Proposal(heard.values(), Choices.of(options(flags)), transport)


def schema(*robot, **how):
    return RobotSchema.model_validate(proposed(*robot, **how).robot("bench"))


def check_that_it_is_fed(messages, flags, transport):
    """With the flags that made it, and next day without them, alike."""
    robot = schema(messages, flags, transport)
    declared = robot.model_dump(mode="json")
    samples = route(router(flags, transport, declared), *messages)
    assert samples == route(router("", transport, declared), *messages)
    assert {type(sample) for sample in samples} <= {Vector, Picture}
    assert {each.camera for each in samples if isinstance(each, Picture)} == set(robot.cameras)
    for stream in robot.streams:
        width = len(robot.value_names(stream))
        parts = [each for each in samples if isinstance(each, Vector) and each.stream == stream]
        assert all(len(each.values) == len(each.places or range(width)) for each in parts)
        assert sorted(p for each in parts for p in each.places or range(width)) == [*range(width)]
    return robot


@pytest.mark.parametrize("name", ROBOTS)
def test_the_proposed_project_is_valid_and_each_value_is_fed_once(name):
    transport = "zmq" if name == "zmq" else "ros1"
    assert check_that_it_is_fed(ROBOTS[name], "", transport).action_source == "command"
    proposal = proposed(ROBOTS[name], transport=transport)
    assert all(bool(uses) != (topic in proposal.reasons) for topic, uses in proposal.uses.items())


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("piper", "--qpos a=/puppet/joint_left --qpos b=/puppet/joint_right --gripper joint6"),
        ("piper", "--qpos /puppet/joint_right --camera wrist=/camera_l/color/image_raw"),
        ("piper", "--qpos /master/joint_left --action /puppet/joint_left --ignore *right"),
        ("r1_lite", "--action left=/eva/hil/input_joint_state_arm_left"),
        ("two_on_one_topic", "--qpos left,right=/joint_states"),
        ("two_on_one_topic", "--qpos both=/joint_states"),
        ("ur", f"--action {','.join(UR_JOINTS[::-1])}=/forward_position_controller/commands"),
        ("ur", "--no-camera"),
        ("zmq", "--qpos main=state/left_arm --ignore state/head"),
        ("zmq", "--action left_arm,right_arm=action --ignore action_eef"),
    ],
)
def test_flags_correct_a_guess_and_are_remembered(name, flags):
    transport = "zmq" if name == "zmq" else "ros1"
    assert check_that_it_is_fed(ROBOTS[name], flags, transport) != schema(
        ROBOTS[name], "", transport
    )


def test_a_master_arm_is_the_command():
    robot = schema(PIPERS)
    assert list(robot.arms) == ["left", "right"] and list(robot.cameras) == ["camera_l", "camera_r"]
    assert robot.topics.streams == {
        "qpos": {"left": "/puppet/joint_left", "right": "/puppet/joint_right"},
        "eef": {"left": "/puppet/end_pose_left", "right": "/puppet/end_pose_right"},
        "action_qpos": {"left": "/master/joint_left", "right": "/master/joint_right"},
    }
    assert len(robot.value_names("eef")) == 14  # no joint is called a gripper


def test_a_gripper_on_its_own_topic_joins_its_arm_and_the_true_command_wins():
    robot = schema(ROBOTS["r1_lite"])
    assert robot.names == {} and robot.arms["left"][-1] == "left_gripper_joint"
    assert robot.topics.streams["action_qpos"]["left"].startswith("/motion_target/")


def test_the_joints_take_the_order_of_the_array_that_commands_them():
    robot = schema(ROBOTS["ur"])
    assert robot.arms == {"arm": [*UR_JOINTS, "left_knuckle"]}
    assert robot.value_names("action_qpos") == [f"arm.{joint}" for joint in UR_JOINTS]


def test_an_order_that_cannot_be_told_is_not_guessed():
    messages = [joints("/joint_states", {"a": 0, "b": 1, "c": 1}), joints("/commands", [1, 1, 0])]
    assert "--action JOINT,JOINT" in proposed(messages).reasons["/commands"]


def test_a_robot_that_is_commanded_by_pose_has_its_gripper_in_that_action():
    robot = schema(ROBOTS["franka"])
    assert robot.arms == {"arm": [*FR3, *FINGERS]} and robot.command_stream == "action_eef"
    assert robot.value_names("action_eef")[-1] == "arm.fr3_finger_joint1"


def test_a_leader_keeps_its_own_names():
    assert schema(ROBOTS["own_leader"]).names["action_qpos"] == [
        f"robot2.motor{n}" for n in range(3)
    ]


def test_zeromq_keeps_the_order_of_its_groups():
    robot = schema(ROBOTS["zmq"], transport="zmq")
    assert list(robot.arms) == ["right_arm", "left_arm", "head"]
    assert robot.arms["head"] == ["joint1"] and list(robot.cameras) == ["camera_3rd_view"]


def test_a_silent_command_is_used_only_if_it_is_the_only_one():
    one, other = ("/a_controller/joint_trajectory", Kind.TRAJECTORY), ("/commands", Kind.JOINTS)
    assert schema([UR, HAND, CAMERA]).action_source == "next_state"
    assert len(schema([UR, HAND, CAMERA], silent=[one]).value_names("action_qpos")) == 6
    assert schema([UR, CAMERA], silent=[one, other]).action_source == "next_state"
    assert schema([UR, CAMERA], "--action /commands", silent=[one, other]).command_stream


@pytest.mark.parametrize(("hz", "fps"), [(28.9, 30), (12, 12), (500, 240)])
def test_the_rows_have_the_rate_of_the_cameras(hz, fps):
    assert schema([UR, CAMERA], hz=hz).fps == fps


@pytest.mark.parametrize(
    ("messages", "flags", "advice"),
    [
        ([UR], "", "No camera was heard"),
        ([UR, picture("/tiny", size=(8, 8))], "", "No camera was heard"),
        ([CAMERA], "", "No joint positions were heard"),
        ([UR, CAMERA], "--action /typo", "/typo is not on offer"),
        ([UR, CAMERA], "--eef /joint_states", "does not carry tool poses"),
        ([UR, CAMERA], f"--camera top-view={CAMERA.topic}", "try top_view"),
        (PIPERS, "--action lft=/master/joint_left", "the arms are left, right"),
        ([numbered("/joint_states", "j", 129), CAMERA], "", "No joint positions"),
    ],
)
def test_it_says_why_no_project_can_be_made(messages, flags, advice):
    with pytest.raises(BridgeError, match=advice):
        proposed(messages, flags).robot("bench")


class Robot:
    """A transport, with the clock that makes it send at 30 Hz. Its topics appear late."""

    def __init__(self, messages, silent=()):
        self.messages, self.silent, self.ticks = messages, dict(silent), 0
        self.listened_to, self.wanted = set(), ()

    def topics(self):
        offered = {message.topic: KINDS[type(message)] for message in self.messages}
        return offered | self.silent if self.now_s() > 4 else {}

    def listen(self, topics, deliver):
        self.wanted, self.deliver = topics, deliver
        self.listened_to.update(topics)

    def now_s(self):
        return self.ticks / 30

    def wait(self, _event, seconds):
        for _ in range(round(seconds * 30)):
            self.ticks += 1
            for message in self.messages:
                if message.topic in self.wanted:
                    self.deliver(repeated(message, self.ticks))


def surveyed(robot, flags, call=None, stop=None):
    lines = []
    survey.run(robot, "ros2", options(flags), robot, call, lines.append, stop or threading.Event())
    return lines


def test_listening_shows_every_topic_with_its_use():
    robot = Robot(
        [
            *piper("left", 0)[::2],
            picture("/camera_l/color/image_raw/compressed"),
            piper("left", 0)[3],
        ]
    )
    assert [" ".join(line.split()) for line in surveyed(robot, "--listen")] == [
        "Listening for 3 s.",
        "Topic Kind Rate Holds Used as",
        "/camera_l/color/image_raw picture - nothing: "
        "/camera_l/color/image_raw/compressed has the same pictures",
        "/camera_l/color/image_raw/compressed picture 30 Hz 32x24 bgr8 the camera camera_l",
        "/camera_l/depth/image_raw picture - nothing: depth is not recorded",
        "/puppet/end_pose_left pose 30 Hz 7 values tool poses of left",
        "/puppet/joint_left joints 30 Hz 7 joints joint positions of left",
        "joint0, joint1, joint2, joint3, joint4, joint5, joint6",
        "A project for this would have left (7 joints), 1 camera and 30 rows a second. Its actions "
        "are the next row's state, as it has no commands for an arm. Make it with --create NAME.",
    ]
    assert len(robot.listened_to) == 3 and not robot.wanted


def test_raw_pictures_are_taken_if_the_compressed_ones_never_come():
    robot = Robot([UR, CAMERA], [(f"{CAMERA.topic}/compressed", Kind.PICTURE)])
    assert any(
        line.startswith(f"{CAMERA.topic} ") and line.endswith("the camera camera")
        for line in surveyed(robot, "--listen")
    )


def test_lost_pictures_are_told_and_do_not_lower_the_projects_rate():
    class Lossy(Robot):
        def listen(self, topics, deliver):
            def lose_some(message):
                lost = Lost(message.topic, "", 0, message.heard_ns, 1, "Use a cable.")
                deliver(lost if message.topic == CAMERA.topic and self.ticks % 3 else message)

            super().listen(topics, lose_some)

    *_, loss, proposal = surveyed(Lossy([UR, CAMERA]), "--listen")
    assert loss.startswith(f"{CAMERA.topic} lost ") and loss.endswith("Use a cable.")
    assert "30 rows a second" in proposal


def test_with_no_robot_it_gives_up_and_when_interrupted_it_creates_nothing():
    with pytest.raises(BridgeError, match="Nothing was heard"):
        surveyed(Robot([]), "--listen")
    stop = threading.Event()
    stop.set()
    assert surveyed(Robot(PIPERS), "--create Bench", stop=stop) == ["Listening for 3 s."]


def call(rig, method, path, body=None):
    answer = rig.request(method, path, body)
    assert answer.status < 300, answer.json
    return answer.json


def test_a_project_is_created_once_and_never_replaced(tmp_path):
    with VirtualRig(tmp_path) as rig:

        def create(messages, *flags):
            surveyed(Robot(messages), ["--create", "双臂 bench", *flags], partial(call, rig))
            target = call(rig, "GET", "/status")["target"]
            return target["project"]["id"], target["task"]["name"], target["task"]["instruction"]

        first = create(PIPERS, "--instruction", "Fold the towel!")
        assert first[1:] == ("fold-the-towel", "Fold the towel!")
        assert create(PIPERS, "--instruction", "Fold the towel") == (
            first[0],
            "fold-the-towel-2",
            "Fold the towel",
        )
        assert create(PIPERS, "--instruction", "叠毛巾")[1] == "task"
        assert create(PIPERS, "--instruction", "Fold the towel!") == first
        assert create([each for each in PIPERS if "master" not in each.topic]) == first

        larger = picture("/camera_l/color/image_raw", size=(64, 48))
        with pytest.raises(BridgeError) as refusal:
            create([*piper("left", 0)[:3], larger, picture("/top/image")], "--fps", "10")
        for difference in (
            "30 rows a second, not 10",
            "joint positions of right.joint0",
            "camera_l is 32x24, not 64x48",
            "lacks the camera top",
            "camera_r was not heard",
        ):
            assert difference in str(refusal.value)
        assert call(rig, "GET", "/projects")["total"] == 1
