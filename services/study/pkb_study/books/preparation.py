"""The jobs that analyze a chapter's text and make it ready.

Each writes its result in one transaction, and only if its job row still exists, so a book that
is deleted during the job leaves no text behind.
"""

from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field

import orjson
import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.jobs.scheduler import Progress, Steps
from pkb.common.jobs.table import Job
from pkb.common.settings import MIB
from pkb.errors import PkbError, Reason
from pkb.passage.v1.passage_pb2 import Evidence
from pkb.study.v1.study_pb2 import Ref
from pkb_study.books import chapter_store, outline, page_store
from pkb_study.books.book_store import check_text_quota
from pkb_study.books.reading_order import SourcePage
from pkb_study.books.versions.book_update import plan_update
from pkb_study.sources.ingest_client import IngestClient
from pkb_study.tables import books, chapters, jobs, pages, word_counts
from pkb_study.text import pagination, words

_MAX_FILE_TEXT_MIB = 16


@dataclass
class _Analysis:
    pages: list[dict[str, int | bytes | None]] = field(default_factory=list)
    form_counts: Counter[str] = field(default_factory=Counter)

    def store(self, db: sa.Connection, chapter_id: str) -> None:
        chapter = {"chapter_id": chapter_id}
        db.execute(pages.insert(), [page | chapter for page in self.pages])
        db.execute(word_counts.insert(), chapter | {"by_family": orjson.dumps(self.form_counts)})
        db.execute(
            chapters.update().filter_by(id=chapter_id), {"word_count": self.form_counts.total()}
        )


def _analyze_text(
    text: str, processed_length: int, total_length: int, source_pages: Sequence[SourcePage] = ()
) -> Generator[Progress, None, _Analysis]:
    """Paginate `text` and count its words, yielding progress after each page.

    The job covers `total_length` characters, of which `processed_length` precede `text`.
    """
    analysis = _Analysis()
    start = start_byte = 0
    for number, page in enumerate(pagination.split_pages(text), 1):
        size_bytes = len(page.encode())
        end = words.create_utf16_mapper(page, start)(len(page))
        analysis.pages.append(
            {
                "number": number,
                "start": start,
                "start_byte": start_byte,
                "size_bytes": size_bytes,
                "source_pages": page_store.encode_source_pages(source_pages, start, end),
            }
        )
        analysis.form_counts.update(words.count_forms(page))
        start = end
        start_byte += size_bytes
        processed_length += len(page)
        yield Progress(processed_length / max(total_length, 1))
    return analysis


def prepare_pasted_chapter(database: Database, job: Job) -> Steps:
    with database.read() as db:
        text = chapter_store.read_original_text(db, job.resource_id).decode()
    analysis = yield from _analyze_text(text, 0, len(text))
    with database.write() as db:
        if jobs.finish(db, job):
            analysis.store(db, job.resource_id)


def prepare_file_book(database: Database, ingest: IngestClient, job: Job) -> Steps:
    with database.read() as db:
        book = db.execute(books.select().filter_by(id=job.resource_id)).first()
    if book is None:
        return
    excerpts = yield from _read_excerpts(ingest, Ref(owner_id=job.owner_id, id=book.file_id))
    sections = list(outline.split_into_chapters(excerpts, book.title))
    processed_length, total_length = 0, sum(len(section.text) for section in sections)
    analyses = []
    for section in sections:
        analyses.append(
            (
                yield from _analyze_text(
                    section.text, processed_length, total_length, section.source_pages
                )
            )
        )
        processed_length += len(section.text)
    if not any(analysis.form_counts for analysis in analyses):
        raise PkbError(
            Reason.UNREADABLE, "book_file_has_no_english", t"This file has no English text to read."
        )
    update = yield from plan_update(database, book, sections)
    with database.write() as db:
        if not jobs.finish(db, job):
            return
        job_id = _merge_into_first_job(db, job)
        if update:
            update.apply(db, job_id, [analysis.store for analysis in analyses])
        else:
            ref = Ref(owner_id=job.owner_id, id=book.id)
            for (title, text, _), analysis in zip(sections, analyses, strict=True):
                analysis.store(
                    db, chapter_store.append_chapter(db, ref, title, text.encode(), job_id)
                )
        check_text_quota(db, job.owner_id, 0)


def _merge_into_first_job(db: sa.Connection, job: Job) -> str:
    """Return the id of the book's first successful job. A finished update's own row is deleted."""
    other_job_query = sa.select(jobs.c.id).where(
        jobs.c.resource_id == job.resource_id, jobs.c.id != job.id
    )
    if first_id := db.scalar(other_job_query):
        db.execute(jobs.table.delete().filter_by(id=job.id))
    return first_id or job.id


def _read_excerpts(ingest: IngestClient, file: Ref) -> Generator[None, None, list[Evidence]]:
    excerpts: list[Evidence] = []
    size_bytes = 0
    for batch in ingest.stream_excerpts(file):
        excerpts += batch
        size_bytes += sum(len(excerpt.evidence_text.encode()) for excerpt in batch)
        if size_bytes > _MAX_FILE_TEXT_MIB * MIB:
            raise PkbError(
                Reason.TOO_LARGE,
                "book_file_text_too_large",
                t"A book holds {_MAX_FILE_TEXT_MIB} MiB of a file's text. Split the file.",
            )
        yield None
    return excerpts
