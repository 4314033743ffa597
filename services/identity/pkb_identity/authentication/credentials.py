"""Sessions and API tokens: random secrets, of which only hashes are stored."""

import hashlib
import math
import secrets
import time
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from pkb.common.cache import LruCache
from pkb.common.database.engine import Database
from pkb.common.ids import SHARED_LIBRARY_ID, generate_id
from pkb.errors import PkbError, Reason
from pkb.identity.v1.identity_pb2 import Caller
from pkb_identity.tables import accounts, credentials

_Row = sa.Row[*tuple[Any, ...]]
_CALLER_CACHE_SIZE = 4096

_SELECT_CALLER = (
    sa.select(
        accounts.c.id.label("user_id"),
        accounts.c.username,
        accounts.c.role,
        credentials.c.read_only,
        credentials.c.is_session,
        credentials.c.expires_at,
        credentials.c.scope,
    )
    .join_from(credentials, accounts)
    .where(~accounts.c.disabled)
)
_SELECT_BY_SECRET = _SELECT_CALLER.where(credentials.c.secret_hash == sa.bindparam("key"))
_SELECT_BY_ID = _SELECT_CALLER.where(credentials.c.id == sa.bindparam("key"))


def hash_secret(secret: str) -> str:
    """A secret of 256 random bits needs no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def match_secret(secret: str) -> sa.ColumnElement[bool]:
    return credentials.c.secret_hash == hash_secret(secret)


def issue_credential(
    db: sa.Connection,
    account_id: str,
    *,
    expires_at: float | None = None,
    name: str = "",
    read_only: bool = False,
    collection_ids: Iterable[str] = (),
) -> str:
    """Create an API token if `name` is given, or else a session. Return its secret."""
    secret = f"pkb_{secrets.token_hex(32)}"
    db.execute(
        credentials.insert().values(
            id=generate_id(),
            account_id=account_id,
            secret_hash=hash_secret(secret),
            is_session=not name,
            name=name,
            read_only=read_only,
            created_at=time.time(),
            expires_at=expires_at,
            scope=" ".join(collection_ids),
        )
    )
    return secret


def parse_scope(account_id: str, scope: str | None) -> list[str]:
    """Return the collections to which an API token is limited, or none if it is not."""
    return [account_id, SHARED_LIBRARY_ID] if scope is None else scope.split()


def revoke_credentials(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> None:
    db.execute(credentials.delete().where(*conditions))


def authenticate(db: sa.Connection, secret: str) -> Caller:
    return _to_caller(db.execute(_SELECT_BY_SECRET, {"key": hash_secret(secret)}).first())


def authenticate_by_id(db: sa.Connection, credential_id: str) -> Caller:
    return _to_caller(db.execute(_SELECT_BY_ID, {"key": credential_id}).first())


def require_write_access(caller: Caller) -> None:
    if caller.read_only:
        raise PkbError(Reason.FORBIDDEN, "token_read_only", t"This token is read-only.")


class CallerCache:
    """Caches `authenticate` until the next write. Only this process writes identity's tables."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache = LruCache[str, tuple[int, _Row | None]](_CALLER_CACHE_SIZE)

    def authenticate(self, secret: str) -> Caller:
        secret_hash, write_count = hash_secret(secret), self._database.write_count
        cached_write_count, row = self._cache.get(secret_hash) or (None, None)
        if cached_write_count != write_count:
            row = self._fetch_row(secret_hash)
            self._cache.put(secret_hash, (write_count, row))
        return _to_caller(row)

    def _fetch_row(self, secret_hash: str) -> _Row | None:
        with self._database.read() as db:
            return db.execute(_SELECT_BY_SECRET, {"key": secret_hash}).first()


def _to_caller(row: _Row | None) -> Caller:
    if row is not None:
        fields = row._asdict()
        if (fields.pop("expires_at") or math.inf) > time.time():
            scope = fields.pop("scope")
            if row.is_session:
                return Caller(**fields)
            collection_ids = parse_scope(row.user_id, scope)
            return Caller(
                **fields, collection_ids=collection_ids, predates_collections=scope is None
            )
    raise PkbError(
        Reason.UNAUTHENTICATED,
        "credential_invalid",
        t"This session or token has ended. Log in again.",
    )
