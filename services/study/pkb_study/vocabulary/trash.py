"""Recently deleted terms. They are held in memory only, so a deleted term is not on disk."""

import threading
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, NamedTuple

import cachetools
import sqlalchemy as sa

from pkb.errors import PkbError, Reason
from pkb.study.v1.study_pb2 import Ref
from pkb.study.v1.vocabulary_pb2 import Term
from pkb_study.tables import chapters, count_rows, get_owned_row, sentences, terms
from pkb_study.vocabulary import quotations, term_store
from pkb_study.vocabulary.headwords import Entry, KeyIndex, Keys

_RETENTION_MINUTES = 60
_MAX_TERM_COUNT = 10_000


class DeletedTerm(NamedTuple):
    term: dict[str, Any]
    sentence: dict[str, Any] | None


class Trash:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._terms: cachetools.TTLCache[tuple[str, str], DeletedTerm] = cachetools.TTLCache(
            _MAX_TERM_COUNT, 60 * _RETENTION_MINUTES
        )

    def delete_term(self, db: sa.Connection, ref: Ref) -> None:
        term = get_owned_row(db, terms, ref)
        sentence = db.execute(sentences.select().filter_by(term_id=term.id)).first()
        db.execute(terms.delete().filter_by(id=term.id))
        with self._lock:
            deleted = DeletedTerm(term._asdict(), sentence._asdict() if sentence else None)
            self._terms[ref.owner_id, ref.id] = deleted

    def erase_quotations(self, file_ids: Collection[str], owner_id: str = "") -> None:
        """An empty `owner_id` means every user."""
        with self._lock:
            for sentence in self._list_sentences(owner_id):
                if sentence["file_id"] in file_ids:
                    remainder = quotations.erase_quotation(sentence) or {}
                    # Mutated, since assigning to the cache would restart the retention period.
                    sentence.clear()
                    sentence.update(remainder)

    def update_documents(self, current_file_ids: Mapping[str, str]) -> None:
        with self._lock:
            for sentence in self._list_sentences():
                if sentence["document_id"] in current_file_ids:
                    sentence["file_id"] = current_file_ids[sentence["document_id"]]

    def purge_owner(self, owner_id: str) -> None:
        with self._lock:
            self._terms.expire()
            for key in [key for key in self._terms if key[0] == owner_id]:
                self._terms.pop(key, None)

    def _list_sentences(self, owner_id: str = "") -> list[dict[str, Any]]:
        self._terms.expire()
        entries = [self._terms.get(key) for key in list(self._terms) if owner_id in ("", key[0])]
        return [entry.sentence for entry in entries if entry and entry.sentence]

    def get_term(self, ref: Ref) -> DeletedTerm:
        with self._lock:
            deleted = self._terms.get((ref.owner_id, ref.id))
        if deleted is None:
            raise PkbError(
                Reason.NOT_FOUND,
                "term_not_restorable",
                t"This word cannot be restored: a deleted word is retained for "
                t"{_RETENTION_MINUTES} minutes, or until the server restarts.",
            )
        return deleted


def reinsert_term(
    db: sa.Connection, deleted: DeletedTerm, collection_ids: Collection[str] = ()
) -> Term:
    """Insert `deleted` with its id, meaning, sentence and FSRS state. A repeat changes nothing."""
    term, sentence = deleted
    if count_rows(db, terms.c.id == term["id"]):
        return term_store.get_term(db, term["id"], collection_ids)
    index = KeyIndex(partial(term_store.load_entry, db, term["owner_id"]))
    entry = Entry(term["id"], term["text"], term["meaning"])
    index.assign_key(entry, Keys.from_text(entry.text), term["family"])
    term_store.apply_key_changes(db, index.changes)
    # `insert_terms` enforces the size limit; the update then restores the other columns.
    new_term = term_store.NewTerm(entry.text, entry.family, term["status"])
    term_store.insert_terms(db, term["owner_id"], {entry.id: new_term})
    values = {name: term[name] for name in term.keys() - {"id", "family", "first_lemma"}}
    db.execute(terms.update().filter_by(id=entry.id), values)
    if sentence:
        chapter_id = db.scalar(sa.select(chapters.c.id).filter_by(id=sentence["chapter_id"]))
        db.execute(sentences.insert(), sentence | {"chapter_id": chapter_id})
    return term_store.get_term(db, entry.id, collection_ids)
