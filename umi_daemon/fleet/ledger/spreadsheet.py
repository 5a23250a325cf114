"""The ledger as CSV: one row for each day, backpack, operator and task."""

import csv
import io
import unicodedata
from datetime import date

from sqlalchemy import Integer, func, select

from umi_daemon.fleet.ledger import schema
from umi_daemon.fleet.ledger.ledger import Ledger
from umi_daemon.fleet.ledger.tallies import HOUR_MS

HEADINGS = ("day", "device", "operator", "task", "recorded", "accepted", "hours", "suspect")
FORMULA_STARTS = ("=", "+", "-", "@")


def as_csv(ledger: Ledger, since: date | None) -> bytes:
    column = schema.episodes.c
    keys = (column.day, column.device, column.operator, column.task)
    accepted, suspect = column.accepted.cast(Integer), column.suspect.cast(Integer)
    sums = (func.sum(accepted), func.sum(accepted * column.milliseconds), func.sum(suspect))
    query = select(*keys, func.count(), *sums).where(column.day >= (since or date.min).isoformat())
    text = io.StringIO()
    # All text is quoted, so that a semicolon or tab in it starts no cell in any locale.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(HEADINGS)
    with ledger.reading() as connection:
        rows = connection.execute(query.group_by(*keys).order_by(*keys))
        for *names, recorded, kept, ms, flagged in rows:
            writer.writerow(
                [*map(_never_a_formula, names), recorded, kept, round(ms / HOUR_MS, 6), flagged]
            )
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles Chinese


def _never_a_formula(text: str) -> str:
    """A leading apostrophe makes a spreadsheet show the cell as text."""
    visible = "".join(c for c in unicodedata.normalize("NFKC", text) if c.isprintable())
    return f"'{text}" if visible.lstrip().startswith(FORMULA_STARTS) else text
