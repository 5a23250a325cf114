"""Follows the true poses of the head and the trackers, one sample at a time."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import PoseSample, Tracking
from umi_daemon.model.slots import Body
from umi_daemon.recording.quality.gaps import LARGEST_VALUE, Coverage, Gap, Interval
from umi_daemon.recording.quality.jumps import (
    NOTICED_WITHIN_NS,
    SHORTEST_QUATERNION,
    STOPPED_WITHIN_NS,
    is_jump,
    jump_gaps,
    may_be_recentre,
)
from umi_daemon.recording.quality.spans import Spans


@dataclass(slots=True)
class _Seen:
    capture_ns: int
    pose: Pose
    turned: bool = False  # since its position stuck


class BodyCheck:
    def __init__(self, body: Body) -> None:
        self.jumps: list[Interval] = []
        self.abrupt_steps: deque[Interval] = deque()  # the latest that may be a recentre
        self._body = body
        self._coverage = Coverage()
        self._newest: _Seen | None = None
        self._newest_true: _Seen | None = None
        self._stuck: deque[_Seen] = deque()  # true, unless a loss is reported next
        self._transit_ns = 0
        self._longest_m = self._widest_rad = 0.0

    def add(self, sample: PoseSample, capture_ns: int) -> None:
        pose, before = sample.pose, self._newest
        usable = sample.tracking.usable and _is_a_pose(pose)
        stuck = before is not None and pose.position == before.pose.position
        self._newest = _Seen(capture_ns, pose)
        self._transit_ns = sample.arrival_ns - sample.capture_ns
        if not stuck or (usable and sample.tracking is Tracking.STILL):
            self.settle()
            if usable:
                self._accept(self._newest)
            return
        waiting = self._stuck
        while waiting and not waiting[0].turned:
            if capture_ns - waiting[0].capture_ns <= NOTICED_WITHIN_NS:
                break
            self._accept(waiting.popleft())
        if usable and before:
            turned = pose.orientation != before.pose.orientation
            waiting.append(_Seen(capture_ns, pose, turned or bool(waiting and waiting[-1].turned)))
        else:
            waiting.clear()

    def settle(self) -> None:
        """No loss was reported, so the poses that stuck were true."""
        while self._stuck:
            self._accept(self._stuck.popleft())

    def gaps(self, duration_ns: int) -> list[Gap]:
        silent_ns = duration_ns - (self._newest.capture_ns if self._newest else 0)
        return self._coverage.gaps(
            CutReason.TRACKING_GAP,
            self._body,
            Interval(0, duration_ns),
            transit_ns=min(self._transit_ns, silent_ns),
        )

    def gap_flags(self, duration_ns: int) -> Iterator[Flag]:
        if lost := Spans.of(self.gaps(duration_ns), duration_ns):
            problem = f"not tracked for {lost.longest_ns / SECOND_NS:.2f} s"
            yield lost.flag(FlagCode.TRACKING_GAP, self._body, problem)

    def flags(self, duration_ns: int) -> Iterator[Flag]:
        if jumps := Spans.of(jump_gaps(self._body, self.jumps), duration_ns):
            size = f"{self._longest_m * 100:.0f} cm and {math.degrees(self._widest_rad):.0f}°"
            yield jumps.flag(FlagCode.POSE_JUMP, self._body, f"jumped {size} between two samples")

    def _accept(self, seen: _Seen) -> None:
        self._coverage.add(seen.capture_ns)
        before, self._newest_true = self._newest_true, seen
        if before is None:
            return
        shift_m = math.dist(before.pose.position, seen.pose.position)
        turn_rad = _turn_rad(before.pose, seen.pose)
        if is_jump(shift_m, turn_rad, (seen.capture_ns - before.capture_ns) / SECOND_NS):
            self.jumps.append(Interval(before.capture_ns, seen.capture_ns))
            self._longest_m = max(self._longest_m, shift_m)
            self._widest_rad = max(self._widest_rad, turn_rad)
        if self._body is Body.HEAD and may_be_recentre(shift_m, turn_rad):
            self.abrupt_steps.append(Interval(before.capture_ns, seen.capture_ns))
            while self.abrupt_steps[0].end_ns < seen.capture_ns - STOPPED_WITHIN_NS:
                self.abrupt_steps.popleft()


def _is_a_pose(pose: Pose) -> bool:
    length = math.hypot(*pose.orientation)
    far = math.hypot(*pose.position)
    return SHORTEST_QUATERNION < length <= LARGEST_VALUE and far <= LARGEST_VALUE


def _turn_rad(a: Pose, b: Pose) -> float:
    """A quaternion and its negative are the same rotation."""
    (ax, ay, az, aw), (bx, by, bz, bw) = a.orientation, b.orientation
    lengths = math.hypot(ax, ay, az, aw) * math.hypot(bx, by, bz, bw)
    return 2 * math.acos(min(abs(ax * bx + ay * by + az * bz + aw * bw) / lengths, 1))
