"""Make a book refer to its file's document. A file of revision 0001 is its own document."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("study_books", sa.Column("document_id", sa.String(32)))
    op.execute("UPDATE study_books SET document_id = file_id")
    op.create_index(None, "study_books", ["document_id"])
