"""Add shared collections, their word lists, and the scopes of API tokens."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    _create_identity_tables()
    # Null in the existing tokens, which keep the access that they had.
    op.add_column("credentials", sa.Column("scope", sa.Text))
    op.add_column("audit_operations", sa.Column("collection_id", sa.String(32)))
    op.create_table(
        "study_word_lists",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("collection_id", sa.String(32), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("word_count", sa.Integer, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("file", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_study_word_lists")),
    )
    op.create_index(None, "study_word_lists", ["collection_id"])


def _create_identity_tables() -> None:
    op.create_table(
        "shared_collections",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("name", sa.String(64), nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_shared_collections")),
    )
    table = "collection_members"
    op.create_table(
        table,
        sa.Column("collection_id", sa.String(32), nullable=False),
        sa.Column("account_id", sa.String(32), nullable=False),
        sa.Column("role", sa.String(16), nullable=False),
        sa.Column("joined_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("collection_id", "account_id", name=op.f(f"pk_{table}")),
        _create_foreign_key(table, "collection_id", "shared_collections"),
        _create_foreign_key(table, "account_id", "accounts"),
    )
    op.create_index(None, table, ["account_id"])
    table = "collection_invitations"
    op.create_table(
        table,
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("collection_id", sa.String(32), nullable=False),
        sa.Column("code_hash", sa.String(64), nullable=False),
        sa.Column("role", sa.String(16), nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{table}")),
        sa.UniqueConstraint("code_hash", name=op.f(f"uq_{table}_code_hash")),
        _create_foreign_key(table, "collection_id", "shared_collections"),
    )
    op.create_index(None, table, ["collection_id"])
    table = "invitation_exclusions"
    op.create_table(
        table,
        sa.Column("invitation_id", sa.String(32), nullable=False),
        sa.Column("account_id", sa.String(32), nullable=False),
        sa.PrimaryKeyConstraint("invitation_id", "account_id", name=op.f(f"pk_{table}")),
        _create_foreign_key(table, "invitation_id", "collection_invitations"),
        _create_foreign_key(table, "account_id", "accounts"),
    )
    op.create_index(None, table, ["account_id"])


def _create_foreign_key(table: str, column: str, parent_table: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_{column}")
    return sa.ForeignKeyConstraint([column], [f"{parent_table}.id"], name=name, ondelete="CASCADE")
