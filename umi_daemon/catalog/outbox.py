"""Every change of an episode, numbered from 1 without gaps, for a fleet's ledger.

An event is written in the transaction that makes its change. It stays after it is sent, so that a
ledger that missed it can ask again. A rebuilt catalog begins a new stream with all it found.
"""

from datetime import date
from typing import Annotated

from pydantic import Field, StringConstraints
from sqlalchemy import Connection, func, insert, select, update

from umi_daemon.catalog import schema
from umi_daemon.catalog.models import ChangeKind, EpisodeState
from umi_daemon.catalog.store import Store
from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.episode import Verdict

Label = Annotated[str, StringConstraints(max_length=200)]
Sequence = Annotated[int, Field(ge=0, le=2**53)]


class EpisodeEvent(Model):
    """The episode as the change left it, so that its latest event says all there is to know."""

    change: ChangeKind
    episode_id: Identifier
    project: Label
    task: Label
    campaign: Identifier | None
    number: Sequence
    state: EpisodeState
    duration_s: Annotated[float, Field(ge=0, le=1e7)]
    flags: list[Label]
    verdict: Verdict | None
    operator: Label
    day: date  # in the backpack's time zone


class Stream(Model):
    id: Identifier
    folder: Identifier
    baseline: Sequence  # the events up to here tell of every episode that the catalog began with
    sent: Sequence  # the broker has confirmed the events up to here


def append(connection: Connection, events: list[EpisodeEvent]) -> None:
    if events:
        rows = [{"document": event.model_dump_json()} for event in events]
        connection.execute(insert(schema.outbox), rows)


def newest(connection: Connection) -> int:
    return connection.scalar(select(func.max(schema.outbox.c.sequence))) or 0


class Outbox:
    def __init__(self, store: Store) -> None:
        self._store = store

    def stream(self) -> Stream:
        with self._store.reading() as connection:
            return Stream(**connection.execute(select(schema.stream)).mappings().one())

    def after(self, sequence: int, limit: int) -> dict[int, EpisodeEvent]:
        column = schema.outbox.c
        query = select(schema.outbox).where(column.sequence > sequence).order_by(column.sequence)
        with self._store.reading() as connection:
            rows = connection.execute(query.limit(limit))
            return {row.sequence: EpisodeEvent.model_validate_json(row.document) for row in rows}

    def mark_sent(self, sequence: int) -> None:
        with self._store.writing() as transaction:
            sent = func.max(schema.stream.c.sent, sequence)
            transaction.connection.execute(update(schema.stream).values(sent=sent))
