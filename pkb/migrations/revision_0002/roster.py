"""Add display names, the last login, activation tokens and single sign-on identities."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column(
        "accounts", sa.Column("display_name", sa.String(64), nullable=False, server_default="")
    )
    op.add_column(
        "accounts", sa.Column("is_on_roster", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("accounts", sa.Column("last_login_at", sa.Double))
    op.execute(
        "UPDATE accounts SET last_login_at = (SELECT max(created_at) FROM audit_logins"
        " WHERE account_id = accounts.id AND result = 'success')"
    )
    _create_account_table(
        "activation_tokens",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("secret_hash", sa.String(64), nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_activation_tokens")),
        sa.UniqueConstraint("secret_hash", name=op.f("uq_activation_tokens_secret_hash")),
    )
    _create_account_table(
        "external_identities",
        sa.Column("issuer", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("issuer", "subject", name=op.f("pk_external_identities")),
    )


def _create_account_table(name: str, *items: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        *items,
        sa.Column("account_id", sa.String(32), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id"], ["accounts.id"], name=op.f(f"fk_{name}_account_id"), ondelete="CASCADE"
        ),
    )
    op.create_index(op.f(f"ix_{name}_account_id"), name, ["account_id"])
