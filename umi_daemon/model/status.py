"""What each device link says of itself at one moment. Gates decide on these alone."""

from typing import Literal, Self

from pydantic import Field

from umi_daemon.model.base import Model
from umi_daemon.model.calibration import Fisheye, FisheyeSource
from umi_daemon.model.camera_settings import Setting
from umi_daemon.model.firmware import GripperUpdate
from umi_daemon.model.poses import Pose
from umi_daemon.model.rig_record import HeadsetRecord
from umi_daemon.model.samples import RobotStream, Tracking
from umi_daemon.model.settings import CaptureSettings, RobotSchema
from umi_daemon.model.slots import GRIPPER_CAMERA_SIZE, Side, Size
from umi_daemon.model.text import Translated


class StoredLens(Model):
    """What a gripper holds for wrist pictures of one size."""

    source: FisheyeSource = FisheyeSource.NONE
    fisheye: Fisheye | None = None

    @property
    def own(self) -> Fisheye | None:
        return self.fisheye if self.source is FisheyeSource.OWN else None


class GripperStatus(Translated):
    connected: bool = False  # identified, and answering requests
    streaming: bool = False
    port: str = ""
    serial: str = ""
    firmware: str = ""
    polled: bool = False
    travel_rad: float | None = None
    zero_in_doubt: bool = False  # until it is calibrated again
    fisheye: Fisheye | None = None  # for 640x480: as stored in the MCU, or kept for it
    fisheye_source: FisheyeSource = FisheyeSource.NONE
    full_hd_lens: StoredLens = StoredLens()  # the same two, for 1920x1080
    angle_rad: float | None = None
    encoder_hz: float = 0
    imu_hz: float = 0
    damaged_frames: int = 0
    update: GripperUpdate | None = (
        None  # its last one; it is not `connected` while that is under way
    )
    problem: str = ""  # why it is not working, and how to mend that

    def lens(self, size: Size) -> StoredLens:
        """For wrist pictures of 640x480 or 1920x1080."""
        if size == GRIPPER_CAMERA_SIZE:
            return StoredLens(source=self.fisheye_source, fisheye=self.fisheye)
        return self.full_hd_lens

    def with_lens(self, size: Size, lens: StoredLens) -> Self:
        if size == GRIPPER_CAMERA_SIZE:
            return self.model_copy(update={"fisheye": lens.fisheye, "fisheye_source": lens.source})
        return self.model_copy(update={"full_hd_lens": lens})


class CameraStatus(Translated):
    online: bool = False  # delivering good frames now
    source: str = ""  # a device node, or a URL without its credentials
    serial: str = ""
    size: Size | None = None
    fps: float = 0  # measured
    bytes_per_s: float = 0
    slow: bool = False  # under 90% of the rate that it should have
    bad_frames: int = 0
    disconnects: int = 0
    controls: dict[str, int] = {}
    unmet_settings: list[Setting] = []  # asked of it, but not in force
    problem: str = ""


class EyeStatus(CameraStatus):
    silent_s: float | None = None  # since its last picture; None before the first
    clock_ahead_s: float | None = None  # its stamp, on the pose clock, minus arrival, if checkable


class TrackerStatus(Model):
    serial: str
    side: Side | None  # None if its serial gives no side, or another tracker claims the same
    pose: Pose | None  # None while the app sends an invalid one
    tracking: Tracking
    still_s: float = 0
    silent_s: float = 0  # since the headset last listed it


class HeadsetStatus(Translated):
    connected: bool = False
    cable_present: bool | None = None  # None unless `headset.host` names an address of the cable
    serial: str = ""
    app_version: str = ""
    head: Pose | None = None  # the last valid one
    pose_silent_s: float | None = None  # since a valid head pose last *changed*
    pose_hz: float = 0
    clock_method: Literal["echo", "arrival"] | None = None
    trackers: list[TrackerStatus] = []  # those listed in the last few seconds
    video_codec: Literal["jpeg", "h264"] | None = None
    eyes: dict[str, EyeStatus] = {}  # by slot: those seen on this connection
    damaged_messages: int = 0
    problem: str = ""

    def record(self, with_video: bool) -> HeadsetRecord:
        return HeadsetRecord(
            serial=self.serial,
            app_version=self.app_version,
            clock_method=self.clock_method or "",
            video_codec=self.video_codec if with_video else None,
        )


class StreamStatus(Model):
    hz: float  # of its slowest part
    silent_s: float | None  # None while a bridge reports only losses
    width: int  # of its last vector; of parts, the declared one unless a part has the wrong length
    part: list[str] = []  # the names of the values that such a part should have
    missing: list[str] = []  # the names of the values that no fresh part brings
    not_finite: list[str] = []
    problem: str = ""  # why a bridge is losing its messages

    def is_heard(self, robot: RobotSchema) -> bool:
        return self.silent_s is not None and self.silent_s <= robot.longest_silence_s


class BridgeStatus(Translated):
    transport: str
    address: str
    lost: int  # messages, since it started
    problem: str  # of the last few seconds


class RigStatus(Model):
    grippers: dict[Side, GripperStatus]
    headset: HeadsetStatus
    cameras: dict[str, CameraStatus]  # by slot, apart from the headset's eyes
    streams: dict[RobotStream, StreamStatus] = {}  # those that a robot has published
    bridges: list[BridgeStatus] = []  # those that are connected
    wrist_size: Size = GRIPPER_CAMERA_SIZE  # that the wrist cameras are asked for
    of_robot: bool = Field(default=False, exclude=True)  # whatever its cameras are called

    def feeds(self, settings: CaptureSettings) -> dict[str, CameraStatus]:
        """Every camera that `settings` records, the headset's eyes included, present or not."""
        known = {**self.headset.eyes, **self.cameras}
        return {slot: known.get(slot) or CameraStatus() for slot in settings.cameras}
