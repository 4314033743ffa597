"""Imports and deletes the dictionaries that admins upload.

Entries are inserted and deleted in short transactions while the dictionary is not `live`, so a
million rows do not block other writers.
"""

import codecs
import itertools
import re
import time
from collections.abc import Iterator

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.ids import SHARED_LIBRARY_ID, generate_id
from pkb.common.jobs.scheduler import Steps
from pkb.common.jobs.table import Job
from pkb.common.settings import MIB
from pkb.common.timestamps import format_timestamp
from pkb.errors import PkbError, Reason
from pkb.study.v1.dictionary_pb2 import Dictionary, ImportPreview
from pkb_study.dictionaries.lookup import LIVE_DICTIONARIES_QUERY
from pkb_study.tables import Row, count_rows, dictionaries, entries, jobs
from pkb_study.text import pagination, words
from pkb_study.text.word_list_parser import PREVIEW_ROW_COUNT, Record, parse_records

CLEANUP_JOB_KIND = "empty dictionary"

_BATCH_SIZE = 5000
_MAX_HEADWORD_LENGTH = 200
_PREVIEW_BYTES, _PREVIEW_RECORD_COUNT = MIB, 100
# ECDICT writes a line break as a backslash and a letter.
_LINE_BREAK = re.compile(r"\\[rn]|[\r\n]")


def list_dictionaries(db: sa.Connection) -> list[Dictionary]:
    return [_create_message(db, row) for row in db.execute(LIVE_DICTIONARIES_QUERY).all()]


def _create_message(db: sa.Connection, row: Row) -> Dictionary:
    return Dictionary(
        id=row.id,
        name=row.name,
        entry_count=row.entry_count,
        skipped_count=row.skipped_count,
        created_at=format_timestamp(row.created_at),
        has_previous_version=count_rows(db, dictionaries.c.replaced_by_id == row.id) > 0,
    )


def import_dictionary(database: Database, name: str, data: bytes) -> Dictionary:
    name, dictionary_id = pagination.collapse_whitespace(name), generate_id()
    if not name:
        raise PkbError(Reason.INVALID, "dictionary_name_blank", t"The dictionary's name is blank.")
    with database.write() as db:
        row = {"id": dictionary_id, "name": name, "live": False, "created_at": time.time()}
        db.execute(dictionaries.insert(), row)
    try:
        counts = _insert_entries(database, dictionary_id, parse_records(data))
    except Exception:
        with database.write() as db:
            _discard(db, dictionaries.c.id == dictionary_id)
        raise
    with database.write() as db:
        # Only the version that this import replaces is retained for an undo.
        has_name = dictionaries.c.name == name
        _discard(db, has_name & dictionaries.c.replaced_by_id.is_not(None))
        replaced = dictionaries.update().where(has_name, dictionaries.c.live)
        db.execute(replaced, {"live": False, "replaced_by_id": dictionary_id})
        publish = dictionaries.update().filter_by(id=dictionary_id).returning(dictionaries)
        return _create_message(db, db.execute(publish, counts | {"live": True}).one())


def preview_dictionary(data: bytes) -> ImportPreview:
    """Parse the first records of `data`, which may be cut off after `_PREVIEW_BYTES`."""
    if len(data) >= _PREVIEW_BYTES:
        end = data.rfind(b"\n", 0, _PREVIEW_BYTES - 1) + 1 or _PREVIEW_BYTES
        data = data[: end + (end % 2 if data.startswith(codecs.BOM_UTF16_LE) else 0)]
    records = list(itertools.islice(parse_records(data), _PREVIEW_RECORD_COUNT))
    rows = [
        ImportPreview.Row(row=r.row, word=r.word, phonetic=r.phonetic, meaning=meaning)
        for r in records
        if (meaning := _format_meaning(r))
    ]
    if not rows and len(records) < _PREVIEW_RECORD_COUNT:
        raise _create_no_entries_error()
    skipped_rows = [record.row for record in records if not _format_meaning(record)]
    return ImportPreview(
        rows=rows[:PREVIEW_ROW_COUNT],
        row_count=len(rows),
        skipped=len(skipped_rows),
        skipped_rows=skipped_rows[:PREVIEW_ROW_COUNT],
    )


def _insert_entries(
    database: Database, dictionary_id: str, records: Iterator[Record]
) -> dict[str, int]:
    entry_count = skipped_count = 0
    while batch := list(itertools.islice(records, _BATCH_SIZE)):
        rows = [
            {
                "dictionary_id": dictionary_id,
                "folded": words.fold_text(record.word),
                "row": record.row,
                "headword": record.word,
                "phonetic": record.phonetic,
                "meaning": meaning,
            }
            for record in batch
            if (meaning := _format_meaning(record))
        ]
        entry_count, skipped_count = entry_count + len(rows), skipped_count + len(batch) - len(rows)
        if rows:
            with database.write() as db:
                db.execute(entries.insert(), rows)
    if not entry_count:
        raise _create_no_entries_error()
    return {"entry_count": entry_count, "skipped_count": skipped_count}


def _create_no_entries_error() -> PkbError:
    return PkbError(
        Reason.INVALID,
        "dictionary_has_no_entries",
        t"The file has no entries. "
        t"It needs a column of words and one of meanings, such as `word` and `translation`.",
    )


def _format_meaning(record: Record) -> str:
    """Return the record's senses, one a line; empty if the record is not a valid entry."""
    if not 0 < len(record.word) <= _MAX_HEADWORD_LENGTH:
        return ""
    lines = _LINE_BREAK.split(record.meaning or record.definition)
    return "\n".join(filter(None, map(str.strip, lines)))


def delete_dictionary(db: sa.Connection, dictionary_id: str) -> None:
    _discard_live(db, dictionary_id)
    _discard(db, dictionaries.c.replaced_by_id == dictionary_id)


def undo_import(db: sa.Connection, dictionary_id: str) -> None:
    """Delete the dictionary, and restore the one that it replaced."""
    _discard_live(db, dictionary_id)
    previous = dictionaries.update().where(dictionaries.c.replaced_by_id == dictionary_id)
    db.execute(previous.values(live=True, replaced_by_id=None))


def _discard_live(db: sa.Connection, dictionary_id: str) -> None:
    live = dictionaries.c.live & (dictionaries.c.id == dictionary_id)
    if not (dictionary_id.isalnum() and _discard(db, live)):
        raise PkbError(Reason.NOT_FOUND, "dictionary_not_found", t"There is no such dictionary.")


def discard_unfinished(db: sa.Connection) -> None:
    """Queue the deletion of interrupted imports. Call it only at startup."""
    _discard(db, ~dictionaries.c.live & dictionaries.c.replaced_by_id.is_(None))


def _discard(db: sa.Connection, condition: sa.ColumnElement[bool]) -> bool:
    unpublish = dictionaries.update().where(condition).values(live=False, replaced_by_id=None)
    ids = db.scalars(unpublish.returning(dictionaries.c.id)).all()
    for dictionary_id in ids:
        jobs.add(db, SHARED_LIBRARY_ID, CLEANUP_JOB_KIND, dictionary_id)
    return bool(ids)


def delete_discarded_entries(database: Database, job: Job) -> Steps:
    in_dictionary = entries.c.dictionary_id == job.resource_id
    batch_end_query = (
        sa.select(entries.c.folded)
        .where(in_dictionary)
        .order_by("folded")
        .offset(_BATCH_SIZE)
        .limit(1)
    )
    while True:
        with database.write() as db:
            if (batch_end := db.scalar(batch_end_query)) is None:
                db.execute(dictionaries.delete().filter_by(id=job.resource_id))
                db.execute(jobs.table.delete().filter_by(resource_id=job.resource_id))
                return
            db.execute(entries.delete().where(in_dictionary, entries.c.folded <= batch_end))
        yield None
