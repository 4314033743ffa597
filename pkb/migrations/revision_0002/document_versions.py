"""Give each file a `document_id` and a `sequence`."""

from collections import Counter

import sqlalchemy as sa
from alembic import op

_files = sa.table(
    "files",
    *map(sa.column, ("id", "owner_id", "path", "status", "uploaded_at", "document_id", "sequence")),
    sa.column("replaces", sa.Boolean),
)


def upgrade() -> None:
    for column in (
        sa.Column("document_id", sa.String(32), nullable=False, server_default=""),
        sa.Column("sequence", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("copy_path", sa.Text),
    ):
        op.add_column("files", column)
    _assign_documents(op.get_bind())
    # `replaces` is obsolete. Renaming it works on SQLite versions that cannot drop a column.
    op.execute(_files.update().values(replaces=False))
    op.alter_column("files", "replaces", new_column_name="is_notification_pending")
    op.create_index(None, "files", ["is_notification_pending"])


def _assign_documents(db: sa.Connection) -> None:
    """A pending replacement joins the newest older file at its path. Other files keep their id."""
    rows = db.execute(_files.select().order_by(_files.c.uploaded_at, _files.c.id)).all()
    # For each owner and path: the newest live file's `uploaded_at` and `document_id`.
    newest: dict[tuple[str, str], tuple[float, str]] = {}
    values = []
    sequences: Counter[str] = Counter()
    for row in rows:
        sequences[row.owner_id] += 1
        sequence = sequences[row.owner_id]
        document_id = row.id
        if row.status != "deleted":
            older = newest.get((row.owner_id, row.path))
            if row.replaces and older and older[0] < row.uploaded_at:
                document_id = older[1]
            newest[row.owner_id, row.path] = row.uploaded_at, document_id
        values.append({"file_id": row.id, "document_id": document_id, "sequence": sequence})
    if values:
        db.execute(_files.update().where(_files.c.id == sa.bindparam("file_id")), values)
