"""Checks on poses."""

import math
from collections.abc import Iterator

from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.model.poses import Vector
from umi_daemon.model.rig import Body
from umi_daemon.model.samples import PoseSample
from umi_daemon.recording.quality.spans import Spans

MAX_LOST_SHARE = 0.2
SILENCE_NS = 250 * MILLISECOND_NS  # a body that is not reported for longer is lost too
MAX_HAND_SPEED_M_S = 10
# No headset samples faster. Stamps that are closer came in a burst, and would inflate the speed.
MIN_POSE_INTERVAL_NS = 10 * MILLISECOND_NS


class TrackingCheck:
    """How long any of `bodies` was lost: a row needs them all, so their losses add up."""

    def __init__(self, bodies: tuple[Body, ...]) -> None:
        self.lost = Spans()
        self._now_ns = 0
        self._trusted_until_ns = dict.fromkeys(bodies, SILENCE_NS)
        self._culprits: set[Body] = set()

    def add(self, sample: PoseSample, capture_ns: int) -> None:
        if sample.body in self._trusted_until_ns:
            self._advance(capture_ns)
            until_ns = capture_ns + SILENCE_NS if sample.tracking.usable else 0
            self._trusted_until_ns[sample.body] = until_ns

    def flags(self, duration_ns: int) -> Iterator[Flag]:
        self._advance(duration_ns)
        if (share := self.lost.total_ns / duration_ns) > MAX_LOST_SHARE:
            problem = f"not tracked for {min(share, 1):.0%} of the take"
            yield self.lost.flag(FlagCode.TRACKING_LOST, ",".join(sorted(self._culprits)), problem)

    def _advance(self, now_ns: int) -> None:
        if now_ns <= self._now_ns:
            return
        if lost := [body for body, until_ns in self._trusted_until_ns.items() if now_ns > until_ns]:
            self._culprits.update(lost)
            self.lost.add(self._now_ns, now_ns)
        self._now_ns = now_ns


class JumpCheck:
    """Looks at positions only, so a quaternion that changes its sign is no jump."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self._jumps = Spans()
        self._longest_m = 0.0
        self._last: tuple[int, Vector] | None = None

    def add(self, sample: PoseSample, capture_ns: int) -> None:
        if not sample.tracking.usable or capture_ns < 0:
            return
        if self._last:
            last_ns, last_position = self._last
            distance_m = math.dist(last_position, sample.pose.position)
            interval_s = max(capture_ns - last_ns, MIN_POSE_INTERVAL_NS) / SECOND_NS
            if MAX_HAND_SPEED_M_S * interval_s < distance_m < math.inf:
                self._jumps.add(last_ns, capture_ns)
                self._longest_m = max(self._longest_m, distance_m)
        self._last = (capture_ns, sample.pose.position)

    def flags(self, duration_ns: int) -> Iterator[Flag]:
        if self._jumps:
            problem = f"jumped {self._longest_m * 100:.0f} cm between two samples"
            yield self._jumps.flag(FlagCode.POSE_JUMP, self._body, problem)
