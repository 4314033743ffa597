"""The ordered log of changes that the index must apply. Entries contain only ids."""

from typing import NamedTuple

import sqlalchemy as sa

from pkb_ingest.tables import journal, journal_bounds

PUT, REMOVE = "put", "remove"
# The stored `generation` or `file_id` of a removal that matches all of the collection's.
ANY = ""

_ENTRIES_AFTER = (
    journal.select().where(journal.c.sequence > sa.bindparam("after")).order_by(journal.c.sequence)
)
_BOUNDS, _INSERT = journal_bounds.select(), journal.insert()
_INCREMENT_HEAD = journal_bounds.update().values(head=journal_bounds.c.head + 1)


class JournalEntry(NamedTuple):
    sequence: int
    operation: str
    collection_id: str
    generation: str
    file_id: str


class JournalBounds(NamedTuple):
    head: int
    trimmed: int


def append_put(db: sa.Connection, collection_id: str, generation: str, file_id: str) -> int:
    """Like every `append_*` function, return the new entry's sequence."""
    return _append(db, PUT, collection_id, generation, file_id)


def append_file_removal(db: sa.Connection, collection_id: str, file_id: str) -> int:
    """Remove the points of `file_id` from every generation."""
    return _append(db, REMOVE, collection_id, ANY, file_id)


def append_generation_removal(db: sa.Connection, collection_id: str, generation: str) -> int:
    """Remove the points of every file in `generation`."""
    return _append(db, REMOVE, collection_id, generation, ANY)


def _append(
    db: sa.Connection, operation: str, collection_id: str, generation: str, file_id: str
) -> int:
    if db.execute(_INCREMENT_HEAD).rowcount == 0:
        db.execute(journal_bounds.insert(), {"id": 1, "head": 1, "trimmed": 0})
    entry = JournalEntry(get_bounds(db).head, operation, collection_id, generation, file_id)
    db.execute(_INSERT, entry._asdict())
    return entry.sequence


def get_bounds(db: sa.Connection) -> JournalBounds:
    row = db.execute(_BOUNDS).first()
    return JournalBounds(row.head, row.trimmed) if row else JournalBounds(0, 0)


def list_entries_after(db: sa.Connection, sequence: int) -> list[JournalEntry]:
    return [JournalEntry(*row) for row in db.execute(_ENTRIES_AFTER, {"after": sequence})]


def trim(db: sa.Connection, sequence: int) -> None:
    """Delete the entries up to `sequence`, which the oldest snapshot covers."""
    db.execute(journal.delete().where(journal.c.sequence <= sequence))
    statement = journal_bounds.update().where(journal_bounds.c.trimmed < sequence)
    db.execute(statement, {"trimmed": sequence})
