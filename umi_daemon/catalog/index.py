"""Reading and writing the index. Episodes change only through `put_episodes`, which keeps the
counts and the outbox in step with them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from sqlalchemy import Connection, Row, Select, delete, insert, select, update

from umi_daemon.catalog import filters
from umi_daemon.catalog.folder import ProjectFile, StoredTake, Summary, TaskFile
from umi_daemon.catalog.models import (
    Change,
    ChangeKind,
    Counts,
    Episode,
    EpisodeEvent,
    EpisodeState,
)
from umi_daemon.catalog.schema import episodes, intents, judged, outbox, projects, summaries, tasks
from umi_daemon.catalog.sqlite import BATCH_ROWS, upsert
from umi_daemon.model.base import batches
from umi_daemon.model.errors import NotFoundError
from umi_daemon.model.text import Text

T = TypeVar("T")
Difference = tuple[Episode | None, Episode | None]  # what was there, and what is


@dataclass(frozen=True)
class IndexedTask:
    id: str
    project_id: str
    file: TaskFile
    counts: Counts
    next_number: int

    @classmethod
    def of(cls, row: Row[Any]) -> Self:
        file = TaskFile.model_validate_json(row.document)
        counts = Counts.model_validate_json(row.counts)
        return cls(row.id, row.project_id, file, counts, row.next_number)


class Index:
    """One snapshot of the index, or one transaction on it."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.changes: list[Change] = []  # for the listeners, once they are committed

    def values(self, query: Select[T]) -> Sequence[T]:
        return self.connection.scalars(query).all()

    def project_ids(self) -> Sequence[str]:
        return self.values(select(projects.c.id).order_by(projects.c.position, projects.c.id))

    def project(self, project_id: str) -> ProjectFile:
        for document in self.values(select(projects.c.document).filter_by(id=project_id)):
            return ProjectFile.model_validate_json(document)
        message = Text("There is no project {project_id!r}", project_id=project_id)
        raise NotFoundError("project_not_found", message)

    def arm_key(self, project_id: str) -> str | None:
        arm = self.project(project_id).arm
        return arm.key if arm else None

    def task_ids(self) -> set[str]:
        return set(self.values(select(tasks.c.id)))

    def tasks(self, **columns: str) -> list[IndexedTask]:
        """Those whose columns have these values, in the order of creation."""
        query = select(tasks).filter_by(**columns).order_by(tasks.c.position, tasks.c.id)
        return [IndexedTask.of(row) for row in self.connection.execute(query)]

    def task(self, task_id: str) -> IndexedTask:
        if found := self.tasks(id=task_id):
            return found[0]
        raise NotFoundError("task_not_found", Text("There is no task {task_id!r}", task_id=task_id))

    def episodes(self, **columns: object) -> list[Episode]:
        """Those whose columns have these values, in no order."""
        documents = self.values(select(episodes.c.document).filter_by(**columns))
        return [Episode.model_validate_json(document) for document in documents]

    def episode(self, episode_id: str) -> Episode:
        if found := self.episodes(id=episode_id):
            return found[0]
        raise no_such_episode(episode_id)

    def identified(self, episode_ids: Collection[str]) -> dict[str, Episode]:
        """Those of them that exist, by id."""
        documents = self.values(select(episodes.c.document).where(episodes.c.id.in_(episode_ids)))
        return {each.id: each for each in map(Episode.model_validate_json, documents)}

    def numbered(self, task_id: str, numbers: Collection[int]) -> list[Episode]:
        """Those of a task's episodes that exist, in the order of `numbers`."""
        query = select(episodes.c.document).filter_by(task_id=task_id)
        documents = self.values(query.where(episodes.c.number.in_(numbers)))
        found = {each.number: each for each in map(Episode.model_validate_json, documents)}
        return [found[number] for number in numbers if number in found]

    def summaries(self, episode_ids: Collection[str]) -> dict[str, Summary]:
        rows = self.connection.execute(select(summaries).where(summaries.c.id.in_(episode_ids)))
        return {id: Summary.model_validate_json(document) for id, document in rows}

    def put_summaries(self, takes: Iterable[StoredTake]) -> None:
        """Each stays while its episode is in the trash, to spare reading the file on its return."""
        local = (take for take in takes if take.local)
        rows = [{"id": t.header.id, "document": t.summary.model_dump_json()} for t in local]
        upsert(self.connection, summaries, rows)

    def drop_summaries(self, episode_ids: Sequence[str]) -> None:
        for batch in batches(episode_ids, BATCH_ROWS):
            self.connection.execute(delete(summaries).where(summaries.c.id.in_(batch)))

    def put_project(self, project_id: str, file: ProjectFile) -> None:
        row = {"id": project_id, "position": file.position, "document": file.model_dump_json()}
        upsert(self.connection, projects, [row])
        self.changes.append(Change(kind=ChangeKind.PROJECT, project_id=project_id))

    def put_task(self, task: IndexedTask) -> None:
        row = {
            "id": task.id,
            "project_id": task.project_id,
            "position": task.file.position,
            "document": task.file.model_dump_json(),
            "counts": task.counts.model_dump_json(),
            "next_number": max(task.next_number, task.file.next_number),
        }
        upsert(self.connection, tasks, [row])
        self.changes.append(
            Change(kind=ChangeKind.TASK, project_id=task.project_id, task_id=task.id)
        )

    def intend(
        self, changing: Iterable[Episode], deleting: bool = False, replaced_by: int | None = None
    ) -> None:
        """Notes that their files are about to change. `put_episodes` clears the note."""
        why = {"deleting": deleting, "replaced_by": replaced_by}
        rows = [{"task_id": e.task_id, "number": e.number, **why} for e in changing]
        upsert(self.connection, intents, rows)

    def put_episodes(
        self,
        task_id: str,
        found: Mapping[int, Episode | None],
        if_new: ChangeKind = ChangeKind.SAVED,
    ) -> None:
        """Records what the files hold under these numbers, and so clears their intents."""
        task = self.task(task_id)
        self._announce(task, self._store_episodes(task, found), if_new)

    def move_episodes(self, arrived: Collection[Episode]) -> None:
        """Each leaves the place that it had here, which nobody is told of as a deletion."""
        known = self.identified([episode.id for episode in arrived])
        for task_id, left in by_task(known.values()).items():
            self._store_episodes(self.task(task_id), dict.fromkeys(left))
        for task_id, come in by_task(arrived).items():
            task = self.task(task_id)
            self._store_episodes(task, come)
            self._announce(task, [(known.get(e.id), e) for e in come.values()], ChangeKind.MOVED)

    def _store_episodes(
        self, task: IndexedTask, found: Mapping[int, Episode | None]
    ) -> Collection[Difference]:
        task_id = task.id
        before = {known.number: known for known in self.numbered(task_id, list(found))}
        changes = {n: (before.get(n), now) for n, now in found.items() if before.get(n) != now}

        gone = [number for number, (_, now) in changes.items() if now is None]
        for table, numbers in ((intents, list(found)), (episodes, gone)):
            rows = delete(table).filter_by(task_id=task_id).where(table.c.number.in_(numbers))
            self.connection.execute(rows)
        upsert(self.connection, episodes, [_row(now) for _, now in changes.values() if now])
        outdated = [was.id for was, now in changes.values() if was and _voids_verdict(was, now)]
        if outdated:
            self.connection.execute(delete(judged).where(judged.c.id.in_(outdated)))
        counts = total(
            [task.counts, *(_counts_of(now) for _, now in changes.values() if now)],
            less=[_counts_of(was) for was, _ in changes.values() if was],
        )
        next_number = max([task.next_number, *(number + 1 for number in found)])
        values = {"counts": counts.model_dump_json(), "next_number": next_number}
        self.connection.execute(update(tasks).filter_by(id=task_id).values(values))
        return changes.values()

    def _announce(
        self, task: IndexedTask, differences: Iterable[Difference], if_new: ChangeKind
    ) -> None:
        project_name, events = self.project(task.project_id).name, []
        ids = {"project_id": task.project_id, "task_id": task.id}
        for was, now in differences:
            reshaped = bool(was and now and was.trim != now.trim)
            for kind, episode in _changes_between(was, now, if_new):
                change = Change(kind=kind, episode_id=episode.id, reshaped=reshaped, **ids)
                self.changes.append(change)
                if not (was and now and _only_measured(was, now)):
                    events.append(_event(kind, episode, project_name, task.file))
        if events:
            documents = [{"document": event.model_dump_json()} for event in events]
            self.connection.execute(insert(outbox), documents)

    def drop_task(self, task: IndexedTask) -> None:
        self.drop_summaries(self.values(select(episodes.c.id).filter_by(task_id=task.id)))
        for batch in batches(self.values(filters.numbers(task.id)), BATCH_ROWS):
            self.put_episodes(task.id, dict.fromkeys(batch))
        self.connection.execute(delete(intents).filter_by(task_id=task.id))
        self.connection.execute(delete(tasks).filter_by(id=task.id))
        # Listeners hear of the task once, not of each of its episodes.
        self.changes = [change for change in self.changes if change.task_id != task.id]
        self.changes.append(
            Change(kind=ChangeKind.TASK, project_id=task.project_id, task_id=task.id)
        )

    def drop_project(self, project_id: str) -> None:
        for task in self.tasks(project_id=project_id):
            self.drop_task(task)
        self.connection.execute(delete(projects).filter_by(id=project_id))
        self.changes.append(Change(kind=ChangeKind.PROJECT, project_id=project_id))


def no_such_episode(episode_id: str) -> NotFoundError:
    message = Text("There is no episode {episode_id!r}", episode_id=episode_id)
    return NotFoundError("episode_not_found", message)


def by_task(some: Iterable[Episode]) -> dict[str, dict[int, Episode]]:
    tasks: dict[str, dict[int, Episode]] = {}
    for episode in some:
        tasks.setdefault(episode.task_id, {})[episode.number] = episode
    return tasks


def total(parts: Iterable[Counts], less: Iterable[Counts] = ()) -> Counts:
    sums: Counter[str] = Counter()
    for part in parts:
        sums.update(vars(part))
    for part in less:
        sums.subtract(vars(part))
    # Whole milliseconds, so that a year of adding and subtracting leaves no residue.
    return Counts.model_validate({**sums, "seconds": abs(round(sums["seconds"], 3))})


def _counts_of(episode: Episode) -> Counts:
    counted = episode.state is not EpisodeState.DISCARDED
    return Counts(
        episodes=int(counted),
        seconds=round(episode.duration_s, 3) if counted else 0,
        local_bytes=episode.size_bytes if episode.local else 0,
        suspect=int(counted and bool(episode.flags)),
        **{episode.state.value: 1},
    )


def _row(episode: Episode) -> dict[str, object]:
    keys = episode.model_dump(include={"task_id", "number", "id", "trial"})
    return keys | filters.columns_of(episode) | {"document": episode.model_dump_json()}


def _changes_between(
    was: Episode | None, now: Episode | None, if_new: ChangeKind
) -> Iterator[tuple[ChangeKind, Episode]]:
    """Told from the difference, so that a change which a crash interrupted keeps its name."""
    if was and now and was.id == now.id:
        rules = {
            ChangeKind.MOVED: was.task_id != now.task_id,
            ChangeKind.ARCHIVED: was.local and not now.local,
            ChangeKind.RESTORED: now.local and not was.local,
            ChangeKind.UPLOADED: any(copy not in was.copies for copy in now.copies),
            ChangeKind.RESCUED: was.state is EpisodeState.DISCARDED and now.state != was.state,
            ChangeKind.REVIEWED: was.review != now.review,
            ChangeKind.EDITED: True,
        }
        yield next(kind for kind, applies in rules.items() if applies), now
        return
    if was:
        yield ChangeKind.DELETED, was
    if now:
        yield if_new, now


def _voids_verdict(was: Episode, now: Episode | None) -> bool:
    """Even a change that is undone at once has dropped the flag."""
    return (
        now is None or now.id != was.id or now.trim != was.trim or was.unfollowed > now.unfollowed
    )


def _only_measured(was: Episode, now: Episode) -> bool:
    """Preparation measures every episode, which is no news to a fleet's ledger."""
    return was.model_copy(update={"used_s": now.used_s}) == now


def _event(kind: ChangeKind, episode: Episode, project_name: str, task: TaskFile) -> EpisodeEvent:
    return EpisodeEvent(
        # A ledger that is not upgraded yet would stall at a kind that it does not know.
        change=ChangeKind.EDITED if kind is ChangeKind.MOVED else kind,
        episode_id=episode.id,
        project=project_name,
        task=task.name,
        campaign=task.share.campaign if task.share else None,
        number=episode.number,
        state=episode.state,
        duration_s=episode.duration_s,
        flags=sorted({flag.code for flag in episode.flags}),
        verdict=episode.review.verdict if episode.review else None,
        operator=episode.operator[:200],
        day=episode.started_at.astimezone().date(),
    )
