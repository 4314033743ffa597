"""Reads collections and memberships. The callers authorize."""

import sqlalchemy as sa

from pkb.common.ids import SHARED_LIBRARY_ID
from pkb.identity.v1.identity_pb2 import Collection
from pkb_identity.accounts.names import match_exactly
from pkb_identity.tables import (
    ADMIN,
    EDITOR,
    LIBRARY,
    OWNER,
    PERSONAL,
    READER,
    SHARED,
    members,
    shared_collections,
)

_owners, _counted = members.alias(), members.alias()
# One row for each membership.
_SELECT_COLLECTIONS = (
    sa.select(
        shared_collections.c.id,
        shared_collections.c.name,
        members.c.role,
        _owners.c.account_id.label("owner_id"),
        sa.select(sa.func.count())
        .where(_counted.c.collection_id == shared_collections.c.id)
        .label("member_count"),
    )
    .join_from(shared_collections, members)
    .join(_owners, (_owners.c.collection_id == shared_collections.c.id) & (_owners.c.role == OWNER))
    .order_by(sa.func.lower(shared_collections.c.name), shared_collections.c.created_at)
)


def list_account_collections(db: sa.Connection, account_id: str, role: str) -> list[Collection]:
    """Return every collection of `account_id`, whose account role is `role`."""
    library_role = EDITOR if role == ADMIN else READER
    return [
        Collection(id=account_id, name="Personal", kind=PERSONAL, role=OWNER, owner_id=account_id),
        *_fetch_collections(db, members.c.account_id == account_id),
        Collection(id=SHARED_LIBRARY_ID, name="Library", kind=LIBRARY, role=library_role),
    ]


def list_owned_collections(db: sa.Connection, account_id: str) -> list[Collection]:
    return _fetch_collections(
        db, match_exactly(members.c.account_id, account_id), members.c.role == OWNER
    )


def list_shared_collections(db: sa.Connection) -> list[Collection]:
    return _fetch_collections(db, members.c.role == OWNER)


def list_quota_collection_ids(db: sa.Connection, account_id: str) -> list[str]:
    """Return the collections whose files count against the quota of `account_id`."""
    owned_ids = sa.select(members.c.collection_id).filter_by(account_id=account_id, role=OWNER)
    return [account_id, *db.scalars(owned_ids)]


def match_member(collection_id: str, account_id: str) -> sa.ColumnElement[bool]:
    return (members.c.collection_id == collection_id) & match_exactly(
        members.c.account_id, account_id
    )


def find_role(db: sa.Connection, collection_id: str, account_id: str) -> str | None:
    query = sa.select(members.c.role).where(match_member(collection_id, account_id))
    role: str | None = db.scalar(query)
    return role


def _fetch_collections(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Collection]:
    rows = db.execute(_SELECT_COLLECTIONS.where(*conditions))
    return [Collection(kind=SHARED, **row._asdict()) for row in rows]
