"""Serves a chapter's pages, and records the reading position and the words read."""

import bisect
import time
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.study.v1.books_pb2 import (
    FinishPageRequest,
    GetPageRequest,
    Page,
    ReadTokensRequest,
    SetPositionRequest,
    Tokens,
)
from pkb_study.books import chapter_store, page_store
from pkb_study.books.page_store import PageText
from pkb_study.review import progress
from pkb_study.tables import Row, books, chapters, pages
from pkb_study.text import pagination, words
from pkb_study.vocabulary import term_queries, term_store


def get_page(db: sa.Connection, request: GetPageRequest) -> Page:
    chapter = chapter_store.get_ready_chapter(db, request.chapter)
    if request.HasField("number"):
        page_text = page_store.get_page_by_number(db, chapter.id, request.number)
    else:
        offset = request.offset if request.HasField("offset") else chapter.position
        page_text = page_store.get_page_at_offset(db, chapter.id, offset)
    tokens = page_text.tokenize()
    to_utf16 = words.create_utf16_mapper(page_text.text, page_text.start)
    book = db.execute(books.select().filter_by(id=chapter.book_id)).one()
    source_pages = page_store.read_source_pages(db, chapter.id, page_text.number)
    return Page(
        chapter=chapter_store.get_chapter(db, request.chapter),
        book_title=book.title,
        number=page_text.number,
        page_count=page_store.count_pages(db, chapter.id),
        start=page_text.start,
        text=page_text.text,
        paragraph_starts=map(to_utf16, pagination.find_paragraph_starts(page_text.text)),
        tokens=_pack_tokens(tokens),
        marks=term_queries.iter_term_summaries(db, chapter.owner_id, tokens),
        position=chapter.position,
        file_id=book.file_id,
        source_pages=[Page.SourcePage(start=start, page=page) for start, page in source_pages],
    )


def stream_tokens(database: Database, request: ReadTokensRequest) -> Iterator[Tokens]:
    """Yield the tokens page by page. No transaction is open while the caller consumes them."""
    with database.read() as db:
        chapter_id = chapter_store.get_ready_chapter(db, request.chapter).id
        first_page = page_store.count_pages(db, chapter_id, request.start)
        last_page = page_store.count_pages(db, chapter_id, request.end)
    for number in range(first_page, last_page + 1):
        with database.read() as db:
            page_text = page_store.get_page_by_number(db, chapter_id, number)
        yield _pack_tokens(
            [t for t in page_text.tokenize() if request.start <= t.start < request.end]
        )


def _pack_tokens(tokens: Sequence[words.Token]) -> Tokens:
    texts, lemmas, starts, ends = zip(*tokens, strict=True) if tokens else ((), (), (), ())
    return Tokens(texts=texts, lemmas=lemmas, starts=starts, ends=ends)


def set_position(db: sa.Connection, request: SetPositionRequest) -> None:
    chapter = chapter_store.get_ready_chapter(db, request.chapter)
    page_text = page_store.get_page_at_offset(db, chapter.id, request.offset)
    token_starts = [token.start for token in page_text.tokenize()]
    read_bitmap = 0
    for read_range in request.read_ranges:
        first = bisect.bisect_left(token_starts, read_range.start)
        end = bisect.bisect_left(token_starts, read_range.end, lo=first)
        read_bitmap |= (1 << end) - (1 << first)
    _mark_as_read(db, chapter, page_text, read_bitmap)
    if not request.is_glance:
        _save_position(db, chapter, request.offset)
        return
    if page_text.number == page_store.count_pages(db, chapter.id, chapter.position):
        db.execute(chapters.update().filter_by(id=chapter.id), {"position": request.offset})
    current_id = sa.func.coalesce(books.c.current_chapter_id, chapter.id)
    book = books.update().filter_by(id=chapter.book_id)
    db.execute(book.values(current_chapter_id=current_id, read_at=time.time()))


def finish_page(db: sa.Connection, request: FinishPageRequest) -> None:
    chapter = chapter_store.get_ready_chapter(db, request.chapter)
    page_text = page_store.get_page_by_number(db, chapter.id, request.number)
    tokens = page_text.tokenize()
    _mark_as_read(db, chapter, page_text, (1 << len(tokens)) - 1)
    if request.know_the_rest:
        remaining_terms = (term_store.NewTerm(token.text, token.lemma, "known") for token in tokens)
        term_store.add_missing_terms(db, chapter.owner_id, remaining_terms)
    if page_text.number < page_store.count_pages(db, chapter.id):
        _save_position(
            db,
            chapter,
            words.create_utf16_mapper(page_text.text, page_text.start)(len(page_text.text)),
        )
        return
    _save_position(db, chapter, 0, chapter_store.get_chapter(db, request.chapter).next_chapter_id)
    unfinished = chapters.update().filter_by(id=chapter.id, finished_at=None)
    db.execute(unfinished, {"finished_at": time.time()})


def _mark_as_read(db: sa.Connection, chapter: Row, page_text: PageText, read_bitmap: int) -> None:
    """Count the tokens whose bits are set in `read_bitmap`, each at most once."""
    key = {"chapter_id": chapter.id, "number": page_text.number}
    read_bitmap |= page_store.decode_read_bitmap(db.execute(pages.select().filter_by(**key)).one())
    if (newly_read_count := read_bitmap.bit_count() - page_text.words_read) > 0:
        values = page_store.encode_read_bitmap(read_bitmap)
        db.execute(pages.update().filter_by(**key), values)
        total = {"words_read": chapter.words_read + newly_read_count}
        db.execute(chapters.update().filter_by(id=chapter.id), total)
        progress.record_activity(db, chapter.owner_id, words_read=newly_read_count)


def _save_position(
    db: sa.Connection, chapter: Row, position: int, next_chapter_id: str = ""
) -> None:
    db.execute(chapters.update().filter_by(id=chapter.id), {"position": position})
    values = {"current_chapter_id": next_chapter_id or chapter.id, "read_at": time.time()}
    db.execute(books.update().filter_by(id=chapter.book_id), values)
