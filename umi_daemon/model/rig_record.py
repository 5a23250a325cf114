"""The devices of a take and their calibration, as its file keeps them.

Users keep these for years. A later version may add a field with a default, and nothing else.
"""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, model_validator

from umi_daemon.model.base import Model
from umi_daemon.model.calibration import (
    OPEN_WIDTH_RANGE_MM,
    Fisheye,
    FisheyeSource,
    TactileRecipe,
    source_of,
)
from umi_daemon.model.poses import Pose
from umi_daemon.model.slots import Side

# Repair may read one from a damaged record, and the fingers' geometry has no angle for a wild one.
OpenWidth = Annotated[float, Field(gt=0, le=OPEN_WIDTH_RANGE_MM[1] / 1000)]


class GripperRecord(Model):
    serial: str
    firmware: str
    travel_rad: PositiveFloat
    tcp_offset: Pose
    tracker_serial: str = ""
    open_width_m: OpenWidth | None = None  # if somebody has measured it


class CameraRecord(Model):
    serial: str = ""
    latency_ms: float | None = None  # against the poses; subtracted before alignment
    latency_measured: bool = False  # tells a measured 0 from the 0 that older files have for none
    fisheye: Fisheye | None = None
    fisheye_source: FisheyeSource = FisheyeSource.NONE
    tactile_recipe: TactileRecipe | None = None
    sharpness_baseline: float | None = None
    controls: dict[str, int] = {}

    @model_validator(mode="before")
    @classmethod
    def _say_what_older_files_leave_out(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        fields = dict(fields)
        if fields.get("latency_ms") == 0 and not fields.get("latency_measured"):
            fields["latency_ms"] = None
        fields["latency_measured"] = fields.get("latency_ms") is not None
        if fields.get("fisheye") and "fisheye_source" not in fields:
            fields["fisheye_source"] = source_of(Fisheye.model_validate(fields["fisheye"]))
        return fields

    @property
    def own_fisheye(self) -> Fisheye | None:
        """The only values that are known to describe this camera's lens."""
        return self.fisheye if self.fisheye_source is FisheyeSource.OWN else None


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
    # The transport of the bridge that fed a robot's values, if one did.
    bridge: str = Field(default="", exclude_if=lambda transport: not transport)
