"""Deletion that also removes the data from the database's write-ahead log."""

import contextlib
from collections.abc import Iterator

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.errors import PkbError
from pkb_study.books import book_store
from pkb_study.tables import books, metadata


@contextlib.contextmanager
def begin_secure_delete(database: Database) -> Iterator[sa.Connection]:
    """Yield a write transaction, and truncate the write-ahead log after it commits."""
    with database.write() as db:
        yield db
    # The delete is committed, so a busy write-ahead log does not fail the request.
    with contextlib.suppress(PkbError):
        database.truncate_wal()


def purge_owner(database: Database, owner_id: str) -> None:
    """Delete every row of `owner_id`."""
    with database.read() as db:
        book_ids = db.scalars(sa.select(books.c.id).filter_by(owner_id=owner_id)).all()
    for book_id in book_ids:  # One transaction per book, so that other writers can interleave.
        with database.write() as db:
            book_store.delete_books(db, [book_id])
    with database.write() as db:
        # A table without `owner_id` is shared, or its rows are deleted by cascade.
        for table in metadata.tables.values():
            if "owner_id" in table.c:
                db.execute(table.delete().filter_by(owner_id=owner_id))
    database.truncate_wal()
