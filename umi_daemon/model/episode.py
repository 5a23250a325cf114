"""What is known of an episode: at its start, at its end, and afterwards.

Users keep these for years. A later version may add a field with a default, and nothing else.
"""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from operator import not_
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field

from umi_daemon.model.base import Choice, Identifier, Instruction, Model, Prose
from umi_daemon.model.edits import Edit, Moved, Place, SubtaskMark, Tag, Trim
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import read_json, sync, write_atomically
from umi_daemon.model.rig_record import RigRecord
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.text import Text

DELETED_LIST = "deleted.txt"  # beside a task's episodes, one id a line
MAX_LIST_ITEMS = 10_000

T = TypeVar("T")
# Checking stops at the first wrong item, so that a wrong file costs no more than a right one.
Bounded = Annotated[list[T], Field(max_length=MAX_LIST_ITEMS, fail_fast=True)]


class EpisodeHeader(Model):
    """The `umi.episode` record: all that is frozen at the start."""

    format_version: Literal[1] = 1
    id: Identifier
    number: int
    started_wall_ns: int  # the episode's only reading of the wall clock
    started_monotonic_ns: int
    boot_id: str  # tells a killed daemon from a power cut
    device_id: str
    software_version: str
    operator: str = ""
    project_id: Identifier
    project_name: str
    settings: CaptureSettings
    task_id: Identifier
    task_name: str
    instruction: str
    trial: int | None = None
    replaces: Identifier | None = None  # a redo's earlier take, which goes once this one is saved
    rig: RigRecord
    borrowed: str = ""  # after a repair: what in this record is not the take's own, in a sentence

    @property
    def wall_offset_ns(self) -> int:
        """Turns a sample's time into the file's."""
        return self.started_wall_ns - self.started_monotonic_ns


class FlagCode(Choice):
    EPISODE_TOO_SHORT = "episode_too_short"
    MISSING_CAMERA = "missing_camera"
    TRACKING_LOST = "tracking_lost"
    TRACKING_GAP = "tracking_gap"
    MISSING_TACTILE_RECIPE = "missing_tactile_recipe"
    NON_MONOTONIC_TIMESTAMP = "non_monotonic_timestamp"
    NON_FINITE_VALUE = "non_finite_value"
    INVALID_IMAGE_SHAPE = "invalid_image_shape"
    MISSING_CONFIGURED_COLUMN = "missing_configured_column"
    INVALID_VECTOR_DIM = "invalid_vector_dim"
    FRAME_COUNT_MISMATCH = "frame_count_mismatch"
    CAMERA_GAP = "camera_gap"
    LOW_FRAME_RATE = "low_frame_rate"
    BAD_FRAMES = "bad_frames"
    FROZEN_CAMERA = "frozen_camera"
    BLURRED_CAMERA = "blurred_camera"
    POSE_JUMP = "pose_jump"
    DROPPED_SAMPLES = "dropped_samples"
    BORROWED_CALIBRATION = "borrowed_calibration"
    JAW_ZERO = "jaw_zero"
    RESCUED = "rescued"
    ROBOT_CANNOT_FOLLOW = "robot_cannot_follow"


class Flag(Model):
    code: FlagCode
    detail: str
    stream: str = ""
    spans_s: Bounded[tuple[float, float]] = []  # when, counted from the start of the take


class DiscardReason(StrEnum):
    HEADSET_LOST = "headset_lost"
    POSES_SILENT = "poses_silent"
    HEADSET_VIDEO_SILENT = "headset_video_silent"
    TRACKER_LOST = "tracker_lost"
    GRIPPER_LOST = "gripper_lost"
    RECENTRED = "recentred"
    DISK_FAILED = "disk_failed"
    DAEMON_STOPPED = "daemon_stopped"
    DAEMON_KILLED = "daemon_killed"
    POWER_LOST = "power_lost"
    FILE_CUT = "file_cut"  # repaired by hand, cause unknown
    LEASE_EXPIRED = "lease_expired"
    VECTORS_LOST = "vectors_lost"  # its script could not deliver them all
    STOPPED_BY_HAND = "stopped_by_hand"  # a script's take, before the script could judge it


class Discard(Model):
    reason: DiscardReason
    detail: str = ""


class Limit(StrEnum):
    """What stopped and saved a take that nobody stopped."""

    TAKE_LIMIT = "take_limit"
    DISK_NEARLY_FULL = "disk_nearly_full"


class PartCount(Model):
    """Of a robot's vectors that come in parts, those with the same places."""

    places: Bounded[int]
    written: int
    bad: int


class StreamCount(Model):
    """Every sample that a stream delivered is either written or lost."""

    written: int = 0
    lost: int = 0  # on the way from a bridge, or between the recorder and the disk
    bad: int = 0  # written, but damaged
    missed: int = 0  # never reached us: gaps in the source's own numbering
    # A version that knows no parts refuses a file with this field, and says to upgrade.
    parts: Bounded[PartCount] = Field(default=[], exclude_if=lambda parts: not parts)

    def gives_all(self, width: int) -> bool:
        """Whether each value of a robot's vector was usable at least once."""
        given = {place for part in self.parts if part.written > part.bad for place in part.places}
        return len(given) == width if self.parts else self.written > self.bad


class EpisodeResult(Model):
    """The `umi.result` record."""

    duration_s: float
    discard: Discard | None = None
    counts: dict[str, StreamCount] = {}  # by topic
    flags: Bounded[Flag] = []
    score: float | None = None
    used_s: float | None = None  # what the gap rule leaves for a default export, seen at the stop
    stopped_by: Limit | None = None


class Verdict(Choice):
    PASS = "pass"
    FAIL = "fail"


class Review(Model):
    verdict: Verdict
    note: Prose = ""


class RemoteCopy(Model):
    """A copy that was verified at its destination."""

    destination: str
    format: str  # an export format, or "raw" for the episode file itself
    location: str


class Archived(Model):
    """What the catalog needs of a file that is gone."""

    header: EpisodeHeader
    result: EpisodeResult
    size_bytes: int
    marks: int | None = None  # how many were recorded; earlier versions did not note it


class Sidecar(Model):
    """All that happened after the file closed. It lies beside the file and travels with it."""

    format_version: Literal[1] = 1
    episode_id: Identifier
    review: Review | None = None
    note: Prose = ""  # written before any verdict; it moves into the review with the first one
    rescued: bool = False
    score: float | None = None
    instruction: Instruction | None = None
    subtask_names: Bounded[Prose] = []  # by subtask index; an empty one keeps the recorded name
    trim: Trim | None = None
    marks: Bounded[SubtaskMark] | None = None  # in place of all that were recorded
    tags: Bounded[Tag] = []
    moved: Moved | None = None
    flags: Bounded[Flag] = []  # found later, in preparation or by the project's target arm
    # Stands for the arm and the placement that raised `robot_cannot_follow`.
    arm_key: str | None = Field(default=None, exclude_if=not_)
    used_s: float | None = None  # as preparation found it, which is exact
    copies: Bounded[RemoteCopy] = []
    archived: Archived | None = None
    history: Bounded[Edit] = []  # the edits that can be undone, oldest first

    def with_verdict(self, flags: Sequence[Flag] = (), arm_key: str | None = None) -> Self:
        """With these as its only flags of the code `robot_cannot_follow`."""
        others = [flag for flag in self.flags if flag.code is not FlagCode.ROBOT_CANNOT_FOLLOW]
        now = [*others, *flags]
        return self.model_copy(update={"flags": now, "arm_key": arm_key if flags else None})


@dataclass(frozen=True)
class EpisodeFacts:
    """What holds of an episode now. Where the sidecar speaks, it has the last word."""

    header: EpisodeHeader
    result: EpisodeResult
    sidecar: Sidecar

    @property
    def instruction(self) -> str:
        return self.sidecar.instruction or (self.sidecar.moved or self.header).instruction

    @property
    def place(self) -> Place:
        where = self.sidecar.moved or self.header
        return Place(**{key: getattr(where, key) for key in Place.model_fields})

    @property
    def score(self) -> float | None:
        return self.result.score if self.sidecar.score is None else self.sidecar.score

    @property
    def used_s(self) -> float | None:
        """What was seen at the stop does not hold for a take that is trimmed."""
        if self.sidecar.used_s is None and self.sidecar.trim is None:
            return self.result.used_s
        return self.sidecar.used_s

    @property
    def discarded(self) -> bool:
        return self.result.discard is not None and not self.sidecar.rescued

    @property
    def failed(self) -> bool:
        """By its review."""
        return self.sidecar.review is not None and self.sidecar.review.verdict is Verdict.FAIL

    @property
    def flags(self) -> list[Flag]:
        """Those raised at the stop, and those added since."""
        flags = [*self.result.flags, *self.sidecar.flags]
        if self.result.discard and self.sidecar.rescued:
            detail = f"Rescued after {self.result.discard.reason}"
            flags.append(Flag(code=FlagCode.RESCUED, detail=detail))
        return flags

    def subtask_name(self, index: int, recorded: str) -> str:
        """`recorded` is the name in the mark that ends the subtask."""
        names = self.sidecar.subtask_names
        return (names[index] if index < len(names) else "") or recorded


def episode_name(number: int) -> str:
    return f"episode_{number:06}.mcap"


def sidecar_path(episode_file: Path) -> Path:
    return episode_file.with_suffix(".json")


def read_sidecar(episode_file: Path, episode_id: str) -> Sidecar:
    """An episode that nobody has touched has no sidecar yet, which reads as a blank one."""
    path = sidecar_path(episode_file)
    if not path.exists():
        return Sidecar(episode_id=episode_id)
    sidecar = read_json(path, Sidecar)
    if sidecar.episode_id != episode_id:
        message = Text("{path}: belongs to another episode", path=path)
        raise InvalidInputError("invalid_file", message)
    return sidecar


def note_deleted(folder: Path, *episode_ids: str) -> None:
    """Nothing else tells a later export that a take is unwanted here, and not just missing."""
    with (folder / DELETED_LIST).open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        is_cut = file.read(1) not in (b"", b"\n")  # by a power cut, or by an editor
        file.write(b"\n" * is_cut + format_deleted(episode_ids))
        file.flush()
        os.fsync(file.fileno())
    sync(folder)


def note_restored(folder: Path, *episode_ids: str) -> None:
    listed, restored = deleted_from(folder), set(episode_ids)
    if (others := [other for other in listed if other not in restored]) != listed:
        write_atomically(folder / DELETED_LIST, format_deleted(others))


def deleted_from(folder: Path) -> list[str]:
    """The ids of the episodes that were deleted there, or moved to another task."""
    path = folder / DELETED_LIST
    return parse_deleted(path.read_bytes()) if path.exists() else []


def parse_deleted(content: bytes) -> list[str]:
    return content.decode("utf-8-sig", errors="replace").split()


def format_deleted(episode_ids: Collection[str]) -> bytes:
    return "".join(f"{episode_id}\n" for episode_id in episode_ids).encode()
