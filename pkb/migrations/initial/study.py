"""The study service's tables."""

import sqlalchemy as sa
from alembic import op

from pkb.migrations.initial.jobs import create_job_table


def create_tables() -> None:
    create_job_table("study_jobs")
    _create_books()
    _create_vocabulary()
    _create_dictionaries()


def _part_of(table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{table}.id", ondelete="CASCADE")


def _create_books() -> None:
    op.create_table(
        "study_books",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("owner_id", sa.String(32), nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("file_id", sa.String(32)),
        sa.Column("current_chapter_id", sa.String(32)),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("read_at", sa.Double),
        sa.UniqueConstraint("owner_id", "file_id"),
    )
    op.create_table(
        "study_chapters",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("owner_id", sa.String(32), nullable=False),
        sa.Column("book_id", sa.String(32), _part_of("study_books"), nullable=False),
        sa.Column("ordinal", sa.Integer, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("request_id", sa.Text),
        sa.Column("job_id", sa.String(32), nullable=False),
        sa.Column("sha256", sa.String(64), nullable=False),
        sa.Column("size_bytes", sa.Integer, nullable=False),
        sa.Column("word_count", sa.Integer, nullable=False),
        sa.Column("words_read", sa.Integer, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("finished_at", sa.Double),
        sa.UniqueConstraint("book_id", "ordinal"),
        sa.UniqueConstraint("owner_id", "request_id"),
    )
    op.create_table(
        "study_texts",
        sa.Column("chapter_id", sa.String(32), _part_of("study_chapters"), primary_key=True),
        sa.Column("original", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "study_word_counts",
        sa.Column("chapter_id", sa.String(32), _part_of("study_chapters"), primary_key=True),
        sa.Column("by_family", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "study_pages",
        sa.Column("chapter_id", sa.String(32), _part_of("study_chapters"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("start", sa.Integer, nullable=False),
        sa.Column("start_byte", sa.Integer, nullable=False),
        sa.Column("size_bytes", sa.Integer, nullable=False),
        sa.Column("words_read", sa.Integer, nullable=False),
    )


def _create_vocabulary() -> None:
    op.create_table(
        "study_terms",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("owner_id", sa.String(32), nullable=False),
        sa.Column("family", sa.Text, nullable=False),
        sa.Column("first_lemma", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("meaning", sa.Text, nullable=False),
        sa.Column("rank", sa.Integer),
        sa.Column("due_at", sa.Double),
        sa.Column("card", sa.Text),
        sa.Column("daily", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("status_at", sa.Double, nullable=False),
        sa.UniqueConstraint("owner_id", "family"),
        sa.CheckConstraint("status IN ('learning', 'known', 'ignored')", name="status"),
    )
    op.create_index(None, "study_terms", ["owner_id", "first_lemma"])
    op.create_index(None, "study_terms", ["owner_id", "due_at"])
    op.create_table(
        "study_sentences",
        sa.Column("term_id", sa.String(32), _part_of("study_terms"), primary_key=True),
        sa.Column("sentence", sa.Text, nullable=False),
        sa.Column("file_id", sa.String(32), index=True),
        sa.Column(
            "chapter_id",
            sa.String(32),
            sa.ForeignKey("study_chapters.id", ondelete="SET NULL"),
            index=True,
        ),
        sa.Column("start", sa.Integer, nullable=False),
    )
    op.create_table(
        "study_answers",
        sa.Column("owner_id", sa.String(32), primary_key=True),
        sa.Column("request_id", sa.Text, primary_key=True),
        sa.Column("term_id", sa.String(32), nullable=False),
        sa.Column("grade", sa.Integer, nullable=False),
        sa.Column("answered_at", sa.Double, nullable=False),
    )
    op.create_table(
        "study_activity",
        sa.Column("owner_id", sa.String(32), primary_key=True),
        sa.Column("quarter", sa.Integer, primary_key=True),
        sa.Column("words_read", sa.Integer, nullable=False),
        sa.Column("reviews", sa.Integer, nullable=False),
    )


def _create_dictionaries() -> None:
    op.create_table(
        "study_dictionaries",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("live", sa.Boolean, nullable=False),
        sa.Column("entry_count", sa.Integer, nullable=False),
        sa.Column("skipped_count", sa.Integer, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "study_entries",
        sa.Column("dictionary_id", sa.String(32), _part_of("study_dictionaries"), primary_key=True),
        sa.Column("folded", sa.Text, primary_key=True),
        sa.Column("row", sa.Integer, primary_key=True),
        sa.Column("headword", sa.Text, nullable=False),
        sa.Column("phonetic", sa.Text, nullable=False),
        sa.Column("meaning", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
