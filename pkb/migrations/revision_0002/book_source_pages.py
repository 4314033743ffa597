"""Record which pages of its source file each page of a book covers."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("study_pages", sa.Column("source_pages", sa.LargeBinary))
