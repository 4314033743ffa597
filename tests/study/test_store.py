"""Study's domain functions on each database backend, including races with a file's deletion."""

import datetime
import time
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from pkb.common.jobs.table import QUEUED, RUNNING, Job
from pkb.errors import PkbError
from pkb.ingest.v1.ingest_pb2 import FileInfo
from pkb.passage.v1.passage_pb2 import Evidence
from pkb.study.v1 import books_pb2, vocabulary_pb2
from pkb.study.v1.study_pb2 import DeleteReferencesRequest, Ref
from pkb_study import erasure, tables
from pkb_study.books import book_store, preparation, reading, summaries
from pkb_study.dictionaries import dictionary_store, lookup
from pkb_study.review import progress, scheduler
from pkb_study.review.days import Calendar
from pkb_study.sources.file_references import FileReferences
from pkb_study.vocabulary import frequency_list, term_edits, term_imports, term_queries, term_store
from pkb_study.vocabulary.trash import Trash

FILE = Ref(owner_id="ada", id="diary")
DELETION = DeleteReferencesRequest(document_ids=["diary"], file_ids=["diary"])


def claim_job(database, resource_id):
    with database.write() as db:
        row = db.execute(tables.jobs.table.select().filter_by(resource_id=resource_id)).first()
        tables.jobs.update_if_status(db, row.id, QUEUED, status=RUNNING)
    return Job(row.id, row.owner_id, row.kind, resource_id, 0, 1, 0)


def count_rows_by_table(database):
    with database.read() as db:
        return {
            name: db.scalar(sa.select(sa.func.count()).select_from(table))
            for name, table in tables.metadata.tables.items()
        }


def populate_study_tables(database, owner):
    create_request = books_pb2.CreateChapterRequest(
        owner_id=owner, request_id="r", title="T", text="😀\0 Two geese flew.".encode()
    )
    with database.write() as db:
        created = book_store.create_chapter(db, create_request)
    list(preparation.prepare_pasted_chapter(database, claim_job(database, created.chapter_id)))
    chapter = Ref(owner_id=owner, id=created.chapter_id)
    save = vocabulary_pb2.SaveTermRequest(owner_id=owner, text="geese", status="learning")
    save.in_chapter.chapter_id, save.in_chapter.offset = chapter.id, 8
    today = Calendar.from_zone_name("UTC", time.time() + 1)
    with database.write() as db:
        term = term_edits.save_term(db, save)
        assert (term.sentence.before, term.sentence.term) == ("😀 Two ", "geese")
        assert reading.get_page(db, books_pb2.GetPageRequest(chapter=chapter)).tokens.starts == [
            4,
            8,
            14,
        ]
        reading.finish_page(db, books_pb2.FinishPageRequest(chapter=chapter, number=1))
        frequency_list.set_known_word_count(db, owner, 500)
        term_imports.import_terms(
            db, owner, [term_store.NewTerm("quillwort", "quillwort", "known")]
        )
        review = {"owner_id": owner, "request_id": "r", "term_id": term.id, "grade": 4}
        scheduler.review_card(db, vocabulary_pb2.ReviewCardRequest(**review), today)
        assert scheduler.list_due_cards(db, owner, today).total == 0
        assert progress.get_progress(db, owner, today).words_read == 3
        assert summaries.get_book(db, Ref(owner_id=owner, id=created.book_id)).finished_count == 1
        search = {"owner_id": owner, "query": "GEES", "order": "due", "limit": 5}
        assert term_queries.search_terms(db, vocabulary_pb2.ListTermsRequest(**search)).total == 1
        card = dict.fromkeys(("id", "owner_id", "request_id", "question", "answer", "note"), owner)
        card |= {"kind": "question", "text": "", "gaps": "[]", "created_at": 0}
        db.execute(tables.cards.insert(), card)


def test_purge_deletes_only_the_owners_rows_and_is_idempotent(database):
    populate_study_tables(database, "bo")
    before = count_rows_by_table(database)
    ownerless_tables = {"study_dictionaries", "study_entries", "study_word_lists"}
    assert {name for name in before if not before[name]} == ownerless_tables
    populate_study_tables(database, "ada")
    erasure.purge_owner(database, "ada")
    erasure.purge_owner(database, "ada")
    assert count_rows_by_table(database) == before


def test_failed_dictionary_import_is_invisible_and_cleaned_up(database):
    rows = "".join(f"word{number},词\n" for number in range(6000))
    with pytest.raises(PkbError, match="Row 6001"):
        dictionary_store.import_dictionary(database, "Broken", f'{rows}last,"unclosed'.encode())
    with database.read() as db:
        assert lookup.look_up_word(db, "word7").match == "none"
        discarded_id = db.scalar(sa.select(tables.dictionaries.c.id))
    list(dictionary_store.delete_discarded_entries(database, claim_job(database, discarded_id)))
    assert not any(count_rows_by_table(database).values())


def test_file_deletion_during_book_job_leaves_no_rows(database):
    ingest = SimpleNamespace(stream_excerpts=lambda file: [[Evidence(evidence_text="A secret.")]])
    references = FileReferences(database, ingest, Trash())
    with database.write() as db:
        file = FileInfo(id="diary", document_id="diary", filename="diary.txt")
        book_id = book_store.create_book_from_file(db, "ada", file, "ada").book_id
    steps = preparation.prepare_file_book(database, ingest, claim_job(database, book_id))
    next(steps)
    references.delete_references(DELETION)
    list(steps)
    assert not any(count_rows_by_table(database).values())


def test_deleting_the_books_of_many_members_bounds_the_sql_parameters(database):
    book = {"title": "diary", "document_id": "diary", "created_at": 0}
    with database.write() as db:
        rows = [book | {"id": str(index), "owner_id": str(index)} for index in range(1200)]
        db.execute(tables.books.insert(), rows)
    parameter_counts = []

    def count_parameters(db, cursor, statement, parameters, *_):
        parameter_counts.append(len(parameters))

    sa.event.listen(db.engine, "before_cursor_execute", count_parameters)
    FileReferences(database, None, Trash()).delete_references(DELETION)
    assert max(parameter_counts) <= 1000
    assert not any(count_rows_by_table(database).values())


def test_begin_write_resolves_file_again_after_concurrent_deletion(database):
    responses = iter([FileInfo(filename="stale"), FileInfo(filename="current")])

    def get_file(ref):
        if (file := next(responses)).filename != "current":
            references.delete_references(DELETION)
        return file

    references = FileReferences(database, SimpleNamespace(resolve_file=get_file), Trash())
    with references.begin_write(FILE) as (_, file):
        assert file.filename == "current"


def test_daily_counts_and_streak_use_learners_time_zone(database, monkeypatch):
    def to_timestamp(text):
        return datetime.datetime.fromisoformat(f"2026-03-{text}Z").timestamp()

    with database.write() as db:
        for utc_time in ("07T15:50", "07T16:10", "09T03:00"):
            monkeypatch.setattr(
                progress, "time", SimpleNamespace(time=lambda w=utc_time: to_timestamp(w))
            )
            progress.record_activity(db, "ada", words_read=10)

        def get_streak_and_counts(zone, now):
            result = progress.get_progress(
                db, "ada", Calendar.from_zone_name(zone, to_timestamp(now))
            )
            return result.streak, [day.words_read for day in result.days[-3:]]

        assert get_streak_and_counts("UTC", "09T12:00") == (1, [20, 0, 10])
        assert get_streak_and_counts("Asia/Shanghai", "09T12:00") == (3, [10, 10, 10])
        assert get_streak_and_counts("America/New_York", "09T12:00") == (2, [20, 10, 0])
        assert get_streak_and_counts("America/New_York", "10T04:00") == (0, [10, 0, 0])
