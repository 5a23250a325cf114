"""What ROS 1 and ROS 2 share: the messages that we read, and the services that we offer.

Both libraries give a message the same fields, and differ only in how they spell a time.
"""

from __future__ import annotations

import argparse
import importlib
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from umi_daemon.bridge.messages import (
    BridgeError,
    CompressedPicture,
    Joints,
    Kind,
    Lost,
    Message,
    Pose,
    RawPicture,
    SimulatedTime,
    Trajectory,
)
from umi_daemon.bridge.takes import Answer, Takes
from umi_daemon.model.clock import SECOND_NS

CLOCK_TOPIC = "/clock"
UNREADABLE = "A message could not be read. Check the program that publishes it."


class Origin(NamedTuple):
    """The first fields of every `Message`."""

    topic: str
    sender: str
    stamp_ns: int
    heard_ns: int


def _nanoseconds(time: Any) -> int:
    seconds, rest = (time.sec, time.nanosec) if hasattr(time, "sec") else (time.secs, time.nsecs)
    return int(seconds * SECOND_NS + rest)


def _joint_state(message: Any, origin: Origin) -> Message:
    names, values = tuple(message.name), tuple(message.position)
    if names and values and len(names) != len(values):
        return Lost(*origin, 1, f"A message has {len(values)} positions for {len(names)} names.")
    if len(set(names)) < len(names):
        return Lost(*origin, 1, "A message names a joint twice.")
    return Joints(*origin, names, values)


def _array(message: Any, origin: Origin) -> Message:
    values = tuple(message.data[message.layout.data_offset :])
    return Joints(*origin, (), values) if values else Lost(*origin, 1, "An array has no values.")


def _pose(message: Any, origin: Origin) -> Message:
    at, turn = message.pose.position, message.pose.orientation
    return Pose(*origin, (at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z))


def _trajectory(message: Any, origin: Origin) -> Message:
    names = tuple(message.joint_names)
    points = tuple((_nanoseconds(p.time_from_start), tuple(p.positions)) for p in message.points)
    if any(len(values) != len(names) for _, values in points):
        return Lost(*origin, 1, "A trajectory lacks one position for each joint at each point.")
    if len(set(names)) < len(names):
        return Lost(*origin, 1, "A trajectory names a joint twice.")
    velocities = tuple(tuple(point.velocities) for point in message.points)
    accelerations = tuple(tuple(point.accelerations) for point in message.points)
    if any(len(rates) not in (0, len(names)) for rates in velocities + accelerations):
        return Lost(*origin, 1, "A trajectory's velocities or accelerations do not fit its joints.")
    return Trajectory(*origin, names, points, velocities, accelerations)


def _image(message: Any, origin: Origin) -> Message:
    data = memoryview(message.data)
    if len(data) != message.height * message.step:
        return Lost(*origin, 1, "A picture's data is not as long as its height and step say.")
    return RawPicture(*origin, message.width, message.height, message.step, message.encoding, data)


def _compressed_image(message: Any, origin: Origin) -> Message:
    return CompressedPicture(*origin, bytes(message.data))


def _clock(message: Any, origin: Origin) -> Message:
    return SimulatedTime(*origin._replace(stamp_ns=_nanoseconds(message.clock)))


class MessageType(NamedTuple):
    name: str  # as ROS 1 spells it
    kind: Kind | None
    convert: Callable[[Any, Origin], Message]

    def load(self) -> Any:
        """Its class, which is imported only for a robot that uses it."""
        package, name = self.name.split("/")
        return getattr(need(f"{package}.msg"), name)

    def read(self, message: Any, topic: str, sender: str, heard_ns: int) -> Message:
        stamp_ns = _nanoseconds(message.header.stamp) if hasattr(message, "header") else 0
        return self.convert(message, Origin(topic, sender, stamp_ns, heard_ns))


TYPES = (
    MessageType("sensor_msgs/JointState", Kind.JOINTS, _joint_state),
    MessageType("std_msgs/Float64MultiArray", Kind.JOINTS, _array),
    MessageType("geometry_msgs/PoseStamped", Kind.POSE, _pose),
    MessageType("trajectory_msgs/JointTrajectory", Kind.TRAJECTORY, _trajectory),
    MessageType("sensor_msgs/Image", Kind.PICTURE, _image),
    MessageType("sensor_msgs/CompressedImage", Kind.PICTURE, _compressed_image),
    MessageType("rosgraph_msgs/Clock", None, _clock),
)
_BY_NAME = {known.name: known for known in TYPES}


def message_type(name: str) -> MessageType | None:
    return _BY_NAME.get(name.replace("/msg/", "/"))


def wrong_type(name: str) -> str:
    return f"The bridge cannot read a {name}. Choose a topic that --listen shows."


def need(module: str) -> Any:
    """A module of the user's ROS."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise BridgeError(
            f"This Python cannot import {module} ({error}). Source your ROS's setup.bash, "
            f"and check that its package {module.split('.')[0]} is installed."
        ) from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--services",
        metavar="NAMESPACE",
        type=_namespace,
        default="/umi",
        help="Where to offer start_take, save_take and discard_take. The default is /umi.",
    )


def _namespace(text: str) -> str:
    namespace = "/" + text.strip("/")
    if not re.fullmatch(r"(/[A-Za-z]\w*)+", namespace, re.ASCII):
        raise argparse.ArgumentTypeError("give a ROS name, such as /umi or /cell_2/recorder")
    return namespace


def services(options: argparse.Namespace, takes: Takes) -> dict[str, Callable[[], Answer]]:
    """Each is a std_srvs/Trigger. A bridge that only looks leaves them to one that records."""
    if options.listen:
        return {}
    calls = {"start_take": takes.start, "save_take": takes.save, "discard_take": takes.discard}
    return {f"{options.services}/{name}": call for name, call in calls.items()}
