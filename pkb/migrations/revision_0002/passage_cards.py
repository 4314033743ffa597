"""Add the table of highlights and cards from passages."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "study_cards",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("owner_id", sa.String(32), nullable=False),
        sa.Column("request_id", sa.Text, nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("answer", sa.Text, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("gaps", sa.Text, nullable=False),
        sa.Column("collection_id", sa.String(32)),
        sa.Column("document_id", sa.String(32)),
        sa.Column("file_id", sa.String(32)),
        sa.Column("anchor", sa.LargeBinary),
        sa.Column("location", sa.LargeBinary),
        sa.Column("due_at", sa.Double),
        sa.Column("card", sa.Text),
        sa.Column("daily", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_study_cards")),
        sa.UniqueConstraint(
            "owner_id", "request_id", name=op.f("uq_study_cards_owner_id_request_id")
        ),
    )
    for columns in (["document_id"], ["file_id"], ["owner_id", "due_at"]):
        op.create_index(op.f(f"ix_study_cards_{'_'.join(columns)}"), "study_cards", columns)
