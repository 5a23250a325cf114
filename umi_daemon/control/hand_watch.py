"""Whether the target arm can follow one hand just now. No I/O, and no clock but the samples' own.

The arm is solved for only some of the poses, since that is what costs: for more of them while the
hand is quick or in doubt, and for fewer once it is out of reach. A trouble counts when two looks in
a row have found one. Poses that no hand had (a lost tracker's, a jump, a single stray one) are not
judged: the checks at the stop flag those.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from umi_daemon.deploy.poses import Floats
from umi_daemon.devices.headset.motion import turn_rad
from umi_daemon.kinematics.live import LiveArm
from umi_daemon.model.arm import Hindrance
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.poses import Pose, rotate
from umi_daemon.model.samples import PoseSample, Tracking
from umi_daemon.recording.quality.jumps import is_jump

LOOK_NS = 70 * MILLISECOND_NS
QUICK_M = 0.03  # a hand that has come so far since the last look gets the next one soon
LOOK_SOON_NS = 27 * MILLISECOND_NS  # about a row, over which the verdict judges speed too
LOOK_BETWEEN_TAKES_NS = 100 * MILLISECOND_NS
LOOK_FOR_RETURN_NS = 300 * MILLISECOND_NS  # a pose that cannot be met costs the most to solve
GAP_NS = 200 * MILLISECOND_NS  # after a longer silence, nobody knows how fast the hand moved
STALE_NS = 250 * MILLISECOND_NS  # a pose that took longer to come is no news of the hand
SETTLE_NS = 300 * MILLISECOND_NS  # a tracker that has jumped often jumps back

SHORTEST_MARK_NS = 1500 * MILLISECOND_NS  # time enough to hear the tone and glance at the screen
LINGER_NS = 400 * MILLISECOND_NS  # longer than any wait for the next look
CLEAR_NS = 1000 * MILLISECOND_NS  # without trouble, before the tone sounds again

OF_PLACE = (Hindrance.REACH, Hindrance.JOINT_LIMIT)
TURN_AS_M = 0.2  # a radian of the tracker moves the fingertips about so far
AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


class Marks:
    """Steadies what the looks find, so that the mark does not flutter, nor the tone nag."""

    def __init__(self) -> None:
        self.begun = 0  # how many marks
        self._until_ns: dict[Hindrance, int] = {}
        self._clear_ns: dict[str, int] = {}  # by part

    def add(self, reason: Hindrance, now_ns: int) -> bool:
        """Says whether to sound the tone."""
        if reason is Hindrance.SINGULARITY and self.shown(now_ns) is Hindrance.REACH:
            reason = Hindrance.REACH  # at whose edge the elbow snaps
        if now_ns >= self._until_ns.get(reason, 0):
            self._until_ns[reason] = now_ns + SHORTEST_MARK_NS
            self.begun += 1
        self._until_ns[reason] = max(self._until_ns[reason], now_ns + LINGER_NS)
        was_clear = now_ns >= self._clear_ns.get(_part(reason), 0)
        self._clear_ns[_part(reason)] = now_ns + CLEAR_NS
        return was_clear

    def shown(self, now_ns: int) -> Hindrance | None:
        """Of several, the first in their own order: it is no use slowing down out of reach."""
        return next((each for each in Hindrance if now_ns < self._until_ns.get(each, 0)), None)


@dataclass
class HandWatch:
    """Between takes it judges only where the hand is, since a scene is reset at any speed."""

    arm: LiveArm
    tcp_offset: Pose
    in_a_take: bool
    widest_rad: float = math.inf  # the angle of the jaws at which the robot's are fully open

    def __post_init__(self) -> None:
        self.marks = Marks()
        self.angle_rad = 0.0
        self._recent: deque[PoseSample] = deque(maxlen=3)
        self._looked_at: PoseSample | None = None
        self._soonest_ns = self._latest_ns = 0  # for the next look
        self._found: Hindrance | None = None  # by the last look

    def add(self, sample: PoseSample, head: Pose) -> bool:
        """Takes each pose of the tracker, and the head that is the frame. Says whether to sound."""
        if not self._keep(sample) or len(self._recent) < 3 or not self._is_due(sample):
            return False
        reason = self._look(_steadiest(*self._recent), head)
        before, self._found = self._found, reason
        if reason and not (before and _part(before) == _part(reason)):
            self._wait(sample, LOOK_SOON_NS)
            return False
        if reason in OF_PLACE:
            self._wait(sample, LOOK_FOR_RETURN_NS)
        elif not self.in_a_take:
            self._wait(sample, LOOK_BETWEEN_TAKES_NS)
        else:
            self._wait(sample, LOOK_NS if reason else LOOK_SOON_NS, LOOK_NS)
        return reason is not None and self.marks.add(reason, sample.arrival_ns) and self.in_a_take

    def _wait(self, after: PoseSample, least_ns: int, most_ns: int = 0) -> None:
        self._soonest_ns, self._latest_ns = after.capture_ns + least_ns, after.capture_ns + most_ns

    def _is_due(self, sample: PoseSample) -> bool:
        if sample.capture_ns < self._soonest_ns:
            return False
        if sample.capture_ns >= self._latest_ns or self._looked_at is None:
            return True
        return _apart_m(self._looked_at.pose, sample.pose) > QUICK_M

    def _keep(self, sample: PoseSample) -> bool:
        if not sample.tracking.usable or sample.arrival_ns - sample.capture_ns > STALE_NS:
            self._lose_track()
            return False
        if self._recent:
            before = self._recent[-1]
            shift_m = math.dist(before.pose.position, sample.pose.position)
            if shift_m == 0 and sample.tracking is not Tracking.STILL:
                return False  # it sticks, and may be reported lost in a moment
            step_ns = sample.capture_ns - before.capture_ns
            if is_jump(shift_m, turn_rad(before.pose, sample.pose), step_ns / SECOND_NS):
                self._lose_track()
                self._wait(sample, SETTLE_NS)
            elif step_ns > GAP_NS:
                self._lose_track()
        self._recent.append(sample)
        return True

    def _lose_track(self) -> None:
        self._recent.clear()
        self._looked_at = self._found = None

    def _look(self, sample: PoseSample, head: Pose) -> Hindrance | None:
        before, self._looked_at = self._looked_at, sample
        elapsed_s = None
        if before:
            elapsed_s = max(sample.capture_ns - before.capture_ns, LOOK_SOON_NS) / SECOND_NS
        tcp = head.levelled().inverse().compose(sample.pose).compose(self.tcp_offset)
        reason = self.arm.step(_matrix(tcp), elapsed_s)
        if not self.in_a_take:
            return reason if reason in OF_PLACE else None
        return reason or (Hindrance.OPENING if self.angle_rad > self.widest_rad else None)


def _part(reason: Hindrance) -> str:
    """Jaws that are held wide all along must not silence the arm."""
    return "jaws" if reason is Hindrance.OPENING else "arm"


def _steadiest(*samples: PoseSample) -> PoseSample:
    """The one nearest to the others: of a smooth path the middle one, and never a stray one."""
    a, b, c = (sample.pose for sample in samples)
    opposite_m = [_apart_m(b, c), _apart_m(a, c), _apart_m(a, b)]
    return samples[opposite_m.index(max(opposite_m))]


def _apart_m(a: Pose, b: Pose) -> float:
    return math.dist(a.position, b.position) + TURN_AS_M * turn_rad(a, b)


def _matrix(pose: Pose) -> Floats:
    columns = [(*rotate(pose.orientation, axis), 0.0) for axis in AXES]
    return np.array([*columns, (*pose.position, 1.0)]).T
