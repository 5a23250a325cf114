"""The devices of a take and their calibration, as its file keeps them.

Users keep these for years. A later version may add a field with a default, and nothing else.
"""

from typing import Literal

from pydantic import PositiveFloat

from umi_daemon.model.base import Model
from umi_daemon.model.calibration import Fisheye, TactileRecipe
from umi_daemon.model.poses import Pose
from umi_daemon.model.rig import Side


class GripperRecord(Model):
    serial: str
    firmware: str
    travel_rad: PositiveFloat
    tcp_offset: Pose
    tracker_serial: str = ""


class CameraRecord(Model):
    serial: str = ""
    latency_ms: float = 0.0  # against the poses; subtracted before alignment
    fisheye: Fisheye | None = None
    tactile_recipe: TactileRecipe | None = None
    sharpness_baseline: float | None = None
    controls: dict[str, int] = {}


class HeadsetRecord(Model):
    serial: str
    app_version: str
    clock_method: str
    video_codec: Literal["jpeg", "h264"] | None = None


class RigRecord(Model):
    """The devices of a take, with the calibration they had when it started."""

    grippers: dict[Side, GripperRecord] = {}
    cameras: dict[str, CameraRecord] = {}
    headset: HeadsetRecord | None = None
