"""What an export notes in its dataset, so that the next can add to it without the recordings."""

import gzip
import zlib
from pathlib import Path
from typing import Literal

from pydantic import JsonValue, ValidationError

from umi_daemon.export.camera_job import Transcoded
from umi_daemon.export.episodes import Subtask
from umi_daemon.export.options import ExportFormat
from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.episode import Flag, Review
from umi_daemon.model.errors import ConflictError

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
    rows: tuple[int, int] | None
    operator: str
    trial: int | None
    score: float | None
    review: Review | None
    flags: list[Flag]
    camera_fps: dict[str, float]  # as measured
    subtasks: list[Subtask]
    world_anchor: Anchor | None


class Setup(Model):
    """What many episodes have in common."""

    device: Json
    export: Json
    extrinsics: Json


class Entry(Model):
    episode_id: Identifier
    revision: str  # changes with any edit that the dataset would show
    instruction: str
    facts: Facts
    setup: str  # its key in `Ledger.setups`
    videos: dict[str, Transcoded]  # by slot

    @property
    def key(self) -> tuple[str, int | None]:
        return self.episode_id, self.facts.segment

    @property
    def label(self) -> str:
        part = "" if self.facts.segment is None else f", subtask {self.facts.segment + 1}"
        return f"{self.facts.task} #{self.facts.number}{part}"


class Ledger(Model):
    version: Literal[1] = 1
    format: ExportFormat
    traits: dict[str, str]  # what a new episode must have in common with these
    columns: dict[str, tuple[str, ...] | None]  # each feature's names
    setups: dict[str, Setup]
    entries: list[Entry]  # by `episode_index`
    fingerprints: dict[str, int]  # by file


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
