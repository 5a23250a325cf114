"""Which episodes were judged against their project's target arm."""

from alembic import op
from sqlalchemy import Column, Text

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table(
        "judged",
        Column("id", Text, primary_key=True),
        Column("arm_key", Text, nullable=False),
    )
