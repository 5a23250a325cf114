"""Episodes, from saving to deleting.

Every change takes three steps: commit an intent, change the files, then index what the files now
say. After a crash, `reconcile` takes the last step for each intent that is left.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import func, select

from umi_daemon.catalog import filters, schema
from umi_daemon.catalog.filters import UNFILTERED
from umi_daemon.catalog.folder import files_of, number_of, read_episode, read_recorded
from umi_daemon.catalog.index import Index
from umi_daemon.catalog.models import (
    MAX_TASK_EPISODES,
    Deleted,
    Episode,
    EpisodeChange,
    EpisodeFilter,
    EpisodeState,
    Neighbours,
    Page,
    TrashItem,
    TrashKind,
)
from umi_daemon.catalog.replacing import mark_replaced
from umi_daemon.catalog.sqlite import BATCH_ROWS
from umi_daemon.catalog.store import Store
from umi_daemon.catalog.tasks import write_task
from umi_daemon.model.base import batches
from umi_daemon.model.episode import (
    Archived,
    Discard,
    Flag,
    RemoteCopy,
    Sidecar,
    note_deleted,
    sidecar_path,
)
from umi_daemon.model.errors import ConflictError, InvalidInputError, NotFoundError
from umi_daemon.model.files import sync, write_readable_json
from umi_daemon.model.text import Text
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.recorder import partial_path
from umi_daemon.recording.repair import repair_partial

log = logging.getLogger(__name__)


class Episodes:
    def __init__(self, store: Store) -> None:
        self._store = store

    def next_file(self, task_id: str) -> tuple[int, Path]:
        """Reserves nothing, so a cancelled take uses no number."""
        task = self._store.task(task_id)
        for number in range(task.next_number, MAX_TASK_EPISODES):
            file = self._store.folder.episode_file(task.project_id, task_id, number)
            # A take that could not be indexed keeps its files, and so its number.
            if not any(path.exists() for path in files_of(file)):
                return number, file
        message = Text("Task {name} has used all its episode numbers", name=task.file.name)
        raise ConflictError("task_full", message)

    def add(self, file: Path, discard: Discard | None = None) -> Episode:
        """Indexes a closed file, or repairs what a take left of it, with `discard` as the cause."""
        for problem in repair_interrupted(file, discard):
            log.warning("%s", problem)
        with self._store.lock:
            if (episode := read_episode(file)) is None:
                message = Text("{file}: the take left no file", file=file)
                raise NotFoundError("episode_not_found", message)
            with self._store.writing() as index:
                check_is_no_copy(index, episode, file)
                index.put_episodes(episode.task_id, {episode.number: episode})
                replaced = mark_replaced(index, episode, file)
            for earlier in replaced:
                self.delete(earlier.id, replaced_by=episode.number)
        return episode

    def get(self, episode_id: str) -> Episode:
        with self._store.reading() as index:
            return index.episode(episode_id)

    def path(self, episode_id: str) -> Path:
        """The episode file, which an archived episode does not have."""
        episode = self.get(episode_id)
        if not episode.local:
            message = Text("Episode {number} is archived, so its file is not on this device")
            raise ConflictError("archived", message.format(number=episode.number))
        return self._file(episode)

    def list(
        self,
        task_id: str,
        filter: EpisodeFilter = UNFILTERED,
        limit: int = BATCH_ROWS,
        offset: int = 0,
    ) -> Page[Episode]:
        matching = filters.numbers(task_id, filter)
        counting = matching.with_only_columns(func.count()).order_by(None)
        with self._store.reading() as index:
            index.task(task_id)
            total = index.connection.scalar(counting) or 0
            numbers = index.values(matching.limit(limit).offset(min(offset, total)))
            return Page[Episode](items=index.numbered(task_id, numbers), total=total)

    def all(self, task_id: str, filter: EpisodeFilter = UNFILTERED) -> Iterator[Episode]:
        """Those that match at the first step. Changing them on the way skips and repeats none."""
        with self._store.reading() as index:
            index.task(task_id)
            numbers = index.values(filters.numbers(task_id, filter))
        for batch in batches(numbers, BATCH_ROWS):
            with self._store.reading() as index:
                found = index.numbered(task_id, batch)
            yield from found

    def unmeasured(self, states: Iterable[EpisodeState]) -> Sequence[str]:
        """The ids of those, in any task, that do not say how much of them an export uses."""
        column = schema.episodes.c
        # SQLite looks inside the documents, as parsing them all here would slow every request.
        query = select(column.id).where(
            column.state.in_(states), func.json_extract(column.document, "$.used_s").is_(None)
        )
        with self._store.reading() as index:
            return index.values(query.order_by(column.task_id, column.number))

    def neighbours(self, episode_id: str, filter: EpisodeFilter = UNFILTERED) -> Neighbours:
        """Among those that match and are not archived. The episode itself need not be."""
        column = schema.episodes.c
        with self._store.reading() as index:
            episode = index.episode(episode_id)
            matching = filters.numbers(episode.task_id, filter)
            nearest = matching.where(column.state != EpisodeState.ARCHIVED).order_by(None).limit(1)
            before = nearest.where(column.number < episode.number).order_by(column.number.desc())
            after = nearest.where(column.number > episode.number).order_by(column.number)
            numbers = [*index.values(before), *index.values(after)]
            near = index.numbered(episode.task_id, numbers)
        ids = {other.number > episode.number: other.id for other in near}
        return Neighbours(previous=ids.get(False), next=ids.get(True))

    def last(self, task_id: str) -> Episode | None:
        """The most recent one, whatever its state. It costs the same in a task of any size."""
        newest = filters.numbers(task_id, EpisodeFilter(newest_first=True)).limit(1)
        with self._store.reading() as index:
            index.task(task_id)
            return next(iter(index.numbered(task_id, index.values(newest))), None)

    def change(self, episode_id: str, change: EpisodeChange) -> Episode:
        with self._store.lock:
            episode = self.get(episode_id)
            return self._amend(episode, change.sidecar_updates(episode))

    def name_subtask(self, episode_id: str, subtask: int, name: str) -> Episode:
        """Leaves the other names as they are. An empty one goes back to the recorded name."""
        with self._store.lock:
            episode = self.get(episode_id)
            names = episode.subtask_names + [""] * (subtask + 1 - len(episode.subtask_names))
            names[subtask] = name
            return self._amend(episode, {"subtask_names": names})

    def rescue(self, episode_id: str) -> Episode:
        with self._store.lock:
            episode = self.get(episode_id)
            if episode.state is not EpisodeState.DISCARDED:
                message = Text("Episode {number} is not discarded", number=episode.number)
                raise ConflictError("not_discarded", message)
            return self._amend(episode, {"rescued": True})

    def add_copy(self, episode_id: str, copy: RemoteCopy) -> Episode:
        """An episode has one copy at most for each destination and format."""
        with self._store.lock, self._store.folder.using_reserve():  # archiving begins here
            episode = self.get(episode_id)
            copies = {(kept.destination, kept.format): kept for kept in [*episode.copies, copy]}
            return self._amend(episode, {"copies": [*copies.values()]})

    def withdraw_copy(self, episode_id: str, copy: RemoteCopy) -> Episode:
        """For one that is no longer at its destination. With no other, the episode is ready."""
        with self._store.lock, self._store.folder.using_reserve():
            episode = self.get(episode_id)
            return self._amend(episode, {"copies": [c for c in episode.copies if c != copy]})

    def add_flags(self, episode_id: str, flags: Iterable[Flag]) -> Episode:
        """Keeps what was found after the take. Flags that it already has are not added twice."""
        with self._store.lock:
            episode = self.get(episode_id)
            if not (new := [flag for flag in flags if flag not in episode.flags]):
                return episode
            _, sidecar = _read(self._file(episode))
            return self._amend(episode, {"flags": [*sidecar.flags, *new]})

    def set_used(self, episode_id: str, used_s: float) -> Episode:
        """Keeps how much of the take a default export holds, as preparation found it."""
        with self._store.lock:
            episode = self.get(episode_id)
            if episode.used_s == used_s:
                return episode
            return self._amend(episode, {"used_s": used_s})

    def archive(self, episode_id: str, confirmed: bool) -> Episode:
        """Frees the file and what was prepared from it. The episode still counts."""
        with self._store.lock, self._store.folder.using_reserve():
            episode = self.get(episode_id)
            if episode.state is EpisodeState.DISCARDED:
                message = Text("Episode {number} is discarded: rescue it or delete it")
                raise ConflictError("discarded", message.format(number=episode.number))
            if episode.local and not (confirmed or any(c.format == "raw" for c in episode.copies)):
                message = Text(
                    "Episode {number} has no verified remote copy of its raw file, so archiving "
                    "destroys the only one. Confirm to give it up"
                )
                raise ConflictError("confirmation_needed", message.format(number=episode.number))
            with self._changing(episode) as file:
                recorded, sidecar = _read(file)
                _write(file, sidecar, {"archived": recorded})
                self._store.folder.remove_prepared(episode.id)
                file.unlink(missing_ok=True)
                sync(file.parent)
            log.info("Archived episode %d (%s), and removed %s", episode.number, episode.id, file)
            return self.get(episode_id)

    def restore(self, episode_id: str, downloaded: Path) -> Episode:
        """Moves an archived episode's file back. `downloaded` must lie on the data disk."""
        header, _ = read_summary(downloaded)
        sync(downloaded)
        with self._store.lock:
            episode = self.get(episode_id)
            if episode.local:
                message = Text("Episode {number} is not archived", number=episode.number)
                raise ConflictError("not_archived", message)
            if (header.id, downloaded.stat().st_size) != (episode.id, episode.size_bytes):
                message = Text("{downloaded}: not the file of episode {number}")
                message = message.format(downloaded=downloaded, number=episode.number)
                raise InvalidInputError("invalid_file", message)
            with self._changing(episode) as file:
                downloaded.replace(file)
                sync(file.parent)
                _, sidecar = _read(file)
                _write(file, sidecar, {"archived": None})
            return self.get(episode_id)

    def delete(self, episode_id: str, replaced_by: int | None = None) -> TrashItem | None:
        """Moves it to the trash. None if its file was gone already."""
        with self._store.lock, self._store.folder.using_reserve():
            episode = self.get(episode_id)
            task = self._store.task(episode.task_id)
            if task.file.next_number <= episode.number:
                write_task(self._store, task)  # the files must still show that it was used
            with self._changing(episode, deleting=True) as file:
                self._store.folder.remove_prepared(episode.id)
                files = [path for path in files_of(file) if path.exists()]
                if (file if episode.local else sidecar_path(file)) not in files:
                    note_deleted(file.parent, episode.id)
                    return None
                deleted = Deleted(
                    kind=TrashKind.EPISODE,
                    project_id=task.project_id,
                    project_name=self._store.project(task.project_id).name,
                    task_id=task.id,
                    task_name=task.file.name,
                    episode_id=episode.id,
                    number=episode.number,
                    replaced_by=replaced_by,
                    episodes=1,
                    size_bytes=sum(path.stat().st_size for path in files),
                )
                return self._store.trash.put_in(deleted, files)

    def _file(self, episode: Episode) -> Path:
        project_id = self._store.task(episode.task_id).project_id
        return self._store.folder.episode_file(project_id, episode.task_id, episode.number)

    def _amend(self, episode: Episode, updates: dict[str, object]) -> Episode:
        with self._changing(episode) as file:
            _, sidecar = _read(file)
            _write(file, sidecar, updates)
        return self.get(episode.id)

    @contextmanager
    def _changing(self, episode: Episode, deleting: bool = False) -> Iterator[Path]:
        file = self._file(episode)
        with self._store.writing() as index:
            index.intend(episode, deleting)
        try:
            yield file
        finally:
            found = read_episode(file)
            with self._store.writing() as index:
                index.put_episodes(episode.task_id, {number_of(file): found})


def repair_interrupted(file: Path, discard: Discard | None = None) -> list[str]:
    """Turns what an interrupted take left into an episode file. Names what it had to keep.

    A take that was not called saved is discarded, however whole its file: the operator redid it.
    """
    partial = partial_path(file)
    kept = [repair_partial(partial, file, discard)] if partial.exists() else []
    if discard and file.exists() and not read_summary(file)[1].discard:
        file.rename(partial)  # it got its name, but too late or with no sync
        kept.append(repair_partial(partial, file, discard))
    advice = f"is kept, as it may hold more than {file.name}; remove it if that one is good"
    return [f"{path}: {advice}" for path in kept if path]


def check_is_no_copy(index: Index, episode: Episode, file: Path) -> None:
    for known in index.episodes(id=episode.id):
        if (known.task_id, known.number) != (episode.task_id, episode.number):
            message = Text("{file}: a copy of episode {number} of task {task_id}")
            message = message.format(file=file, number=known.number, task_id=known.task_id)
            raise InvalidInputError("invalid_file", message)


def _read(file: Path) -> tuple[Archived, Sidecar]:
    if (found := read_recorded(file)) is None:
        raise NotFoundError("episode_not_found", Text("{file}: no longer exists", file=file))
    return found


def _write(file: Path, sidecar: Sidecar, updates: dict[str, object]) -> None:
    write_readable_json(sidecar_path(file), sidecar.model_copy(update=updates))
