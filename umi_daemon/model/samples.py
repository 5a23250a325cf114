"""What devices deliver. Every time is on `CLOCK_MONOTONIC`, except the device's own stamp.

Every sink gets the same sample, so none may change it. They are not frozen only because that
makes each three times as dear to create.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from umi_daemon.model.poses import Pose, Vector
from umi_daemon.model.slots import Body, Side


@dataclass(slots=True, kw_only=True)
class Sample:
    capture_ns: int
    arrival_ns: int
    sequence: int = 0  # the source's own number, or a count of arrivals
    device_ns: int = 0  # 0 where the device sends no stamp


class Defect(StrEnum):
    INCOMPLETE = "incomplete"
    WRONG_SIZE = "wrong_size"


@dataclass(slots=True, kw_only=True)
class CameraFrame(Sample):
    slot: str
    jpeg: bytes  # as delivered, however damaged
    defect: Defect | None = None


@dataclass(slots=True, kw_only=True)
class VideoPacket(Sample):
    """One H.264 picture from the headset, in Annex B form, with its eyes side by side."""

    eye_slots: tuple[str, ...]  # from left to right in the picture
    data: bytes
    keyframe: bool  # a keyframe carries the parameter sets in front


Picture = CameraFrame | VideoPacket


@dataclass(slots=True, kw_only=True)
class EncoderSample(Sample):
    side: Side
    angle_rad: float
    velocity_rad_s: float
    ok: bool = True


@dataclass(slots=True, kw_only=True)
class ImuSample(Sample):
    side: Side
    acceleration_m_s2: Vector | None
    angular_velocity_rad_s: Vector | None
    magnetic_field_t: Vector | None
    temperature_c: float | None


class Tracking(StrEnum):
    STILL = "still"
    TRACKED = "tracked"
    OUT_OF_VIEW = "out_of_view"
    UNRELIABLE = "unreliable"
    UNKNOWN = "unknown"  # the app sends no confidence, and nothing looks wrong
    INFERRED_LOST = "inferred_lost"  # no confidence, but the position sticks while it turns

    @cached_property
    def usable(self) -> bool:
        return self in (Tracking.STILL, Tracking.TRACKED, Tracking.UNKNOWN)


@dataclass(slots=True, kw_only=True)
class PoseSample(Sample):
    body: Body
    pose: Pose  # in the headset's world, before anchoring; a tracker's, not its TCP's
    tracking: Tracking


class RobotStream(StrEnum):
    QPOS = "qpos"
    EEF = "eef"
    ACTION_QPOS = "action_qpos"
    ACTION_EEF = "action_eef"

    @property
    def is_command(self) -> bool:
        return self in (RobotStream.ACTION_QPOS, RobotStream.ACTION_EEF)


MAX_BATCH_VECTORS = 2000
MAX_VECTOR_PARTS = 64  # different sets of places in one stream of one take


@dataclass(slots=True, kw_only=True)
class VectorSample(Sample):
    """One reading or command of a robot, or a part of one such as an arm's, as it was published."""

    stream: RobotStream
    values: tuple[float, ...]
    places: tuple[int, ...] = ()  # of a part's values in the whole vector; empty for a whole one


@dataclass(slots=True, kw_only=True)
class Mark(Sample):
    """One subtask ends here, and the next begins. Name and verdict are of the one that ends."""

    name: str = ""
    succeeded: bool = True


@dataclass(slots=True, kw_only=True)
class Fault(Sample):
    code: str  # such as "disconnected" or "recentred"
    stream: str  # a slot, "headset", "left_gripper", ...
    detail: str = ""

    @classmethod
    def at(cls, now_ns: int, code: str, stream: str, detail: str = "") -> "Fault":
        return cls(capture_ns=now_ns, arrival_ns=now_ns, code=code, stream=stream, detail=detail)


Sink = Callable[[Sample], None]


class Gesture(StrEnum):
    HOLD = "hold"
    DOUBLE = "double"
    CLICK = "click"


@dataclass(frozen=True, slots=True)
class ButtonPress:
    side: Side
    gesture: Gesture
    pressed_ns: int  # when the finger came down, well before the gesture is recognised
