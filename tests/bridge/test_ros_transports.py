"""The two transports against real rospy and rclpy, with no daemon."""

import itertools
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import astuple
from types import SimpleNamespace

import pytest

from tests.support.ros import Peer, private_network, ros_environment, running_master
from tests.support.waiting import wait_for
from umi_daemon.bridge.messages import (
    CompressedPicture,
    Joints,
    Kind,
    Lost,
    Pose,
    RawPicture,
    SimulatedTime,
    Trajectory,
)
from umi_daemon.bridge.ros.ros2 import VECTOR_DEPTH

pytestmark = [pytest.mark.long, pytest.mark.real_time]

JOINT_STATE, ARRAY = "sensor_msgs/JointState", "std_msgs/Float64MultiArray"
POSE, TRAJECTORY = "geometry_msgs/PoseStamped", "trajectory_msgs/JointTrajectory"
IMAGE, COMPRESSED = "sensor_msgs/Image", "sensor_msgs/CompressedImage"
STAMP_NS = 1_800_000_000_123_456_789
STAMPED = {"header.stamp": STAMP_NS}
ELBOW = {"name": ["elbow"], "position": [1.0]}
PICTURE = {"width": 640, "height": 480, "step": 1920, "encoding": "rgb8", "data": bytes(921_600)}
XYZW = {f"pose.orientation.{axis}": 0.125 * (1 + place) for place, axis in enumerate("xyzw")}
POINTS = [
    {"time_from_start": 1_500_000_000, "positions": [1.0], "velocities": [2.0]},
    {"time_from_start": 2_000_000_000, "positions": [3.0]},
]

# What is published, and then what is heard: its class, its stamp and its own fields.
READABLE = [
    (JOINT_STATE, STAMPED | ELBOW, (Joints, STAMP_NS, ("elbow",), (1,))),
    (JOINT_STATE, {"position": [0.1, 0.2]}, (Joints, 0, (), (0.1, 0.2))),
    (JOINT_STATE, {"name": ["wheel"], "velocity": [1.0]}, (Joints, 0, ("wheel",), ())),
    (ARRAY, {"data": [9.0, 1.0, 2.0], "layout.data_offset": 1}, (Joints, 0, (), (1, 2))),
    (POSE, XYZW | {"pose.position.y": 2.0}, (Pose, 0, (0, 2, 0, 0.5, 0.125, 0.25, 0.375))),
    (
        TRAJECTORY,
        STAMPED | {"joint_names": ["elbow"], "points": POINTS},
        (Trajectory, STAMP_NS, ("elbow",), ((15e8, (1,)), (2e9, (3,))), ((2,), ()), ((), ())),
    ),
    (TRAJECTORY, {}, (Trajectory, 0, (), (), (), ())),
    (
        IMAGE,
        {"width": 1, "height": 2, "step": 4, "encoding": "bgr8", "data": b"bgr-BGR-"},
        (RawPicture, 0, 1, 2, 4, "bgr8", b"bgr-BGR-"),
    ),
    (COMPRESSED, STAMPED | {"data": b"\xff\xd8"}, (CompressedPicture, STAMP_NS, b"\xff\xd8")),
]
MISSHAPEN = [
    (ARRAY, {"data": [1.0], "layout.data_offset": 4}, "no values"),
    (JOINT_STATE, {"name": ["a", "b", "c"], "position": [1.0] * 4}, "4 positions for 3 names"),
    (JOINT_STATE, {"name": ["a", "a"], "position": [1.0, 2.0]}, "twice"),
    (TRAJECTORY, {"joint_names": ["a", "b"], "points": POINTS}, "one position for each joint"),
    (TRAJECTORY, {"joint_names": ["a", "a"]}, "twice"),
    (
        TRAJECTORY,
        {"joint_names": ["a"], "points": [{"positions": [1.0], "velocities": [1.0, 2.0]}]},
        "velocities",
    ),
    (IMAGE, PICTURE | {"data": b"short"}, "not as long"),
]


@contextmanager
def running(version, folder, **settings):
    """Our transport, and a node."""
    with private_network(), ExitStack() as stack:
        env = ros_environment(folder) | settings
        stack.enter_context(running_master(env) if version == "ros1" else nullcontext())
        ours = stack.enter_context(Peer("transport", version, env))
        node = stack.enter_context(Peer("node", version, env))
        yield SimpleNamespace(version=version, env=env, ours=ours, node=node)


@pytest.fixture(scope="class", params=["ros1", "ros2"])
def ros(request, tmp_path_factory):
    with running(request.param, tmp_path_factory.mktemp("ros")) as ros:
        yield ros


def link(node, ours, topic, fields):
    """Publishes until a message is heard, as discovery loses the first. Returns that one."""
    before = len(ours.heard(topic))

    def heard():
        node.publish(topic, fields)
        return ours.heard(topic)[before:]

    return wait_for(heard)[0]


def hear_again(node, ours, topic, fields, **expected):
    """From a new publisher, after whatever the old one still had on its way."""
    wait_for(lambda: vars(link(node, ours, topic, fields)).items() >= expected.items())


def topic_with(ros, topic, kind, fields, **how):
    ros.ours.listen(topic)
    ros.node.advertise(topic, kind, **how)
    return link(ros.node, ros.ours, topic, fields)


def counted_from(heard, stamp_ns):
    """How many were recorded and lost, from the message with this stamp on."""
    since = heard[[message.stamp_ns for message in heard].index(stamp_ns) :]
    lost = [message.count for message in since if isinstance(message, Lost)]
    return len(since) - len(lost), sum(lost)


def hear_one(ros, topic, fields, stamp_ns):
    ros.node.publish(topic, fields | {"header.stamp": stamp_ns})
    wait_for(lambda: stamp_ns in [message.stamp_ns for message in ros.ours.heard(topic)])


def heard_up_to_a_later_one(ros, topic, stamps):
    """A gap shows only once a message follows it. Each stamp is the message's own number."""
    ros.node.publish(topic, {"header.stamp": next(stamps)})
    heard = ros.ours.heard(topic)
    return heard if heard[-1].stamp_ns > 2 else None


class TestOnBoth:
    def test_each_type_is_read_or_counted_as_lost(self, ros):
        cases = {f"/case_{number}": case for number, case in enumerate(READABLE + MISSHAPEN)}
        ros.ours.listen(*cases)  # before any of them exists
        for topic, (kind, _, _) in cases.items():
            ros.node.advertise(topic, kind)
        for topic, (_, fields, expected) in cases.items():
            message = link(ros.node, ros.ours, topic, fields)
            if isinstance(expected, str):
                assert isinstance(message, Lost) and message.count == 1, message
                assert expected in message.problem
            else:
                assert (type(message), message.stamp_ns, *astuple(message)[4:]) == expected

    def test_only_published_topics_that_we_can_read_are_on_offer(self, ros):
        ros.ours.listen("/offer/unpublished")
        ros.node.advertise("/offer/text", "std_msgs/String")
        kinds = {ARRAY: Kind.JOINTS, POSE: Kind.POSE, TRAJECTORY: Kind.TRAJECTORY}
        expected = {f"/offer/{kind.value}": kind for kind in kinds.values()}
        for name, kind in kinds.items():
            ros.node.advertise(f"/offer/{kind.value}", name)
        wait_for(lambda: ros.ours.topics().items() >= expected.items())
        assert {topic for topic in ros.ours.topics() if "offer" in topic} == set(expected)

    def test_a_simulators_clock_is_heard_unasked(self, ros):
        ros.ours.listen()
        ros.node.advertise("/clock", "rosgraph_msgs/Clock")
        tick = link(ros.node, ros.ours, "/clock", {"clock": 1_250_000_000})
        assert (type(tick), tick.stamp_ns) == (SimulatedTime, 1_250_000_000)

    def test_broken_bytes_are_counted_and_the_topic_goes_on(self, ros):
        topic_with(ros, "/broken", JOINT_STATE, ELBOW)
        hear_one(ros, "/broken", ELBOW, 1)
        ros.node.publish_bytes("/broken", b"\x07" * 6)
        hear_one(ros, "/broken", ELBOW, 2)
        assert counted_from(ros.ours.heard("/broken"), 1) == (2, 1)

    def test_nodes_on_one_topic_are_told_apart_and_lose_nothing(self, ros):
        first = topic_with(ros, "/shared", JOINT_STATE, ELBOW)
        ros.node.publish("/shared", ELBOW, times=50)
        hear_one(ros, "/shared", ELBOW, 1)
        with Peer("node", ros.version, ros.env) as other:
            other.advertise("/shared", JOINT_STATE)
            second = link(other, ros.ours, "/shared", {"name": ["knee"], "position": [2.0]})
            hear_one(ros, "/shared", ELBOW, 2)
        assert first.sender != second.sender
        heard = ros.ours.heard("/shared")
        assert {message.sender for message in heard} == {first.sender, second.sender}
        assert counted_from(ros.ours.heard("/shared"), 1)[1] == 0

    def test_a_topic_that_comes_back_with_another_type_is_followed(self, ros):
        ros.ours.listen("/changing")
        with Peer("node", ros.version, ros.env) as before:
            before.advertise("/changing", JOINT_STATE)
            link(before, ros.ours, "/changing", ELBOW)
        ros.node.advertise("/changing", ARRAY)
        hear_again(ros.node, ros.ours, "/changing", {"data": [7.0]}, values=(7,))

    def test_a_topic_that_is_no_longer_wanted_is_let_go(self, ros):
        topic_with(ros, "/dropped", JOINT_STATE, ELBOW)
        ros.ours.listen()
        wait_for(lambda: ros.node.publish("/dropped", ELBOW) or not ros.node.listeners("/dropped"))

    def test_pictures_that_a_frozen_bridge_misses_are_counted(self, ros):
        topic_with(ros, "/camera", IMAGE, PICTURE, queue=1)
        hear_one(ros, "/camera", PICTURE, 1)
        hear_one(ros, "/camera", PICTURE, 2)
        ros.ours.process.send_signal(signal.SIGSTOP)
        ros.node.publish("/camera", PICTURE, times=200)
        ros.ours.process.send_signal(signal.SIGCONT)
        stamps = itertools.count(203)
        heard = wait_for(lambda: heard_up_to_a_later_one(ros, "/camera", stamps))
        recorded, lost = counted_from(heard, 2)
        assert recorded + lost == heard[-1].stamp_ns - 1
        assert lost > 0

    def test_a_service_answers_and_holds_up_no_topic(self, ros):
        assert ros.node.call("/umi/start_take") == (False, "No picture from 顶部")
        topic_with(ros, "/meanwhile", JOINT_STATE, ELBOW)
        with Peer("node", ros.version, ros.env) as caller, ThreadPoolExecutor() as pool:
            answer = pool.submit(caller.call, "/umi/save_take")
            try:
                wait_for(ros.ours.is_saving)
                hear_one(ros, "/meanwhile", ELBOW, 1)
                assert not answer.done()
            finally:
                ros.ours.finish_saving()
            assert answer.result() == (True, "Saved")


def test_a_ros1_master_may_come_late_and_restart(tmp_path):
    with private_network():
        env = ros_environment(tmp_path)
        with Peer("transport", "ros1", env) as ours:
            ours.listen("/joints", "/text")
            assert ours.topics() == {}
            for name in ("first", "second"):
                with running_master(env), Peer("node", "ros1", env) as node:
                    node.advertise("/joints", JOINT_STATE)
                    hear_again(node, ours, "/joints", {"name": [name]}, names=(name,))
                    assert node.call("/umi/start_take")[1].startswith("No picture")
                    node.advertise("/text", "std_msgs/String")
                    assert "cannot read a std_msgs/String" in link(node, ours, "/text", {}).problem


def test_without_room_ros2_has_pictures_sent_again_while_every_publisher_can(tmp_path):
    with running("ros2", tmp_path, FASTDDS_BUILTIN_TRANSPORTS="DEFAULT") as ros:
        topic_with(ros, "/camera", IMAGE, PICTURE, reliable=True)
        assert ros.node.reliabilities("/camera") == ["RELIABLE"]
        ros.node.advertise("/camera", IMAGE, reliable=False)
        hear_again(ros.node, ros.ours, "/camera", {"width": 7}, width=7)


def test_a_second_ros2_publisher_of_the_same_joints_is_another_sender(tmp_path):
    with running("ros2", tmp_path) as ros:
        first = topic_with(ros, "/joints", JOINT_STATE, ELBOW)
        ros.node.publish("/joints", ELBOW, times=1000)
        hear_one(ros, "/joints", ELBOW, 1)
        assert {message.sender for message in ros.ours.heard("/joints")} <= {first.sender, ""}
        ros.node.advertise("/joints", JOINT_STATE)
        assert link(ros.node, ros.ours, "/joints", ELBOW).sender not in (first.sender, "")


def test_what_overruns_a_ros2_queue_is_counted(tmp_path):
    with running("ros2", tmp_path) as ros:
        topic_with(ros, "/joints", JOINT_STATE, ELBOW)
        hear_one(ros, "/joints", ELBOW, 1)
        ros.ours.stall()
        hear_one(ros, "/joints", ELBOW, 2)
        ros.node.publish("/joints", ELBOW, times=VECTOR_DEPTH + 500)
        ros.ours.resume()
        stamps = itertools.count(3 + VECTOR_DEPTH + 500)
        heard = wait_for(lambda: heard_up_to_a_later_one(ros, "/joints", stamps))
        recorded, lost = counted_from(heard, 2)
        assert recorded + lost == heard[-1].stamp_ns - 1
