"""Activation links: one-time tokens with which members choose how they log in."""

import secrets
import time

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.ids import generate_id
from pkb.common.timestamps import SECONDS_PER_DAY, format_timestamp
from pkb.errors import PkbError, Reason
from pkb.identity.v1.identity_pb2 import Session
from pkb.identity.v1.roster_pb2 import (
    ActivateRequest,
    CreateActivationLinksRequest,
    Profile,
    RosterEntry,
)
from pkb_identity.accounts import profiles, repository
from pkb_identity.audit import log
from pkb_identity.authentication.credentials import hash_secret
from pkb_identity.authentication.login import LoginManager
from pkb_identity.authentication.passwords import PasswordHasher
from pkb_identity.authorization.audited_change import audit_change, require_admin
from pkb_identity.roster.parser import check_member_count
from pkb_identity.tables import ADMIN, activation_tokens

TOKEN_LIFETIME_DAYS = 30
# Without look-alikes, since a printed link may be typed. 24 characters hold 120 bits.
_TOKEN_ALPHABET, _TOKEN_LENGTH = "abcdefghijkmnpqrstuvwxyz23456789", 24


def issue_token(db: sa.Connection, account_id: str) -> tuple[str, str]:
    """Return a new activation token of `account_id`, and the timestamp of its expiry."""
    token = "".join(secrets.choice(_TOKEN_ALPHABET) for _ in range(_TOKEN_LENGTH))
    expires_at = time.time() + TOKEN_LIFETIME_DAYS * SECONDS_PER_DAY
    row = {"account_id": account_id, "secret_hash": hash_secret(token), "expires_at": expires_at}
    db.execute(activation_tokens.insert().values(id=generate_id(), **row))
    return token, format_timestamp(expires_at)


def create_links(database: Database, request: CreateActivationLinksRequest) -> list[RosterEntry]:
    with audit_change(
        database, request.actor, "activation.create", require=require_admin, target_id=""
    ) as change:
        check_member_count(len(request.account_ids))
        account_ids = list(dict.fromkeys(request.account_ids))
        with change.open_transaction() as db:
            entries = [_replace_link(db, account_id) for account_id in account_ids]
            # The transaction itself audits the last account.
            for account_id in account_ids[:-1]:
                log.record_operation(db, "activation.create", change.caller.user_id, account_id)
            change.target_id = account_ids[-1] if account_ids else ""
    return entries


def _replace_link(db: sa.Connection, account_id: str) -> RosterEntry:
    profile = profiles.get_profile(db, account_id)
    if profile.role == ADMIN or profile.disabled:
        raise PkbError(
            Reason.FORBIDDEN,
            "activation_not_allowed",
            t"{profile.username} is an admin or is disabled, and cannot get an activation link.",
        )
    repository.delete_activation_tokens(db, account_id)
    token, expires_at = issue_token(db, account_id)
    return RosterEntry(
        username=profile.username,
        display_name=profile.display_name,
        status="active" if profile.activated else "pending",
        activation_token=token,
        expires_at=expires_at,
    )


def get_activation(db: sa.Connection, token_hash: str) -> Profile:
    """Return the account of the token whose hash is `token_hash`."""
    query = sa.select(activation_tokens.c.account_id).where(
        activation_tokens.c.secret_hash == token_hash, activation_tokens.c.expires_at > time.time()
    )
    if account_id := db.scalar(query):
        return profiles.get_profile(db, account_id)
    raise PkbError(
        Reason.NOT_FOUND,
        "activation_token_invalid",
        t"This link is used or has expired. Log in, or ask your admin for a new link.",
    )


def redeem_token(db: sa.Connection, token_hash: str, password_hash: str) -> str:
    """Replace all access to the token's account with `password_hash`, and return its id."""
    account_id = get_activation(db, token_hash).id
    repository.update_and_revoke_credentials(db, account_id, password_hash=password_hash)
    log.record_operation(db, "account.activate", account_id, account_id)
    return account_id


def activate_account(
    database: Database,
    hasher: PasswordHasher,
    login_manager: LoginManager,
    request: ActivateRequest,
) -> Session:
    token_hash = hash_secret(request.token)
    with database.read() as db:
        get_activation(db, token_hash)  # Before the costly hash.
    password_hash = hasher.hash_password(request.login.password)
    with database.write() as db:
        account_id = redeem_token(db, token_hash, password_hash)
        return login_manager.create_session(db, account_id, password_hash, request.login)
