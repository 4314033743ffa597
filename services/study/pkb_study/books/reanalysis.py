"""The job that updates a chapter prepared by an earlier release. A migration queues it."""

from collections import Counter

import orjson
import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.jobs.scheduler import Steps
from pkb.common.jobs.table import Job
from pkb.study.v1.study_pb2 import Ref
from pkb_study.books import chapter_store, page_store
from pkb_study.sources.ingest_client import IngestClient
from pkb_study.tables import Row, chapters, jobs, pages, sentences, terms, word_counts
from pkb_study.text import pagination, words
from pkb_study.vocabulary import quotations

JOB_KIND = "reanalyze"
QUOTATIONS_JOB_KIND = "quotations"


def reanalyze_chapter(database: Database, job: Job) -> Steps:
    """Recount the words of chapter `job.resource_id`, and detach the learner's own sentences."""
    with database.write() as db:
        _detach_own_sentences(db, job.resource_id)
        sha256 = db.scalar(sa.select(chapters.c.sha256).filter_by(id=job.resource_id))
        text = chapter_store.read_original_text(db, job.resource_id).decode()
    form_counts: Counter[str] = Counter()
    page_word_counts = []
    for page_text in pagination.split_pages(text):
        page_form_counts = words.count_forms(page_text)
        form_counts.update(page_form_counts)
        page_word_counts.append(page_form_counts.total())
        yield None
    with database.write() as db:
        # A new version of the chapter's file may have replaced the text meanwhile.
        is_current = sha256 == db.scalar(sa.select(chapters.c.sha256).filter_by(id=job.resource_id))
        if jobs.finish(db, job) and is_current:
            _store_counts(db, job.resource_id, form_counts, page_word_counts)


def _store_counts(
    db: sa.Connection, chapter_id: str, form_counts: Counter[str], page_word_counts: list[int]
) -> None:
    for number, word_count in enumerate(page_word_counts, 1):
        page = pages.update().filter_by(chapter_id=chapter_id, number=number)
        db.execute(page.where(pages.c.words_read > word_count), {"words_read": word_count})
    words_read = sa.select(sa.func.sum(pages.c.words_read)).filter_by(chapter_id=chapter_id)
    totals = {"word_count": form_counts.total(), "words_read": db.scalar(words_read) or 0}
    db.execute(chapters.update().filter_by(id=chapter_id), totals)
    by_family = {"by_family": orjson.dumps(form_counts)}
    db.execute(word_counts.update().filter_by(chapter_id=chapter_id), by_family)


def _detach_own_sentences(db: sa.Connection, chapter_id: str) -> None:
    from_file = (sentences.c.chapter_id == chapter_id) & sentences.c.file_id.is_not(None)
    for row in db.execute(sa.select(sentences, terms.c.text).join(terms).where(from_file)).all():
        page = page_store.get_page_at_offset(db, chapter_id, row.start)
        original = pagination.extract_sentence(page.text, page.to_text_index(row.start))
        is_quotation = quotations.is_quotation(row.sentence, original, row.text)
        _store_quotation(db, row, original if is_quotation else None)


def _store_quotation(db: sa.Connection, row: Row, quotation: str | None) -> None:
    """Detach `row` from its file if `quotation` is None. A row that has changed is skipped."""
    unchanged = sentences.update().filter_by(
        term_id=row.term_id, sentence=row.sentence, file_id=row.file_id
    )
    db.execute(unchanged, {"quotation": quotation} if quotation else quotations.NO_SOURCE_FILE)


def match_quotations(database: Database, ingest: IngestClient, job: Job) -> Steps:
    """Compare the sentences without a chapter with the text of their file, `job.resource_id`."""
    query = sa.select(sentences, terms.c.text).join(terms)
    query = query.where(sentences.c.file_id == job.resource_id, sentences.c.chapter_id.is_(None))
    with database.read() as db:
        rows = db.execute(query).all()
    row_words = [quotations.collect_words(row.sentence) for row in rows]
    # By term id: the number of shared words and the file's sentence, for the best match.
    matches: dict[str, tuple[int, str]] = {}
    for batch in (
        ingest.stream_excerpts(Ref(owner_id=job.owner_id, id=job.resource_id)) if rows else ()
    ):
        for text in (excerpt.evidence_text for excerpt in batch):
            for start, end in pagination.iter_sentence_spans(text):
                original = pagination.collapse_whitespace(text[start:end])
                original_words = quotations.collect_words(original)
                for row, saved_words in zip(rows, row_words, strict=True):
                    shared_count = len(saved_words & original_words)
                    if (
                        shared_count > matches.get(row.term_id, (0, ""))[0]
                        and 2 * shared_count >= min(len(saved_words), len(original_words))
                        and quotations.is_quotation(row.sentence, original, row.text)
                    ):
                        matches[row.term_id] = shared_count, original
            yield None
    with database.write() as db:
        if jobs.finish(db, job):
            for row in rows:
                _store_quotation(db, row, matches.get(row.term_id, (0, None))[1])
