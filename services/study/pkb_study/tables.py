"""Study's tables. Text that can hold NUL, which PostgreSQL rejects, is stored as UTF-8 bytes."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from pkb.common.database.engine import create_metadata
from pkb.common.jobs.table import JobTable
from pkb.errors import PkbError, Reason
from pkb.messages import create_message
from pkb.study.v1.study_pb2 import Ref

Row = sa.Row[*tuple[Any, ...]]

# The length of a list that one `IN` condition takes.
MAX_SQL_PARAMETERS = 500

metadata = create_metadata()
jobs = JobTable("study_jobs", metadata)


def _create_parent_key(parent_table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{parent_table}.id", ondelete="CASCADE")


books = sa.Table(
    "study_books",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("owner_id", sa.String(32), nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    # The document that the book follows, and that document's current version.
    sa.Column("document_id", sa.String(32), index=True),
    sa.Column("file_id", sa.String(32)),
    sa.Column("collection_id", sa.String(32)),
    sa.Column("current_chapter_id", sa.String(32)),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("read_at", sa.Double),
    sa.UniqueConstraint("owner_id", "file_id"),
)

chapters = sa.Table(
    "study_chapters",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("owner_id", sa.String(32), nullable=False),
    sa.Column("book_id", sa.String(32), _create_parent_key("study_books"), nullable=False),
    sa.Column("ordinal", sa.Integer, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("request_id", sa.Text),
    sa.Column("job_id", sa.String(32), nullable=False),
    sa.Column("sha256", sa.String(64), nullable=False),
    sa.Column("size_bytes", sa.Integer, nullable=False),
    sa.Column("word_count", sa.Integer, nullable=False, default=0),
    sa.Column("words_read", sa.Integer, nullable=False, default=0),
    sa.Column("position", sa.Integer, nullable=False, default=0),
    sa.Column("finished_at", sa.Double),
    sa.UniqueConstraint("book_id", "ordinal"),
    sa.UniqueConstraint("owner_id", "request_id"),
)

# `texts` and `word_counts` are separate from `chapters`, whose row is rewritten on every scroll.
texts = sa.Table(
    "study_texts",
    metadata,
    sa.Column("chapter_id", sa.String(32), _create_parent_key("study_chapters"), primary_key=True),
    sa.Column("original", sa.LargeBinary, nullable=False),
)

word_counts = sa.Table(
    "study_word_counts",
    metadata,
    sa.Column("chapter_id", sa.String(32), _create_parent_key("study_chapters"), primary_key=True),
    # A JSON object: the result of `words.count_forms`.
    sa.Column("by_family", sa.LargeBinary, nullable=False),
)

pages = sa.Table(
    "study_pages",
    metadata,
    sa.Column("chapter_id", sa.String(32), _create_parent_key("study_chapters"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("start", sa.Integer, nullable=False),
    sa.Column("start_byte", sa.Integer, nullable=False),
    sa.Column("size_bytes", sa.Integer, nullable=False),
    sa.Column("words_read", sa.Integer, nullable=False, default=0),
    # Little-endian: bit n is set once token n is read. Null means the first `words_read` tokens.
    sa.Column("read_bitmap", sa.LargeBinary),
    # A JSON array of `SourcePage` pairs. Null unless the book's file has pages or slides.
    sa.Column("source_pages", sa.LargeBinary),
)

terms = sa.Table(
    "study_terms",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("owner_id", sa.String(32), nullable=False),
    # See `headwords`.
    sa.Column("family", sa.Text, nullable=False),
    sa.Column("lemmatizer_version", sa.Integer, nullable=False, server_default="0"),
    sa.Column("first_lemma", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("meaning", sa.Text, nullable=False),
    # Its rank in the frequency list. Null unless that list is the only reason that it is known.
    sa.Column("rank", sa.Integer),
    # Null unless it is under review.
    sa.Column("due_at", sa.Double),
    # The FSRS card state, as JSON. Null until the first review.
    sa.Column("card", sa.Text),
    # If true, it is due from the local midnight before `due_at`. False for intervals of minutes.
    sa.Column("daily", sa.Boolean, nullable=False, default=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("status_at", sa.Double, nullable=False),
    sa.UniqueConstraint("owner_id", "family"),
    sa.CheckConstraint("status IN ('learning', 'known', 'ignored')", name="status"),
    sa.Index(None, "owner_id", "first_lemma"),
    sa.Index(None, "owner_id", "due_at"),
)

sentences = sa.Table(
    "study_sentences",
    metadata,
    sa.Column("term_id", sa.String(32), _create_parent_key("study_terms"), primary_key=True),
    sa.Column("sentence", sa.Text, nullable=False),
    # The file that `sentence` is quoted from.
    sa.Column("file_id", sa.String(32), index=True),
    sa.Column("document_id", sa.String(32), index=True),
    sa.Column("collection_id", sa.String(32)),
    # The file's text that `sentence` was edited from. Null if `sentence` is unedited.
    sa.Column("quotation", sa.Text),
    sa.Column(
        "chapter_id",
        sa.String(32),
        sa.ForeignKey("study_chapters.id", ondelete="SET NULL"),
        index=True,
    ),
    sa.Column("start", sa.Integer, nullable=False, default=0),
)

import_changes = sa.Table(
    "study_import_changes",
    metadata,
    sa.Column("term_id", sa.String(32), _create_parent_key("study_terms"), primary_key=True),
    sa.Column("import_id", sa.String(32), primary_key=True),
    # Null if the import added the term; otherwise the key that the import moved it from.
    sa.Column("previous_family", sa.Text),
)

# The lists that a collection's owner offers to its members.
word_lists = sa.Table(
    "study_word_lists",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("collection_id", sa.String(32), nullable=False, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("word_count", sa.Integer, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("file", sa.LargeBinary, nullable=False),
)

cards = sa.Table(
    "study_cards",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("owner_id", sa.String(32), nullable=False),
    sa.Column("request_id", sa.Text, nullable=False),
    sa.Column("kind", sa.String(16), nullable=False),
    # What the learner wrote.
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("answer", sa.Text, nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    # The columns from here to `location` are erased with the file.
    sa.Column("text", sa.Text, nullable=False),
    # A JSON array of the `[start, end]` ranges that a cloze hides.
    sa.Column("gaps", sa.Text, nullable=False),
    sa.Column("collection_id", sa.String(32)),
    sa.Column("document_id", sa.String(32), index=True),
    # The document's current version.
    sa.Column("file_id", sa.String(32), index=True),
    # The `TextAnchor` from the version that the card was made of, and its latest `TextLocation`.
    sa.Column("anchor", sa.LargeBinary),
    sa.Column("location", sa.LargeBinary),
    # As in `terms`.
    sa.Column("due_at", sa.Double),
    sa.Column("card", sa.Text),
    sa.Column("daily", sa.Boolean, nullable=False, default=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.UniqueConstraint("owner_id", "request_id"),
    sa.Index(None, "owner_id", "due_at"),
)

answers = sa.Table(
    "study_answers",
    metadata,
    sa.Column("owner_id", sa.String(32), primary_key=True),
    sa.Column("request_id", sa.Text, primary_key=True),
    # The id of a row of `terms` or of `cards`.
    sa.Column("term_id", sa.String(32), nullable=False),
    sa.Column("grade", sa.Integer, nullable=False),
    sa.Column("answered_at", sa.Double, nullable=False),
)

activity = sa.Table(
    "study_activity",
    metadata,
    sa.Column("owner_id", sa.String(32), primary_key=True),
    # Quarter hours since the Unix epoch. In every time zone, midnight is on a quarter hour.
    sa.Column("quarter", sa.Integer, primary_key=True),
    sa.Column("words_read", sa.Integer, nullable=False),
    sa.Column("reviews", sa.Integer, nullable=False),
)

dictionaries = sa.Table(
    "study_dictionaries",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    # False while its entries are being inserted or deleted, and once it is replaced.
    sa.Column("live", sa.Boolean, nullable=False),
    # Set while it is retained so that the import that replaced it can be undone.
    sa.Column("replaced_by_id", sa.String(32)),
    sa.Column("entry_count", sa.Integer, nullable=False, default=0),
    sa.Column("skipped_count", sa.Integer, nullable=False, default=0),
    sa.Column("created_at", sa.Double, nullable=False),
)

entries = sa.Table(
    "study_entries",
    metadata,
    sa.Column(
        "dictionary_id", sa.String(32), _create_parent_key("study_dictionaries"), primary_key=True
    ),
    sa.Column("folded", sa.Text, primary_key=True),
    sa.Column("row", sa.Integer, primary_key=True),
    sa.Column("headword", sa.Text, nullable=False),
    sa.Column("phonetic", sa.Text, nullable=False),
    sa.Column("meaning", sa.Text, nullable=False),
    sqlite_with_rowid=False,
)


_NOT_FOUND_MESSAGES = {
    books: create_message("book_not_found", t"There is no such book."),
    chapters: create_message("chapter_not_found", t"There is no such chapter."),
    terms: create_message("term_not_found", t"There is no such word."),
    jobs.table: create_message("study_job_not_found", t"There is no such job."),
}


def count_rows(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> int:
    return db.execute(sa.select(sa.func.count()).where(*conditions)).scalar_one()


def build_source_condition(
    table: sa.Table, collection_ids: Iterable[str]
) -> sa.ColumnElement[bool]:
    """Match the rows of `table` that come from no file, or from one in `collection_ids`."""
    return table.c.collection_id.is_(None) | table.c.collection_id.in_(list(collection_ids))


def build_access_condition(
    table: sa.Table, owner_id: str, collection_ids: Iterable[str]
) -> sa.ColumnElement[bool]:
    """Match the rows of `owner_id`, except those made of a file outside `collection_ids`.

    This hides them from the moment that access ends, which is before they are erased.
    """
    is_owned = table.c.owner_id == owner_id
    if "collection_id" in table.c:
        return is_owned & build_source_condition(table, collection_ids)
    if table is not chapters and table is not jobs.table:
        return is_owned
    book_id = chapters.c.book_id if table is chapters else jobs.c.resource_id
    is_hidden = (books.c.id == book_id) & ~build_source_condition(books, collection_ids)
    return is_owned & ~sa.exists().where(is_hidden)


def get_owned_row(db: sa.Connection, table: sa.Table, ref: Ref) -> Row:
    """Return the row with `ref.id`. Raises NOT_FOUND if it is absent or not accessible."""
    is_accessible = build_access_condition(table, ref.owner_id, ref.collection_ids)
    query = table.select().where(table.c.id == ref.id, is_accessible)
    row = db.execute(query).first() if ref.id.isalnum() else None
    if row is None:
        raise PkbError(Reason.NOT_FOUND, _NOT_FOUND_MESSAGES[table])
    return row
