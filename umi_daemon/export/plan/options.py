"""What a user may choose about an export. Quality and rectification belong to the project.

Each field is also a field of the API and a flag of `umi export`, with its description as the help.
"""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from umi_daemon.model.base import Choice, Model
from umi_daemon.model.calibration import Fisheye, TactileRecipe
from umi_daemon.model.settings import ActionSource

ANY_SENSOR = "*"
AUTO_ENCODER = "auto"

# The options in which two exports into one dataset must agree. The others only choose takes, or
# show in a take's own traits.
SHAPING_OPTIONS = ("format", "codec", "tcp_frame", "trim_idle", "segments", "join_videos")

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64)]


class ExportFormat(Choice):
    LEROBOT_V3 = "lerobot-v3"
    LEROBOT_V21 = "lerobot-v2.1"
    MCAP = "mcap"


class Segments(Choice):
    OFF = "off"
    STRICT = "strict"  # a failed subtask drops its own segment and the long episode
    LOOSEN = "loosen"  # it drops only its own segment


class Codec(Choice):
    H264 = "h264"
    AV1 = "av1"


class TcpFrame(Choice):
    SAME_AXES = "same-axes"  # both TCPs: X forward, Y left, Z up
    MIRRORED = "mirrored-v1"  # the left TCP turned half a turn about its own X


class ExportOptions(Model):
    format: ExportFormat = Field(
        default=ExportFormat.LEROBOT_V3, description="The dataset's format"
    )
    codec: Codec = Field(default=Codec.H264, description="The videos' codec")
    tcp_frame: TcpFrame = Field(
        default=TcpFrame.SAME_AXES,
        description="same-axes gives both hands the same axes; mirrored-v1 turns the left one's "
        "half a turn about X, as the vendor does",
    )
    skip_suspect: bool = Field(
        default=False, description="Leave out episodes that have a quality flag"
    )
    include_failed: bool = Field(
        default=False, description="Keep episodes that failed their review"
    )
    skip_blocked: bool = Field(
        default=False, description="Leave out damaged or blocked episodes, and export the rest"
    )
    without_cameras: list[Label] = Field(
        default=[], max_length=16, description="Slots to leave out"
    )
    trim_idle: bool = Field(
        default=False, description="Cut the stillness at each episode's start and end"
    )
    action_source: ActionSource | None = Field(
        default=None, description="For a robot's episodes. By default, the project's"
    )
    segments: Segments = Field(
        default=Segments.OFF,
        description="Add each subtask as a short episode. If one failed, strict drops the long "
        "episode too, and loosen only that part",
    )
    join_videos: bool = Field(
        default=False, description="One video for each camera, which lerobot needs for streaming"
    )
    raw_tactile: bool = Field(default=False, description="Export every tactile camera unrectified")
    recipes: dict[Label, TactileRecipe] = Field(
        default={},
        max_length=1024,
        description="For sensors recorded without a recipe: by serial, by slot, or '*' for any",
    )
    lenses: dict[Label, Fisheye] = Field(
        default={},
        max_length=1024,
        description="For wrist cameras recorded without their own lens values, keyed as recipes",
    )
    reference_lens: bool = Field(
        default=False, description="Use the maker's typical lens where a camera has none"
    )
    raw_wrist: bool = Field(
        default=False, description="Export the wrist cameras without undistortion"
    )

    @model_validator(mode="after")
    def _joins_only_lerobot_v3(self) -> Self:
        if self.join_videos and self.format is not ExportFormat.LEROBOT_V3:
            raise ValueError(f"join_videos: only for the format {ExportFormat.LEROBOT_V3}")
        return self

    @model_validator(mode="after")
    def _undistorts_or_not(self) -> Self:
        if self.raw_wrist and (self.reference_lens or self.lenses):
            raise ValueError("raw_wrist: uses no lens, so it cannot go with one")
        return self

    def traits(self) -> dict[str, str]:
        return {name: str(getattr(self, name)).lower() for name in SHAPING_OPTIONS}

    def keeps(self, slot: str) -> bool:
        return slot.lower() not in map(str.lower, self.without_cameras)
