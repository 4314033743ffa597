"""Rename `owner_id` to `collection_id` in ingest. A personal collection's id is its user's id."""

from alembic import op


def upgrade() -> None:
    op.drop_index(op.f("ix_files_owner_id_status"))
    for table_name in ("collections", "files", "index_entries", "journal"):
        op.alter_column(table_name, "owner_id", new_column_name="collection_id")
    op.create_index(None, "files", ["collection_id", "status"])
    op.create_index(None, "files", ["collection_id", "document_id"])
    op.create_index(None, "index_entries", ["collection_id", "pending_sequence"])
