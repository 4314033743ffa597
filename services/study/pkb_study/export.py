"""A user's study data as files: the text of each chapter, and each table as JSON Lines."""

from collections.abc import Iterator, Sequence
from typing import Any

import orjson
import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb_study.tables import (
    books,
    build_access_condition,
    build_source_condition,
    chapters,
    jobs,
    metadata,
    sentences,
    terms,
    texts,
)


def iter_files(
    database: Database, owner_id: str, collection_ids: Sequence[str]
) -> Iterator[tuple[list[str], bytes]]:
    """Yield each file's path components and content. No transaction spans a yield."""
    for table, query in _list_queries(owner_id, collection_ids).items():
        with database.read() as db:
            data = b"".join(map(_serialize_row, db.execute(query).mappings()))
        yield [f"{table.name.removeprefix('study_')}.jsonl"], data
    query = sa.select(chapters.c.id, books.c.id, books.c.title, chapters.c.title)
    query = query.join_from(chapters, books, chapters.c.book_id == books.c.id)
    query = query.where(build_access_condition(books, owner_id, collection_ids))
    with database.read() as db:
        rows = db.execute(query.order_by(books.c.id, chapters.c.ordinal)).all()
    previous_book_id, number = None, 0
    for chapter_id, book_id, book_title, chapter_title in rows:
        previous_book_id, number = book_id, number + 1 if book_id == previous_book_id else 1
        with database.read() as db:
            text = db.scalar(sa.select(texts.c.original).where(texts.c.chapter_id == chapter_id))
        if text is not None:
            yield ["books", book_title, f"{number:03} {chapter_title}.txt"], text


def _list_queries(
    owner_id: str, collection_ids: Sequence[str]
) -> dict[sa.Table, sa.Select[*tuple[Any, ...]]]:
    """Like a purge, this finds every table with an `owner_id`, so that none can be forgotten."""
    queries = {
        table: _select_plain_columns(table).where(
            build_access_condition(table, owner_id, collection_ids)
        )
        for table in metadata.tables.values()
        if "owner_id" in table.c and table is not jobs.table
    }
    queries[sentences] = (
        _select_plain_columns(sentences)
        .join_from(sentences, terms)
        .where(terms.c.owner_id == owner_id, build_source_condition(sentences, collection_ids))
    )
    return queries


def _select_plain_columns(table: sa.Table) -> sa.Select[*tuple[Any, ...]]:
    """A binary column holds an internal format."""
    return sa.select(*(column for column in table.c if not isinstance(column.type, sa.LargeBinary)))


def _serialize_row(row: sa.RowMapping) -> bytes:
    # Column names are a subclass of `str`, which orjson otherwise rejects as keys.
    return orjson.dumps(dict(row), option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS)
