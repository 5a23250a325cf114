"""Filters read indexed columns, in place of a table of bit sets."""

from alembic import op
from sqlalchemy import Column, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    for name in ("state", "verdict", "flags"):
        op.add_column("episodes", Column(name, Text, nullable=False, server_default=""))
    op.execute("""
        UPDATE episodes SET
            state = json_extract(document, '$.state'),
            verdict = coalesce(json_extract(document, '$.review.verdict'), 'none'),
            flags = (
                SELECT coalesce(group_concat('<' || json_extract(value, '$.code') || '>', ''), '')
                FROM json_each(document, '$.flags')
            )
    """)
    columns = ["task_id", "number", "state", "verdict", "flags"]
    op.create_index("ix_episodes_filters", "episodes", columns)
    op.drop_table("facets")
