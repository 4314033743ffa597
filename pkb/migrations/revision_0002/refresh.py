"""Add the columns with which a ready file's chunk set is replaced in the background."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    for column in (
        sa.Column("pending_image_count", sa.Integer, nullable=False, server_default="0"),
        sa.Column("is_refresh_pending", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("previous_chunk_set_id", sa.String(16), nullable=False, server_default=""),
        sa.Column("previous_chunk_count", sa.Integer, nullable=False, server_default="0"),
        sa.Column("failed_parser_fingerprint", sa.String(32), nullable=False, server_default=""),
    ):
        op.add_column("index_entries", column)
