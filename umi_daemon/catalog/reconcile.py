"""Makes the index agree with the files, at every start. With an empty index, that is a rebuild.

Folders are listed, but an episode's files are read only if its names and the index disagree, or an
intent says that it was being changed. Whatever cannot be read is named, left alone and passed over.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from sqlalchemy import insert, select, update

from umi_daemon.catalog import filters, index, outbox, schema
from umi_daemon.catalog.episodes import (
    Episodes,
    check_is_no_copy,
    complete,
)
from umi_daemon.catalog.folder import (
    EPISODE_NAME,
    Identity,
    ProjectFile,
    TaskFile,
    number_of,
    read_episode,
    read_recorded,
)
from umi_daemon.catalog.index import IndexedTask
from umi_daemon.catalog.models import ChangeKind, Counts, Episode, EpisodeFilter, EpisodeState
from umi_daemon.catalog.replacing import mark_replaced
from umi_daemon.catalog.sqlite import BATCH_ROWS
from umi_daemon.catalog.store import Store, Transaction
from umi_daemon.catalog.tasks import write_task
from umi_daemon.model.base import Model, batches
from umi_daemon.model.episode import EpisodeHeader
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

    def run(self) -> list[str]:
        """Returns a line for each file that could not be used."""
        self._folder.projects.mkdir(exist_ok=True)
        sync(self._folder.root)
        self._folder.finish_earlier_deletions()
        with self._store.trash.opening(self._problems) as self._restored:
            with self._store.writing() as transaction:
                self._rebuilding = self._open_stream(transaction)
                self._drop_what_is_gone(transaction)
            for project_folder in _subfolders(self._folder.projects):
                with self._naming(project_folder):
                    self._reconcile_project(project_folder)
        self._finish_deleting()
        if self._rebuilding:
            with self._store.writing() as transaction:
                baseline = outbox.newest(transaction.connection)
                transaction.connection.execute(update(schema.stream).values(baseline=baseline))
        return self._problems

    def take_back(self, origin: Path) -> list[str]:
        """Indexes an episode's file, or a task's or project's folder, that has left the trash."""
        self._restored = {origin}
        if origin.parent == self._folder.projects:
            self._reconcile_project(origin)
        elif origin.is_dir():
            self._reconcile_task(origin)
        else:
            with self._store.writing() as transaction:
                task = index.task(transaction.connection, origin.parent.name)
                self._reconcile_episodes(transaction, task, [number_of(origin)], was_known=False)
        return self._problems

    @contextmanager
    def _naming(self, path: Path) -> Iterator[None]:
        try:
            yield
        except InvalidInputError as error:
            self._problems.append(error.message)
        except OSError as error:
            self._problems.append(f"{path}: {error.strerror}")

    def _open_stream(self, transaction: Transaction) -> bool:
        """Says whether this index has yet to be filled, which may take several starts."""
        if row := transaction.connection.execute(select(schema.stream)).first():
            return row.baseline is None
        try:
            identity = read_json(self._folder.identity_file, Identity)
        except InvalidInputError:
            write_json(self._folder.identity_file, identity := Identity(id=uuid4().hex))
        row_values = {"id": uuid4().hex, "folder": identity.id, "sent": 0}
        transaction.connection.execute(insert(schema.stream), row_values)
        return True

    def _drop_what_is_gone(self, transaction: Transaction) -> None:
        connection = transaction.connection
        for project_id in connection.scalars(select(schema.projects.c.id)).all():
            if not self._folder.project_file(project_id).parent.exists():
                index.drop_project(transaction, project_id)
        for task in map(IndexedTask.of, connection.execute(select(schema.tasks)).all()):
            if not self._folder.task_file(task.project_id, task.id).parent.exists():
                index.drop_task(transaction, task)

    def _reconcile_project(self, folder: Path) -> None:
        with self._store.writing() as transaction:
            known = None
            with suppress(UmiError):
                known = index.project(transaction.connection, folder.name)
            path = self._folder.project_file(folder.name)
            file = self._description(path, ProjectFile, known, _project_of)
            if file is None:
                return
            if file != known:
                index.put_project(transaction, folder.name, file)
        for task_folder in _subfolders(folder):
            with self._naming(task_folder):
                self._reconcile_task(task_folder)

    def _reconcile_task(self, folder: Path) -> None:
        project_id, task_id = folder.parent.name, folder.name
        with self._store.writing() as transaction:
            known = None
            with suppress(UmiError):
                known = index.task(transaction.connection, task_id)
            if known and known.project_id != project_id:
                message = f"{folder}: a copy of a task of project {known.project_id}"
                raise InvalidInputError("invalid_file", message)
            path = self._folder.task_file(project_id, task_id)
            file = self._description(path, TaskFile, known.file if known else None, _task_of)
            if file is None:
                return
            task = known or IndexedTask(task_id, project_id, file, Counts(), next_number=0)
            if known is None or file != known.file:
                index.put_task(transaction, replace(task, file=file))
            for batch in batches(self._doubtful_numbers(transaction, folder), BATCH_ROWS):
                self._reconcile_episodes(transaction, task, batch, was_known=known is not None)
                transaction.changes.clear()  # listeners need not hear of each episode
            task = index.task(transaction.connection, task_id)
            last = task.next_number - 1
            last_is_gone = not index.episodes(transaction.connection, task_id, [last])
        if last_is_gone and file.next_number <= last and self._is_sound(path):
            write_task(self._store, task)  # removed by hand, but its number stays used

    def _is_sound(self, path: Path) -> bool:
        return not any(problem.startswith(f"{path}:") for problem in self._problems)

    def _description(
        self, path: Path, model: type[M], known: M | None, derive: Callable[[EpisodeHeader], M]
    ) -> M | None:
        """Failing the file, what the index remembers; failing that, what an episode says."""
        if known is None and not any(p.suffix != ".tmp" for p in path.parent.iterdir()):
            return None  # a crash came between making the folder and writing its file
        with self._naming(path):
            return read_json(path, model)
        if known:
            return known
        for episode_file in sorted(path.parent.rglob("episode_*"), reverse=True):
            with suppress(InvalidInputError, OSError, ValueError):
                if found := read_recorded(episode_file.with_suffix(".mcap")):
                    return derive(found[0].header)
        return None

    def _doubtful_numbers(self, transaction: Transaction, folder: Path) -> list[int]:
        present: dict[str, set[int]] = defaultdict(set)
        for name in os.listdir(folder):  # noqa: PTH208 (a Path for each would cost ten times more)
            if match := EPISODE_NAME.fullmatch(name):
                present[match[2]].add(int(match[1]))
            elif TEMPORARY_NAME.fullmatch(name):
                (folder / name).unlink()
        connection, task_id = transaction.connection, folder.name
        only_archived = EpisodeFilter(state=EpisodeState.ARCHIVED)
        archived = set(connection.scalars(filters.numbers(task_id, only_archived)).all())
        local = set(connection.scalars(filters.numbers(task_id)).all()) - archived
        intent = schema.intents.c
        intended = connection.scalars(select(intent.number).where(intent.task_id == task_id))
        doubtful = present["mcap.partial"] | (present["mcap"] ^ local) | set(intended)
        doubtful |= (present["json"] - present["mcap"]) ^ archived
        being_deleted = select(intent.number).where(intent.task_id == task_id, intent.deleting)
        return sorted(doubtful - set(connection.scalars(being_deleted)))

    def _reconcile_episodes(
        self, transaction: Transaction, task: IndexedTask, numbers: Sequence[int], was_known: bool
    ) -> None:
        found: dict[int, Episode | None] = dict.fromkeys(numbers)
        read: dict[str, Path] = {}
        files = {n: self._folder.episode_file(task.project_id, task.id, n) for n in numbers}
        for number, file in files.items():
            with self._naming(file):
                self._problems += complete(file)
                if episode := read_episode(file):
                    if (original := read.setdefault(episode.id, file)) != file:
                        raise InvalidInputError("invalid_file", f"{file}: a copy of {original}")
                    check_is_no_copy(transaction, episode, file)
                found[number] = episode
        for arrival, group in groupby(numbers, lambda number: self._arrival(files[number])):
            index.put_episodes(transaction, task.id, {n: found[n] for n in group}, arrival)
        # Only a take that closed just before a crash replaces another: a rebuild deletes nothing.
        for number, episode in found.items():
            if episode and was_known and not self._rebuilding and number >= task.next_number:
                mark_replaced(transaction, episode, files[number])

    def _arrival(self, file: Path) -> ChangeKind:
        if self._rebuilding:
            return ChangeKind.INDEXED
        is_new = self._restored.isdisjoint([file, file.parent, file.parent.parent])
        return ChangeKind.SAVED if is_new else ChangeKind.RESTORED

    def _finish_deleting(self) -> None:
        being_deleted = select(schema.episodes.c.id).join(
            schema.intents,
            (schema.intents.c.task_id == schema.episodes.c.task_id)
            & (schema.intents.c.number == schema.episodes.c.number)
            & schema.intents.c.deleting,
        )
        with self._store.reading() as connection:
            episode_ids = connection.scalars(being_deleted).all()
        for episode_id in episode_ids:
            with self._naming(Path(episode_id)):
                Episodes(self._store).delete(episode_id)


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir())


def _project_of(header: EpisodeHeader) -> ProjectFile:
    return ProjectFile(position=0, name=header.project_name, settings=header.settings)


def _task_of(header: EpisodeHeader) -> TaskFile:
    return TaskFile(position=0, name=header.task_name, instruction=header.instruction)
