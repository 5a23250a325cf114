"""Where things lie in the data folder, and what its files say. They are the truth."""

import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import takewhile
from operator import not_
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt

from umi_daemon.catalog.models import (
    DEFAULT_TAKE_MINUTES,
    Episode,
    EpisodeState,
    NewTask,
    Share,
    TakeMinutes,
)
from umi_daemon.catalog.project_arm import ProjectArm
from umi_daemon.model.base import SECOND_NS, Identifier, Model, Name
from umi_daemon.model.episode import (
    EpisodeFacts,
    EpisodeHeader,
    EpisodeResult,
    Sidecar,
    StreamCount,
    episode_name,
    read_sidecar,
    sidecar_path,
)
from umi_daemon.model.errors import NotFoundError
from umi_daemon.model.files import TEMPORARY_NAME, read_json, sync, write_json
from umi_daemon.model.rig_record import RigRecord
from umi_daemon.model.settings import CaptureSettings, Trainer
from umi_daemon.model.text import Text
from umi_daemon.recording.reader import EpisodeReader, read_summary
from umi_daemon.recording.recorder import partial_path
from umi_daemon.recording.repair import damaged_paths
from umi_daemon.recording.topics import EVENTS_TOPIC

log = logging.getLogger(__name__)

RESERVE_BYTES = 2 * 1024 * 1024
EPISODE_NAME = re.compile(r"episode_([0-9]{6})\.(mcap|json|mcap\.partial)")


class ProjectFile(Model):
    format_version: Literal[1] = 1
    position: int  # in the order of creation
    name: Name
    destination: Name | None = None
    trainer: Trainer | None = None
    max_take_minutes: TakeMinutes = DEFAULT_TAKE_MINUTES
    settings: CaptureSettings
    arm: ProjectArm | None = Field(default=None, exclude_if=not_)


class TaskFile(NewTask):
    format_version: Literal[1] = 1
    position: int
    next_number: NonNegativeInt = 0  # at least; written before an episode is deleted
    share: Share | None = None


class Identity(Model):
    """Lets a fleet's ledger tell a rebuilt catalog from a new disk."""

    id: Identifier


@dataclass(frozen=True)
class DataDir:
    root: Path

    @property
    def catalog(self) -> Path:
        return self.root / "catalog.sqlite3"

    @property
    def projects(self) -> Path:
        return self.root / "projects"

    @property
    def identity_file(self) -> Path:
        return self.projects / "identity.json"

    @property
    def trash(self) -> Path:
        return self.root / ".trash"  # an export passes over hidden folders

    @property
    def moves_file(self) -> Path:
        return self.projects / "moving.json"

    def project_file(self, project_id: str) -> Path:
        return self.projects / project_id / "project.json"

    def task_file(self, project_id: str, task_id: str) -> Path:
        return self.projects / project_id / task_id / "task.json"

    def episode_file(self, project_id: str, task_id: str, number: int) -> Path:
        return self.projects / project_id / task_id / episode_name(number)

    def remove_half_written_files(self) -> None:
        """The tasks' folders are cleared as they are read."""
        cursors = "uploads/cursors/*/*", "uploads/cursors/*/*/chunk-*"
        remove_half_written(self.root, ".", "*", "projects/*", ".trash/*", *cursors)

    @contextmanager
    def using_reserve(self) -> Iterator[None]:
        """Freeing space begins with a few small writes, for which a full disk has no other room."""
        (self.root / "reserve").unlink(missing_ok=True)
        try:
            yield
        finally:
            self.fill_reserve()

    def fill_reserve(self) -> None:
        with suppress(OSError):  # as much of it as fits
            (self.root / "reserve").write_bytes(bytes(RESERVE_BYTES))

    def remove_prepared(self, episode_id: str) -> None:
        shutil.rmtree(self.root / "prepared" / episode_id, ignore_errors=True)

    def finish_earlier_deletions(self) -> None:
        """Versions with no trash moved a folder here to erase it, and a crash may have left it."""
        for folder in self.root.glob("trash/" + "[0-9a-f]" * 32):
            log.info("Erasing %s, which an earlier version had begun to erase", folder)
            shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            (self.root / "trash").rmdir()


def remove_half_written(root: Path, *folders: str) -> None:
    """The files that a crash left in the folders of these patterns. Some may hold a secret."""
    for folder in folders:
        with suppress(OSError):  # a read-only disk must still open
            for path in root.glob(f"{folder}/.*.tmp"):
                if TEMPORARY_NAME.fullmatch(path.name) and not path.is_dir():
                    path.unlink()


def write_description(path: Path, description: Model) -> None:
    """Writes a `project.json` or `task.json`, in a new folder if need be."""
    path.parent.mkdir(exist_ok=True)
    write_json(path, description)
    sync(path.parent.parent)


def files_of(episode_file: Path) -> tuple[Path, ...]:
    """The first of these that exists is the one that makes it an episode."""
    damaged = takewhile(Path.exists, damaged_paths(episode_file))
    return (episode_file, sidecar_path(episode_file), partial_path(episode_file), *damaged)


def size_of(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*"))


def number_of(episode_file: Path) -> int:
    return int(episode_file.name.partition(".")[0].removeprefix("episode_"))


class Summary(Model):
    """All that an edit needs of an episode file, whose ends take a millisecond or more to read.

    It lacks the calibration and the streams' counts, which are most of what they hold.
    """

    header: EpisodeHeader
    result: EpisodeResult
    size_bytes: int
    modified_ns: int  # with the size, tells of a file that was replaced by hand


@dataclass(frozen=True)
class StoredTake(EpisodeFacts):
    """What an episode's files say, or said before it was archived."""

    file: Path
    size_bytes: int
    local: bool
    modified_ns: int = 0

    @property
    def summary(self) -> Summary:
        events = {EVENTS_TOPIC: self.result.counts.get(EVENTS_TOPIC, StreamCount())}
        return Summary(
            header=self.header.model_copy(update={"rig": RigRecord()}),
            result=self.result.model_copy(update={"counts": events}),
            size_bytes=self.size_bytes,
            modified_ns=self.modified_ns,
        )

    @property
    def state(self) -> EpisodeState:
        if self.discarded:
            return EpisodeState.DISCARDED
        if not self.local:
            return EpisodeState.ARCHIVED
        return EpisodeState.UPLOADED if self.sidecar.copies else EpisodeState.READY

    def recorded_marks(self) -> int:
        """How many. Of a take that an earlier version archived, how many there can have been."""
        events = self.result.counts.get(EVENTS_TOPIC, StreamCount()).written
        if self.local and events:
            with EpisodeReader.open(self.file) as reader:
                return len(reader.marks())
        noted = self.sidecar.archived.marks if self.sidecar.archived else None
        return events if noted is None else noted

    def as_episode(self, task_id: str, number: int) -> Episode:
        header, result, sidecar = self.header, self.result, self.sidecar
        return Episode(
            id=header.id,
            task_id=task_id,
            number=number,
            state=self.state,
            duration_s=result.duration_s,
            used_s=self.used_s,
            size_bytes=self.size_bytes,
            flags=self.flags,
            discard=result.discard,
            stopped_by=result.stopped_by,
            review=sidecar.review,
            note=sidecar.note,
            score=self.score,
            trial=header.trial,
            instruction=self.instruction,
            subtask_names=sidecar.subtask_names,
            trim=sidecar.trim,
            marks=sidecar.marks
            and [
                mark.model_copy(update={"name": self.subtask_name(index, mark.name)})
                for index, mark in enumerate(sidecar.marks)
            ],
            tags=sidecar.tags,
            moved=sidecar.moved is not None,
            can_undo=bool(sidecar.history),
            operator=header.operator,
            started_at=datetime.fromtimestamp(header.started_wall_ns / SECOND_NS, UTC),
            copies=sidecar.copies,
            local=self.local,
        )


def read_take(episode_file: Path, known: Summary | None = None) -> StoredTake | None:
    """None if there is no such episode. The file may have any name, and lie anywhere."""
    if episode_file.exists():
        size_bytes, modified_ns = (stat := episode_file.stat()).st_size, stat.st_mtime_ns
        if known and (known.size_bytes, known.modified_ns) == (size_bytes, modified_ns):
            header, result = known.header, known.result
        else:
            header, result = read_summary(episode_file)
        sidecar = read_sidecar(episode_file, header.id)
        return StoredTake(header, result, sidecar, episode_file, size_bytes, True, modified_ns)
    if not sidecar_path(episode_file).exists():
        return None
    sidecar = read_json(sidecar_path(episode_file), Sidecar)
    if (was := sidecar.archived) is None:
        return None
    return StoredTake(was.header, was.result, sidecar, episode_file, was.size_bytes, local=False)


def require_take(episode_file: Path, known: Summary | None = None) -> StoredTake:
    if (take := read_take(episode_file, known)) is None:
        message = Text("{file}: no longer exists", file=episode_file)
        raise NotFoundError("episode_not_found", message)
    return take


def read_episode(episode_file: Path) -> Episode | None:
    """Of a file in a data folder, where its place says its task and its number."""
    take = read_take(episode_file)
    return take.as_episode(episode_file.parent.name, number_of(episode_file)) if take else None
