"""Creates, edits and reads highlights and cards."""

import time
from typing import Any

import orjson
import sqlalchemy as sa

from pkb.common.ids import generate_id
from pkb.common.timestamps import format_timestamp
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.ingest_pb2 import FileInfo
from pkb.study.v1 import cards_pb2 as pb
from pkb_study import tables
from pkb_study.cards import cloze
from pkb_study.tables import Row, cards, count_rows

MAX_CARD_COUNT = 20_000


def build_access_condition(learner: pb.Learner) -> sa.ColumnElement[bool]:
    return tables.build_access_condition(cards, learner.owner_id, learner.collection_ids)


def get_card(db: sa.Connection, ref: pb.CardRef) -> Row:
    query = cards.select().where(cards.c.id == ref.id, build_access_condition(ref.learner))
    row = db.execute(query).first() if ref.id.isalnum() else None
    if row is None:
        raise PkbError(Reason.NOT_FOUND, "card_not_found", t"There is no such card.")
    return row


def create_card(
    db: sa.Connection, request: pb.CreateCardRequest, file: FileInfo, location: pb.TextLocation
) -> Row:
    """`file` is the document's current version, which can be newer than that of `location`."""
    key = {"owner_id": request.owner_id, "request_id": request.request_id}
    values = _validate_content(request.content, request.text)
    values |= {"text": request.text, "document_id": file.document_id}
    if previous := db.execute(cards.select().filter_by(**key)).first():
        if not values.items() <= previous._asdict().items():
            raise PkbError(
                Reason.CONFLICT,
                "card_request_id_reused",
                t"This requestId was already used for another card.",
            )
        return previous
    if count_rows(db, cards.c.owner_id == request.owner_id) >= MAX_CARD_COUNT:
        raise PkbError(
            Reason.TOO_LARGE,
            "card_limit_reached",
            t"You have {MAX_CARD_COUNT:,} cards and highlights. Delete some first.",
        )
    now = time.time()
    values |= {
        "id": generate_id(),
        "collection_id": request.collection_id,
        "file_id": file.id,
        "anchor": location.anchor.SerializeToString(),
        "location": location.SerializeToString(),
        "due_at": now if is_reviewable(values["kind"], request.text, values["answer"]) else None,
        "created_at": now,
    }
    return db.execute(cards.insert().returning(cards), key | values).one()


def edit_card(db: sa.Connection, request: pb.EditCardRequest) -> Row:
    """Replace the learner's fields. A card keeps its schedule while it stays reviewable."""
    row = get_card(db, request.card)
    values = _validate_content(request.content, row.text)
    if not (row.text or values["question"] or values["note"]):
        raise PkbError(
            Reason.INVALID,
            "card_empty",
            t"The quoted text was erased, so this card needs a note or a question.",
        )
    is_scheduled = is_reviewable(values["kind"], row.text, values["answer"])
    values["due_at"] = (row.due_at or time.time()) if is_scheduled else None
    return db.execute(cards.update().filter_by(id=row.id).returning(cards), values).one()


def delete_card(db: sa.Connection, ref: pb.CardRef) -> None:
    db.execute(cards.delete().filter_by(id=get_card(db, ref).id))


def is_reviewable(kind: str, text: str, answer: str) -> bool:
    return kind != "highlight" and bool(text or answer)


def _validate_content(content: pb.CardContent, text: str) -> dict[str, Any]:
    """Return the columns of `content`. Raise INVALID unless its fields fit its kind."""
    question, answer = content.question.strip(), content.answer.strip()
    if (content.kind == "question") != bool(question) or (answer and not question):
        raise PkbError(
            Reason.INVALID,
            "card_question_invalid",
            t"A question card needs a question, and other kinds have no question or answer.",
        )
    gaps = [(gap.start, gap.end) for gap in content.gaps]
    if (content.kind == "cloze") != bool(gaps) or not cloze.are_valid_gaps(text, gaps):
        raise PkbError(
            Reason.INVALID,
            "card_gaps_invalid",
            t"A cloze card needs gaps that lie in its text, in order and without overlap. "
            t"Other kinds have no gaps.",
        )
    return {
        "kind": content.kind,
        "question": question,
        "answer": answer,
        "note": content.note.strip(),
        "gaps": orjson.dumps(gaps).decode(),
    }


def build_card_message(row: Row) -> pb.PassageCard:
    """The source's `path` is left empty, since only ingest knows it."""
    return pb.PassageCard(
        id=row.id,
        kind=row.kind,
        text=row.text,
        gaps=[pb.Gap(start=start, end=end) for start, end in orjson.loads(row.gaps)],
        question=row.question,
        answer=row.answer,
        note=row.note,
        source=_build_source(row) if row.document_id else None,
        due_at=row.due_at and format_timestamp(row.due_at),
        created_at=format_timestamp(row.created_at),
    )


def _build_source(row: Row) -> pb.CardSource:
    location = pb.TextLocation.FromString(row.location)
    original_quote = pb.TextAnchor.FromString(row.anchor).quote
    if location.file_id != row.file_id:
        status, location = "pending", pb.TextLocation(file_id=row.file_id)
    elif not location.chunk_id:
        status = "missing"
    else:
        # Lines may be wrapped differently.
        is_unchanged = "".join(original_quote.split()) == "".join(location.anchor.quote.split())
        status = "unchanged" if is_unchanged else "changed"
    return pb.CardSource(
        collection_id=row.collection_id,
        document_id=row.document_id,
        file_id=row.file_id,
        status=status,
        location=location,
    )
