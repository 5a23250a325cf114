"""What an export notes in its dataset, so that the next can add to it without the recordings."""

import gzip
import zlib
from pathlib import Path
from typing import Literal

from pydantic import JsonValue, ValidationError

from umi_daemon.export.plan.lenses import Lens
from umi_daemon.export.plan.options import ExportFormat
from umi_daemon.export.plan.sources import Subtask
from umi_daemon.export.plan.usage import Span, Usage
from umi_daemon.export.video.camera_job import Transcoded
from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.episode import Flag, Review
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.latency import Latency

LEDGER = "meta/umi_export.json.gz"
PICTURE_SUFFIXES = (".mp4", ".mcap")

Json = dict[str, JsonValue]


class Anchor(Model):
    position: tuple[float, float, float]
    yaw_deg: float


class Facts(Model):
    """What a dataset tells of one of its episodes."""

    project: str
    task: str
    number: int
    segment: int | None  # which of the take's subtasks it is, unless it is the whole take
    stretch: int | None = None  # which of the take's sound stretches, unless it is uncut
    rows: tuple[int, int] | None
    span_s: Span = (0, 0)  # from its first row to the end of its last, in seconds of the take
    operator: str
    trial: int | None
    score: float | None
    review: Review | None
    flags: list[Flag]
    camera_fps: dict[str, float]  # as measured
    subtasks: list[Subtask]
    world_anchor: Anchor | None


class Camera(Model):
    """The calibration that a camera's pictures were exported with."""

    serial: str
    latency: Latency
    lens: Lens | None  # unless it is not undistorted


class Setup(Model):
    """What many episodes have in common."""

    device: Json
    export: Json
    extrinsics: Json
    cameras: dict[str, Camera] = {}  # by slot


class Entry(Model):
    episode_id: Identifier
    exporter: int = 2  # the `EXPORTER_VERSION` that wrote it; the first ledgers did not say
    revision: str  # changes with any edit that the dataset would show
    instruction: str
    facts: Facts
    setup: str  # its key in `Ledger.setups`
    videos: dict[str, Transcoded]  # by slot

    @property
    def take_label(self) -> str:
        return take_label(self.facts.task, self.facts.number)

    @property
    def label(self) -> str:
        parts = {"stretch": self.facts.stretch, "subtask": self.facts.segment}
        named = (f"{name} {index + 1}" for name, index in parts.items() if index is not None)
        return ", ".join((self.take_label, *named))


class Ledger(Model):
    version: Literal[1] = 1
    format: ExportFormat
    traits: dict[str, str]  # what a new episode must have in common with these
    columns: dict[str, tuple[str, ...] | None]  # each feature's names
    setups: dict[str, Setup]
    entries: list[Entry]  # by `episode_index`
    usages: dict[str, Usage] = {}  # by take
    fingerprints: dict[str, int]  # by file


def take_label(task: str, number: int | None) -> str:
    return f"{task} #{number}"


def write_ledger(root: Path, ledger: Ledger) -> None:
    (root / LEDGER).write_bytes(gzip.compress(ledger.model_dump_json().encode(), 6, mtime=0))


def read_ledger(root: Path) -> Ledger:
    try:
        return Ledger.model_validate_json(gzip.decompress((root / LEDGER).read_bytes()))
    except (OSError, EOFError, zlib.error, ValidationError):
        raise cannot_append(root, f"{LEDGER} is missing, damaged or of a later version") from None


def fingerprint(path: Path) -> int:
    """Enough to notice an edit. Pictures are too large to read for it."""
    return path.stat().st_size if path.suffix in PICTURE_SUFFIXES else zlib.crc32(path.read_bytes())


def cannot_append(root: Path, problem: str) -> ConflictError:
    return ConflictError("cannot_append", f"{root}: cannot be added to, as {problem}")
