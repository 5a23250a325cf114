"""What the motion of head and trackers gives away, where no message says it. No I/O."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from umi_daemon.devices.clock import CaptureTimes
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import Tracking

CONFIDENCES: dict[int | None, Tracking] = {
    0: Tracking.STILL,
    1: Tracking.TRACKED,
    2: Tracking.OUT_OF_VIEW,
    3: Tracking.UNRELIABLE,
}

# A held gripper trembles by more than this; one on a table does not.
STILL_M = 0.0003
STILL_RAD = math.radians(0.2)
# Out of the headset's view, a tracker's position sticks while its own IMU goes on turning it.
STUCK_NS = 50 * MILLISECOND_NS
STUCK_RAD = math.radians(0.5)


def turn_rad(a: Pose, b: Pose) -> float:
    """The angle between two orientations. SciPy takes a hundred times as long for one pair."""
    (ax, ay, az, aw), (bx, by, bz, bw) = a.orientation, b.orientation
    dot = abs(ax * bx + ay * by + az * bz + aw * bw)  # a quaternion and its negative are the same
    return 2 * math.acos(dot) if dot < 1 else 0.0


@dataclass(slots=True)
class _Since:
    pose: Pose
    at_ns: int


class TrackerMotion:
    """One tracker's last valid pose, and how far to trust it."""

    def __init__(self) -> None:
        self.pose: Pose | None = None
        self.valid = False
        self.tracking = Tracking.UNKNOWN
        self.listed_ns = 0
        self.times = CaptureTimes()
        self.last_sent: tuple[int, Tracking] | None = None
        self._resting: _Since | None = None
        self._stuck: _Since | None = None

    def still_s(self) -> float:
        return (self.listed_ns - self._resting.at_ns) / SECOND_NS if self._resting else 0.0

    def follow(self, pose: Pose | None, confidence: int | None, now_ns: int, taken_ns: int) -> None:
        """`taken_ns` is when the headset took the pose. Many may arrive at one `now_ns`."""
        self.listed_ns, self.valid = now_ns, pose is not None
        stated = CONFIDENCES.get(confidence)
        if pose is None:
            self.tracking = stated if stated and not stated.usable else Tracking.UNRELIABLE
            self._resting = self._stuck = None
            return
        if self._resting is None or (stated is not Tracking.STILL and self._left_rest(pose)):
            self._resting = _Since(pose, now_ns)
        if stated:
            self._stuck = None
        self.pose, self.tracking = pose, stated or self._infer(pose, taken_ns)

    def miss(self) -> None:
        """The headset no longer lists it."""
        self.tracking, self._stuck = Tracking.INFERRED_LOST, None

    def _left_rest(self, pose: Pose) -> bool:
        return self._resting is not None and (
            math.dist(pose.position, self._resting.pose.position) > STILL_M
            or turn_rad(pose, self._resting.pose) > STILL_RAD
        )

    def _infer(self, pose: Pose, taken_ns: int) -> Tracking:
        if self._stuck is None or pose.position != self._stuck.pose.position:
            self._stuck = _Since(pose, taken_ns)
            return Tracking.UNKNOWN
        turned = turn_rad(pose, self._stuck.pose) > STUCK_RAD
        lost = turned and taken_ns - self._stuck.at_ns >= STUCK_NS
        return Tracking.INFERRED_LOST if lost else self.tracking


@dataclass(frozen=True)
class MotionLimit:
    """How far a head can get, in metres or in radians."""

    noise: float
    acceleration: float
    top_speed: float

    def within(self, elapsed_s: float, speed: float) -> float:
        # The last speed counts double, as stamps are taken a varying while after their poses.
        reachable = 2 * speed + self.acceleration * elapsed_s
        return self.noise + min(reachable, self.top_speed) * elapsed_s


SHIFT = MotionLimit(noise=0.02, acceleration=20, top_speed=4)
TURN = MotionLimit(noise=math.radians(3), acceleration=60, top_speed=12)


class RecentreWatch:
    """A recentre moves the origin: the head jumps as no head can, and takes the trackers along."""

    def __init__(self) -> None:
        self._head: _Since | None = None
        self._trackers: Mapping[str, Pose] = {}
        self._speeds = (SHIFT.top_speed, TURN.top_speed)

    def jumped(self, head: Pose, trackers: Mapping[str, Pose], stamp_ns: int) -> bool:
        """Is given each head pose that differs from the last, with the trackers then in view."""
        before, trackers_before = self._head, self._trackers
        self._head, self._trackers = _Since(head, stamp_ns), trackers
        if before is None or stamp_ns <= before.at_ns:
            return False
        elapsed_s = (stamp_ns - before.at_ns) / SECOND_NS
        shift, turn = math.dist(head.position, before.pose.position), turn_rad(head, before.pose)
        speed, spin = self._speeds
        if shift <= SHIFT.within(elapsed_s, speed) and turn <= TURN.within(elapsed_s, spin):
            self._speeds = (shift / elapsed_s, turn / elapsed_s)
            return False
        jump = head.compose(before.pose.inverse())
        pairs = [(old, trackers[key]) for key, old in trackers_before.items() if key in trackers]
        if_carried = sum(math.dist(jump.compose(old).position, new.position) for old, new in pairs)
        if_left = sum(math.dist(old.position, new.position) for old, new in pairs)
        return if_carried <= if_left / 2  # so too with no tracker in view to deny it
