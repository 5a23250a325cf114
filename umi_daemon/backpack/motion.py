"""Where head and hands are now, for the console's 3D view."""

import math

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.model.arm import Hindrance
from umi_daemon.model.base import SECOND_NS, Model
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import PoseSample, RobotStream, Tracking
from umi_daemon.model.slots import TRACKERS, Body, Side


class Hand(Model):
    tcp: Pose | None
    tracking: Tracking | None
    angle_rad: float | None
    opening: float | None  # 0 closed to 1 open
    hindrance: Hindrance | None  # why the target arm cannot follow it, or could not a moment ago


class Motion(Model):
    """In the head's level-heading frame: the present one, or during a take that of its start.

    A pose is `[[x, y, z], [qx, qy, qz, qw]]`.
    """

    head: Pose | None
    hands: dict[Side, Hand]
    robot: dict[RobotStream, list[float | None]]  # the live streams' newest vectors


def gather_motion(backpack: Backpack) -> Motion:
    backpack.rig.rounds.catch_up()
    now_ns = backpack.clock.now_ns()

    def latest(body: Body) -> PoseSample | None:
        samples = backpack.starter.recent.of[body]
        return samples[-1] if samples and now_ns - samples[-1].arrival_ns < SECOND_NS else None

    def anchored(pose: Pose) -> Pose | None:
        return from_anchor.compose(pose) if from_anchor else None

    head, take = latest(Body.HEAD), backpack.controller.take
    anchor = take.anchor if take else head.pose.levelled() if head else None
    from_anchor = anchor.inverse() if anchor else None
    offsets = backpack.rig.calibration.tcp_offsets
    hands, marks = {}, backpack.arm_watch.marks(now_ns)
    openings = backpack.rig.grippers.streaming(now_ns)
    for side in Side:
        tracker, (angle, travel) = latest(TRACKERS[side]), openings.get(side, (None, None))
        hands[side] = Hand(
            tcp=anchored(tracker.pose.compose(offsets[side])) if tracker else None,
            tracking=tracker.tracking if tracker else None,
            angle_rad=angle,
            opening=min(max(angle / travel, 0), 1) if angle is not None and travel else None,
            hindrance=marks.get(side),
        )
    robot = {
        stream: [value if math.isfinite(value) else None for value in values]
        for stream, values in backpack.rig.robot.newest(now_ns).items()
    }
    return Motion(head=anchored(head.pose) if head else None, hands=hands, robot=robot)
