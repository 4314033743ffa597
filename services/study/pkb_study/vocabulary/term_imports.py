"""Stores the terms of a word list, and undoes that."""

from collections.abc import Sequence

import sqlalchemy as sa

from pkb.common.ids import generate_id
from pkb.common.timestamps import format_timestamp
from pkb.errors import PkbError, Reason
from pkb.study.v1.study_pb2 import Ref
from pkb.study.v1.vocabulary_pb2 import ImportTermsResponse, TermImport
from pkb_study.tables import import_changes, terms
from pkb_study.vocabulary import term_store
from pkb_study.vocabulary.headwords import Entry, KeyIndex, Keys
from pkb_study.vocabulary.term_store import NewTerm

MAX_MEANING_LENGTH = 2000

# An edit deletes the term's row in `import_changes`, and a review sets `card`.
_IS_UNDOABLE = import_changes.c.previous_family.is_(None) & terms.c.card.is_(None)


def import_terms(
    db: sa.Connection, owner_id: str, new_terms: Sequence[NewTerm]
) -> ImportTermsResponse:
    """Add each headword that is not saved. Rows that repeat a headword add to its meaning."""
    rows = db.execute(term_store.ENTRY_QUERY.filter_by(owner_id=owner_id))
    index = KeyIndex({row.family: Entry(*row) for row in rows}.get)
    added: dict[str, tuple[Entry, NewTerm]] = {}
    already_saved = 0
    for term in new_terms:
        keys = Keys.from_text(term.text)
        entry = index.find_headword(keys, term.meaning)
        if entry is None:
            entry = Entry(generate_id(), term.text, term.meaning)
            index.assign_key(entry, keys, keys.select_headword_key())
            added[entry.id] = entry, term
        elif entry.id not in added:
            already_saved += 1
        elif term.meaning and term.meaning not in entry.meaning.split("\n"):
            entry.meaning = f"{entry.meaning}\n{term.meaning}".lstrip()
            if len(entry.meaning) > MAX_MEANING_LENGTH:
                raise PkbError(
                    Reason.TOO_LARGE,
                    "word_list_meanings_too_long",
                    t"The meanings of “{entry.text}” exceed {MAX_MEANING_LENGTH:,} characters. "
                    t"Remove some of its rows.",
                )
    if not added:
        return ImportTermsResponse(already_saved=already_saved)
    changes = [change for change in index.changes if change.term_id not in added]
    term_store.apply_key_changes(db, changes)
    by_id = {
        entry.id: term._replace(family=entry.family, meaning=entry.meaning)
        for entry, term in added.values()
    }
    term_store.insert_terms(db, owner_id, by_id)
    previous_families: dict[str, str | None] = dict.fromkeys(added)
    previous_families |= {change.term_id: change.old_family for change in reversed(changes)}
    import_id = generate_id()
    db.execute(
        import_changes.insert(),
        [
            {"import_id": import_id, "term_id": term_id, "previous_family": family}
            for term_id, family in previous_families.items()
        ],
    )
    return ImportTermsResponse(import_id=import_id, added=len(added), already_saved=already_saved)


def list_imports(db: sa.Connection, owner_id: str) -> list[TermImport]:
    created_at = sa.func.min(terms.c.created_at)
    rows = db.execute(
        sa.select(import_changes.c.import_id, sa.func.count(), created_at)
        .join(terms)
        .where(terms.c.owner_id == owner_id, _IS_UNDOABLE)
        .group_by(import_changes.c.import_id)
        .order_by(created_at.desc())
    )
    return [
        TermImport(id=import_id, term_count=term_count, created_at=format_timestamp(timestamp))
        for import_id, term_count, timestamp in rows
    ]


def undo_import(db: sa.Connection, ref: Ref) -> TermImport:
    """Delete the unchanged terms that the import added, and restore the keys that it changed."""
    result = next((item for item in list_imports(db, ref.owner_id) if item.id == ref.id), None)
    if result is None:
        raise PkbError(
            Reason.NOT_FOUND,
            "term_import_not_found",
            t"There is no such import, or nothing of it to undo.",
        )
    changes = import_changes.select().filter_by(import_id=ref.id)
    added_ids = changes.with_only_columns(import_changes.c.term_id).filter_by(previous_family=None)
    db.execute(terms.delete().where(terms.c.id.in_(added_ids), terms.c.card.is_(None)))
    moved = db.execute(changes.where(import_changes.c.previous_family.is_not(None))).all()
    for change in moved:
        if term_store.load_entry(db, ref.owner_id, change.previous_family) is None:
            term_store.set_family(db, change.term_id, change.previous_family)
    db.execute(import_changes.delete().filter_by(import_id=ref.id))
    return result
