"""Every change of an episode, numbered from 1 without gaps, for a fleet's ledger.

An event is written in the transaction that makes its change. It stays after it is sent, so that a
ledger that missed it can ask again. A rebuilt catalog begins a new stream with all it found.
"""

from sqlalchemy import func, select, update

from umi_daemon.catalog import schema
from umi_daemon.catalog.models import EpisodeEvent, Stream
from umi_daemon.catalog.store import Store


class Outbox:
    def __init__(self, store: Store) -> None:
        self._store = store

    def stream(self) -> Stream:
        with self._store.reading() as index:
            return Stream(**index.connection.execute(select(schema.stream)).mappings().one())

    def after(self, sequence: int, limit: int) -> dict[int, EpisodeEvent]:
        column = schema.outbox.c
        query = select(schema.outbox).where(column.sequence > sequence).order_by(column.sequence)
        with self._store.reading() as index:
            rows = index.connection.execute(query.limit(limit))
            return {row.sequence: EpisodeEvent.model_validate_json(row.document) for row in rows}

    def mark_sent(self, sequence: int) -> None:
        with self._store.writing() as index:
            sent = func.max(schema.stream.c.sent, sequence)
            index.connection.execute(update(schema.stream).values(sent=sent))
