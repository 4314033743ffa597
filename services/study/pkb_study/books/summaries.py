"""Reads books with their job status, word counts and reading progress."""

from collections.abc import Iterable

import orjson
import sqlalchemy as sa

from pkb.common.jobs.table import SUCCEEDED
from pkb.common.timestamps import format_timestamp
from pkb.study.v1.books_pb2 import (
    Book,
    Chapter,
    ListBooksRequest,
)
from pkb.study.v1.study_pb2 import Ref
from pkb_study.books import chapter_store
from pkb_study.books.chapter_store import API_STATUS_BY_JOB_STATUS, CHAPTERS_WITH_JOBS
from pkb_study.books.job_status import build_job_message
from pkb_study.tables import (
    Row,
    books,
    build_access_condition,
    chapters,
    get_owned_row,
    jobs,
    terms,
    word_counts,
)


def list_books(db: sa.Connection, request: ListBooksRequest) -> list[Book]:
    recent_first = sa.func.coalesce(books.c.read_at, books.c.created_at).desc()
    condition = build_access_condition(books, request.owner_id, request.collection_ids)
    rows = db.execute(books.select().where(condition).order_by(recent_first)).all()
    return _build_summaries(db, rows, condition)


def get_book(db: sa.Connection, ref: Ref) -> Book:
    (book,) = _build_summaries(db, [get_owned_row(db, books, ref)], books.c.id == ref.id)
    book.chapters.extend(chapter_store.list_chapters(db, book.id))
    _set_status_counts(db, ref, book.chapters)
    return book


def _build_summaries(
    db: sa.Connection, rows: Iterable[Row], condition: sa.ColumnElement[bool]
) -> list[Book]:
    books_by_id = {
        row.id: Book(
            id=row.id,
            title=row.title,
            file_id=row.file_id,
            created_at=format_timestamp(row.created_at),
            read_at=row.read_at and format_timestamp(row.read_at),
            current_chapter_id=row.current_chapter_id,
        )
        for row in rows
    }
    book_jobs = jobs.table.select().join(books, books.c.id == jobs.c.resource_id).where(condition)
    # An update that is pending or has failed sorts last, and is the one reported.
    for job in db.execute(book_jobs.order_by(jobs.c.status != SUCCEEDED)):
        books_by_id[job.resource_id].job.CopyFrom(build_job_message(job, job.resource_id))
    totals = (
        sa.select(books.c.id, jobs.c.status, sa.func.count(), sa.func.count(chapters.c.finished_at))
        .add_columns(sa.func.sum(chapters.c.word_count), sa.func.sum(chapters.c.words_read))
        .select_from(CHAPTERS_WITH_JOBS.join(books, books.c.id == chapters.c.book_id))
        .where(condition)
        .group_by(books.c.id, jobs.c.status)
    )
    for book_id, status, chapter_count, finished_count, word_count, words_read in db.execute(
        totals
    ):
        book = books_by_id[book_id]
        setattr(book.chapter_counts, API_STATUS_BY_JOB_STATUS[status], chapter_count)
        book.chapter_count += chapter_count
        book.finished_count += finished_count
        book.word_count += word_count
        book.words_read += words_read
    return list(books_by_id.values())


def _set_status_counts(db: sa.Connection, book: Ref, chapter_messages: Iterable[Chapter]) -> None:
    status_query = sa.select(terms.c.family, terms.c.status).filter_by(owner_id=book.owner_id)
    statuses = dict(db.execute(status_query).all())
    chapters_by_id = {chapter.id: chapter for chapter in chapter_messages}
    counts_query = word_counts.select().join(chapters).where(chapters.c.book_id == book.id)
    for chapter_id, by_family in db.execute(counts_query):
        totals = dict.fromkeys(("new", "learning", "known", "ignored"), 0)
        for keys, word_count in orjson.loads(by_family).items():
            totals[next(filter(None, map(statuses.get, keys.split())), "new")] += word_count
        chapters_by_id[chapter_id].known_count = totals["known"] + totals["ignored"]
        chapters_by_id[chapter_id].learning_count = totals["learning"]
