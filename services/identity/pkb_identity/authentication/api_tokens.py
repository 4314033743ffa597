"""API tokens. A user manages their own, and the operator those of any account."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.timestamps import SECONDS_PER_DAY, format_timestamp
from pkb.errors import PkbError, Reason
from pkb.identity.v1.accounts_pb2 import (
    AccountRef,
    Actor,
    ApiToken,
    CreateTokenRequest,
    NewToken,
    RevokeTokenRequest,
)
from pkb.identity.v1.identity_pb2 import Account, Caller
from pkb_identity import tables
from pkb_identity.accounts import names, repository
from pkb_identity.authentication.credentials import (
    issue_credential,
    match_secret,
    parse_scope,
    revoke_credentials,
)
from pkb_identity.authorization import policy
from pkb_identity.authorization.audited_change import (
    OPERATOR,
    AuditedChange,
    audit_change,
    identify_actor,
    require_operator,
    require_session_or_operator,
)

MAX_TOKENS = 100
MAX_LIFETIME_YEARS = 100
_SECONDS_PER_YEAR = 365.25 * SECONDS_PER_DAY

_columns = tables.credentials.c
_SELECT_TOKENS = (
    sa.select(tables.credentials, tables.accounts.c.username)
    .join_from(tables.credentials, tables.accounts)
    .where(~_columns.is_session)
    .order_by(_columns.created_at.desc())
)


def list_tokens(db: sa.Connection, request: AccountRef) -> list[ApiToken]:
    caller = identify_actor(db, request.actor)
    require_session_or_operator(caller)
    owner = _get_owner(db, caller, request.account_id)
    return _fetch_tokens(db, _columns.account_id == owner.id)


def list_all_tokens(db: sa.Connection, actor: Actor) -> list[ApiToken]:
    require_operator(identify_actor(db, actor))
    return _fetch_tokens(db, sa.true())


def create_token(database: Database, request: CreateTokenRequest) -> NewToken:
    with (
        audit_change(database, request.actor, "token.create") as change,
        change.open_transaction() as db,
    ):
        owner = _get_owner(db, change.caller, request.account_id)
        change.target_id = owner.id
        name = " ".join(request.name.split())
        names.validate_token_name(name)
        if owner.disabled:
            raise PkbError(
                Reason.CONFLICT,
                "token_owner_disabled",
                t"This account is disabled. Enable it first.",
            )
        if len(_fetch_tokens(db, _columns.account_id == owner.id)) >= MAX_TOKENS:
            raise PkbError(
                Reason.CONFLICT,
                "token_limit_reached",
                t"An account has at most {MAX_TOKENS} API tokens. Revoke one first.",
            )
        secret = issue_credential(
            db,
            owner.id,
            name=name,
            read_only=request.read_only,
            collection_ids=_validate_scope(db, owner, request.collection_ids),
            expires_at=_validate_expiry(request),
        )
        row = db.execute(_SELECT_TOKENS.where(match_secret(secret))).one()
        return NewToken(metadata=_to_message(row), token=secret)


def revoke_token(database: Database, request: RevokeTokenRequest) -> None:
    with audit_change(database, request.actor, "token.revoke") as change:
        change.call_in_transaction(
            lambda db: _delete_token(db, change, request.token_id), use_reserve=True
        )


def _delete_token(db: sa.Connection, change: AuditedChange, id_or_secret: str) -> None:
    condition = ~_columns.is_session & (
        names.match_exactly(_columns.id, id_or_secret) | match_secret(id_or_secret)
    )
    if change.caller.role != OPERATOR:
        condition &= _columns.account_id == change.caller.user_id
    owner_id = db.scalar(sa.select(_columns.account_id).where(condition))
    if owner_id is None:
        raise PkbError(Reason.NOT_FOUND, "token_not_found", t"There is no such token.")
    change.target_id = owner_id
    revoke_credentials(db, condition)


def _get_owner(db: sa.Connection, caller: Caller, account_id: str) -> Account:
    """Return the account of `caller`. The operator has none, and selects one by `account_id`."""
    return repository.get_account(db, account_id if caller.role == OPERATOR else caller.user_id)


def _validate_expiry(request: CreateTokenRequest) -> float | None:
    if not request.HasField("expires_at"):
        return None
    if not 0 < request.expires_at - time.time() <= MAX_LIFETIME_YEARS * _SECONDS_PER_YEAR:
        raise PkbError(
            Reason.INVALID,
            "token_expiry_invalid",
            t"A token's expiry must be in the future, by at most {MAX_LIFETIME_YEARS} years.",
        )
    return request.expires_at


def _validate_scope(db: sa.Connection, owner: Account, collection_ids: Sequence[str]) -> list[str]:
    caller = Caller(user_id=owner.id, role=owner.role)
    readable = policy.list_readable_collections(db, caller)
    return [
        policy.select_collection(caller, readable, collection_id).id
        for collection_id in dict.fromkeys(collection_ids)
    ]


def _fetch_tokens(db: sa.Connection, condition: sa.ColumnElement[bool]) -> list[ApiToken]:
    """Omit expired tokens, which are deleted later."""
    is_valid = _columns.expires_at.is_(None) | (_columns.expires_at > time.time())
    return list(map(_to_message, db.execute(_SELECT_TOKENS.where(is_valid, condition))))


def _to_message(row: sa.Row[*tuple[Any, ...]]) -> ApiToken:
    return ApiToken(
        id=row.id,
        name=row.name,
        read_only=row.read_only,
        created_at=format_timestamp(row.created_at),
        username=row.username,
        collection_ids=parse_scope(row.account_id, row.scope),
        expires_at=row.expires_at and format_timestamp(row.expires_at),
    )
