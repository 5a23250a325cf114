"""The ledger's episodes, and the sums over them that the page shows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, select
from sqlalchemy.dialects.sqlite import insert

from umi_daemon.catalog.models import ChangeKind, EpisodeState
from umi_daemon.catalog.sqlite import upsert
from umi_daemon.fleet.ledger import schema
from umi_daemon.fleet.protocol import EpisodeReport
from umi_daemon.model.base import Model
from umi_daemon.model.episode import Verdict

ALL_TIME = ""
HOUR_MS = 3_600_000
SUMS = ("recorded", "accepted", "accepted_ms", "suspect")

EpisodeRow = Mapping[Any, Any]  # of `schema.episodes`, by column


class Dimension(StrEnum):
    TASK = "task"
    OPERATOR = "operator"
    DEVICE = "device"
    CAMPAIGN = "campaign"


class Tally(Model):
    key: str
    recorded: int  # neither discarded nor deleted
    accepted: int  # of those, the ones that no review failed
    hours: float  # of the accepted ones
    suspect: int  # of the recorded ones


def row_of(device: str, event: EpisodeReport) -> EpisodeRow | None:
    if event.change is ChangeKind.DELETED or event.state is EpisodeState.DISCARDED:
        return None
    return {
        "id": event.episode_id,
        "device": device,
        "folder": event.folder,
        "stream": event.stream,
        "task": f"{event.project} / {event.task}",
        "campaign": event.campaign or "",
        "operator": event.operator,
        "day": event.day.isoformat(),
        "milliseconds": round(event.duration_s * 1000),
        "accepted": event.verdict is not Verdict.FAIL,
        "suspect": bool(event.flags),
    }


def put(connection: Connection, latest: dict[str, EpisodeRow | None]) -> None:
    """Replaces or removes episodes by id, and moves every sum by the difference."""
    column = schema.episodes.c
    known = select(schema.episodes).where(column.id.in_(latest))
    before = connection.execute(known).mappings().all()
    after = [episode for episode in latest.values() if episode]
    gone = [episode["id"] for episode in before if latest[episode["id"]] is None]
    connection.execute(delete(schema.episodes).where(column.id.in_(gone)))
    upsert(connection, schema.episodes, after)
    if differences := _differences(before, after):
        statement = insert(schema.tallies)
        added = {name: schema.tallies.c[name] + statement.excluded[name] for name in SUMS}
        key = schema.tallies.primary_key
        connection.execute(
            statement.on_conflict_do_update(index_elements=key, set_=added), differences
        )


def _differences(
    before: Iterable[EpisodeRow], after: Iterable[EpisodeRow]
) -> list[dict[str, object]]:
    sums: dict[tuple[str, str, str], list[int]] = defaultdict(lambda: [0] * len(SUMS))
    for sign, episodes in ((-1, before), (1, after)):
        for episode in episodes:
            accepted = episode["accepted"]
            values = (1, accepted, accepted * episode["milliseconds"], episode["suspect"])
            for dimension in Dimension:
                for day in (episode["day"], ALL_TIME):
                    place = sums[dimension, day, episode[dimension]]
                    place[:] = [a + sign * b for a, b in zip(place, values, strict=True)]
    return [
        dict(zip(schema.tallies.c.keys(), (*place, *values), strict=True))
        for place, values in sums.items()
        if any(values)
    ]


def by(connection: Connection, dimension: Dimension, since: date | None = None) -> list[Tally]:
    column = schema.tallies.c
    period = column.day >= since.isoformat() if since else column.day == ALL_TIME
    return _summed(connection, column.key, column.dimension == dimension, period)


def by_day(connection: Connection, since: date | None) -> list[Tally]:
    column = schema.tallies.c
    period = column.day >= (since or date.min).isoformat()
    # Every dimension sums to the same; this one has the fewest rows a day.
    return _summed(connection, column.day, column.dimension == Dimension.CAMPAIGN, period)


def _summed(
    connection: Connection, key: ColumnElement[str], *conditions: ColumnElement[bool]
) -> list[Tally]:
    totals = (func.sum(schema.tallies.c[name]) for name in SUMS)
    query = select(key, *totals).where(*conditions)
    rows: Sequence[Any] = connection.execute(query.group_by(key).order_by(key)).all()
    return [
        Tally(key=name, recorded=recorded, accepted=accepted, hours=ms / HOUR_MS, suspect=suspect)
        for name, recorded, accepted, ms, suspect in rows
        if recorded
    ]
