"""A book prepared by the released version is correct after the upgrade."""

import orjson
import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.database.schema import migrate, upgrade
from pkb.study.v1.books_pb2 import GetPageRequest
from pkb.study.v1.study_pb2 import Ref
from pkb_study import tables
from pkb_study.books import reading, reanalysis, summaries
from pkb_study.vocabulary import term_store
from tests.study.test_store import claim_job

TEXT = b"My mother-in-law saw a heron."
RELEASED_COUNTS = dict.fromkeys(["my", "mother", "in", "law", "see", "a", "heron"], 1)
OWN_SENTENCE = "Herons eat frogs."


def insert_released_book(db):
    schema = sa.MetaData()

    def insert_row(table_name, **values):
        """Required columns that `values` omits get their type's zero value."""
        table = sa.Table(f"study_{table_name}", schema, autoload_with=db)
        defaults = {c.name: c.type.python_type() for c in table.c if not c.nullable}
        db.execute(table.insert(), defaults | values)

    insert_row("books", id="book", owner_id="ada", file_id="file")
    insert_row("jobs", id="job", owner_id="ada", kind="file", subject="book", status="succeeded")
    counts = {"size_bytes": len(TEXT), "words_read": 7}
    chapter = {"id": "chapter", "owner_id": "ada", "book_id": "book", "job_id": "job"}
    insert_row("chapters", word_count=7, **chapter, **counts)
    insert_row("texts", chapter_id="chapter", original=TEXT)
    insert_row("word_counts", chapter_id="chapter", by_family=orjson.dumps(RELEASED_COUNTS))
    insert_row("pages", chapter_id="chapter", number=1, **counts)
    for term_id, text, sentence in [
        ("compound", "mother-in-law", TEXT.decode()),
        ("heron", "heron", OWN_SENTENCE),
    ]:
        family = text.replace("-", " ")
        keys = {"family": family, "first_lemma": family.split()[0]}
        insert_row("terms", id=term_id, owner_id="ada", text=text, status="known", **keys)
        source = {"file_id": "file", "chapter_id": "chapter", "start": TEXT.decode().index(text)}
        insert_row("sentences", term_id=term_id, sentence=sentence, **source)


def test_released_book_is_recounted_and_own_sentences_are_detached(store_settings):
    database = Database(store_settings, "test")
    with database.write() as db:
        upgrade(db, "0001")
        insert_released_book(db)
    migrate(database)
    with database.write() as db:
        term_store.update_outdated_keys(db)
    job = claim_job(database, "chapter")
    assert job.kind == reanalysis.JOB_KIND
    list(reanalysis.reanalyze_chapter(database, job))

    with database.read() as db:
        access = {"owner_id": "ada", "collection_ids": ["ada"]}
        (chapter,) = summaries.get_book(db, Ref(id="book", **access)).chapters
        page = reading.get_page(db, GetPageRequest(chapter=Ref(id="chapter", **access)))
        sources = db.execute(sa.select(tables.sentences.c.sentence, tables.sentences.c.file_id))
        assert dict(sources.all()) == {TEXT.decode(): "file", OWN_SENTENCE: None}
    database.engine.dispose()
    assert (chapter.word_count, chapter.words_read, chapter.known_count) == (5, 5, 2)
    assert {mark.family for mark in page.marks} == {"mother-in-law", "heron"}
