"""The authorization and audit record that every change to a collection shares."""

import contextlib
from collections.abc import Iterator

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.identity.v1.accounts_pb2 import Actor
from pkb.identity.v1.collections_pb2 import CollectionRef
from pkb.identity.v1.identity_pb2 import Collection
from pkb_identity.authorization import policy
from pkb_identity.authorization.audited_change import AuditedChange, audit_change, identify_actor


@contextlib.contextmanager
def audit_collection_change(
    database: Database, actor: Actor, action: str
) -> Iterator[AuditedChange]:
    """Accept API tokens too. The block calls `get_collection` or `get_owned_collection`."""
    with audit_change(database, actor, action, require=lambda _: None, target_id="") as change:
        yield change


def get_collection(db: sa.Connection, change: AuditedChange, collection_id: str) -> Collection:
    """Return a shared collection of the caller, and name it in the audit record of `change`."""
    collection = policy.get_collection(db, change.caller, collection_id)
    change.collection_id = collection.id
    policy.require_shared(collection)
    policy.require_unlimited_scope(change.caller)
    return collection


def get_owned_collection(
    db: sa.Connection, change: AuditedChange, collection_id: str
) -> Collection:
    collection = get_collection(db, change, collection_id)
    policy.require_owner(collection)
    return collection


def read_owned_collection(db: sa.Connection, ref: CollectionRef) -> Collection:
    """As `get_owned_collection`, for a read, which is not audited."""
    caller = identify_actor(db, ref.actor)
    collection = policy.get_collection(db, caller, ref.collection_id)
    policy.require_owner(collection)
    policy.require_unlimited_scope(caller)
    return collection
