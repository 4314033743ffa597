"""Accounts with their display name, last login and activation state."""

from typing import Any

import sqlalchemy as sa

from pkb.common.timestamps import format_timestamp
from pkb.identity.v1.roster_pb2 import Profile
from pkb_identity.accounts import repository
from pkb_identity.tables import NO_PASSWORD, accounts, external_identities, jobs

_HAS_PASSWORD = accounts.c.password_hash != NO_PASSWORD
_SELECT_PROFILES = sa.select(
    *accounts.c["id", "username", "role", "disabled", "display_name", "last_login_at"],
    _HAS_PASSWORD.label("has_password"),
    (_HAS_PASSWORD | accounts.c.id.in_(sa.select(external_identities.c.account_id))).label(
        "activated"
    ),
    accounts.c.id.in_(sa.select(jobs.c.resource_id)).label("being_purged"),
)


def list_profiles(db: sa.Connection) -> list[Profile]:
    return list(map(_to_profile, db.execute(_SELECT_PROFILES.order_by(accounts.c.created_at))))


def get_profile(db: sa.Connection, account_id: str) -> Profile:
    account = repository.get_account(db, account_id)
    return _to_profile(db.execute(_SELECT_PROFILES.where(accounts.c.id == account.id)).one())


def _to_profile(row: sa.Row[*tuple[Any, ...]]) -> Profile:
    fields = row._asdict()
    fields["last_login_at"] = format_timestamp(row.last_login_at) if row.last_login_at else ""
    return Profile(**fields)
