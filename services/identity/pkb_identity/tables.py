"""Only `accounts` stores a username, so deleting its row also anonymizes the audit log."""

import sqlalchemy as sa

from pkb.common.database.engine import create_metadata
from pkb.common.jobs.table import JobTable

ADMIN, LEARNER = "admin", "learner"
OWNER, EDITOR, READER = "owner", "editor", "reader"
PERSONAL, SHARED, LIBRARY = "personal", "shared", "library"
# The `password_hash` of an account that is not activated, or uses only single sign-on.
NO_PASSWORD = ""

metadata = create_metadata()


def _create_account_foreign_key(on_delete: str) -> sa.ForeignKey:
    return sa.ForeignKey("accounts.id", ondelete=on_delete)


accounts = sa.Table(
    "accounts",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("username", sa.String(64), nullable=False, unique=True),
    sa.Column("password_hash", sa.String(255), nullable=False),
    sa.Column("role", sa.String(16), nullable=False),
    sa.Column("disabled", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("display_name", sa.String(64), nullable=False, server_default=""),
    # Whether a roster has listed it. Only then can a provider's claim link an identity to it.
    sa.Column("is_on_roster", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("last_login_at", sa.Double),
)


def _create_owner_column() -> sa.Column[str]:
    foreign_key = _create_account_foreign_key("CASCADE")
    return sa.Column("account_id", sa.String(32), foreign_key, nullable=False, index=True)


# A disabled account has none.
activation_tokens = sa.Table(
    "activation_tokens",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("secret_hash", sa.String(64), nullable=False, unique=True),
    sa.Column("expires_at", sa.Double, nullable=False),
    _create_owner_column(),
)

# The single sign-on identities that log in to an account.
external_identities = sa.Table(
    "external_identities",
    metadata,
    sa.Column("issuer", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),
    _create_owner_column(),
)

# Sessions and API tokens. A disabled account has none.
credentials = sa.Table(
    "credentials",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    _create_owner_column(),
    sa.Column("secret_hash", sa.String(64), nullable=False, unique=True),
    sa.Column("is_session", sa.Boolean, nullable=False),
    sa.Column("name", sa.String(64), nullable=False),
    sa.Column("read_only", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("expires_at", sa.Double, index=True),
    # The ids of the collections that it can read, joined by spaces, or empty for all. Null in a row
    # from before collections.
    sa.Column("scope", sa.Text),
)

logins = sa.Table(
    "audit_logins",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("created_at", sa.Double, nullable=False, index=True),
    sa.Column("account_id", sa.String(32), _create_account_foreign_key("CASCADE"), index=True),
    sa.Column("address", sa.String(64), nullable=False),
    sa.Column("result", sa.String(16), nullable=False),
    sa.Column("reason", sa.String(32), nullable=False),
)

operations = sa.Table(
    "audit_operations",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("created_at", sa.Double, nullable=False, index=True),
    sa.Column("action", sa.String(32), nullable=False),
    sa.Column("via", sa.String(16), nullable=False),
    sa.Column("actor_id", sa.String(32), _create_account_foreign_key("SET NULL"), index=True),
    sa.Column("target_id", sa.String(32), _create_account_foreign_key("SET NULL"), index=True),
    sa.Column("collection_id", sa.String(32)),
    sa.Column("result", sa.String(16), nullable=False),
    sa.Column("reason", sa.String(32), nullable=False),
)


def _create_parent_key(parent_table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{parent_table}.id", ondelete="CASCADE")


# A personal collection and the library have no row, so neither can get a member.
shared_collections = sa.Table(
    "shared_collections",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("name", sa.String(64), nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
)

# Each collection has exactly one row whose role is OWNER.
members = sa.Table(
    "collection_members",
    metadata,
    sa.Column(
        "collection_id", sa.String(32), _create_parent_key("shared_collections"), primary_key=True
    ),
    sa.Column(
        "account_id",
        sa.String(32),
        _create_account_foreign_key("CASCADE"),
        primary_key=True,
        index=True,
    ),
    sa.Column("role", sa.String(16), nullable=False),
    sa.Column("joined_at", sa.Double, nullable=False),
)

invitations = sa.Table(
    "collection_invitations",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column(
        "collection_id",
        sa.String(32),
        _create_parent_key("shared_collections"),
        nullable=False,
        index=True,
    ),
    sa.Column("code_hash", sa.String(64), nullable=False, unique=True),
    sa.Column("role", sa.String(16), nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False),
)

# The invitations that existed when the owner removed or demoted the account, and would undo that.
invitation_exclusions = sa.Table(
    "invitation_exclusions",
    metadata,
    sa.Column(
        "invitation_id",
        sa.String(32),
        _create_parent_key("collection_invitations"),
        primary_key=True,
    ),
    sa.Column(
        "account_id",
        sa.String(32),
        _create_account_foreign_key("CASCADE"),
        primary_key=True,
        index=True,
    ),
)

jobs = JobTable("identity_jobs", metadata)
