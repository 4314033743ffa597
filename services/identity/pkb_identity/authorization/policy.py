"""Decides what a caller may do with a collection. No other module does."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from pkb.errors import PkbError, Reason
from pkb.identity.v1.identity_pb2 import Action, Caller, Collection
from pkb_identity.authentication.credentials import require_write_access
from pkb_identity.collections import queries
from pkb_identity.tables import LIBRARY, OWNER, READER, SHARED


def apply_token_scope(caller: Caller, collections: Iterable[Collection]) -> list[Collection]:
    """Return those of an account's `collections` that the credential of `caller` can read."""
    scope = caller.collection_ids
    return [
        # Before collections existed, no token could edit the library.
        Collection(id=collection.id, name=collection.name, kind=LIBRARY, role=READER)
        if collection.kind == LIBRARY and caller.predates_collections
        else collection
        for collection in collections
        if not scope or collection.id in scope
    ]


def list_readable_collections(db: sa.Connection, caller: Caller) -> list[Collection]:
    return apply_token_scope(
        caller, queries.list_account_collections(db, caller.user_id, caller.role)
    )


def select_collection(
    caller: Caller, readable: Sequence[Collection], collection_id: str
) -> Collection:
    """Return the item of `readable` with `collection_id`."""
    for collection in readable:
        if collection.id == collection_id:
            return collection
    if collection_id == caller.user_id:
        raise PkbError(
            Reason.FORBIDDEN,
            "token_excludes_personal_collection",
            t"This token cannot read your personal collection. Name one of its collections.",
        )
    raise create_not_found_error()


def get_collection(db: sa.Connection, caller: Caller, collection_id: str) -> Collection:
    return select_collection(caller, list_readable_collections(db, caller), collection_id)


def create_not_found_error() -> PkbError:
    return PkbError(Reason.NOT_FOUND, "collection_not_found", t"There is no such collection.")


def require_action(caller: Caller, collection: Collection, action: Action.ValueType) -> None:
    """Raise FORBIDDEN unless `caller`, who can read `collection`, may perform `action` on it."""
    if action == Action.ACTION_READ:
        return
    require_write_access(caller)
    if action != Action.ACTION_WRITE:
        require_owner(collection)
        require_unlimited_scope(caller)
    elif collection.role == READER:
        raise PkbError(
            Reason.FORBIDDEN,
            "collection_read_only",
            t"You can read this collection, but not change it.",
        )


def require_shared(collection: Collection) -> None:
    if collection.kind != SHARED:
        raise PkbError(
            Reason.FORBIDDEN,
            "collection_not_shared",
            t"A personal collection and the library cannot be shared, renamed or deleted. "
            t"Create a collection instead.",
        )


def require_owner(collection: Collection) -> None:
    require_shared(collection)
    if collection.role != OWNER:
        raise PkbError(
            Reason.FORBIDDEN,
            "collection_owner_required",
            t"Only the collection's owner may do this.",
        )


def require_unlimited_scope(caller: Caller) -> None:
    """Reject a token that is limited to some collections, so that it cannot widen any access."""
    if caller.collection_ids:
        raise PkbError(
            Reason.FORBIDDEN,
            "token_limited",
            t"This token is limited to the files of some collections. Log in, or create another.",
        )
