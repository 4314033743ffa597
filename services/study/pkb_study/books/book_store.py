"""Creates, renames and deletes books and chapters, and enforces their quotas."""

import hashlib
import time
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from pkb.common.ids import generate_id
from pkb.common.jobs.table import SUCCEEDED
from pkb.common.settings import MIB
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.ingest_pb2 import FileInfo
from pkb.study.v1.books_pb2 import (
    CreateChapterRequest,
    CreationResult,
    RenameRequest,
)
from pkb.study.v1.study_pb2 import Ref
from pkb_study.books import chapter_store
from pkb_study.books.outline import MAX_TITLE_LENGTH
from pkb_study.tables import (
    Row,
    books,
    chapters,
    count_rows,
    get_owned_row,
    jobs,
)
from pkb_study.text.pagination import collapse_whitespace

PASTE_JOB_KIND, FILE_JOB_KIND = "paste", "file"

_MAX_CHAPTER_MIB = 4
_MAX_OWNER_MIB = 512
_MAX_BOOK_COUNT = _MAX_CHAPTER_COUNT = 2000


def create_chapter(db: sa.Connection, request: CreateChapterRequest) -> CreationResult:
    owner_id, size_bytes = request.owner_id, len(request.text)
    if size_bytes > _MAX_CHAPTER_MIB * MIB:
        raise PkbError(
            Reason.TOO_LARGE,
            "chapter_text_too_large",
            t"The text is over {_MAX_CHAPTER_MIB} MiB. Paste it as several chapters.",
        )
    if not request.text.decode().strip():
        raise PkbError(Reason.INVALID, "chapter_text_blank", t"There is no text to read.")
    book = Ref(owner_id=owner_id, id=request.book_id, collection_ids=request.collection_ids)
    existing_book = get_owned_row(db, books, book) if request.HasField("book_id") else None
    same_request = chapters.select().filter_by(owner_id=owner_id, request_id=request.request_id)
    if previous := db.execute(same_request).first():
        is_same_target = previous.book_id == book.id if existing_book else previous.ordinal == 1
        if not is_same_target or previous.sha256 != hashlib.sha256(request.text).hexdigest():
            raise PkbError(
                Reason.CONFLICT,
                "chapter_request_id_reused",
                t"This requestId was already used for other text.",
            )
        return CreationResult(
            book_id=previous.book_id, chapter_id=previous.id, job_id=previous.job_id, duplicate=True
        )
    if existing_book:
        _check_can_append(db, existing_book)
    check_text_quota(db, owner_id, size_bytes)
    title = _validate_title(request.title)
    if not existing_book:
        book.id = _insert_book(db, owner_id, title)
    chapter_id = generate_id()
    job_id = jobs.add(db, owner_id, PASTE_JOB_KIND, chapter_id, size_bytes)
    chapter_store.append_chapter(
        db, book, title, request.text, job_id, chapter_id=chapter_id, request_id=request.request_id
    )
    return CreationResult(book_id=book.id, chapter_id=chapter_id, job_id=job_id)


def create_book_from_file(
    db: sa.Connection, owner_id: str, file: FileInfo, collection_id: str
) -> CreationResult:
    query = sa.select(books.c.id, jobs.c.id).join(jobs.table, jobs.c.resource_id == books.c.id)
    # A copy has a new `document_id` shortly before its former document's book is updated.
    has_same_source = (books.c.document_id == file.document_id) | (books.c.file_id == file.id)
    if existing := db.execute(query.where(books.c.owner_id == owner_id, has_same_source)).first():
        return CreationResult(book_id=existing[0], job_id=existing[1], duplicate=True)
    title = collapse_whitespace(file.filename.rpartition(".")[0]) or file.filename
    source = {"file_id": file.id, "document_id": file.document_id, "collection_id": collection_id}
    book_id = _insert_book(db, owner_id, title[:MAX_TITLE_LENGTH], **source)
    return CreationResult(book_id=book_id, job_id=jobs.add(db, owner_id, FILE_JOB_KIND, book_id))


def queue_updates(db: sa.Connection, current_file_ids: Mapping[str, str]) -> None:
    """Queue a job for each book whose document has a new version. Its chapters stay readable."""
    query = books.select().where(books.c.document_id.in_(list(current_file_ids)))
    for book in db.execute(query).all():
        if (file_id := current_file_ids[book.document_id]) != book.file_id:
            db.execute(books.update().filter_by(id=book.id), {"file_id": file_id})
            obsolete = (jobs.c.resource_id == book.id, jobs.c.status != SUCCEEDED)
            db.execute(jobs.table.delete().where(*obsolete))
            jobs.add(db, book.owner_id, FILE_JOB_KIND, book.id)


def _insert_book(db: sa.Connection, owner_id: str, title: str, **source: str) -> str:
    if count_rows(db, books.c.owner_id == owner_id) >= _MAX_BOOK_COUNT:
        raise PkbError(
            Reason.TOO_LARGE,
            "book_limit_reached",
            t"You have {_MAX_BOOK_COUNT:,} books. Delete some first.",
        )
    book_id = generate_id()
    row = {"id": book_id, "owner_id": owner_id, "title": title} | source
    db.execute(books.insert(), row | {"created_at": time.time()})
    return book_id


def _check_can_append(db: sa.Connection, book: Row) -> None:
    if book.file_id:  # Deleting the file would also delete the pasted chapters.
        raise PkbError(
            Reason.CONFLICT,
            "book_from_file_not_appendable",
            t"Chapters cannot be added to a book made from a file.",
        )
    if count_rows(db, chapters.c.book_id == book.id) >= _MAX_CHAPTER_COUNT:
        raise PkbError(
            Reason.TOO_LARGE,
            "chapter_limit_reached",
            t"A book holds {_MAX_CHAPTER_COUNT:,} chapters at most.",
        )


def check_text_quota(db: sa.Connection, owner_id: str, added_bytes: int) -> None:
    used_bytes = db.scalar(
        sa.select(sa.func.sum(chapters.c.size_bytes)).filter_by(owner_id=owner_id)
    )
    if (used_bytes or 0) + added_bytes > _MAX_OWNER_MIB * MIB:
        raise PkbError(
            Reason.TOO_LARGE,
            "book_text_quota_exceeded",
            t"Your books may hold {_MAX_OWNER_MIB} MiB of text. Delete some first.",
        )


def _validate_title(raw_title: str) -> str:
    if title := collapse_whitespace(raw_title):
        return title
    raise PkbError(Reason.INVALID, "book_or_chapter_title_blank", t"The title is blank.")


def set_title(db: sa.Connection, table: sa.Table, request: RenameRequest) -> None:
    row = get_owned_row(db, table, request.ref)
    db.execute(table.update().filter_by(id=row.id), {"title": _validate_title(request.title)})


def delete_books(db: sa.Connection, book_ids: Collection[str]) -> None:
    chapter_ids = sa.select(chapters.c.id).where(chapters.c.book_id.in_(book_ids))
    is_book_job = jobs.c.resource_id.in_(book_ids) | jobs.c.resource_id.in_(chapter_ids)
    db.execute(jobs.table.delete().where(is_book_job))
    db.execute(books.delete().where(books.c.id.in_(book_ids)))


def delete_chapter(db: sa.Connection, ref: Ref) -> None:
    chapter = get_owned_row(db, chapters, ref)
    db.execute(jobs.table.delete().filter_by(resource_id=chapter.id))
    db.execute(chapters.delete().filter_by(id=chapter.id))
    book_update = books.update().filter_by(id=chapter.book_id, current_chapter_id=chapter.id)
    db.execute(book_update, {"current_chapter_id": None})
