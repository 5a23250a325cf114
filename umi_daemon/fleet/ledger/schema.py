"""The ledger's tables."""

from sqlalchemy import Boolean, Column, Float, Integer, MetaData, Table, Text

VERSION = 1

metadata = MetaData()

backpacks = Table(
    "backpacks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("status", Text, nullable=False),
    Column("heard_s", Float, nullable=False),
)

# How far each of a backpack's streams has been counted, with no gap.
cursors = Table(
    "cursors",
    metadata,
    Column("device", Text, primary_key=True),
    Column("stream", Text, primary_key=True),
    Column("received", Integer, nullable=False),
    Column("settled", Boolean, nullable=False),  # has replaced the folder's earlier streams
)

# Each episode as its latest event left it. Deleted and discarded ones have no row.
episodes = Table(
    "episodes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("device", Text, nullable=False),
    Column("folder", Text, nullable=False),
    Column("stream", Text, nullable=False),
    Column("task", Text, nullable=False),
    Column("campaign", Text, nullable=False),
    Column("operator", Text, nullable=False),
    Column("day", Text, nullable=False),
    Column("milliseconds", Integer, nullable=False),
    Column("accepted", Boolean, nullable=False),
    Column("suspect", Boolean, nullable=False),
    sqlite_with_rowid=False,
)

# Sums over `episodes`, kept in step with it so that the page never reads that table.
tallies = Table(
    "tallies",
    metadata,
    Column("dimension", Text, primary_key=True),
    Column("day", Text, primary_key=True),  # empty for all time
    Column("key", Text, primary_key=True),
    Column("recorded", Integer, nullable=False),
    Column("accepted", Integer, nullable=False),
    Column("accepted_ms", Integer, nullable=False),
    Column("suspect", Integer, nullable=False),
    sqlite_with_rowid=False,
)

campaigns = Table(
    "campaigns",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("document", Text, nullable=False),
)
