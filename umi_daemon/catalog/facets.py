"""Filtering and paging by bit sets, so that the last page of a big task costs what the first does.

A task keeps one integer per facet, whose bit n says whether episode n has that facet. A filter is
the AND of a few of them, its total is a bit count, and a page is found by halving. For 100,000
episodes each integer is 12 KB, where SQL's COUNT and OFFSET would visit every row.
"""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, select

from umi_daemon.catalog import schema
from umi_daemon.catalog.models import Episode, EpisodeFilter, VerdictFilter
from umi_daemon.catalog.sqlite import upsert

EVERY = "every"
# A request's filter also carries its paging, which is no condition.
_CONDITIONS = set(EpisodeFilter.model_fields) - {"newest_first"}


def facets_of(episode: Episode | None) -> set[str]:
    if episode is None:
        return set()
    return {
        EVERY,
        f"state={episode.state}",
        f"suspect={bool(episode.flags)}",
        f"verdict={episode.review.verdict if episode.review else VerdictFilter.NONE}",
        *(f"flag={flag.code}" for flag in episode.flags),
    }


def matching(connection: Connection, task_id: str, wanted: EpisodeFilter) -> int:
    conditions = wanted.model_dump(include=_CONDITIONS, exclude_none=True)
    names = [f"{key}={value}" for key, value in conditions.items()] or [EVERY]
    bits, *others = load(connection, task_id, names).values()
    for other in others:
        bits &= other
    return bits


def load(connection: Connection, task_id: str, names: Iterable[str]) -> dict[str, int]:
    found = dict.fromkeys(names, 0)
    column = schema.facets.c
    query = select(column.facet, column.bits).where(
        column.task_id == task_id, column.facet.in_(found)
    )
    for name, bits in connection.execute(query):
        found[name] = int.from_bytes(bits, "little")
    return found


def update(
    connection: Connection,
    task_id: str,
    changes: dict[int, tuple[Episode | None, Episode | None]],
) -> None:
    """`changes` holds each episode as it was and as it is, by number."""
    flipped: dict[str, int] = defaultdict(int)
    for number, (before, after) in changes.items():
        for name in facets_of(before) ^ facets_of(after):
            flipped[name] |= 1 << number
    rows = [
        {"task_id": task_id, "facet": name, "bits": _packed(bits ^ flipped[name])}
        for name, bits in load(connection, task_id, flipped).items()
    ]
    upsert(connection, schema.facets, rows)


def _packed(bits: int) -> bytes:
    return bits.to_bytes((bits.bit_length() + 7) // 8, "little")


def numbers(bits: int, start: int, stop: int, base: int = 0) -> list[int]:
    """The places of the set bits, from the `start`th up to the `stop`th."""
    if stop <= max(start, 0) or not bits:
        return []
    width = bits.bit_length()
    if width <= 256:
        places = [base + place for place in range(width) if bits >> place & 1]
        return places[max(start, 0) : stop]
    half = width // 2
    low = bits & ((1 << half) - 1)
    below = low.bit_count()
    found = numbers(low, start, stop, base) if start < below else []
    if stop > below:
        found += numbers(bits >> half, start - below, stop - below, base + half)
    return found
