"""Record the collection of a book's or a sentence's file. In revision 0001 it is its owner's."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    for table in ("study_books", "study_sentences"):
        op.add_column(table, sa.Column("collection_id", sa.String(32)))
    op.execute("UPDATE study_books SET collection_id = owner_id WHERE file_id IS NOT NULL")
    op.execute(
        "UPDATE study_sentences SET collection_id ="
        " (SELECT owner_id FROM study_terms WHERE id = term_id) WHERE file_id IS NOT NULL"
    )
