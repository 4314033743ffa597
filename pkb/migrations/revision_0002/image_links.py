"""Add the table of the images that Markdown files display."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "image_links",
        sa.Column("file_id", sa.String(32), nullable=False),
        sa.Column("ordinal", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("collection_id", sa.String(32), nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("image_path", sa.Text, nullable=False),
        sa.Column("heading_path", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("file_id", "ordinal", name=op.f("pk_image_links")),
        sa.ForeignKeyConstraint(["file_id"], ["files.id"], name=op.f("fk_image_links_file_id")),
    )
    op.create_index(None, "image_links", ["collection_id"])
