"""Stores and reads a chapter's row and its original text."""

import hashlib

import sqlalchemy as sa

from pkb.common.ids import generate_id
from pkb.common.jobs.table import FAILED, QUEUED, RUNNING, SUCCEEDED
from pkb.common.timestamps import format_timestamp
from pkb.errors import PkbError, Reason
from pkb.study.v1.books_pb2 import Chapter
from pkb.study.v1.study_pb2 import Ref
from pkb_study.tables import Row, chapters, get_owned_row, jobs, texts

API_STATUS_BY_JOB_STATUS = {
    QUEUED: "pending",
    RUNNING: "processing",
    SUCCEEDED: "ready",
    FAILED: "failed",
}

CHAPTERS_WITH_JOBS = chapters.join(jobs.table, jobs.c.id == chapters.c.job_id)
_CHAPTER_QUERY = sa.select(chapters, jobs.c.status, jobs.c.error).select_from(CHAPTERS_WITH_JOBS)


def append_chapter(
    db: sa.Connection,
    book: Ref,
    title: str,
    original: bytes,
    job_id: str,
    *,
    chapter_id: str | None = None,
    request_id: str | None = None,
) -> str:
    """Insert a chapter after the last one of `book`, and return its id."""
    chapter_id = chapter_id or generate_id()
    last_ordinal = db.scalar(sa.select(sa.func.max(chapters.c.ordinal)).filter_by(book_id=book.id))
    row = {
        "id": chapter_id,
        "owner_id": book.owner_id,
        "book_id": book.id,
        "ordinal": (last_ordinal or 0) + 1,
        "title": title,
        "request_id": request_id,
        "job_id": job_id,
        "sha256": hashlib.sha256(original).hexdigest(),
        "size_bytes": len(original),
    }
    db.execute(chapters.insert(), row)
    db.execute(texts.insert(), {"chapter_id": chapter_id, "original": original})
    return chapter_id


def list_chapters(db: sa.Connection, book_id: str) -> list[Chapter]:
    rows = db.execute(_CHAPTER_QUERY.where(chapters.c.book_id == book_id).order_by("ordinal")).all()
    ids = ["", *(row.id for row in rows), ""]
    return [
        _build_message(row, *neighbor_ids)
        for row, *neighbor_ids in zip(rows, ids, ids[2:], strict=False)
    ]


def get_chapter(db: sa.Connection, ref: Ref) -> Chapter:
    row = db.execute(
        _CHAPTER_QUERY.where(chapters.c.id == get_owned_row(db, chapters, ref).id)
    ).one()
    ordinal = chapters.c.ordinal
    sibling_query = sa.select(chapters.c.id).where(chapters.c.book_id == row.book_id).limit(1)
    previous_id = db.scalar(sibling_query.where(ordinal < row.ordinal).order_by(ordinal.desc()))
    next_id = db.scalar(sibling_query.where(ordinal > row.ordinal).order_by(ordinal))
    return _build_message(row, previous_id or "", next_id or "")


def _build_message(row: Row, previous_id: str, next_id: str) -> Chapter:
    return Chapter(
        id=row.id,
        book_id=row.book_id,
        title=row.title,
        job_id=row.job_id,
        status=API_STATUS_BY_JOB_STATUS[row.status],
        error=row.error,
        previous_chapter_id=previous_id,
        next_chapter_id=next_id,
        sha256=row.sha256,
        word_count=row.word_count,
        words_read=row.words_read,
        finished_at=row.finished_at and format_timestamp(row.finished_at),
    )


def get_ready_chapter(db: sa.Connection, ref: Ref) -> Row:
    chapter = get_owned_row(db, chapters, ref)
    if db.scalar(sa.select(jobs.c.status).filter_by(id=chapter.job_id)) != SUCCEEDED:
        raise PkbError(
            Reason.CONFLICT, "chapter_not_ready", t"This chapter is not ready to be read."
        )
    return chapter


def read_original_text(db: sa.Connection, chapter_id: str) -> bytes:
    """Return the chapter's text in UTF-8, or no bytes if the chapter was deleted."""
    return db.scalar(sa.select(texts.c.original).filter_by(chapter_id=chapter_id)) or b""
