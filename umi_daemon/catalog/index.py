"""Reading and writing the index. Episodes change only through `put_episodes`, which keeps the
counts and the outbox in step with them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from sqlalchemy import Connection, Row, delete, select, update

from umi_daemon.catalog import filters, outbox, schema
from umi_daemon.catalog.folder import ProjectFile, TaskFile
from umi_daemon.catalog.models import (
    MAX_PAGE_ITEMS,
    Change,
    ChangeKind,
    Counts,
    Episode,
    EpisodeState,
)
from umi_daemon.catalog.sqlite import BATCH_ROWS, upsert
from umi_daemon.catalog.store import Transaction
from umi_daemon.model.base import batches
from umi_daemon.model.errors import InvalidInputError, NotFoundError
from umi_daemon.model.text import Text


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


def check_page(limit: int, offset: int) -> None:
    if not 0 <= limit <= MAX_PAGE_ITEMS:
        message = Text("limit: must be from 0 to {most}", most=MAX_PAGE_ITEMS)
        raise InvalidInputError("invalid_page", message)
    if offset < 0:
        raise InvalidInputError("invalid_page", Text("offset: cannot be negative"))


def check_typed_name(typed: str, name: str) -> None:
    if typed.strip() != name:
        message = Text("To delete it, type its name exactly: {name}", name=name)
        raise InvalidInputError("name_mismatch", message)


def project(connection: Connection, project_id: str) -> ProjectFile:
    column = schema.projects.c
    document = connection.scalar(select(column.document).where(column.id == project_id))
    if document is None:
        message = Text("There is no project {project_id!r}", project_id=project_id)
        raise NotFoundError("project_not_found", message)
    return ProjectFile.model_validate_json(document)


def task(connection: Connection, task_id: str) -> IndexedTask:
    row = connection.execute(select(schema.tasks).where(schema.tasks.c.id == task_id)).first()
    if row is None:
        raise NotFoundError("task_not_found", Text("There is no task {task_id!r}", task_id=task_id))
    return IndexedTask.of(row)


def tasks_of(connection: Connection, project_id: str) -> list[IndexedTask]:
    column = schema.tasks.c
    query = select(schema.tasks).where(column.project_id == project_id)
    rows = connection.execute(query.order_by(column.position, column.id))
    return [IndexedTask.of(row) for row in rows]


def find_episode(connection: Connection, episode_id: str) -> Episode | None:
    column = schema.episodes.c
    document = connection.scalar(select(column.document).where(column.id == episode_id))
    return None if document is None else Episode.model_validate_json(document)


def episode(connection: Connection, episode_id: str) -> Episode:
    if (found := find_episode(connection, episode_id)) is None:
        message = Text("There is no episode {episode_id!r}", episode_id=episode_id)
        raise NotFoundError("episode_not_found", message)
    return found


def episodes(connection: Connection, task_id: str, numbers: Iterable[int]) -> list[Episode]:
    column = schema.episodes.c
    query = select(column.document).where(column.task_id == task_id, column.number.in_(numbers))
    documents = connection.scalars(query.order_by(column.number)).all()
    return [Episode.model_validate_json(document) for document in documents]


def put_project(transaction: Transaction, project_id: str, file: ProjectFile) -> None:
    row = {"id": project_id, "position": file.position, "document": file.model_dump_json()}
    upsert(transaction.connection, schema.projects, [row])
    transaction.changes.append(Change(kind=ChangeKind.PROJECT, project_id=project_id))


def put_task(transaction: Transaction, task: IndexedTask) -> None:
    row = {
        "id": task.id,
        "project_id": task.project_id,
        "position": task.file.position,
        "document": task.file.model_dump_json(),
        "counts": task.counts.model_dump_json(),
        "next_number": max(task.next_number, task.file.next_number),
    }
    upsert(transaction.connection, schema.tasks, [row])
    change = Change(kind=ChangeKind.TASK, project_id=task.project_id, task_id=task.id)
    transaction.changes.append(change)


def intend(transaction: Transaction, episode: Episode, deleting: bool) -> None:
    """Notes that its files are about to change. `put_episodes` clears the note."""
    intent = {"task_id": episode.task_id, "number": episode.number, "deleting": deleting}
    upsert(transaction.connection, schema.intents, [intent])


def put_episodes(
    transaction: Transaction,
    task_id: str,
    found: dict[int, Episode | None],
    arrival: ChangeKind = ChangeKind.SAVED,
) -> None:
    """Records what the files hold under these numbers, and so clears their intents."""
    connection = transaction.connection
    owner = task(connection, task_id)
    before = {known.number: known for known in episodes(connection, task_id, found)}
    changes = {n: (before.get(n), now) for n, now in found.items() if before.get(n) != now}

    gone = [number for number, (_, now) in changes.items() if now is None]
    for table, numbers in ((schema.intents, list(found)), (schema.episodes, gone)):
        connection.execute(
            delete(table).where(table.c.task_id == task_id, table.c.number.in_(numbers))
        )
    upsert(connection, schema.episodes, [_row(now) for _, now in changes.values() if now])
    counts = total(
        [owner.counts, *(_counts_of(now) for _, now in changes.values() if now)],
        less=[_counts_of(was) for was, _ in changes.values() if was],
    )
    next_number = max([owner.next_number, *(number + 1 for number in found)])
    connection.execute(
        update(schema.tasks)
        .where(schema.tasks.c.id == task_id)
        .values(counts=counts.model_dump_json(), next_number=next_number)
    )
    happened = [step for was, now in changes.values() for step in _steps(was, now, arrival)]
    unreported = {
        now.id for was, now in changes.values() if was and now and _only_measured(was, now)
    }
    _report(transaction, owner, [step for step in happened if step[1].id not in unreported])
    transaction.changes += [
        Change(kind=kind, project_id=owner.project_id, task_id=task_id, episode_id=episode.id)
        for kind, episode in happened
    ]


def drop_task(transaction: Transaction, task: IndexedTask) -> None:
    connection = transaction.connection
    for batch in batches(connection.scalars(filters.numbers(task.id)).all(), BATCH_ROWS):
        put_episodes(transaction, task.id, dict.fromkeys(batch))
    connection.execute(delete(schema.intents).where(schema.intents.c.task_id == task.id))
    connection.execute(delete(schema.tasks).where(schema.tasks.c.id == task.id))
    # Listeners hear of the task once, not of each of its episodes.
    transaction.changes[:] = [c for c in transaction.changes if c.task_id != task.id]
    change = Change(kind=ChangeKind.TASK, project_id=task.project_id, task_id=task.id)
    transaction.changes.append(change)


def drop_project(transaction: Transaction, project_id: str) -> None:
    for task in tasks_of(transaction.connection, project_id):
        drop_task(transaction, task)
    transaction.connection.execute(
        delete(schema.projects).where(schema.projects.c.id == project_id)
    )
    transaction.changes.append(Change(kind=ChangeKind.PROJECT, project_id=project_id))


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


def _steps(
    was: Episode | None, now: Episode | None, arrival: ChangeKind
) -> Iterator[tuple[ChangeKind, Episode]]:
    """Told from the difference, so that a change which a crash interrupted keeps its name."""
    if was and now and was.id == now.id:
        rules = {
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
        yield arrival, now


def _only_measured(was: Episode, now: Episode) -> bool:
    """Preparation measures every episode, which is no news to a fleet's ledger."""
    return was.model_copy(update={"used_s": now.used_s}) == now


def _report(
    transaction: Transaction, task: IndexedTask, happened: list[tuple[ChangeKind, Episode]]
) -> None:
    project_name = project(transaction.connection, task.project_id).name
    events = [
        outbox.EpisodeEvent(
            change=kind,
            episode_id=episode.id,
            project=project_name,
            task=task.file.name,
            campaign=task.file.share.campaign if task.file.share else None,
            number=episode.number,
            state=episode.state,
            duration_s=episode.duration_s,
            flags=sorted({flag.code for flag in episode.flags}),
            verdict=episode.review.verdict if episode.review else None,
            operator=episode.operator[:200],
            day=episode.started_at.astimezone().date(),
        )
        for kind, episode in happened
    ]
    outbox.append(transaction.connection, events)
