"""Creates, finds and updates accounts."""

import time

import sqlalchemy as sa

from pkb.common.ids import generate_id
from pkb.errors import PkbError, Reason
from pkb.identity.v1.identity_pb2 import Account
from pkb_identity.accounts import names
from pkb_identity.authentication.credentials import revoke_credentials
from pkb_identity.tables import (
    accounts,
    activation_tokens,
    credentials,
    external_identities,
)

_SELECT_ACCOUNTS = sa.select(
    accounts.c.id, accounts.c.username, accounts.c.role, accounts.c.disabled
)


def match_username(username: str) -> sa.ColumnElement[bool]:
    return names.match_exactly(accounts.c.username, names.normalize_username(username))


def list_accounts(db: sa.Connection) -> list[Account]:
    return [Account(**row._asdict()) for row in db.execute(_SELECT_ACCOUNTS.order_by("created_at"))]


def find_account(db: sa.Connection, username: str) -> Account:
    return _fetch_account(db, match_username(username))


def get_account(db: sa.Connection, account_id: str) -> Account:
    return _fetch_account(db, names.match_exactly(accounts.c.id, account_id))


def _fetch_account(db: sa.Connection, condition: sa.ColumnElement[bool]) -> Account:
    row = db.execute(_SELECT_ACCOUNTS.where(condition)).first()
    if row is None:
        raise PkbError(Reason.NOT_FOUND, "account_not_found", t"There is no such account.")
    return Account(**row._asdict())


def insert_account(db: sa.Connection, username: str, password_hash: str, role: str) -> Account:
    username = names.normalize_username(username)
    names.validate_username(username)
    if db.scalar(sa.select(accounts.c.id).where(accounts.c.username == username)):
        raise PkbError(
            Reason.CONFLICT, "username_taken", t"That user name is taken. Choose another."
        )
    row = {"id": generate_id(), "username": username, "role": role, "disabled": False}
    db.execute(accounts.insert().values(**row, password_hash=password_hash, created_at=time.time()))
    return get_account(db, str(row["id"]))


def update_columns(db: sa.Connection, account_id: str, **values: str | float) -> None:
    db.execute(accounts.update().where(accounts.c.id == account_id).values(**values))


def update_and_revoke_credentials(db: sa.Connection, account_id: str, **values: str | bool) -> None:
    """Update the account with `values`, and revoke its sessions, API tokens and activation links.

    A new `password_hash` also unlinks its single sign-on identities, which may be an intruder's.
    """
    update_columns(db, account_id, **values)
    revoke_credentials(db, credentials.c.account_id == account_id)
    delete_activation_tokens(db, account_id)
    if "password_hash" in values:
        db.execute(
            external_identities.delete().where(external_identities.c.account_id == account_id)
        )


def delete_activation_tokens(db: sa.Connection, account_id: str) -> None:
    db.execute(activation_tokens.delete().where(activation_tokens.c.account_id == account_id))
