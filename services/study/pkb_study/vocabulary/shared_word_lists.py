"""The word lists that a collection's owner offers to its members."""

import time

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.ids import generate_id
from pkb.common.timestamps import format_timestamp
from pkb.errors import PkbError, Reason
from pkb.study.v1.vocabulary_pb2 import ImportTermsRequest, ImportTermsResponse
from pkb.study.v1.word_lists_pb2 import (
    CreateWordListRequest,
    ImportWordListRequest,
    WordList,
    WordListRef,
)
from pkb_study.tables import count_rows, word_lists
from pkb_study.vocabulary import term_imports
from pkb_study.vocabulary.term_store import NewTerm
from pkb_study.vocabulary.word_lists import parse_word_list

MAX_LIST_COUNT = 100

_SELECT_SUMMARIES = sa.select(*word_lists.c["id", "name", "word_count", "created_at"])


def create_word_list(database: Database, request: CreateWordListRequest) -> WordList:
    word_count = len(_parse_terms(request.file))
    ref = WordListRef(collection_id=request.collection_id, id=generate_id())
    with database.write() as db:
        if count_rows(db, word_lists.c.collection_id == ref.collection_id) >= MAX_LIST_COUNT:
            raise PkbError(
                Reason.CONFLICT,
                "word_list_limit_reached",
                t"A collection has at most {MAX_LIST_COUNT} word lists. Delete one first.",
            )
        db.execute(
            word_lists.insert().values(
                id=ref.id,
                collection_id=ref.collection_id,
                name=request.name,
                word_count=word_count,
                created_at=time.time(),
                file=request.file,
            )
        )
        return _fetch_summaries(db, _match_ref(ref))[0]


def list_word_lists(db: sa.Connection, collection_id: str) -> list[WordList]:
    return _fetch_summaries(db, word_lists.c.collection_id == collection_id)


def get_word_list(database: Database, ref: WordListRef) -> WordList:
    with database.read() as db:
        file = _read_file(db, ref)
        (word_list,) = _fetch_summaries(db, _match_ref(ref))
    for term in _parse_terms(file):
        word_list.words.add(word=term.text, meaning=term.meaning, sentence=term.sentence)
    return word_list


def delete_word_list(db: sa.Connection, ref: WordListRef) -> None:
    if not db.execute(word_lists.delete().where(_match_ref(ref))).rowcount:
        raise _create_not_found_error()


def import_word_list(database: Database, request: ImportWordListRequest) -> ImportTermsResponse:
    with database.read() as db:
        file = _read_file(db, request.word_list)
    new_terms = _parse_terms(file)
    with database.write() as db:
        return term_imports.import_terms(db, request.owner_id, new_terms)


def _parse_terms(file: bytes) -> list[NewTerm]:
    """Ignore a status column: an exported vocabulary has the progress of the list's author."""
    rows, _ = parse_word_list(ImportTermsRequest(file=file))
    return [term._replace(status="learning") for _, term in rows]


def _match_ref(ref: WordListRef) -> sa.ColumnElement[bool]:
    if not ref.id.isalnum():  # PostgreSQL rejects NUL even in a comparison.
        return sa.false()
    return (word_lists.c.collection_id == ref.collection_id) & (word_lists.c.id == ref.id)


def _read_file(db: sa.Connection, ref: WordListRef) -> bytes:
    file: bytes | None = db.scalar(sa.select(word_lists.c.file).where(_match_ref(ref)))
    if file is None:
        raise _create_not_found_error()
    return file


def _create_not_found_error() -> PkbError:
    return PkbError(Reason.NOT_FOUND, "word_list_not_found", t"There is no such word list.")


def _fetch_summaries(db: sa.Connection, condition: sa.ColumnElement[bool]) -> list[WordList]:
    query = _SELECT_SUMMARIES.where(condition).order_by(word_lists.c.created_at.desc())
    return [
        WordList(id=id, name=name, word_count=word_count, created_at=format_timestamp(created_at))
        for id, name, word_count, created_at in db.execute(query)
    ]
