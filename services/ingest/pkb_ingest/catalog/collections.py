"""A collection's row has its generations and its revision."""

import time
from typing import NamedTuple

import sqlalchemy as sa

from pkb.common.ids import generate_id
from pkb.common.jobs.table import UNFINISHED
from pkb.errors import PkbError, Reason
from pkb_ingest.tables import collections, files, index_entries, jobs

_COLLECTION = sa.bindparam("collection", type_=sa.String)
_FIND = collections.select().where(collections.c.collection_id == _COLLECTION)
_INCREMENT_REVISION = (
    collections.update()
    .where(collections.c.collection_id == _COLLECTION)
    .values(revision=collections.c.revision + 1)
)
_HAS_PENDING_WORK = sa.select(
    sa.exists().where(
        jobs.c.owner_id == _COLLECTION, jobs.c.status.in_(UNFINISHED), jobs.is_foreground
    )
    | sa.exists().where(
        index_entries.c.collection_id == _COLLECTION,
        index_entries.c.pending_sequence > 0,
        ~index_entries.c.is_refresh_pending,
    )
)


class Collection(NamedTuple):
    collection_id: str
    generation: str
    next_generation: str | None
    revision: int
    busy_since: float
    updated_at: float


def find(db: sa.Connection, collection_id: str) -> Collection | None:
    row = db.execute(_FIND, {"collection": collection_id}).first()
    return Collection(*row) if row else None


def list_ids(db: sa.Connection) -> list[str]:
    return list(db.scalars(sa.select(collections.c.collection_id)))


def get_or_create(db: sa.Connection, collection_id: str) -> Collection:
    if collection := find(db, collection_id):
        return collection
    collection = Collection(collection_id, generate_id(), None, 0, 0, time.time())
    db.execute(collections.insert(), collection._asdict())
    return collection


def increment_revision(db: sa.Connection, collection_id: str, **values: object) -> None:
    """Must accompany every change to the collection's rows: caches are keyed by the revision."""
    db.execute(
        _INCREMENT_REVISION, {"collection": collection_id, "updated_at": time.time(), **values}
    )


def has_pending_work(db: sa.Connection, collection_id: str) -> bool:
    return bool(db.scalar(_HAS_PENDING_WORK, {"collection": collection_id}))


def require_idle(db: sa.Connection, collection_id: str) -> None:
    """Raise CONFLICT during an upload or rebuild. Repairs that the server started do not count."""
    collection = find(db, collection_id)
    has_queued_file = sa.exists().where(
        files.c.collection_id == collection_id, files.c.status == "queued"
    )
    if collection and (collection.next_generation or db.scalar(sa.select(has_queued_file))):
        raise PkbError(
            Reason.CONFLICT,
            "collection_busy",
            t"An upload or rebuild is unfinished. Wait for it to end.",
        )
