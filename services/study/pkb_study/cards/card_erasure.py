"""Erases the file's text from cards, and keeps what the learner wrote."""

import itertools
import re

import sqlalchemy as sa

from pkb.study.v1.cards_pb2 import TextAnchor, TextLocation
from pkb.study.v1.study_pb2 import DeleteReferencesRequest
from pkb_study.cards import card_store, locating
from pkb_study.tables import MAX_SQL_PARAMETERS, Row, cards, jobs

# A learner's field that contains a shorter quote, in UTF-8 bytes, uses it as a term.
_MIN_PASTED_QUOTE_BYTES = 40
_NO_SOURCE = {"text": "", "gaps": "[]"} | dict.fromkeys(
    ("collection_id", "document_id", "file_id", "anchor", "location")
)


def erase_quotations(db: sa.Connection, request: DeleteReferencesRequest) -> None:
    for column, ids in (("document_id", request.document_ids), ("file_id", request.file_ids)):
        for batch in itertools.batched(ids, MAX_SQL_PARAMETERS, strict=False):
            query = cards.select().where(cards.c[column].in_(batch))
            if request.owner_id:
                query = query.filter_by(owner_id=request.owner_id)
            for row in db.execute(query).all():
                _erase_quotation(db, row)


def _erase_quotation(db: sa.Connection, row: Row) -> None:
    job = {"owner_id": row.owner_id, "resource_id": row.document_id, "kind": locating.JOB_KIND}
    db.execute(jobs.table.delete().filter_by(**job))
    current_quote = TextLocation.FromString(row.location).anchor.quote
    quotes = (TextAnchor.FromString(row.anchor).quote, current_quote, row.text)
    question, answer, note = (
        _remove_pasted_quotes(text, quotes) for text in (row.question, row.answer, row.note)
    )
    if not (question or answer or note):
        db.execute(cards.delete().filter_by(id=row.id))
        return
    kind = "question" if question or answer else "highlight"
    values = {
        "kind": kind,
        "question": question or ("…" if answer else ""),
        "answer": answer,
        "note": note,
        "due_at": row.due_at if card_store.is_reviewable(kind, "", answer) else None,
    }
    db.execute(cards.update().filter_by(id=row.id), _NO_SOURCE | values)


def _remove_pasted_quotes(text: str, quotes: tuple[str, ...]) -> str:
    """Return `text` with an ellipsis for each of `quotes`, or "" if it has no other words."""
    result = text
    for quote in sorted(quotes, key=len, reverse=True):
        if len(quote.encode()) >= _MIN_PASTED_QUOTE_BYTES:
            result = re.sub(r"\s*".join(map(re.escape, quote.split())), "…", result)
    return result if result == text or re.search(r"\w", result) else ""
