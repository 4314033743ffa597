"""Reads the journal incrementally, and detects that the database was rolled back."""

from dataclasses import dataclass

import sqlalchemy as sa

from pkb_ingest.catalog import journal
from pkb_ingest.catalog.journal import JournalEntry


class JournalRollbackError(Exception):
    """The journal has lost entries that were already read, as after a database failover."""


@dataclass
class JournalCursor:
    # The last sequence that was read, and its entry if that is known.
    sequence: int = 0
    last_entry: JournalEntry | None = None

    def read_new_entries(self, db: sa.Connection) -> list[JournalEntry]:
        # The last entry is read again: after a rollback its sequence can name another change.
        entries = journal.list_entries_after(db, self.sequence - 1)
        head = journal.get_bounds(db).head
        previous = entries.pop(0) if entries and entries[0].sequence == self.sequence else None
        is_replaced = previous and self.last_entry and previous != self.last_entry
        if head < self.sequence or is_replaced:
            raise JournalRollbackError
        self.last_entry = entries[-1] if entries else previous
        self.sequence = entries[-1].sequence if entries else self.sequence
        return entries
