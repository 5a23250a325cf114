"""The catalog's tables. A `document` is a model as JSON; the other columns serve look-ups."""

from sqlalchemy import Boolean, Column, Float, Index, Integer, MetaData, Table, Text, text

REVISION = "6"  # of the last migration

metadata = MetaData()

projects = Table(
    "projects",
    metadata,
    Column("id", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("document", Text, nullable=False),
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("project_id", Text, nullable=False, index=True),
    Column("position", Integer, nullable=False),
    Column("document", Text, nullable=False),
    Column("counts", Text, nullable=False),
    Column("next_number", Integer, nullable=False),
)

episodes = Table(
    "episodes",
    metadata,
    Column("task_id", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, index=True, unique=True),
    Column("trial", Integer),
    Column("document", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("flags", Text, nullable=False),  # their codes, as in "<camera_gap><pose_jump>"
    Column("tags", Text, nullable=False),  # each as JSON, with a line break on either side
    Column("score", Float),
    Column("operator", Text, nullable=False),
    Column("started_s", Integer, nullable=False),
    Column("duration_s", Float, nullable=False),
    Index(
        "ix_episodes_filters",
        *("task_id", "number", "state", "verdict", "flags"),
        *("tags", "score", "operator", "started_s", "duration_s"),
    ),
    Index("ix_episodes_trial", "task_id", "trial", sqlite_where=text("trial IS NOT NULL")),
)

# What the episode files say, so that an edit need not read them. A row may be missing.
summaries = Table(
    "summaries",
    metadata,
    Column("id", Text, primary_key=True),
    Column("document", Text, nullable=False),
)

# Episodes that were judged against a target arm, with the key of that arm and its placement.
judged = Table(
    "judged",
    metadata,
    Column("id", Text, primary_key=True),
    Column("arm_key", Text, nullable=False),
    Column("checked", Boolean, nullable=False, server_default="1"),  # or it had nothing to judge
)

# Episodes whose files are about to change, and so may disagree with the index after a crash.
intents = Table(
    "intents",
    metadata,
    Column("task_id", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("deleting", Boolean, nullable=False),
    Column("replaced_by", Integer),  # the number of the take for which it is deleted
)

outbox = Table(
    "outbox",
    metadata,
    Column("sequence", Integer, primary_key=True),
    Column("document", Text, nullable=False),
)

# One row: the state of the outbox.
stream = Table(
    "stream",
    metadata,
    Column("id", Text, primary_key=True),
    Column("folder", Text, nullable=False),
    Column("baseline", Integer),
    Column("sent", Integer, nullable=False),
)
