"""A healthy rig as the gates see it, and ways to break one thing at a time."""

import math
from dataclasses import dataclass, field

from umi_daemon.control.gates import Quota, Snapshot
from umi_daemon.model.calibration import default_tcp_offsets
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import PoseSample, Tracking
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import EYE_SLOTS, GRIPPER_SLOTS, TRACKERS, Side
from umi_daemon.model.status import (
    CameraStatus,
    EyeStatus,
    GripperStatus,
    HeadsetStatus,
    RigStatus,
    TrackerStatus,
)

LEVEL = (0, 0, 0, 1)
POSE_PERIOD_NS = 11_000_000


@dataclass
class RigState:
    """A dictionary overrides fields of one status. Paths are TCPs seen from the head."""

    mode: str = "dual_gripper_stereo"
    mount: str = "head"
    disk: float = 40
    quota: Quota | None = field(default_factory=lambda: Quota("pick", 3, 10))
    pitch_deg: float = 30
    left_path: list = field(default_factory=lambda: [(0.3, 0.2, -0.5)] * 20)
    right_path: list = field(default_factory=lambda: [(0.3, -0.2, -0.5)] * 20)
    right_gripper: dict = field(default_factory=dict)
    headset: dict = field(default_factory=dict)
    left_tracker: dict = field(default_factory=dict)
    left_eye: dict = field(default_factory=dict)
    left_wrist: dict = field(default_factory=dict)
    spare_trackers: list = field(default_factory=list)

    def snapshot(self):
        anchor = Pose((1, 2, 0.1), (0, 0, math.sin(1.1), math.cos(1.1)))
        half = math.radians(self.pitch_deg) / 2
        head = anchor.compose(Pose((0, 0, 0), (0, math.sin(half), 0, math.cos(half))))
        paths = {Side.LEFT: self.left_path, Side.RIGHT: self.right_path}
        recent = {TRACKERS[side]: _track(anchor, side, path) for side, path in paths.items()}
        return Snapshot(
            disk_used_percent=self.disk,
            disk_limit_percent=80,
            quota=self.quota,
            settings=CaptureSettings(capture_mode=self.mode, mount=self.mount),
            rig=self._rig(head, {side: recent[TRACKERS[side]][-1].pose for side in Side}),
            recent_poses=recent,
            tcp_offsets=default_tcp_offsets(),
        )

    def _rig(self, head, tracker_poses):
        def each(keys, make, broken, changes):
            return {
                key: make(key).model_copy(update=changes if key == broken else {}) for key in keys
            }

        def gripper(side):
            return GripperStatus(connected=True, streaming=True, travel_rad=1.15)

        def tracker(side):
            pose = tracker_poses[side]
            return TrackerStatus(serial=f"PC-{side}", side=side, pose=pose, tracking="tracked")

        def eye(slot):
            return EyeStatus(online=True, size=(640, 480), silent_s=0.01, clock_ahead_s=-0.02)

        trackers = each(Side, tracker, Side.LEFT, self.left_tracker)
        headset = HeadsetStatus(
            connected=True,
            head=head,
            pose_silent_s=0.01,
            clock_method="echo",
            trackers=[*trackers.values(), *self.spare_trackers],
            eyes=each(EYE_SLOTS.values(), eye, "head_left", self.left_eye),
        )
        return RigStatus(
            grippers=each(Side, gripper, Side.RIGHT, self.right_gripper),
            headset=headset.model_copy(update=self.headset),
            cameras=each(
                GRIPPER_SLOTS, lambda _: CameraStatus(online=True), "left_wrist", self.left_wrist
            ),
        )


def _track(anchor, side, path):
    to_tracker = default_tcp_offsets()[side].inverse()
    return [
        PoseSample(
            capture_ns=index * POSE_PERIOD_NS,
            arrival_ns=index * POSE_PERIOD_NS,
            body=TRACKERS[side],
            pose=anchor.compose(Pose(tcp, LEVEL)).compose(to_tracker),
            tracking=Tracking.TRACKED,
        )
        for index, tcp in enumerate(path)
    ]
