"""Saves and edits a single term and its sentence."""

import time
from functools import partial
from typing import Any

import sqlalchemy as sa

from pkb.common.ids import generate_id
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.ingest_pb2 import FileInfo
from pkb.study.v1.study_pb2 import Ref
from pkb.study.v1.vocabulary_pb2 import (
    EditTermRequest,
    SaveTermRequest,
    Term,
)
from pkb_study.books import chapter_store, page_store
from pkb_study.tables import Row, books, get_owned_row, import_changes, sentences, terms
from pkb_study.text import pagination
from pkb_study.vocabulary import quotations
from pkb_study.vocabulary.headwords import Entry, KeyIndex, Keys
from pkb_study.vocabulary.term_store import (
    MAX_PHRASE_WORDS,
    TERMS_WITH_SENTENCES,
    NewTerm,
    apply_key_changes,
    get_term,
    insert_terms,
    is_valid_family,
    load_entry,
)


def _find_or_insert_term(db: sa.Connection, request: SaveTermRequest) -> str:
    """Return the id of the term that `request` applies to."""
    keys, meaning = (
        Keys.from_text(pagination.collapse_whitespace(request.text)),
        request.meaning.strip(),
    )
    if not is_valid_family(keys.lemmas):
        raise PkbError(
            Reason.INVALID,
            "term_word_count_invalid",
            t"Save 1 to {MAX_PHRASE_WORDS} English words at a time.",
        )
    index = KeyIndex(partial(load_entry, db, request.owner_id))
    is_in_text = request.WhichOneof("source") is not None
    # In running text, a capital letter does not indicate a different word.
    entry = index.find_headword(keys, "" if is_in_text else meaning)
    if entry is None and is_in_text:
        # Another form's term takes a status or a sentence, but never a different meaning.
        forms = index.iter_entries(keys)
        entry = next((form for form in forms if meaning in ("", form.meaning)), None)
    if entry is None:
        entry = Entry(generate_id(), keys.exact, meaning)
        index.assign_key(entry, keys, keys.lemmas if is_in_text else keys.select_headword_key())
        apply_key_changes(db, index.changes)
        term = NewTerm(entry.text, entry.family, request.status)
        insert_terms(db, request.owner_id, {entry.id: term})
    return entry.id


def save_term(db: sa.Connection, request: SaveTermRequest, file: FileInfo | None = None) -> Term:
    """`file` is the current version of `request.in_file`, if that field is set."""
    row = db.execute(
        TERMS_WITH_SENTENCES.where(terms.c.id == _find_or_insert_term(db, request))
    ).one()
    _update_term(db, row, request.status, request.meaning if request.HasField("meaning") else None)
    if file is not None:
        source = {"file_id": file.id, "document_id": file.document_id}
        source["collection_id"] = request.in_file.collection_id
        _set_sentence(db, row, request.in_file.sentence, **source)
    elif request.HasField("in_chapter") and not row.sentence:
        _set_sentence_from_chapter(db, row, request)
    return get_term(db, row.id, request.collection_ids)


def _set_sentence_from_chapter(db: sa.Connection, term: Row, request: SaveTermRequest) -> None:
    location = request.in_chapter
    ref = Ref(owner_id=term.owner_id, id=location.chapter_id, collection_ids=request.collection_ids)
    chapter = chapter_store.get_ready_chapter(db, ref)
    page = page_store.get_page_at_offset(db, chapter.id, location.offset)
    sentence = pagination.extract_sentence(page.text, page.to_text_index(location.offset))
    source_query = sa.select(*books.c["file_id", "document_id", "collection_id"])
    source = db.execute(source_query.filter_by(id=chapter.book_id)).one()._asdict()
    _set_sentence(db, term, sentence, chapter_id=chapter.id, start=location.offset, **source)


def edit_term(db: sa.Connection, request: EditTermRequest) -> Term:
    row = get_owned_row(db, terms, request.term)
    meaning = request.meaning if request.HasField("meaning") else None
    _update_term(db, row, request.status or row.status, meaning)
    if request.HasField("sentence"):
        _edit_sentence(db, row, pagination.collapse_whitespace(request.sentence))
    return get_term(db, row.id, request.term.collection_ids)


def _edit_sentence(db: sa.Connection, term: Row, text: str) -> None:
    """Replace the sentence of `term`. It is erased with its file only while it quotes the file."""
    previous = db.execute(sentences.select().filter_by(term_id=term.id)).first()
    if previous is None or not text:
        _set_sentence(db, term, text)
        return
    quotation = previous.quotation or previous.sentence
    values: dict[str, Any] = {"sentence": text, "quotation": quotation}
    if not previous.file_id or not quotations.is_quotation(text, quotation, term.text):
        values |= quotations.NO_SOURCE_FILE
    db.execute(sentences.update().filter_by(term_id=term.id), values)


def _update_term(db: sa.Connection, term: Row, status: str, meaning: str | None) -> None:
    values: dict[str, Any] = {"rank": None}
    if meaning is not None:
        values["meaning"] = meaning.strip()
    if status != term.status:
        now = time.time()
        due_at = now if status == "learning" else None
        values |= {"status": status, "status_at": now, "due_at": due_at}
    db.execute(terms.update().filter_by(id=term.id), values)
    # An edited term survives the undo of the import that added it.
    db.execute(import_changes.delete().filter_by(term_id=term.id, previous_family=None))


def _set_sentence(db: sa.Connection, term: Row, text: str, **source: Any) -> None:
    db.execute(sentences.delete().filter_by(term_id=term.id))
    if sentence := pagination.collapse_whitespace(text):
        db.execute(sentences.insert(), {"term_id": term.id, "sentence": sentence} | source)
