"""The first tables."""

from alembic import op
from sqlalchemy import Boolean, Column, Integer, LargeBinary, Text, text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "projects",
        Column("id", Text, primary_key=True),
        Column("position", Integer, nullable=False),
        Column("document", Text, nullable=False),
    )
    op.create_table(
        "tasks",
        Column("id", Text, primary_key=True),
        Column("project_id", Text, nullable=False, index=True),
        Column("position", Integer, nullable=False),
        Column("document", Text, nullable=False),
        Column("counts", Text, nullable=False),
        Column("next_number", Integer, nullable=False),
    )
    op.create_table(
        "episodes",
        Column("task_id", Text, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("id", Text, nullable=False, index=True, unique=True),
        Column("trial", Integer),
        Column("document", Text, nullable=False),
    )
    op.create_index(
        "ix_episodes_trial",
        "episodes",
        ["task_id", "trial"],
        sqlite_where=text("trial IS NOT NULL"),
    )
    op.create_table(
        "facets",
        Column("task_id", Text, primary_key=True),
        Column("facet", Text, primary_key=True),
        Column("bits", LargeBinary, nullable=False),
    )
    op.create_table(
        "intents",
        Column("task_id", Text, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("deleting", Boolean, nullable=False),
    )
    op.create_table(
        "outbox",
        Column("sequence", Integer, primary_key=True),
        Column("document", Text, nullable=False),
    )
    op.create_table(
        "stream",
        Column("id", Text, primary_key=True),
        Column("folder", Text, nullable=False),
        Column("baseline", Integer),
        Column("sent", Integer, nullable=False),
    )
