"""The fleet's ledger. Its methods block, and any thread may call them.

It counts each stream's events strictly in order: one that it has seen is ignored, and so is one
that follows a gap. The backpack's next status shows the gap, and the ledger asks for what follows
its cursor. So the broker may lose or repeat anything, and the totals still come out exact.
"""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path

from sqlalchemy import Connection, select
from sqlalchemy.exc import DatabaseError

from umi_daemon.catalog.models import Page, Stream
from umi_daemon.catalog.sqlite import BATCH_ROWS, lock_folder, open_engine, upsert
from umi_daemon.fleet.ledger import schema, tallies
from umi_daemon.fleet.ledger.tallies import Dimension, EpisodeRow, Tally
from umi_daemon.fleet.protocol import HEARTBEAT_S, EpisodeReport, Resend, StatusReport
from umi_daemon.model.base import Model, batches
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.text import Text

SILENT_S = 4.5 * HEARTBEAT_S  # a broker that crashed sends no last will
OFFLINE = {"online": False, "state": "offline"}


class KnownBackpack(StatusReport):
    id: str
    silent_s: float
    waiting_events: int  # sent by the backpack, and not counted yet


class Totals(Model):
    by_task: list[Tally]
    by_operator: list[Tally]
    by_device: list[Tally]
    by_day: list[Tally]


@dataclass
class Cursor:
    device: str
    stream: str
    received: int = 0
    settled: bool = False


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._folder_lock = lock_folder(folder)
        self._path = folder / "ledger.sqlite3"
        self._engine = open_engine(self._path)
        self._lock = threading.Lock()
        self._advancing: set[str] = set()  # backpacks with an event counted since their status
        try:
            self._create_tables()
        except ConflictError:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()
        self._folder_lock.release()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except DatabaseError as error:
            message = Text.in_context(
                "ledger failed", "{path}: {reason}", path=self._path, reason=error.orig
            )
            raise ConflictError("ledger_failed", message) from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._lock, self.reading() as connection, connection.begin():
            yield connection

    def receive(
        self, reports: Iterable[tuple[str, EpisodeReport | StatusReport]], now_s: float
    ) -> dict[str, Resend]:
        """Takes backpacks' messages in the order of arrival. Returns what to ask them for."""
        requests: dict[str, Resend] = {}
        with self.writing() as connection:
            transaction = _Transaction(connection)
            for device, report in reports:
                if isinstance(report, EpisodeReport):
                    if transaction.count(device, report):
                        self._advancing.add(device)
                        requests.pop(device, None)
                    continue
                missing = transaction.note(device, report, now_s)
                if missing and device not in self._advancing:
                    requests[device] = missing
                self._advancing.discard(device)
            transaction.flush()
        return requests

    def backpacks(self, now_s: float, limit: int, offset: int = 0) -> Page[KnownBackpack]:
        with self.reading() as connection:
            cursors = connection.execute(select(schema.cursors))
            received = {(row.device, row.stream): row.received for row in cursors}
            rows = connection.execute(select(schema.backpacks).order_by("id")).all()
        items = []
        for device, document, heard_s in rows[offset : offset + limit]:
            status = StatusReport.model_validate_json(document)
            stream = status.stream
            waiting = stream.sent - received.get((device, stream.id), 0) if stream else 0
            silent_s = max(now_s - heard_s, 0)
            fields = dict(status) | (OFFLINE if silent_s > SILENT_S else {})
            fields |= {"id": device, "silent_s": silent_s, "waiting_events": max(waiting, 0)}
            items.append(KnownBackpack(**fields))
        return Page[KnownBackpack](items=items, total=len(rows))

    def totals(self, since: date | None = None) -> Totals:
        with self.reading() as connection:
            return Totals(
                by_task=tallies.by(connection, Dimension.TASK, since),
                by_operator=tallies.by(connection, Dimension.OPERATOR, since),
                by_device=tallies.by(connection, Dimension.DEVICE, since),
                by_day=tallies.by_day(connection, since),
            )

    def _create_tables(self) -> None:
        with self.writing() as connection:
            if connection.exec_driver_sql("PRAGMA user_version").scalar_one() > schema.VERSION:
                message = Text("{path} was written by a newer version of umi", path=self._path)
                raise ConflictError("ledger_failed", message)
            schema.metadata.create_all(connection)
            connection.exec_driver_sql(f"PRAGMA user_version = {schema.VERSION}")


class _Transaction:
    """One transaction's worth of messages, gathered so that each table is written once."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._cursors: dict[tuple[str, str], Cursor] = {}
        self._latest: dict[str, EpisodeRow | None] = {}

    def count(self, device: str, event: EpisodeReport) -> bool:
        cursor = self._cursor(device, event.stream)
        if event.sequence != cursor.received + 1:
            return False
        cursor.received = event.sequence
        self._latest[event.episode_id] = tallies.row_of(device, event)
        return True

    def note(self, device: str, status: StatusReport, now_s: float) -> Resend | None:
        self._remember(device, status, now_s)
        if not status.online or (stream := status.stream) is None:
            return None
        cursor = self._cursor(device, stream.id)
        if not cursor.settled and cursor.received >= stream.baseline:
            self._forget_replaced_streams(device, stream)
            cursor.settled = True
        behind = cursor.received < stream.sent
        return Resend(stream=stream.id, after=cursor.received) if behind else None

    def flush(self) -> None:
        for ids in batches(list(self._latest), BATCH_ROWS):
            tallies.put(self._connection, {id: self._latest.pop(id) for id in ids})
        upsert(self._connection, schema.cursors, [asdict(c) for c in self._cursors.values()])

    def _remember(self, device: str, status: StatusReport, now_s: float) -> None:
        """A last will says little, so what was last heard of the backpack stays beside it."""
        query = select(schema.backpacks).where(schema.backpacks.c.id == device)
        if not status.online and (known := self._connection.execute(query).first()):
            status = StatusReport.model_validate_json(known.status).model_copy(update=OFFLINE)
            now_s = known.heard_s
        row = {"id": device, "status": status.model_dump_json(), "heard_s": now_s}
        upsert(self._connection, schema.backpacks, [row])

    def _cursor(self, device: str, stream: str) -> Cursor:
        if (device, stream) not in self._cursors:
            query = select(schema.cursors).filter_by(device=device, stream=stream)
            row = self._connection.execute(query).first()
            self._cursors[device, stream] = Cursor(*row) if row else Cursor(device, stream)
        return self._cursors[device, stream]

    def _forget_replaced_streams(self, device: str, stream: Stream) -> None:
        """A rebuilt catalog has named all it has, so the rest was deleted without our hearing."""
        self.flush()
        streams = select(schema.cursors).filter_by(device=device)
        if any(row.stream != stream.id for row in self._connection.execute(streams).all()):
            column = schema.episodes.c
            stale = select(column.id).filter_by(device=device, folder=stream.folder)
            self._latest = dict.fromkeys(
                self._connection.scalars(stale.where(column.stream != stream.id))
            )
