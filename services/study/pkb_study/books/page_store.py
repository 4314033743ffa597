"""Reads a chapter's pages, and encodes which of a page's words have been read."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import orjson
import sqlalchemy as sa

from pkb.errors import PkbError, Reason
from pkb_study.books.reading_order import SourcePage
from pkb_study.tables import Row, count_rows, pages, texts
from pkb_study.text import words


@dataclass(frozen=True)
class PageText:
    number: int
    start: int
    text: str
    words_read: int

    def tokenize(self) -> list[words.Token]:
        """Return the page's tokens, with offsets in UTF-16 units from the chapter's start."""
        return words.tokenize(self.text, words.create_utf16_mapper(self.text, self.start))

    def to_text_index(self, offset: int) -> int:
        """Convert a UTF-16 `offset` in the chapter to an index into `text`."""
        prefix = self.text.encode("utf-16-le")[: 2 * (offset - self.start)]
        return len(prefix.decode("utf-16-le", "ignore"))


def get_page_by_number(db: sa.Connection, chapter_id: str, number: int) -> PageText:
    page_bytes = sa.func.substr(texts.c.original, pages.c.start_byte + 1, pages.c.size_bytes)
    row = db.execute(
        sa.select(pages.c.start, page_bytes.label("content"), pages.c.words_read)
        .join(texts, texts.c.chapter_id == pages.c.chapter_id)
        .where(pages.c.chapter_id == chapter_id, pages.c.number == number)
    ).first()
    if row is None:
        raise PkbError(Reason.NOT_FOUND, "chapter_page_not_found", t"There is no such page.")
    return PageText(number, row.start, bytes(row.content).decode(), row.words_read)


def get_page_at_offset(db: sa.Connection, chapter_id: str, offset: int) -> PageText:
    return get_page_by_number(db, chapter_id, count_pages(db, chapter_id, offset))


def count_pages(db: sa.Connection, chapter_id: str, offset: int | None = None) -> int:
    """Count the chapter's pages, up to and including the one that contains `offset` if given."""
    condition = sa.true() if offset is None else pages.c.start <= offset
    return count_rows(db, pages.c.chapter_id == chapter_id, condition)


def encode_source_pages(source_pages: Sequence[SourcePage], start: int, end: int) -> bytes | None:
    """Return the column value for the page from offset `start` to `end` of a chapter."""
    starts = [source_page.start for source_page in source_pages]
    first_index = max(bisect.bisect_right(starts, start) - 1, 0)
    covered = source_pages[first_index : bisect.bisect_left(starts, end)]
    return orjson.dumps([list(source_page) for source_page in covered]) if covered else None


def read_source_pages(db: sa.Connection, chapter_id: str, number: int) -> list[SourcePage]:
    query = sa.select(pages.c.source_pages).filter_by(chapter_id=chapter_id, number=number)
    return [SourcePage(*pair) for pair in orjson.loads(db.scalar(query) or b"[]")]


def decode_read_bitmap(page: Row) -> int:
    """Return an integer whose bit n is set if token n of `page` has been read."""
    if page.read_bitmap:
        return int.from_bytes(page.read_bitmap, "little")
    return (1 << int(page.words_read)) - 1


def encode_read_bitmap(read_bitmap: int) -> dict[str, int | bytes]:
    """Return the column values that store `read_bitmap` in a page's row."""
    packed = read_bitmap.to_bytes((read_bitmap.bit_length() + 7) // 8, "little")
    return {"words_read": read_bitmap.bit_count(), "read_bitmap": packed}
