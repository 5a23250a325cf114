"""Watches both hands for the selected project's target arm: a mark for Monitor, and a tone.

It hears of no sample unless that arm has a placement. It runs beside the recorder, so a fault in
it ends only the watching, until the next take begins or ends.
"""

import asyncio
import logging
import math
from enum import StrEnum

import numpy as np

from umi_daemon.catalog.project_arm import ProjectArm
from umi_daemon.control.controller import Controller
from umi_daemon.control.feedback import Feedback
from umi_daemon.control.hand_watch import HandWatch
from umi_daemon.control.selection import Selection
from umi_daemon.control.take import Take
from umi_daemon.deploy.jaws import Jaws
from umi_daemon.devices.rig import Rig
from umi_daemon.kinematics.live import LiveArm
from umi_daemon.model.arm import Hindrance
from umi_daemon.model.calibration import gripper_geometry
from umi_daemon.model.poses import Pose
from umi_daemon.model.rig_record import GripperRecord
from umi_daemon.model.samples import EncoderSample, PoseSample, Sample
from umi_daemon.model.slots import TRACKERS, Body, Side

SIDES = {body: side for side, body in TRACKERS.items()}

log = logging.getLogger(__name__)


class Watching(StrEnum):
    NO_ARM = "no_arm"
    NO_PLACEMENT = "no_placement"
    HANDS = "hands"
    FAILED = "failed"


class ArmWatch:
    def __init__(
        self, controller: Controller, rig: Rig, selection: Selection, feedback: Feedback
    ) -> None:
        self._controller = controller
        self._rig = rig
        self._selection = selection
        self._feedback = feedback
        self._watched: object = None  # what the hands' watches were made from
        self._hands: dict[Side, HandWatch] = {}
        self._take: Take | None = None
        self._head: Pose | None = None
        self.state = Watching.NO_ARM
        self.news = asyncio.Event()  # set when a mark appears or the state changes; then replaced
        controller.on_state(lambda _: self._review())
        controller.on_state(lambda _: self._tell())
        selection.on_refresh(self._review)

    def marks(self, now_ns: int) -> dict[Side, Hindrance | None]:
        return {side: hand.marks.shown(now_ns) for side, hand in self._hands.items()}

    def _review(self) -> None:
        arm, take = self._selection.arm, self._controller.recording
        offsets = self._rig.calibration.tcp_offsets
        if (watched := (arm and (arm.robot, arm.placement), take, offsets)) == self._watched:
            return
        self._watched, self._take, self._head = watched, take, None
        self._stop(Watching.NO_PLACEMENT if arm else Watching.NO_ARM)
        if arm and arm.placement:
            try:
                self._hands = _hand_watches(arm, take, offsets)
            except Exception:
                self._fail()
            else:
                self.state = Watching.HANDS
                self._rig.subscribe(self._on_sample, PoseSample, EncoderSample)

    def _stop(self, state: Watching) -> None:
        self._rig.unsubscribe(self._on_sample)
        self.state, self._hands = state, {}

    def _fail(self) -> None:
        log.exception("The hands are no longer watched for the target arm")
        self._stop(Watching.FAILED)

    def _on_sample(self, sample: Sample) -> None:
        try:
            if isinstance(sample, PoseSample):
                self._on_pose(sample)
            elif isinstance(sample, EncoderSample) and sample.ok and sample.side in self._hands:
                self._hands[sample.side].angle_rad = sample.angle_rad
        except Exception:
            self._fail()

    def _on_pose(self, sample: PoseSample) -> None:
        if sample.body is Body.HEAD:
            self._head = sample.pose if sample.tracking.usable else None
            return
        hand = self._hands.get(SIDES[sample.body])
        head = self._take.anchor if self._take else self._head
        if hand is None or head is None:
            return
        begun = hand.marks.begun
        if hand.add(sample, head):
            self._feedback.alert()
        if hand.marks.begun > begun:
            self._tell()

    def _tell(self) -> None:
        self.news.set()
        self.news = asyncio.Event()


def _hand_watches(
    arm: ProjectArm, take: Take | None, offsets: dict[Side, Pose]
) -> dict[Side, HandWatch]:
    assert arm.placement
    watches = {}
    for side, stand in arm.placement.stands.items():
        live = LiveArm(arm.robot.arms[side], stand)
        if take:
            gripper = take.header.rig.grippers[side]
            widest_rad = _widest_rad(gripper, arm.robot.max_opening_m)
            watches[side] = HandWatch(live, gripper.tcp_offset, True, widest_rad)
        else:
            watches[side] = HandWatch(live, offsets[side], in_a_take=False)
    return watches


def _widest_rad(gripper: GripperRecord, max_opening_m: float | None) -> float:
    geometry = gripper_geometry()
    open_width_m = gripper.open_width_m or geometry.open_width_m
    if max_opening_m is None or max_opening_m >= open_width_m:
        return math.inf
    jaws = Jaws(geometry.finger_length_m, geometry.hinge_offset_m, open_width_m)
    return float(jaws.opening(np.array(max_opening_m))) * gripper.travel_rad
