"""Add what undoing an import needs, and the version of the lemmatizer behind each term's key."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column(
        "study_terms",
        sa.Column("lemmatizer_version", sa.Integer, nullable=False, server_default="0"),
    )
    op.add_column("study_dictionaries", sa.Column("replaced_by_id", sa.String(32)))
    op.create_table(
        "study_import_changes",
        sa.Column("term_id", sa.String(32), nullable=False),
        sa.Column("import_id", sa.String(32), nullable=False),
        sa.Column("previous_family", sa.Text),
        sa.PrimaryKeyConstraint("term_id", "import_id", name=op.f("pk_study_import_changes")),
        sa.ForeignKeyConstraint(
            ["term_id"],
            ["study_terms.id"],
            name=op.f("fk_study_import_changes_term_id"),
            ondelete="CASCADE",
        ),
    )
