"""Where things lie in the data folder, and what its files say. They are the truth."""

import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import Literal

from pydantic import NonNegativeInt

from umi_daemon.catalog.models import (
    DEFAULT_TAKE_MINUTES,
    Episode,
    EpisodeState,
    NewTask,
    Share,
    TakeMinutes,
)
from umi_daemon.model.base import SECOND_NS, Identifier, Model, Name
from umi_daemon.model.episode import (
    Archived,
    EpisodeFacts,
    Sidecar,
    episode_name,
    read_sidecar,
    sidecar_path,
)
from umi_daemon.model.files import read_json, sync, write_json
from umi_daemon.model.settings import CaptureSettings, Trainer
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.recorder import partial_path
from umi_daemon.recording.repair import damaged_paths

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

    def project_file(self, project_id: str) -> Path:
        return self.projects / project_id / "project.json"

    def task_file(self, project_id: str, task_id: str) -> Path:
        return self.projects / project_id / task_id / "task.json"

    def episode_file(self, project_id: str, task_id: str, number: int) -> Path:
        return self.projects / project_id / task_id / episode_name(number)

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


def read_recorded(episode_file: Path) -> tuple[Archived, Sidecar] | None:
    """What the file says, or said before it was archived. None if there is no such episode."""
    if episode_file.exists():
        header, result = read_summary(episode_file)
        recorded = Archived(header=header, result=result, size_bytes=episode_file.stat().st_size)
        return recorded, read_sidecar(episode_file, header.id)
    if not sidecar_path(episode_file).exists():
        return None
    sidecar = read_json(sidecar_path(episode_file), Sidecar)
    return (sidecar.archived, sidecar) if sidecar.archived else None


def _state(facts: EpisodeFacts, local: bool) -> EpisodeState:
    if facts.discarded:
        return EpisodeState.DISCARDED
    if not local:
        return EpisodeState.ARCHIVED
    return EpisodeState.UPLOADED if facts.sidecar.copies else EpisodeState.READY


def read_episode(episode_file: Path) -> Episode | None:
    if (found := read_recorded(episode_file)) is None:
        return None
    recorded, sidecar = found
    header, result, local = recorded.header, recorded.result, episode_file.exists()
    facts = EpisodeFacts(header, result, sidecar)
    return Episode(
        id=header.id,
        task_id=episode_file.parent.name,
        number=number_of(episode_file),
        state=_state(facts, local),
        duration_s=result.duration_s,
        used_s=facts.used_s,
        size_bytes=recorded.size_bytes,
        flags=facts.flags,
        discard=result.discard,
        stopped_by=result.stopped_by,
        review=sidecar.review,
        note=sidecar.note,
        score=facts.score,
        trial=header.trial,
        instruction=facts.instruction,
        subtask_names=sidecar.subtask_names,
        operator=header.operator,
        started_at=datetime.fromtimestamp(header.started_wall_ns / SECOND_NS, UTC),
        copies=sidecar.copies,
        local=local,
    )
