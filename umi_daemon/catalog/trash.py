"""Deleted episodes, tasks and projects: putting them back, and erasing them for good."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from uuid import uuid4

from umi_daemon.catalog import camera_secrets
from umi_daemon.catalog.carrying import check_place_is_free, place_taken
from umi_daemon.catalog.folder import files_of
from umi_daemon.catalog.index import IndexedTask
from umi_daemon.catalog.models import Change, ChangeKind, Episode, Page, TrashItem, TrashKind
from umi_daemon.catalog.reconcile import Reconciler
from umi_daemon.catalog.revising import only
from umi_daemon.catalog.sqlite import BATCH_ROWS
from umi_daemon.catalog.store import Store
from umi_daemon.model.base import batches
from umi_daemon.model.episode import RemoteCopy, Sidecar, sidecar_path
from umi_daemon.model.errors import ConflictError, InvalidInputError, NotFoundError, UmiError
from umi_daemon.model.files import read_json, write_readable_json
from umi_daemon.model.text import Text

log = logging.getLogger(__name__)

TASK = Text("task {name}")
PROJECT = Text("project {name}")

_TaskOf = Callable[[str], IndexedTask]


class Trash:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._files = store.trash

    def size_bytes(self) -> int:
        """Never waits for the disk."""
        return self._files.size_bytes()

    def restore(self, item_id: str) -> TrashItem:
        """Replaces nothing: a take that was redone comes back beside its replacement."""
        return only(self.restore_many([item_id]))

    def restore_many(self, item_ids: Iterable[str]) -> dict[str, TrashItem | UmiError]:
        """A batch at most. Episodes go back together, and all else one by one before them."""
        outcomes: dict[str, TrashItem | UmiError] = {}
        with self._store.lock, self._store.folder.using_reserve():
            due: dict[Path, TrashItem] = {}
            task_of = cache(self._store.task)
            for item_id in self.parents_first(item_ids):
                try:
                    outcomes[item_id] = item = self._ready_to_go_back(item_id, task_of)
                    if (origin := self._files.origin(item)) in due:  # a backup reused its number
                        raise place_taken(origin)
                except UmiError as error:
                    outcomes[item_id] = error
                    continue
                due[origin] = item
                if item.kind is not TrashKind.EPISODE:
                    self._put_back(due)
            self._put_back(due)
        return outcomes

    def parents_first(self, item_ids: Iterable[str]) -> Sequence[str]:
        """An episode can come back only into its task, and a task only into its project."""
        order = [TrashKind.PROJECT, TrashKind.TASK, TrashKind.EPISODE]
        find = self._files.find
        return sorted(item_ids, key=lambda id: order.index(item.kind) if (item := find(id)) else 0)

    def put_back_replaced(self, trials: Iterable[Episode]) -> dict[str, list[str]]:
        """For trials that no longer count. Gives the ids of what came back, by the trial's id."""
        by_place: dict[object, str] = {(each.task_id, each.number): each.id for each in trials}
        put_back: dict[str, list[str]] = {}
        items = self._files.items() if by_place else []
        due = [item for item in items if (item.task_id, item.replaced_by) in by_place]
        for batch in batches(due, BATCH_ROWS):
            try:
                outcomes = self.restore_many(item.id for item in batch)
            except (UmiError, OSError) as error:  # the edit is stored all the same
                log.warning("Could not put back what failed trials replaced: %s", error)
                continue
            for item in batch:
                if isinstance(outcome := outcomes[item.id], UmiError):
                    log.warning("Could not put back %s: %s", item, outcome)
                else:
                    trial_id = by_place[item.task_id, item.replaced_by]
                    put_back.setdefault(trial_id, []).append(str(item.episode_id))
        return put_back

    def episode_files(self) -> Iterator[tuple[TrashItem, Path]]:
        """Each deleted episode, and where its file lies unless it was archived."""
        for item in self._files.items():
            if item.kind is TrashKind.EPISODE:
                yield item, self._store.folder.trash / item.id / self._files.origin(item).name

    def withdraw_copy(self, episode_ids: Collection[str], copy: RemoteCopy) -> None:
        """Or else an episode that is put back would count as being there still."""
        with self._store.lock:
            files = [file for item, file in self.episode_files() if item.episode_id in episode_ids]
            if not files:
                return
            with self._store.folder.using_reserve():
                for file in files:
                    _forget_copy(sidecar_path(file), copy)

    def erase(self, item_id: str) -> None:
        self._erase([self._get(item_id)], "as asked")

    def expire(self) -> None:
        """Erases what has had its 7 days. Call it every minute or so."""
        self._files.save_clock()
        self._erase([item for item in self._files.items() if not item.expires_in_s], "after 7 days")

    def free(self, wanted_bytes: int) -> int:
        """Erases the oldest until that much is freed or nothing is left. Returns how much."""
        oldest, size_bytes = [], 0
        for item in self._files.items():
            if size_bytes >= wanted_bytes:
                break
            oldest.append(item)
            size_bytes += item.size_bytes
        return self._erase(oldest, "to make room on the disk")

    def _ready_to_go_back(self, item_id: str, task_of: _TaskOf) -> TrashItem:
        """With the id of the project that it goes to."""
        self._files.forget_if_removed(item_id)
        item = self._get(item_id)
        if self._files.holds(item_id):
            was, now = item.project_id, self._project_for(item, task_of)
            item = item.model_copy(update={"project_id": now})
            self._check_place_is_free(item)
            if item.kind is TrashKind.PROJECT and now != was:
                self._copy_secrets(was, now)
        return item

    def _put_back(self, due: dict[Path, TrashItem]) -> None:
        """Empties `due`."""
        with self._files.putting_back({i.id: i.project_id for i in due.values()}):
            for problem in Reconciler(self._store).index_restored(due):
                log.warning("%s", problem)
        while due:
            self._announce(due.popitem()[1])

    def _get(self, item_id: str) -> TrashItem:
        if (item := self._files.find(item_id)) is None:
            message = Text("The trash holds no {item_id!r}: it was put back or erased")
            raise NotFoundError("not_in_trash", message.format(item_id=item_id))
        return item

    def _erase(self, items: Sequence[TrashItem], cause: str) -> int:
        if not items:
            return 0
        folder = self._store.folder
        try:
            with self._store.lock, folder.using_reserve():
                items = [item for item in items if self._files.find(item.id)]  # not put back since
                for item in items:
                    # First, or a crash would leave passwords that nothing erases any more.
                    if item.kind is TrashKind.PROJECT and not self._has_project(item):
                        camera_secrets.delete(folder, item.project_id)
                    self._files.mark_for_erasing(item.id, cause)
        finally:
            self._files.erase_marked()
        with suppress(ConflictError), self._store.writing() as index:  # unless the disk has failed
            index.drop_summaries([item.episode_id for item in items if item.episode_id])
        with self._store.lock:
            folder.fill_reserve()
        for item in items:
            self._announce(item)
        return sum(item.size_bytes for item in items)

    def _has_project(self, item: TrashItem) -> bool:
        """Whether another project has that one's id, in the trash or out of it."""
        origin = self._files.origin(item)
        others = (other for other in self._files.items() if other.id != item.id)
        return origin.exists() or origin in map(self._files.origin, others)

    def _copy_secrets(self, project_id: str, new_id: str) -> None:
        folder = self._store.folder
        settings = self._store.project(project_id).settings
        camera_secrets.save(
            folder, new_id, camera_secrets.with_secrets(folder, project_id, settings)
        )

    def _announce(self, item: TrashItem) -> None:
        self._store.notify(Change(kind=ChangeKind.TRASH, project_id=item.project_id))

    def _project_for(self, item: TrashItem, task_of: _TaskOf) -> str:
        """The id of the project that it goes back to, or goes back as."""
        if item.kind is TrashKind.PROJECT:
            # A fleet's campaign makes its project again, under the same id.
            return uuid4().hex[:12] if self._files.origin(item).exists() else item.project_id
        try:
            if item.kind is TrashKind.EPISODE:
                return task_of(str(item.task_id)).project_id
            self._store.project(item.project_id)
        except NotFoundError:
            raise self._without_parent(item) from None
        with self._store.reading() as index:
            siblings = index.tasks(project_id=item.project_id)
        if any(task.file.name == item.task_name for task in siblings):
            taken = Text("The project has another task called {name}. Rename that one first.")
            raise ConflictError("name_taken", taken.format(name=item.task_name))
        return item.project_id

    def _without_parent(self, item: TrashItem) -> ConflictError:
        project, task = PROJECT.format(name=item.project_name), TASK.format(name=item.task_name)
        origin = self._files.origin(item)
        for other in self._files.items():
            if self._files.origin(other) in origin.parents:
                words = TASK if other.kind is TrashKind.TASK else PROJECT
                parent = words.format(name=other.task_name or other.project_name)
                message = Text("Its {parent} is in the trash too. Put that back first.")
                return ConflictError("parent_in_trash", message.format(parent=parent))
        parent = task if item.kind is TrashKind.EPISODE else project
        message = Text("Its {parent} no longer exists. Its files can be copied from {place}.")
        place = self._store.folder.trash / item.id
        return ConflictError("parent_gone", message.format(parent=parent, place=place))

    def _check_place_is_free(self, item: TrashItem) -> None:
        origin = self._files.origin(item)
        check_place_is_free(files_of(origin) if item.kind is TrashKind.EPISODE else [origin])

    def list(self, limit: int | None = None, offset: int = 0) -> Page[TrashItem]:
        """Newest first."""
        return Page[TrashItem].of(self._files.items()[::-1], limit, offset)


def _forget_copy(path: Path, copy: RemoteCopy) -> None:
    with suppress(InvalidInputError):  # it has no sidecar, or none that records a copy
        sidecar = read_json(path, Sidecar)
        if copy in sidecar.copies:
            copies = [other for other in sidecar.copies if other != copy]
            write_readable_json(path, sidecar.model_copy(update={"copies": copies}))
