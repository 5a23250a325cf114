"""The poses that the headset reports: the operator's motion in its world, and what goes wrong."""

import math
from collections import deque

from firmware_protocol.headset_messages import Tracker, TrackingReport
from umi_daemon.model.calibration import default_tcp_offsets
from umi_daemon.model.poses import Pose
from umi_daemon.model.slots import Side
from umi_daemon.sim.faults import FaultName
from umi_daemon.sim.motion import placed
from umi_daemon.sim.options import HeadsetApp
from umi_daemon.sim.world import World

TRACKER_SERIALS = {Side.LEFT: "PC2310MLX0000011G", Side.RIGHT: "PC2310MLX0000012G"}
JUMP_M = 0.3
STRAIGHT_DOWN_RAD = math.radians(87)

# Where the operator stands in the headset's world: far from its origin and turned well away from
# its X axis, so that a mistake in anchoring cannot hide. Each recentre moves on to the next.
_ORIGINS = (
    placed((1.3, -0.8, 0.25), 2.1, 0),
    placed((0, 0, 0), 0, 0),
    placed((-0.6, 1.1, -0.15), -1.2, 0),
)
_STILL, _TRACKED, _OUT_OF_VIEW = 0, 1, 2  # Pico's confidence


class PoseReporter:
    def __init__(self, world: World) -> None:
        self._world = world
        self._origins = deque(_ORIGINS)
        self._mounts = {side: tcp.inverse() for side, tcp in default_tcp_offsets().items()}
        self._reported: dict[str, Pose] = {}

    def recentre(self) -> None:
        self._origins.rotate(-1)

    def report(self, true_ns: int, stamp_ns: int) -> TrackingReport:
        head = self._world.motion.head(true_ns)
        if self._world.has(FaultName.HEAD_VERTICAL):
            head = head._replace(pitch=STRAIGHT_DOWN_RAD)
        pose = self._in_the_world("head", head.pose, true_ns)
        if not self._world.has(FaultName.POSE_FREEZE) or "head" not in self._reported:
            self._reported["head"] = pose
        trackers = tuple(self._tracker(side, true_ns) for side in Side)
        return TrackingReport(stamp_ns, self._reported["head"], trackers)

    def _in_the_world(self, body: str, pose: Pose, true_ns: int) -> Pose:
        pose = self._origins[0].compose(pose)
        self._world.truth.note("poses", body, true_ns, *pose)
        return pose

    def _tracker(self, side: Side, true_ns: int) -> Tracker:
        has = self._world.has
        tcp = self._in_the_world(
            f"{side}_tcp", self._world.motion.hand(side, true_ns).pose, true_ns
        )
        pose, confidence = tcp.compose(self._mounts[side]), _TRACKED
        last = self._reported.get(side, pose)
        if has(FaultName.POSE_FREEZE):
            pose = last
        elif has(FaultName.OUT_OF_VIEW, side):
            pose, confidence = Pose(last.position, pose.orientation), _OUT_OF_VIEW
        elif has(FaultName.STILL, side):
            pose, confidence = last, _STILL
        elif has(FaultName.JUMP, side):
            pose = placed((0, 0, JUMP_M), 0, 0).compose(pose)
        self._reported[side] = pose
        worn_as = side
        if has(FaultName.SWAP_TRACKERS):
            worn_as = Side.RIGHT if side is Side.LEFT else Side.LEFT
        sends_confidence = self._world.options.headset is HeadsetApp.XENSE
        return Tracker(TRACKER_SERIALS[worn_as], pose, confidence if sends_confidence else None)
