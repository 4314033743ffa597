"""Inserts and reads a learner's terms (saved words and phrases), and maintains their keys."""

import contextlib
import time
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa

from pkb.common.ids import generate_id
from pkb.common.timestamps import format_timestamp
from pkb.errors import PkbError, Reason
from pkb.study.v1.vocabulary_pb2 import (
    Sentence,
    Term,
)
from pkb_study.tables import Row, build_source_condition, count_rows, sentences, terms
from pkb_study.text import words
from pkb_study.vocabulary.headwords import Entry, KeyChange, KeyIndex, Keys

MAX_PHRASE_WORDS = 12
_MAX_TERM_COUNT = 200_000

_ALL_COLUMNS = sa.select(terms, sentences.c.sentence, sentences.c.chapter_id, sentences.c.start)
TERMS_WITH_SENTENCES = _ALL_COLUMNS.outerjoin(sentences)
ENTRY_QUERY = sa.select(terms.c.id, terms.c.text, terms.c.meaning, terms.c.family)


class NewTerm(NamedTuple):
    text: str
    family: str
    status: str
    meaning: str = ""
    sentence: str = ""
    rank: int | None = None


def is_valid_family(family: str) -> bool:
    return 0 < len(family.split()) <= MAX_PHRASE_WORDS


def add_missing_terms(db: sa.Connection, owner_id: str, new_terms: Iterable[NewTerm]) -> None:
    """Add the first term of each family, unless a saved term matches its text."""
    saved_families = set(db.scalars(sa.select(terms.c.family).filter_by(owner_id=owner_id)))
    missing: dict[str, NewTerm] = {}
    for term in new_terms:
        if saved_families.isdisjoint((term.text, words.fold_text(term.text), term.family)):
            missing.setdefault(term.family, term)
    insert_terms(db, owner_id, {generate_id(): term for term in missing.values()})


def insert_terms(db: sa.Connection, owner_id: str, terms_by_id: Mapping[str, NewTerm]) -> None:
    now = time.time()
    if count_rows(db, terms.c.owner_id == owner_id) + len(terms_by_id) > _MAX_TERM_COUNT:
        raise PkbError(
            Reason.TOO_LARGE,
            "term_limit_reached",
            t"A vocabulary holds {_MAX_TERM_COUNT:,} words at most.",
        )
    common_values = {"owner_id": owner_id, "created_at": now, "status_at": now}
    common_values["lemmatizer_version"] = words.LEMMATIZER_VERSION
    rows = [
        term._asdict()
        | common_values
        | {"id": term_id, "first_lemma": term.family.split()[0]}
        | {"due_at": now if term.status == "learning" else None}
        for term_id, term in terms_by_id.items()
    ]
    sentence_rows = [
        {"term_id": i, "sentence": t.sentence} for i, t in terms_by_id.items() if t.sentence
    ]
    for table, values in ((terms, rows), (sentences, sentence_rows)):
        if values:
            db.execute(table.insert(), values)


def set_family(db: sa.Connection, term_id: str, family: str) -> None:
    values = {"family": family, "first_lemma": family.split()[0]}
    db.execute(terms.update().filter_by(id=term_id), values)


def apply_key_changes(db: sa.Connection, changes: Iterable[KeyChange]) -> None:
    for change in changes:
        set_family(db, change.term_id, change.new_family)


def load_entry(db: sa.Connection, owner_id: str, family: str) -> Entry | None:
    row = db.execute(ENTRY_QUERY.filter_by(owner_id=owner_id, family=family)).first()
    return Entry(*row) if row else None


def update_outdated_keys(db: sa.Connection) -> None:
    """Recompute the keys that an earlier `LEMMATIZER_VERSION` produced. No term is merged."""
    is_outdated = terms.c.lemmatizer_version < words.LEMMATIZER_VERSION
    for term_id in db.scalars(sa.select(terms.c.id).where(is_outdated)).all():
        # Read one at a time: an earlier iteration may have moved this term.
        row = db.execute(terms.select().filter_by(id=term_id)).one()
        keys = Keys.from_text(row.text)
        if keys.lemmas and row.family not in keys:
            index = KeyIndex(partial(load_entry, db, row.owner_id))
            entry = Entry(row.id, row.text, row.meaning)
            with contextlib.suppress(PkbError):  # With no free key, it retains the old one.
                index.assign_key(entry, keys, keys.lemmas)
                apply_key_changes(db, index.changes)
                set_family(db, row.id, entry.family)
    db.execute(terms.update().where(is_outdated), {"lemmatizer_version": words.LEMMATIZER_VERSION})


def select_readable_terms(collection_ids: Iterable[str]) -> sa.Select[*tuple[Any, ...]]:
    """As `TERMS_WITH_SENTENCES`, without the sentences that quote any other collection."""
    is_readable = build_source_condition(sentences, collection_ids)
    return _ALL_COLUMNS.outerjoin(sentences, (sentences.c.term_id == terms.c.id) & is_readable)


def get_term(db: sa.Connection, term_id: str, collection_ids: Iterable[str]) -> Term:
    query = select_readable_terms(collection_ids).where(terms.c.id == term_id)
    return build_term_message(db.execute(query).one())


def build_term_message(row: Row) -> Term:
    """Convert a `row` of `TERMS_WITH_SENTENCES`."""
    return Term(
        id=row.id,
        text=row.text,
        family=row.family,
        status=row.status,
        meaning=row.meaning,
        sentence=split_around_term(row.family, row.sentence) if row.sentence else None,
        chapter_id=row.chapter_id,
        offset=row.start,
        due_at=row.due_at and format_timestamp(row.due_at),
        created_at=format_timestamp(row.created_at),
    )


def split_around_term(family: str, sentence: str) -> Sentence:
    start, end = words.find_term_span(family, sentence) or (len(sentence), len(sentence))
    return Sentence(before=sentence[:start], term=sentence[start:end], after=sentence[end:])
