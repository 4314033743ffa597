"""Creates, renames and deletes shared collections."""

import time

from pkb.common.database.engine import Database
from pkb.common.ids import generate_id
from pkb.errors import PkbError, Reason
from pkb.identity.v1.collections_pb2 import (
    CollectionRef,
    CreateCollectionRequest,
    RenameCollectionRequest,
)
from pkb.identity.v1.identity_pb2 import Collection
from pkb_identity.accounts.names import MAX_LENGTH
from pkb_identity.authorization import policy
from pkb_identity.collections import erasure, membership
from pkb_identity.collections.changes import audit_collection_change, get_owned_collection
from pkb_identity.tables import OWNER, shared_collections


def create_collection(database: Database, request: CreateCollectionRequest) -> Collection:
    with (
        audit_collection_change(database, request.actor, "collection.create") as change,
        change.open_transaction() as db,
    ):
        policy.require_unlimited_scope(change.caller)
        collection_id, name = generate_id(), _normalize_name(request.name)
        db.execute(
            shared_collections.insert().values(id=collection_id, name=name, created_at=time.time())
        )
        membership.insert_member(db, collection_id, change.caller.user_id, OWNER)
        change.collection_id = collection_id
        return policy.get_collection(db, change.caller, collection_id)


def rename_collection(database: Database, request: RenameCollectionRequest) -> Collection:
    ref = request.collection
    with (
        audit_collection_change(database, ref.actor, "collection.rename") as change,
        change.open_transaction() as db,
    ):
        collection = get_owned_collection(db, change, ref.collection_id)
        collection.name = _normalize_name(request.name)
        db.execute(
            shared_collections.update().filter_by(id=collection.id), {"name": collection.name}
        )
        return collection


def delete_collection(database: Database, eraser: erasure.Eraser, ref: CollectionRef) -> None:
    with audit_collection_change(database, ref.actor, "collection.delete") as change:
        change.call_in_transaction(
            lambda db: erasure.delete_collection(
                db, get_owned_collection(db, change, ref.collection_id)
            ),
            use_reserve=True,
        )
    eraser.erase_copies_now(ref.collection_id, None)


def _normalize_name(raw_name: str) -> str:
    name = " ".join(raw_name.split())
    # A zero-width joiner is part of many emoji.
    visible_name = name.replace("\N{ZERO WIDTH JOINER}", "")
    if not (visible_name.strip() and len(name) <= MAX_LENGTH and visible_name.isprintable()):
        raise PkbError(
            Reason.INVALID,
            "collection_name_invalid",
            t"A collection's name has 1 to {MAX_LENGTH} characters, none of them invisible.",
        )
    return name
