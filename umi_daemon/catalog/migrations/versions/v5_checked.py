"""Whether there was anything to judge in an episode."""

from alembic import op
from sqlalchemy import Boolean, Column

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.execute("DELETE FROM judged")  # they are judged again, between takes
    op.add_column("judged", Column("checked", Boolean, nullable=False, server_default="1"))
