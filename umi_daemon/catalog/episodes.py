"""Episodes, from saving to deleting.

Every change takes three steps: commit an intent, change the files, then index what the files now
say. After a crash, `reconcile` takes the last step for each intent that is left.
"""

import logging
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from umi_daemon.catalog.editing import edited, new_edit_id, with_name
from umi_daemon.catalog.folder import (
    StoredTake,
    files_of,
    number_of,
    read_episode,
    read_take,
    require_take,
)
from umi_daemon.catalog.history import remembering
from umi_daemon.catalog.index import IndexedTask, by_task, no_such_episode
from umi_daemon.catalog.models import (
    Deleted,
    Episode,
    EpisodeChange,
    EpisodeState,
    TrashItem,
    TrashKind,
)
from umi_daemon.catalog.moving import Arrivals, MoveGuard, unguarded
from umi_daemon.catalog.queries import EpisodeQueries
from umi_daemon.catalog.replacing import mark_replaced
from umi_daemon.catalog.revising import Foresight, Outcomes, Revision, only, revise
from umi_daemon.catalog.sidecars import write_sidecar
from umi_daemon.catalog.tasks import free_number, write_task
from umi_daemon.model.edits import Spot, Trim
from umi_daemon.model.episode import (
    Archived,
    Discard,
    Flag,
    RemoteCopy,
    Sidecar,
    note_deleted,
    sidecar_path,
)
from umi_daemon.model.errors import ConflictError, InvalidInputError, NotFoundError, UmiError
from umi_daemon.model.files import sync
from umi_daemon.model.text import Text
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.recorder import partial_path
from umi_daemon.recording.repair import repair_partial

log = logging.getLogger(__name__)

# For a take's folder in the trash and its changes to the index, with a margin. A full disk must
# not let files go to the trash while the index cannot follow.
DELETING_BYTES = 64 * 1024
NO_ROOM = Text("The disk is full. Erase something from the trash, then delete the rest.")


class Episodes(EpisodeQueries):
    def next_file(self, task_id: str) -> tuple[int, Path]:
        """Reserves nothing, so a cancelled take uses no number."""
        task = self._store.task(task_id)
        number = free_number(self._store.folder, task, task.next_number)
        return number, self._store.folder.episode_file(task.project_id, task_id, number)

    def add(self, file: Path, discard: Discard | None = None) -> Episode:
        """Indexes a closed file, or repairs what a take left of it, with `discard` as the cause."""
        for problem in repair_interrupted(file, discard):
            log.warning("%s", problem)
        with self._store.lock:
            if (take := read_take(file)) is None:
                message = Text("{file}: the take left no file", file=file)
                raise NotFoundError("episode_not_found", message)
            episode = take.as_episode(file.parent.name, number_of(file))
            with self._store.writing() as index:
                check_is_no_copy(index.identified([episode.id]).get(episode.id), episode, file)
                index.put_summaries([take])
                index.put_episodes(episode.task_id, {episode.number: episode})
                replaced = mark_replaced(index, episode, take.header)
            for earlier in replaced:
                self.delete(earlier.id, replaced_by=episode.number)
        return episode

    def change(self, episode_id: str, change: EpisodeChange) -> Episode:
        return only(self.change_many([episode_id], change, new_edit_id()))

    def change_many(
        self,
        episode_ids: Sequence[str],
        change: EpisodeChange,
        edit_id: str,
        guard: MoveGuard = unguarded,
        before_storing: Foresight | None = None,
    ) -> Outcomes:
        """A batch at most. Each is changed whole, or not at all."""
        with self._store.lock:
            arrivals = Arrivals(self._store, change.task_id) if change.task_id else None

            def revision(take: StoredTake, episode: Episode) -> Revision:
                if arrivals is None or episode.task_id == change.task_id:
                    return Revision(edited(take, change, edit_id))
                guard(episode)
                here = Spot(task_id=episode.task_id, number=episode.number)
                moved = arrivals.next_place(take, episode)
                sidecar = edited(take, change, edit_id, moved, came_from=here)
                arrivals.admit()
                return Revision(sidecar, Spot(task_id=moved.task_id, number=moved.number))

            return revise(self._store, episode_ids, revision, before_storing)

    def name_subtask(self, episode_id: str, subtask: int, name: str) -> Episode:
        """Leaves the other names as they are. An empty one goes back to the recorded name."""
        return self._edit(episode_id, lambda take: with_name(take, subtask, name))

    def rescue(self, episode_id: str) -> Episode:
        def rescued(take: StoredTake, episode: Episode) -> Revision:
            if not take.discarded:
                message = Text("Episode {number} is not discarded", number=episode.number)
                raise ConflictError("not_discarded", message)
            return Revision(remembering(take.sidecar, {"rescued": True}, new_edit_id()))

        return only(revise(self._store, [episode_id], rescued))

    def add_copy(
        self, episode_id: str, copy: RemoteCopy, within: Collection[str] | None = None
    ) -> Episode:
        """An episode has one copy at most for each destination and format."""
        with self._store.lock, self._store.folder.using_reserve():  # archiving begins here
            episode = self._within(episode_id, within)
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
            sidecar = require_take(self.file_of(episode)).sidecar
            return self._amend(episode, {"flags": [*sidecar.flags, *new]})

    def set_used(self, episode_id: str, used_s: float, trim: Trim | None = None) -> Episode:
        """Keeps how much a default export holds, unless `trim` is no longer the take's."""
        with self._store.lock:
            episode = self.get(episode_id)
            if episode.used_s == used_s or episode.trim != trim:
                return episode
            return self._amend(episode, {"used_s": used_s})

    def archive(
        self, episode_id: str, confirmed: bool, within: Collection[str] | None = None
    ) -> Episode:
        """Frees the file and what was prepared from it. The episode still counts."""
        with self._store.lock, self._store.folder.using_reserve():
            episode = self._within(episode_id, within)
            if episode.state is EpisodeState.DISCARDED:
                message = Text("Episode {number} is discarded: rescue it or delete it")
                raise ConflictError("discarded", message.format(number=episode.number))
            if episode.local and not (confirmed or any(c.format == "raw" for c in episode.copies)):
                message = Text(
                    "Episode {number} has no verified remote copy of its raw file, so archiving "
                    "destroys the only one. Confirm to give it up"
                )
                raise ConflictError("confirmation_needed", message.format(number=episode.number))
            with self._changing(self._store.task(episode.task_id), [episode]) as (file,):
                take = require_take(file)
                _write(take, {"archived": _remains_of(take)})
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
            with self._changing(self._store.task(episode.task_id), [episode]) as (file,):
                downloaded.replace(file)
                sync(file.parent)
                _write(require_take(file), {"archived": None})
            return self.get(episode_id)

    def delete(self, episode_id: str, replaced_by: int | None = None) -> TrashItem | None:
        """Moves it to the trash. None if its file was gone already."""
        return only(self.delete_many([episode_id], replaced_by))

    def delete_many(
        self, episode_ids: Sequence[str], replaced_by: int | None = None
    ) -> dict[str, TrashItem | UmiError | None]:
        """A batch at most."""
        outcomes: dict[str, TrashItem | UmiError | None] = {}
        with self._store.lock, self._store.folder.using_reserve():
            with self._store.reading() as index:
                known = index.identified(episode_ids)
            due = [known[id] for id in episode_ids if id in known]
            room = max(shutil.disk_usage(self._store.folder.root).free // DELETING_BYTES, 1)
            outcomes |= {each.id: ConflictError("disk_failed", NO_ROOM) for each in due[room:]}
            for task_id, episodes in by_task(due[:room]).items():
                items = self._delete(self._store.task(task_id), episodes, replaced_by)
                outcomes |= {item.episode_id: item for item in items if item.episode_id}
        return {id: outcomes.get(id) if id in known else no_such_episode(id) for id in episode_ids}

    def _delete(
        self, task: IndexedTask, episodes: Mapping[int, Episode], replaced_by: int | None
    ) -> Sequence[TrashItem]:
        if task.file.next_number <= max(episodes):
            write_task(self._store, task)  # the files must still show that it was used
        project_name, things = self._store.project(task.project_id).name, []
        with self._changing(
            task, episodes.values(), deleting=True, replaced_by=replaced_by
        ) as episode_files:
            for episode, file in zip(episodes.values(), episode_files, strict=True):
                self._store.folder.remove_prepared(episode.id)
                files = [path for path in files_of(file) if path.exists()]
                if (file if episode.local else sidecar_path(file)) not in files:
                    note_deleted(file.parent, episode.id)
                    continue
                deleted = Deleted(
                    kind=TrashKind.EPISODE,
                    project_id=task.project_id,
                    project_name=project_name,
                    task_id=task.id,
                    task_name=task.file.name,
                    episode_id=episode.id,
                    number=episode.number,
                    replaced_by=replaced_by,
                    episodes=1,
                    size_bytes=sum(path.stat().st_size for path in files),
                )
                things.append((deleted, files))
            return self._store.trash.put_in(things)

    def _within(self, episode_id: str, task_ids: Collection[str] | None) -> Episode:
        """A job that began before a move must not act on the take in its new task."""
        episode = self.get(episode_id)
        if task_ids is not None and episode.task_id not in task_ids:
            raise no_such_episode(episode_id)
        return episode

    def _edit(self, episode_id: str, edit: Callable[[StoredTake], Sidecar]) -> Episode:
        return only(revise(self._store, [episode_id], lambda take, _: Revision(edit(take))))

    def _amend(self, episode: Episode, updates: dict[str, object]) -> Episode:
        """For what the daemon learns, which is no edit and cannot be undone."""
        return self._edit(episode.id, lambda take: take.sidecar.model_copy(update=updates))

    @contextmanager
    def _changing(
        self,
        task: IndexedTask,
        episodes: Collection[Episode],
        deleting: bool = False,
        replaced_by: int | None = None,
    ) -> Iterator[Sequence[Path]]:
        """Gives their files, and indexes what those say afterwards."""
        folder = self._store.folder
        files = {
            e.number: folder.episode_file(task.project_id, task.id, e.number) for e in episodes
        }
        with self._store.writing() as index:
            index.intend(episodes, deleting, replaced_by)
        try:
            yield [*files.values()]
        finally:
            found = {number: read_episode(file) for number, file in files.items()}
            with self._store.writing() as index:
                index.put_episodes(task.id, found)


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


def check_is_no_copy(known: Episode | None, episode: Episode, file: Path) -> None:
    """`known` is what the index has under its id."""
    if known and (known.task_id, known.number) != (episode.task_id, episode.number):
        message = Text("{file}: a copy of episode {number} of task {task_id}")
        message = message.format(file=file, number=known.number, task_id=known.task_id)
        raise InvalidInputError("invalid_file", message)


def _remains_of(take: StoredTake) -> Archived:
    marks = None
    with suppress(InvalidInputError):  # damage to their table is no reason to keep the file
        marks = take.recorded_marks()
    return Archived(header=take.header, result=take.result, size_bytes=take.size_bytes, marks=marks)


def _write(take: StoredTake, updates: dict[str, object]) -> None:
    write_sidecar(take.file, take.sidecar.model_copy(update=updates))
