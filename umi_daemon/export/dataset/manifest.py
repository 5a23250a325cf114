"""What an export notes in its dataset, so that the next can change it without the recordings."""

import gzip
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from operator import not_
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    field_validator,
    with_config,
)
from zlib_ng.zlib_ng import crc32

from umi_daemon.export.plan.arm import arm_change
from umi_daemon.export.plan.cameras import Lens, VideoSpec
from umi_daemon.export.plan.corrections import UsedPart
from umi_daemon.export.plan.formats import ExportFormat
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import Layout, Presentation, RowEdits, Span, Subtask, Usage
from umi_daemon.export.plan.traits import MODE, MOUNT, first_difference
from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.episode import Flag, Review
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.latency import Latency, LatencySource
from umi_daemon.model.slots import CaptureMode, Mount, Side
from umi_daemon.model.text import Text

MANIFEST = "meta/umi_export.json.gz"
FILE_LIST = "meta/umi_export_files.txt"  # one name a line
SET_ASIDE = "umi_set_aside"  # a folder beside a remote dataset
PICTURE_SUFFIXES = (".mp4", ".mcap", ".zip")

Json = dict[str, JsonValue]
Columns = dict[str, tuple[str, ...] | None]  # each feature's names


class Anchor(Model):
    position: tuple[float, float, float]
    yaw_deg: float


class Whereabouts(Model):
    project: str
    task: str
    number: int


class Facts(Whereabouts):
    """What a dataset tells of one of its episodes."""

    segment: int | None  # which of the take's subtasks it is, unless it is the whole take
    stretch: int | None = None  # which of the take's sound stretches, unless it is uncut
    rows: tuple[int, int] | None
    span_s: Span = (0, 0)  # from its first row to the end of its last, in seconds of the take
    operator: str
    trial: int | None
    score: float | None = None
    review: Review | None = None
    tags: list[str] = []
    flags: list[Flag] = []
    camera_fps: dict[str, float]  # as measured
    subtasks: list[Subtask] = []
    world_anchor: Anchor | None


class Camera(Model):
    """The calibration that a camera's pictures were exported with."""

    serial: str
    latency: Latency
    lens: Lens | None  # unless it is not undistorted


class Gripper(Model):
    serial: str
    open_width_m: float


class Setup(Model):
    """What many episodes have in common."""

    device: Json
    export: Json
    extrinsics: Json
    cameras: dict[str, Camera] = {}  # by slot
    # For the description.
    videos: dict[str, VideoSpec] = {}
    lenses: dict[str, Lens] = {}  # of the wrist cameras, undistorted or not
    grippers: dict[Side, Gripper] = {}
    calibration: list[UsedPart] | None = None  # earlier exports did not say
    # As recorded. The takes of a dataset may differ in these.
    capture_mode: CaptureMode | None = None
    mount: Mount | None = None


@with_config(ConfigDict(extra="ignore"))  # earlier exports noted more
@dataclass(frozen=True, slots=True)
class Video:
    """Not a `Model`, since a large dataset has tens of thousands."""

    size_bytes: int
    sampled_frames: int
    histogram: Annotated[list[list[int]] | None, Field(exclude_if=not_)] = (
        None  # of earlier exports
    )


class Entry(Model):
    episode_id: Identifier
    exporter: int = 2  # the `EXPORTER_VERSION` that wrote it; the first manifests did not say
    revision: str  # changes with whatever would give its take other rows or pictures
    instruction: str
    facts: Facts
    setup: str  # its key in `Manifest.setups`
    videos: dict[str, Video]  # by slot
    rows_digest: str = ""  # names the copy of its rows
    frames: int = 0  # earlier exports noted neither of these
    invalid_frames: int = 0
    edits: RowEdits = RowEdits()  # that its rows were made with
    held_out: bool = False  # for validation
    # What its labels are laid over, so that they can change without the recording.
    recorded_subtasks: list[Subtask] = []
    recorded_as: Whereabouts | None = None  # if it has been moved
    cut_flags: list[Flag] = []  # that only the export raised
    left_out: list[str] = []  # the streams whose flags do not count

    @property
    def take_label(self) -> str:
        return take_label(self.facts.task, self.facts.number)

    @property
    def label(self) -> str:
        parts = {"stretch": self.facts.stretch, "subtask": self.facts.segment}
        named = (f"{name} {index + 1}" for name, index in parts.items() if index is not None)
        return ", ".join((self.take_label, *named))


class Manifest(Model):
    version: Literal[1] = 1
    format: ExportFormat
    traits: dict[str, str]  # what a new episode must have in common with these
    layout: Layout | None = None  # the first release did not say
    presentation: Presentation = Presentation()
    columns: Columns
    setups: dict[str, Setup]
    entries: list[Entry]  # by `episode_index`
    usages: dict[str, Usage] = {}  # by take
    fingerprints: dict[str, int]  # by file
    # Of the takes that have left a split, whether each was held out. A policy may have seen them.
    former_sides: dict[str, bool] = Field(default={}, exclude_if=not_)

    @field_validator("setups", mode="before")
    @classmethod
    def _say_how_each_was_recorded(cls, setups: Any, so_far: ValidationInfo) -> Any:
        """Earlier datasets had one mode and one mount, and noted them among the traits."""
        if MODE in (traits := so_far.data.get("traits", {})) and isinstance(setups, dict):
            noted = {"capture_mode": traits[MODE], "mount": traits.get(MOUNT)}
            return {key: noted | s if isinstance(s, dict) else s for key, s in setups.items()}
        return setups

    @property
    def calibration(self) -> list[UsedPart]:
        return [part for setup in self.setups.values() for part in setup.calibration or ()]

    def sides_at(self, share: float | None) -> dict[str, bool]:
        """Whether each take that it has or had is held out. Another share deals them anew."""
        if not share or share != self.presentation.validation_share:
            return {}
        return self.former_sides | {entry.episode_id: entry.held_out for entry in self.entries}

    @property
    def all_traits(self) -> dict[str, str]:
        """An option may be newer than the dataset, which then has its default."""
        return ExportOptions().traits() | self.traits


def take_label(task: str, number: int | None) -> str:
    return f"{task} #{number}"


def aside_name(episode_id: str, name: str) -> str:
    return f"{SET_ASIDE}/{episode_id}/{name}.aside"


def write_manifest(root: Path, manifest: Manifest, name: str = MANIFEST) -> None:
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_bytes(gzip.compress(manifest.model_dump_json().encode(), 3, mtime=0))


def read_manifest(root: Path) -> Manifest:
    try:
        return _parsed((root / MANIFEST).read_bytes())
    except (OSError, EOFError, zlib.error, ValidationError):
        raise cannot_append(root, f"{MANIFEST} is missing, damaged or of a later version") from None


@lru_cache(maxsize=1)  # an export asks for it many times
def _parsed(content: bytes) -> Manifest:
    return Manifest.model_validate_json(gzip.decompress(content))


def listed_files(root: Path) -> set[str]:
    """Empty unless an export has been here."""
    if not (root / FILE_LIST).is_file():
        return set()
    return {FILE_LIST, *(root / FILE_LIST).read_text("utf-8", "replace").splitlines()}


def estimates_in(root: Path) -> list[Latency]:
    """The latencies that a dataset's takes were estimated to have, which serve for new ones too."""
    with suppress(ConflictError):  # there is no dataset, or writing will say what is wrong
        setups = read_manifest(root).setups.values()
        used = dict.fromkeys(each.latency for setup in setups for each in setup.cameras.values())
        return [latency for latency in used if latency.source is LatencySource.ESTIMATED]
    return []


def takes_in(root: Path) -> set[str]:
    """The ids of a dataset's takes, which follow their edits whether they are selected or not."""
    with suppress(ConflictError):
        return {entry.episode_id for entry in read_manifest(root).entries}
    return set()


def presentation_in(root: Path) -> Presentation:
    """It outlasts the takes, when they are replaced."""
    with suppress(ConflictError):
        return read_manifest(root).presentation
    return Presentation()


def restated(before: Presentation, said: Presentation) -> Presentation:
    """What is not said stays, and what is said to be nothing goes."""
    given = said.model_dump(exclude_none=True)
    return before.model_copy(update={key: value or None for key, value in given.items()})


def require_traits(root: Path, manifest: Manifest, traits: dict[str, str]) -> None:
    if found := first_difference(manifest.all_traits, traits):
        problem = Text("{trait} is {one} there, but {other} now", **found._asdict())
        problem = arm_change(found.trait, found.one, found.other) or problem
        if found.way_out:
            message = Text("{problem} (one dataset of both needs {option})")
            problem = message.format(problem=problem, option=found.way_out)
        raise cannot_append(root, problem)


def fingerprint(path: Path | str) -> int:
    """Enough to notice an edit. Pictures are too large to read for it.

    It is taken of every file at each export, and to make a `Path` would treble its cost.
    """
    if str(path).endswith(PICTURE_SUFFIXES):
        return os.stat(path).st_size  # noqa: PTH116
    with open(path, "rb", 0) as file:  # noqa: PTH123
        return crc32(file.readall())


class CannotAppendError(ConflictError):
    problem = ""


def cannot_append(root: Path, problem: str) -> CannotAppendError:
    message = Text("{root}: cannot be added to, as {problem}", root=root, problem=problem)
    error = CannotAppendError("cannot_append", message)
    error.problem = problem
    return error
