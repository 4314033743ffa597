"""Rename ingest's tables and columns, with their indexes and constraints."""

from alembic import op

_TABLES = {"libraries": "collections", "placements": "index_entries"}
_COLUMNS = (
    ("files", "erasing", "deletion_sequence"),
    ("index_entries", "edition", "chunk_set_id"),
    ("index_entries", "recipe", "parser_fingerprint"),
    ("index_entries", "awaited", "pending_sequence"),
    ("index_entries", "shown", "is_visible"),
    ("index_entries", "embedded", "is_embedded"),
)


def upgrade() -> None:
    # SQLite cannot rename an index, so these two are dropped and later created again.
    op.drop_index(op.f("ix_files_erasing"))
    op.drop_index(op.f("ix_placements_owner_id_awaited"))
    for old_name, new_name in _TABLES.items():
        op.rename_table(old_name, new_name)
    for table_name, old_name, new_name in _COLUMNS:
        op.alter_column(table_name, old_name, new_column_name=new_name)
    op.create_index(None, "files", ["deletion_sequence"])
    # On SQLite a constraint's name is only text in the table's DDL, and nothing refers to it.
    if op.get_bind().dialect.name == "postgresql":
        for table_name, old_name, new_name in (
            ("collections", "pk_libraries", "pk_collections"),
            ("index_entries", "pk_placements", "pk_index_entries"),
            ("index_entries", "fk_placements_file_id", "fk_index_entries_file_id"),
        ):
            op.execute(f"ALTER TABLE {table_name} RENAME CONSTRAINT {old_name} TO {new_name}")
