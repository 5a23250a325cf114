"""The files of the trash. Each deleted episode, task or project has a folder there.

One rename deletes a thing or puts it back: that of its first file. Its other files and the list of
deleted episodes follow that one, and after a crash they do so at the next start.

A backpack's wall clock may be years off, so ages come from a count of the seconds for which the
daemon has run.
"""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal
from uuid import uuid4

from pydantic import Field, NonNegativeFloat

from umi_daemon.catalog.folder import Folder
from umi_daemon.catalog.models import Deleted, FileName, TrashItem, TrashKind
from umi_daemon.model.base import Model
from umi_daemon.model.episode import note_deleted, note_restored
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import read_json, sync, write_json

log = logging.getLogger(__name__)

KEPT_S = 7 * 24 * 3600
SAVE_CLOCK_EVERY_S = 600  # what a restart loses of the count only keeps things longer

CLOCK = "clock.json"
DESCRIPTION = "item.json"
MOVING = "moving"  # an empty file, there while the thing is on its way in or out
ERASING = ".erasing"  # ends the name of a folder that is gone for good


class Entry(Deleted):
    format_version: Literal[1] = 1
    position: int  # in the order of deletion
    deleted_s: NonNegativeFloat  # by the trash's clock
    files: Annotated[list[FileName], Field(min_length=1, max_length=100)]


class ClockFile(Model):
    running_s: NonNegativeFloat


class TrashFolder:
    """Whoever changes it holds the store's lock."""

    def __init__(self, folder: Folder, clock: Callable[[], float]) -> None:
        self._folder = folder
        self._root = folder.trash
        self._clock = clock
        self._clock_offset_s = -clock()
        self._clock_saved_s = 0.0
        self._entries: dict[str, Entry] = {}

    @contextmanager
    def opening(self, problems: list[str]) -> Iterator[set[Path]]:
        """Finishes what a crash cut short. Gives what came back, to be indexed meanwhile."""
        self.sweep()
        returned: dict[Path, Entry] = {}
        for place in sorted(self._root.glob("*/")):
            try:
                if (entry := self._load(place)) and place.name not in self._entries:
                    returned[place] = entry
            except InvalidInputError as error:
                problems.append(error.message)
            except OSError as error:
                problems.append(f"{place}: {error.strerror}")
        self._resume_clock()
        yield {self.origin(entry) for entry in returned.values()}
        for place in returned:
            _remove_if_vacant(place)

    def items(self) -> list[TrashItem]:
        """Oldest first."""
        entries = sorted(self._entries.copy().items(), key=lambda pair: pair[1].position)
        return [self._described(item_id, entry) for item_id, entry in entries]

    def find(self, item_id: str) -> TrashItem | None:
        entry = self._entries.get(item_id)
        return self._described(item_id, entry) if entry else None

    def size_bytes(self) -> int:
        return sum(entry.size_bytes for entry in self._entries.copy().values())

    def forget_if_removed(self, item_id: str) -> None:
        """For one that somebody removed by hand."""
        marker = self._root / item_id / MOVING
        if item_id in self._entries and not (self.holds(item_id) or marker.exists()):
            del self._entries[item_id]

    def holds(self, item_id: str) -> bool:
        """False once its files are back, even if they could not be indexed yet."""
        return (self._root / item_id / self._entries[item_id].files[0]).exists()

    def origin(self, deleted: Deleted) -> Path:
        """The episode's file, or the task's or project's folder."""
        project = self._folder.projects / deleted.project_id
        if deleted.task_id is None:
            return project
        if deleted.number is None:
            return project / deleted.task_id
        return self._folder.episode_file(deleted.project_id, deleted.task_id, deleted.number)

    def put_in(self, deleted: Deleted, files: list[Path]) -> TrashItem:
        """The first of `files` must exist."""
        last = max((entry.position for entry in self._entries.values()), default=0)
        names = [file.name for file in files]
        entry = Entry(**dict(deleted), position=last + 1, deleted_s=self._now_s(), files=names)
        place = self._root / uuid4().hex[:8]
        try:
            place.mkdir(parents=True)
            (place / MOVING).touch()
            write_json(place / DESCRIPTION, entry)
            sync(self._root)
            sync(self._folder.root)
            files[0].rename(place / names[0])
        except OSError:
            _remove_if_vacant(place)
            raise
        log.info("Moved to the trash, as %s: %s", place.name, deleted)
        self._entries[place.name] = entry
        sync(place)
        sync(files[0].parent)
        self._settle(place, entry)
        return self._described(place.name, entry)

    @contextmanager
    def putting_back(self, item_id: str, project_id: str) -> Iterator[Path]:
        """Gives where it lies again. It stays listed until the caller has indexed it there."""
        place = self._root / item_id
        entry = self._entries[item_id].model_copy(update={"project_id": project_id})
        if self.holds(item_id):
            (place / MOVING).touch()
            write_json(place / DESCRIPTION, entry)
            self._entries[item_id] = entry
            try:
                for inside, outside in reversed(self._paths(place, entry)):
                    _move(inside, outside)
            finally:
                self._settle(place, entry)
        else:
            self._settle(place, entry)
        yield self.origin(entry)
        log.info("Put back from the trash: %s", entry)
        del self._entries[item_id]
        _remove_if_vacant(place)

    def condemn(self, item_id: str, cause: str) -> None:
        """Takes it off the list for good. `sweep` then frees its space, and needs no lock."""
        with suppress(FileNotFoundError):  # removed by hand
            (self._root / item_id).rename(self._root / f"{item_id}{ERASING}")
            sync(self._root)
        log.info("Erased from the trash, %s: %s", cause, self._entries.pop(item_id))

    def sweep(self) -> None:
        for place in self._root.glob(f"*{ERASING}"):
            shutil.rmtree(place, ignore_errors=True)

    def save_clock(self) -> None:
        if self._entries and (now_s := self._now_s()) >= self._clock_saved_s + SAVE_CLOCK_EVERY_S:
            with suppress(OSError):
                write_json(self._root / CLOCK, ClockFile(running_s=now_s))
                self._clock_saved_s = now_s

    def _now_s(self) -> float:
        return self._clock() + self._clock_offset_s

    def _resume_clock(self) -> None:
        with suppress(InvalidInputError):
            self._clock_saved_s = read_json(self._root / CLOCK, ClockFile).running_s
        stamps = (entry.deleted_s for entry in self._entries.values())
        self._clock_offset_s = max([self._clock_saved_s, *stamps]) - self._clock()

    def _described(self, item_id: str, entry: Entry) -> TrashItem:
        left_s = max(entry.deleted_s + KEPT_S - self._now_s(), 0)
        fields = {key: getattr(entry, key) for key in Deleted.model_fields}
        return TrashItem(**fields, id=item_id, expires_in_s=left_s)

    def _load(self, place: Path) -> Entry | None:
        if not (place / DESCRIPTION).exists() and _remove_if_vacant(place):
            return None
        entry = read_json(place / DESCRIPTION, Entry)
        if (place / MOVING).exists():
            self._settle(place, entry)
        elif (place / entry.files[0]).exists():
            self._entries[place.name] = entry
        return entry

    def _settle(self, place: Path, entry: Entry) -> None:
        """Brings the other files, and the list of deleted episodes, into line with the first."""
        (first, origin), *others = self._paths(place, entry)
        if first.exists():
            self._entries[place.name] = entry
            for inside, outside in others:
                _move(outside, inside)
            if entry.episode_id:
                note_deleted(origin.parent, entry.episode_id)
            (place / MOVING).unlink()
        else:
            for inside, outside in others:
                _move(inside, outside)
            if entry.episode_id:
                note_restored(origin.parent, entry.episode_id)

    def _paths(self, place: Path, entry: Entry) -> list[tuple[Path, Path]]:
        """Where each of its files lies in the trash, and out of it."""
        origin = self.origin(entry)
        if entry.kind is TrashKind.EPISODE:
            return [(place / name, origin.with_name(name)) for name in entry.files]
        return [(place / entry.files[0], origin)]  # a project may go back under another id


def _move(source: Path, target: Path) -> None:
    if source.exists() and not target.exists():
        source.rename(target)
        sync(target.parent)
        sync(source.parent)


def _remove_if_vacant(place: Path) -> bool:
    """Removes an item's folder, unless it holds anything but the trash's own notes."""
    with suppress(OSError):
        notes = [place / DESCRIPTION, place / MOVING, *place.glob(".*.tmp")]
        if set(place.iterdir()) <= set(notes):
            for note in notes:
                note.unlink(missing_ok=True)
            place.rmdir()
    return not place.exists()
