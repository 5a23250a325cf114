"""What a user may choose about an export. Video quality belongs to the project.

Each field is also a field of the API and a flag of `umi export`, with its description as the help.
"""

import re
from functools import reduce
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from umi_daemon.export.plan.arm import target_of
from umi_daemon.export.plan.corrections import NO_CORRECTIONS, Corrections
from umi_daemon.export.plan.formats import Codec, ExportFormat
from umi_daemon.export.plan.trainers import TRAINERS, TrainerChoices
from umi_daemon.model.arm import ArmOptions, Robot
from umi_daemon.model.base import Choice, Prose
from umi_daemon.model.calibration import Fisheye, OpenWidthMm, TactileRecipe
from umi_daemon.model.invalid import WrongValueError
from umi_daemon.model.settings import ActionSource, CaptureSettings, TactileOrientation, Trainer
from umi_daemon.model.slots import CAMERA_GROUPS, Side, Size
from umi_daemon.model.text import Text

ANY_SENSOR = "*"
AUTO_ENCODER = "auto"
SIDES_PX = range(32, 2049, 2)  # of a resized picture. 4:2:0 video has no odd ones
ARM_IN_KIND = 12  # characters of its name, which leaves room for the task's in a location
SMOOTHING_MS = range(150, 1001)  # a parabola passes through any three rows, and so changes none

# The options in which two exports into one dataset must agree. The others only choose takes, or
# show in a take's own traits.
SHAPING_OPTIONS = (
    *("trainer", "format", "codec", "hands", "tcp_frame", "smooth_ms", "open_width_mm"),
    *("trim_idle", "segments", "join_videos"),
)


def _size(typed: str) -> str:
    sides = re.fullmatch(r"\s*([0-9]{1,5})\s*[xX\u00d7]\s*([0-9]{1,5})\s*", typed)
    if not sides or not all(int(side) in SIDES_PX for side in sides.groups()):
        low, high = SIDES_PX[0], SIDES_PX[-1]
        raise ValueError(
            Text(
                "give WIDTHxHEIGHT, as in 320x240, in even numbers from {low} to {high}",
                low=low,
                high=high,
            )
        )
    return "{}x{}".format(*map(int, sides.groups()))


def _smoothing(window_ms: int) -> int:
    if window_ms and window_ms not in SMOOTHING_MS:
        advice = Text("give {low} to {high} milliseconds, or 0 for none")
        raise ValueError(advice.format(low=SMOOTHING_MS[0], high=SMOOTHING_MS[-1]))
    return window_ms


def _either(others: str, last: str) -> str:
    return Text("{others} or {last}", others=others, last=last)


def _split_at_commas(given: object) -> object:
    texts = [given] if isinstance(given, str) else given
    if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
        return given
    return [name for text in texts for name in text.split(",") if name.strip()]


Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64)]
CameraNames = Annotated[list[Label], Field(max_length=16), BeforeValidator(_split_at_commas)]


class Hands(Choice):
    LEFT = "left"
    RIGHT = "right"
    BOTH = "both"

    @property
    def sides(self) -> list[Side]:
        return list(Side) if self is Hands.BOTH else [Side(self.value)]


class Segments(Choice):
    OFF = "off"
    STRICT = "strict"  # a failed subtask drops its own segment and the long episode
    LOOSEN = "loosen"  # it drops only its own segment


class TcpFrame(Choice):
    SAME_AXES = "same-axes"  # both TCPs: X forward, Y left, Z up
    MIRRORED = "mirrored-v1"  # the left TCP turned half a turn about its own X


class ExportOptions(ArmOptions):
    """With a `robot`, the rows are in its joints."""

    trainer: Trainer | None = Field(
        default=None,
        description="The training code that it is for, which chooses its format, cameras and rows. "
        "By default, the full dataset in the vendor's layout",
    )
    format: ExportFormat | None = Field(
        default=None, description="By default lerobot-v3, or the trainer's own"
    )
    codec: Codec | None = Field(
        default=None, description="The pictures' codec. By default h264, or the trainer's own"
    )
    hands: Hands = Field(
        default=Hands.BOTH, description="A hand that is left out takes its cameras and values along"
    )
    cameras: CameraNames = Field(
        default=[],
        description="Slots to keep, or the groups wrist, tactile and head. By default all, or the "
        "trainer's",
    )
    size: Annotated[str, AfterValidator(_size)] | None = Field(
        default=None,
        description="Of every picture, as in 320x240. By default each camera's own, or the "
        "trainer's",
    )
    smooth_ms: Annotated[int, AfterValidator(_smoothing)] = Field(
        default=0,
        description="Smooth the poses over so many milliseconds, such as 300, with no delay. The "
        "jaws are spared",
    )
    open_width_mm: OpenWidthMm | None = Field(
        default=None,
        description="Between the fully open fingertips, in place of what the recordings say",
    )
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
    without_cameras: CameraNames = Field(default=[], description="Slots or groups to leave out")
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
    rectify_tactile: bool = Field(
        default=False, description="Rectify the tactile cameras, even if the project does not"
    )
    tactile_orientation: TactileOrientation | None = Field(
        default=None, description="Of rectified tactile pictures. By default, the project's"
    )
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
    undistort_wrist: bool = Field(
        default=False, description="Undistort the wrist cameras, even if the project does not"
    )
    corrections: Corrections | None = Field(
        default=None, description="A later calibration, in place of what the recordings hold"
    )
    validation_share: Annotated[float, Field(ge=0, le=0.5)] | None = Field(
        default=None,
        description="Hold out this share of each task's takes for validation, such as 0.1. By "
        "default none, or the share that the dataset has",
    )
    license: Annotated[str, StringConstraints(strip_whitespace=True, max_length=64)] | None = Field(
        default=None, description="For the dataset's card, such as cc-by-4.0 or apache-2.0"
    )
    description: Prose | None = Field(default=None, description="For the dataset's card")

    @model_validator(mode="after")
    def _suits_its_trainer(self) -> Self:
        choices = self.choices
        for name, given, possible in (
            ("format", self.format, choices.formats),
            ("codec", self.codec, choices.codecs),
        ):
            if given and given not in possible:
                way_out = Text("leave it out") if self.trainer else Text("name the trainer umi")
                advice = Text(
                    "{trainer} takes {possible}, not {given}; {way_out}",
                    trainer=choices.title,
                    possible=reduce(_either, map(str, possible)),
                    given=given,
                    way_out=way_out,
                )
                raise WrongValueError(name, advice)
        if self.trainer and self.tcp_frame is TcpFrame.MIRRORED:
            raise WrongValueError("tcp_frame", Text("a trainer has its own axes; leave it out"))
        if self.trainer is Trainer.GROOT and self.validation_share:
            advice = Text(
                "GR00T trains on every episode of its folder, so none can be held out; leave it "
                "out, and export the takes for validation apart, such as by a tag"
            )
            raise WrongValueError("validation_share", advice)
        return self

    @model_validator(mode="after")
    def _suits_its_arm(self) -> Self:
        if self.robot is None:
            for name, field in ArmOptions.model_fields.items():
                if getattr(self, name) != field.default:
                    advice = Text("only for a target arm; name one (--robot), or leave this out")
                    raise WrongValueError(name, advice)
        elif not self.robot.strip():
            raise WrongValueError("robot", Text("give an arm's name or a URDF, or leave it out"))
        elif self.trainer is Trainer.UMI:
            advice = Text(
                "UMI learns from poses, and reads no joints; for joint space choose lerobot or "
                "groot, or else leave the target arm out"
            )
            raise WrongValueError("trainer", advice)
        elif self.tcp_frame is TcpFrame.MIRRORED:
            advice = Text("joint space has no TCP axes to mirror; leave it out")
            raise WrongValueError("tcp_frame", advice)
        return self

    @model_validator(mode="after")
    def _joins_only_lerobot_v3(self) -> Self:
        if self.join_videos and self.dataset_format is not ExportFormat.LEROBOT_V3:
            advice = Text("only for the format {format}", format=ExportFormat.LEROBOT_V3)
            raise WrongValueError("join_videos", advice)
        return self

    @model_validator(mode="after")
    def _undistorts_or_not(self) -> Self:
        if self.raw_wrist and (self.reference_lens or self.lenses):
            raise WrongValueError("raw_wrist", Text("uses no lens, so it cannot go with one"))
        for raw, other in (("raw_wrist", "undistort_wrist"), ("raw_tactile", "rectify_tactile")):
            if getattr(self, raw) and getattr(self, other):
                raise WrongValueError(
                    raw, Text("cannot go with {other}; choose either", other=other)
                )
        return self

    @property
    def arm(self) -> ArmOptions:
        return ArmOptions(**{name: getattr(self, name) for name in ArmOptions.model_fields})

    @property
    def target(self) -> Robot | None:
        """Raises if the arm's options make no robot. A URDF takes a while, so not on the loop."""
        return target_of(self.arm) if self.robot else None

    @property
    def robot_name(self) -> str | None:
        return robot.name if (robot := self.target) else None

    @property
    def calibration(self) -> Corrections:
        return self.corrections or NO_CORRECTIONS

    @property
    def choices(self) -> TrainerChoices:
        return TRAINERS[self.trainer]

    @property
    def dataset_format(self) -> ExportFormat:
        return self.format or self.choices.formats[0]

    @property
    def video_codec(self) -> Codec:
        return self.codec or self.choices.codecs[0]

    @property
    def picture_size(self) -> Size | None:
        if self.size is None:
            return self.choices.size
        width, height = self.size.split("x")
        return int(width), int(height)

    @property
    def kind(self) -> str:
        """Tells a task's datasets apart, in the name of a download or an upload."""
        kind = f"for-{self.trainer}" if self.trainer else self.dataset_format
        if (name := self.robot_name) is None:
            return kind
        name = "-".join(re.findall("[a-z0-9]+", name.lower()))[:ARM_IN_KIND].strip("-")
        return f"{kind}-{name or 'arm'}-joints"

    def traits(self) -> dict[str, str]:
        chosen = self.model_copy(update={"format": self.dataset_format, "codec": self.video_codec})
        return {name: str(getattr(chosen, name)).lower() for name in SHAPING_OPTIONS}

    def cameras_of(self, settings: CaptureSettings) -> list[str]:
        """The slots that are exported, in the dataset's order."""
        names = self.cameras or (() if settings.robot else self.choices.cameras)
        kept = {slot for name in names for slot in slots_named(name, settings)}
        gone = {slot for name in self.without_cameras for slot in slots_named(name, settings)}
        other_hand = tuple(f"{side}_" for side in Side if side not in self.hands.sides)
        return [
            slot
            for slot in settings.cameras
            if (slot in kept or not names) and slot not in gone and not slot.startswith(other_hand)
        ]

    def rectifies(self, settings: CaptureSettings) -> bool:
        wanted = self.rectify_tactile or settings.rectify_tactile
        return wanted and not (self.raw_tactile or settings.robot)

    def undistorts(self, settings: CaptureSettings) -> bool:
        """The user's choice, or else the trainer's, or else the project's."""
        wanted = self.undistort_wrist or (settings.undistort_wrist and not self.choices.raw_wrist)
        return wanted and not (self.raw_wrist or settings.robot)

    def keeps_head(self, settings: CaptureSettings) -> bool:
        """Whether rows have the head's pose. No robot has a head, so no trainer's or arm's do."""
        eyes = set(settings.capture_mode.eye_slots)
        return not (self.trainer or self.robot or eyes.isdisjoint(self.cameras_of(settings)))


def slots_named(name: str, settings: CaptureSettings) -> list[str]:
    """Those that a slot's or a group's name stands for. A robot's cameras have no groups."""
    group = () if settings.robot else CAMERA_GROUPS.get(name.lower(), ())
    return [slot for slot in settings.cameras if slot.lower() == name.lower() or slot in group]
