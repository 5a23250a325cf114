"""Which take replaces one that is on its way to the trash."""

from alembic import op
from sqlalchemy import Column, Integer

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.add_column("intents", Column("replaced_by", Integer))
