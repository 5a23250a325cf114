"""Makes the index agree with the files, at every start. With an empty index, that is a rebuild.

Folders are listed, but an episode's files are read only if its names and the index disagree, or an
intent says that it was being changed. Whatever cannot be read is named, left alone and passed over.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from sqlalchemy import func, insert, select, update

from umi_daemon.catalog import filters, schema
from umi_daemon.catalog.carrying import settle_moves
from umi_daemon.catalog.episodes import Episodes, check_is_no_copy, repair_interrupted
from umi_daemon.catalog.folder import (
    EPISODE_NAME,
    Identity,
    ProjectFile,
    StoredTake,
    Summary,
    TaskFile,
    number_of,
    read_take,
)
from umi_daemon.catalog.index import Index, IndexedTask
from umi_daemon.catalog.misplaced import finish_moves
from umi_daemon.catalog.models import (
    ChangeKind,
    Counts,
    Episode,
    EpisodeFilter,
    EpisodeState,
    TrashItem,
)
from umi_daemon.catalog.replacing import mark_replaced
from umi_daemon.catalog.sqlite import BATCH_ROWS
from umi_daemon.catalog.store import Store
from umi_daemon.catalog.tasks import write_task
from umi_daemon.model.base import Model, batches
from umi_daemon.model.edits import Moved
from umi_daemon.model.episode import EpisodeFacts
from umi_daemon.model.errors import InvalidInputError, UmiError
from umi_daemon.model.files import TEMPORARY_NAME, read_json, sync, write_json

M = TypeVar("M", bound=Model)


class Reconciler:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = store.folder
        self._problems: list[str] = []
        self._rebuilding = False
        self._restored: set[Path] = set()  # episode files and folders that are back from the trash
        self._summaries: dict[Path, Summary] = {}  # of those files
        self._misplaced: dict[str, Moved] = {}  # by id, those whose sidecars name another task

    def run(self) -> list[str]:
        """Returns a line for each file that could not be used."""
        self._folder.projects.mkdir(exist_ok=True)
        sync(self._folder.root)
        self._folder.finish_earlier_deletions()
        with self._store.trash.opening(self._reporting_errors) as self._restored:
            with self._store.writing() as index:
                self._rebuilding = self._open_stream(index)
                self._drop_what_is_gone(index)
            with self._reporting_errors(self._folder.moves_file):
                settle_moves(self._store)
            for project_folder in _subfolders(self._folder.projects):
                with self._reporting_errors(project_folder):
                    self._reconcile_project(project_folder)
        self._finish_deleting()
        with self._reporting_errors(self._folder.moves_file):
            self._problems += finish_moves(self._store, self._misplaced)
        if self._rebuilding:
            with self._store.writing() as index:
                baseline = index.connection.scalar(select(func.max(schema.outbox.c.sequence))) or 0
                index.connection.execute(update(schema.stream).values(baseline=baseline))
        return self._problems

    def index_restored(self, origins: Mapping[Path, TrashItem]) -> list[str]:
        """Indexes episodes' files, or tasks' or projects' folders, that have left the trash."""
        self._restored = set(origins)
        ids = {origin: item.episode_id for origin, item in origins.items() if item.episode_id}
        with self._store.reading() as index:
            kept = index.summaries([*ids.values()])
        self._summaries = {origin: kept[id] for origin, id in ids.items() if id in kept}
        numbers: dict[str, list[int]] = defaultdict(list)
        for origin in origins:
            if origin.parent == self._folder.projects:
                self._reconcile_project(origin)
            elif origin.is_dir():
                self._reconcile_task(origin)
            else:
                numbers[origin.parent.name].append(number_of(origin))
        for task_id, of_task in numbers.items():
            with self._store.writing() as index:
                self._reconcile_episodes(index, index.task(task_id), of_task, was_known=False)
        return self._problems

    @contextmanager
    def _reporting_errors(self, path: Path) -> Iterator[None]:
        try:
            yield
        except InvalidInputError as error:
            self._problems.append(error.message)
        except OSError as error:
            self._problems.append(f"{path}: {error.strerror}")

    def _open_stream(self, index: Index) -> bool:
        """Says whether this index has yet to be filled, which may take several starts."""
        if row := index.connection.execute(select(schema.stream)).first():
            return row.baseline is None
        try:
            identity = read_json(self._folder.identity_file, Identity)
        except InvalidInputError:
            write_json(self._folder.identity_file, identity := Identity(id=uuid4().hex))
        row_values = {"id": uuid4().hex, "folder": identity.id, "sent": 0}
        index.connection.execute(insert(schema.stream), row_values)
        return True

    def _drop_what_is_gone(self, index: Index) -> None:
        for project_id in index.project_ids():
            if not self._folder.project_file(project_id).parent.exists():
                index.drop_project(project_id)
        for task in index.tasks():
            if not self._folder.task_file(task.project_id, task.id).parent.exists():
                index.drop_task(task)

    def _reconcile_project(self, folder: Path) -> None:
        with self._store.writing() as index:
            known = None
            with suppress(UmiError):
                known = index.project(folder.name)
            path = self._folder.project_file(folder.name)
            file = self._description(path, ProjectFile, known, _project_of)
            if file is None:
                return
            if file != known:
                index.put_project(folder.name, file)
        for task_folder in _subfolders(folder):
            with self._reporting_errors(task_folder):
                self._reconcile_task(task_folder)

    def _reconcile_task(self, folder: Path) -> None:
        project_id, task_id = folder.parent.name, folder.name
        with self._store.writing() as index:
            known = next(iter(index.tasks(id=task_id)), None)
            if known and known.project_id != project_id:
                message = f"{folder}: a copy of a task of project {known.project_id}"
                raise InvalidInputError("invalid_file", message)
            path = self._folder.task_file(project_id, task_id)
            file = self._description(path, TaskFile, known.file if known else None, _task_of)
            if file is None:
                return
            task = known or IndexedTask(task_id, project_id, file, Counts(), next_number=0)
            if known is None or file != known.file:
                index.put_task(replace(task, file=file))
            for batch in batches(self._numbers_to_read(index, folder), BATCH_ROWS):
                self._reconcile_episodes(index, task, batch, was_known=known is not None)
                index.changes.clear()  # listeners need not hear of each episode
            task = index.task(task_id)
            last = task.next_number - 1
            last_is_gone = not index.numbered(task_id, [last])
        if last_is_gone and file.next_number <= last and self._is_sound(path):
            write_task(self._store, task)  # removed by hand, but its number stays used

    def _is_sound(self, path: Path) -> bool:
        return not any(problem.startswith(f"{path}:") for problem in self._problems)

    def _description(
        self, path: Path, model: type[M], known: M | None, derive: Callable[[EpisodeFacts], M]
    ) -> M | None:
        """Failing the file, what the index remembers; failing that, what an episode says."""
        if known is None and not any(p.suffix != ".tmp" for p in path.parent.iterdir()):
            return None  # a crash came between making the folder and writing its file
        with self._reporting_errors(path):
            return read_json(path, model)
        if known:
            return known
        for episode_file in sorted(path.parent.rglob("episode_*"), reverse=True):
            with suppress(InvalidInputError, OSError, ValueError):
                if take := read_take(episode_file.with_suffix(".mcap")):
                    return derive(take)
        return None

    def _numbers_to_read(self, index: Index, folder: Path) -> list[int]:
        present: dict[str, set[int]] = defaultdict(set)
        for name in os.listdir(folder):  # noqa: PTH208 (a Path for each would cost ten times more)
            if match := EPISODE_NAME.fullmatch(name):
                present[match[2]].add(int(match[1]))
            elif TEMPORARY_NAME.fullmatch(name):
                (folder / name).unlink()
        only_archived = EpisodeFilter(state=EpisodeState.ARCHIVED)
        archived = set(index.values(filters.numbers(folder.name, only_archived)))
        local = set(index.values(filters.numbers(folder.name))) - archived
        intended = select(schema.intents.c.number).filter_by(task_id=folder.name)
        to_read = present["mcap.partial"] | (present["mcap"] ^ local) | set(index.values(intended))
        to_read |= (present["json"] - present["mcap"]) ^ archived
        return sorted(to_read - set(index.values(intended.filter_by(deleting=True))))

    def _reconcile_episodes(
        self, index: Index, task: IndexedTask, numbers: Sequence[int], was_known: bool
    ) -> None:
        found: dict[int, Episode | None] = dict.fromkeys(numbers)
        read: dict[str, StoredTake] = {}
        files = {n: self._folder.episode_file(task.project_id, task.id, n) for n in numbers}
        takes: dict[int, StoredTake] = {}
        for number, file in files.items():
            with self._reporting_errors(file):
                self._problems += repair_interrupted(file)
                if take := read_take(file, self._summaries.get(file)):
                    takes[number] = take
        known = index.identified([take.header.id for take in takes.values()])
        for number, take in takes.items():
            with self._reporting_errors(take.file):
                episode = take.as_episode(task.id, number)
                if original := read.get(episode.id):
                    message = f"{take.file}: a copy of {original.file}"
                    raise InvalidInputError("invalid_file", message)
                check_is_no_copy(known.get(episode.id), episode, take.file)
                read[episode.id], found[number] = take, episode
                if take.local and (moved := take.sidecar.moved) and moved.task_id != task.id:
                    self._misplaced[episode.id] = moved
        for kind, group in groupby(numbers, lambda number: self._kind_if_new(files[number])):
            index.put_episodes(task.id, {n: found[n] for n in group}, kind)
        index.put_summaries(read.values())
        # Only a take that closed just before a crash replaces another: a rebuild deletes nothing.
        for new in filter(None, found.values() if was_known and not self._rebuilding else ()):
            if new.number >= task.next_number:
                mark_replaced(index, new, read[new.id].header)

    def _kind_if_new(self, file: Path) -> ChangeKind:
        if self._rebuilding:
            return ChangeKind.INDEXED
        is_new = self._restored.isdisjoint([file, file.parent, file.parent.parent])
        return ChangeKind.SAVED if is_new else ChangeKind.RESTORED

    def _finish_deleting(self) -> None:
        intent, column = schema.intents.c, schema.episodes.c
        same = (intent.task_id == column.task_id) & (intent.number == column.number)
        being_deleted = select(column.id, intent.replaced_by).where(same, intent.deleting)
        with self._store.reading() as index:
            due = index.connection.execute(being_deleted).all()
        for episode_id, replaced_by in due:
            with self._reporting_errors(Path(episode_id)):
                Episodes(self._store).delete(episode_id, replaced_by)


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir())


def _project_of(take: EpisodeFacts) -> ProjectFile:
    return ProjectFile(position=0, name=take.place.project_name, settings=take.header.settings)


def _task_of(take: EpisodeFacts) -> TaskFile:
    instruction = (take.sidecar.moved or take.header).instruction
    return TaskFile(position=0, name=take.place.task_name, instruction=instruction)
