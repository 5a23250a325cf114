"""What a transport hears, in a form that is the same for all of them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum
from typing import Callable, Protocol, Tuple

FELL_BEHIND = "The bridge fell behind the robot. Give its machine less to do."


class BridgeError(Exception):
    """Ends the bridge. Its text tells a person what to do."""


class Kind(str, Enum):
    """What a topic carries."""

    JOINTS = "joints"  # values, with their names where the transport has any
    POSE = "pose"
    TRAJECTORY = "trajectory"
    PICTURE = "picture"


@dataclass(frozen=True)
class Message:
    topic: str  # on ZeroMQ a part of the observation, such as `state/left_arm` or `images/top`
    sender: str  # which of the topic's publishers; empty where the transport cannot tell
    stamp_ns: int  # on the sender's clock; 0 for none
    heard_ns: int  # on ours, read before the message was decoded


@dataclass(frozen=True)
class Joints(Message):
    names: tuple[str, ...]  # empty where the transport has none
    values: tuple[float, ...]


@dataclass(frozen=True)
class Pose(Message):
    values: tuple[float, ...]  # x y z qw qx qy qz, then the gripper if the transport has it


@dataclass(frozen=True)
class Trajectory(Message):
    names: tuple[str, ...]
    points: tuple[tuple[int, tuple[float, ...]], ...]  # nanoseconds after the stamp, and values
    velocities: tuple[tuple[float, ...], ...] = ()  # of each point; empty where it has none
    accelerations: tuple[tuple[float, ...], ...] = ()


@dataclass(frozen=True)
class RawPicture(Message):
    width: int
    height: int
    step: int  # bytes from one row to the next
    encoding: str  # in ROS's words, such as `bgr8`
    data: bytes | memoryview


@dataclass(frozen=True)
class CompressedPicture(Message):
    data: bytes


@dataclass(frozen=True)
class Lost(Message):
    """Messages that never came, or one that could not be read. No topic stands for them all."""

    count: int
    problem: str


@dataclass(frozen=True)
class SimulatedTime(Message):
    """A tick of a simulator's clock, which shows `stamp_ns`."""


Deliver = Callable[[Message], None]  # quick, and safe to call from any thread
# Of a ZeroMQ node: each one's name and number of joints, in the order of its flat commands.
Groups = Tuple[Tuple[str, int], ...]


class Transport(Protocol):
    """It reconnects by itself."""

    groups: Groups  # empty on ROS, and until a ZeroMQ node has been heard

    def topics(self) -> dict[str, Kind]:
        """Those on offer now that we can read."""

    def listen(self, topics: Collection[str], deliver: Deliver) -> None:
        """To these and no others, from now on. A topic need not be on offer yet."""

    def close(self) -> None: ...
