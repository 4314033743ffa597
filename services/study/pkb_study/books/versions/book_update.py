"""Moves a book to a new version of its file, keeping chapter ids, positions and progress."""

import hashlib
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.ids import generate_id
from pkb_study.books import chapter_store, page_store
from pkb_study.books.outline import MAX_TITLE_LENGTH, Section
from pkb_study.books.versions.alignment import UNMATCHED, align_words
from pkb_study.books.versions.word_index import WordIndex
from pkb_study.tables import Row, books, chapters, jobs, pages, sentences, texts, word_counts
from pkb_study.text.pagination import collapse_whitespace

# Stores one new chapter's pages and word counts, given its id.
StoreAnalysis = Callable[[sa.Connection, str], None]
# A new chapter's index, and an offset in it.
_Position = tuple[int, int]


@dataclass
class BookUpdate:
    """The alignment of a book's chapters with `sections`, computed outside any transaction."""

    book: Row
    sections: Sequence[Section]
    old_chapter_ids: list[str]
    # For each old chapter, the titles that it could have without being renamed by the learner.
    default_titles: list[set[str]]
    old: WordIndex
    new: WordIndex
    word_mapping: Sequence[int]
    # From an old chapter's index to the index of the new chapter that takes its id.
    chapter_mapping: dict[int, int]

    def apply(self, db: sa.Connection, job_id: str, analyses: Sequence[StoreAnalysis]) -> None:
        """Replace the chapters. Progress is read here, since reading went on during the job."""
        by_id = {r.id: r for r in db.execute(chapters.select().filter_by(book_id=self.book.id))}
        old_rows = {i: by_id[id] for i, id in enumerate(self.old_chapter_ids) if id in by_id}
        kept_rows = {new: old_rows[i] for i, new in self.chapter_mapping.items() if i in old_rows}
        ids = [
            kept_rows[i].id if i in kept_rows else generate_id() for i in range(len(self.sections))
        ]
        read_flags = self._map_read_flags(db, old_rows)
        positions, current_index = self._map_positions(db, old_rows)

        # Negative ordinals avoid a conflict with the unique constraint while rows are renumbered.
        book_chapters = chapters.update().filter_by(book_id=self.book.id)
        db.execute(book_chapters.values(ordinal=-chapters.c.ordinal))
        for index, (chapter_id, store_analysis) in enumerate(zip(ids, analyses, strict=True)):
            self._write_chapter(db, index, chapter_id, kept_rows.get(index), job_id)
            store_analysis(db, chapter_id)
            self._write_progress(db, index, chapter_id, read_flags, positions.get(index, 0))
        self._move_sentences(db, old_rows, ids)
        removed_ids = by_id.keys() - set(ids)
        db.execute(jobs.table.delete().where(jobs.c.resource_id.in_(removed_ids)))
        db.execute(chapters.delete().where(chapters.c.id.in_(removed_ids)))
        current_id = None if current_index is None else ids[current_index]
        db.execute(books.update().filter_by(id=self.book.id), {"current_chapter_id": current_id})

    def _map_position(self, old_index: int, offset: int) -> _Position | None:
        """Return where the word at `offset` is now or, if it was removed, where it would be."""
        chapter, word = self.old.chapters[old_index], self.old.find_word(old_index, offset)
        if word in chapter and self.word_mapping[word] != UNMATCHED:
            target = self.word_mapping[word]
        else:
            preceding = (self.word_mapping[i] for i in reversed(range(chapter.start, word)))
            target = next((i for i in preceding if i != UNMATCHED), UNMATCHED)
            if target == UNMATCHED:
                new_index = self.chapter_mapping.get(old_index)
                return None if new_index is None else (new_index, 0)
            if target + 1 in self.new.chapters[self.new.find_chapter(target)]:
                target += 1
        return self.new.find_chapter(target), self.new.get_offset(target)

    def _map_positions(
        self, db: sa.Connection, old_rows: dict[int, Row]
    ) -> tuple[dict[int, int], int | None]:
        """Return each new chapter's position by its index, and the current chapter's index."""
        mapped: dict[int, _Position] = {}
        for index, row in old_rows.items():
            if row.position == 0 and index in self.chapter_mapping:
                mapped[index] = self.chapter_mapping[index], 0
            elif position := self._map_position(index, row.position):
                mapped[index] = position
        positions = {index: offset for index, offset in mapped.values() if offset}
        current_id = db.scalar(sa.select(books.c.current_chapter_id).filter_by(id=self.book.id))
        current = next((index for index, row in old_rows.items() if row.id == current_id), None)
        if current is None or not mapped:
            return positions, None
        # If the current chapter was removed: the next that remains, or else the previous one.
        nearest = min((index for index in mapped if index >= current), default=max(mapped))
        new_index, offset = mapped[nearest]
        return positions | {new_index: offset}, new_index

    def _map_read_flags(self, db: sa.Connection, old_rows: dict[int, Row]) -> bytearray:
        """Return one byte for each new word: 1 if it was read in the old version."""
        read_flags = bytearray(len(self.new.words))
        for index, row in old_rows.items():
            read_pages = pages.select().filter_by(chapter_id=row.id).where(pages.c.words_read > 0)
            for page in db.execute(read_pages):
                bits = reversed(f"{page_store.decode_read_bitmap(page):b}")
                for word, bit in zip(self.old.pages[index][page.number - 1], bits, strict=False):
                    if bit == "1" and self.word_mapping[word] != UNMATCHED:
                        read_flags[self.word_mapping[word]] = 1
        return read_flags

    def _write_chapter(
        self, db: sa.Connection, index: int, chapter_id: str, old_row: Row | None, job_id: str
    ) -> None:
        title, original = self.sections[index].title, self.sections[index].text.encode()
        values = {
            "ordinal": index + 1,
            "title": title,
            "sha256": hashlib.sha256(original).hexdigest(),
            "size_bytes": len(original),
        }
        if old_row is None:
            keys = {"id": chapter_id, "book_id": self.book.id, "owner_id": self.book.owner_id}
            db.execute(chapters.insert(), values | keys | {"job_id": job_id})
        else:
            if old_row.title not in self.default_titles[self.old_chapter_ids.index(chapter_id)]:
                values["title"] = old_row.title
            db.execute(chapters.update().filter_by(id=chapter_id), values)
            for table in (texts, pages, word_counts):
                db.execute(table.delete().filter_by(chapter_id=chapter_id))
        db.execute(texts.insert(), {"chapter_id": chapter_id, "original": original})

    def _write_progress(
        self, db: sa.Connection, index: int, chapter_id: str, read_flags: bytearray, position: int
    ) -> None:
        words_read = 0
        for number, page in enumerate(self.new.pages[index], 1):
            flags = read_flags[page.start : page.stop]
            if any(flags):
                bitmap = int("".join(map(str, reversed(flags))), 2)
                page_row = pages.update().filter_by(chapter_id=chapter_id, number=number)
                db.execute(page_row, page_store.encode_read_bitmap(bitmap))
                words_read += bitmap.bit_count()
        values: dict[str, int | None] = {"words_read": words_read, "position": position}
        # A finished chapter that is now mostly unread text has to be read again.
        if 2 * words_read < len(self.new.chapters[index]):
            values["finished_at"] = None
        db.execute(chapters.update().filter_by(id=chapter_id), values)

    def _move_sentences(self, db: sa.Connection, old_rows: dict[int, Row], ids: list[str]) -> None:
        """Point each saved sentence's link at the same text. The sentence itself is unchanged."""
        old_indices = {row.id: index for index, row in old_rows.items()}
        book_chapters = sentences.select().where(sentences.c.chapter_id.in_(list(old_indices)))
        for row in db.execute(book_chapters).all():
            if position := self._map_position(old_indices[row.chapter_id], row.start):
                link = {"chapter_id": ids[position[0]], "start": position[1]}
                db.execute(sentences.update().filter_by(term_id=row.term_id), link)


def plan_update(
    database: Database, book: Row, sections: Sequence[Section]
) -> Generator[None, None, BookUpdate | None]:
    """Align the chapters of `book` with `sections`. Returns None if it has no chapters."""
    with database.read() as db:
        rows = db.execute(chapters.select().filter_by(book_id=book.id).order_by("ordinal")).all()
    if not rows:
        return None
    old, new, default_titles = WordIndex(), WordIndex(), []
    for row in rows:
        with database.read() as db:
            text = chapter_store.read_original_text(db, row.id).decode()
        lines = (collapse_whitespace(line)[:MAX_TITLE_LENGTH] for line in text.splitlines())
        default_titles.append({book.title, *(line for line in lines if line == row.title)})
        yield from old.add_chapter(text)
    for section in sections:
        yield from new.add_chapter(section.text)
    word_mapping = align_words(old.words, old.sentence_starts, new.words, new.sentence_starts)
    chapter_mapping = _match_by_text(old, new, word_mapping)
    unmatched = {s.title: i for i, s in enumerate(sections) if i not in chapter_mapping.values()}
    for index, row in enumerate(rows):
        if index not in chapter_mapping and row.title in unmatched:
            chapter_mapping[index] = unmatched.pop(row.title)
    ids = [row.id for row in rows]
    return BookUpdate(book, sections, ids, default_titles, old, new, word_mapping, chapter_mapping)


def _match_by_text(old: WordIndex, new: WordIndex, word_mapping: Sequence[int]) -> dict[int, int]:
    """Pair old and new chapter indices one to one, those that share the most words first."""
    new_indices = [index for index, chapter in enumerate(new.chapters) for _ in chapter]
    shared_word_counts = Counter(
        (old_index, new_indices[target])
        for old_index, chapter in enumerate(old.chapters)
        for target in word_mapping[chapter.start : chapter.stop]
        if target != UNMATCHED
    )
    old_by_new: dict[int, int] = {}
    mapping: dict[int, int] = {}
    for (old_index, new_index), _ in shared_word_counts.most_common():
        if old_index not in mapping and new_index not in old_by_new:
            mapping[old_index], old_by_new[new_index] = new_index, old_index
    return mapping
