"""Schedules the reviews of terms and passage cards with the FSRS algorithm."""

import datetime
from collections.abc import Sequence
from typing import Any

import fsrs
import sqlalchemy as sa

from pkb.common.timestamps import format_timestamp
from pkb.errors import PkbError, Reason
from pkb.study.v1.study_pb2 import Ref
from pkb.study.v1.vocabulary_pb2 import Card, DueCards, ReviewCardRequest, ReviewCardResponse
from pkb_study.cards import card_store
from pkb_study.review import progress
from pkb_study.review.days import ONE_DAY, Calendar
from pkb_study.tables import Row, answers, cards, count_rows, get_owned_row, terms
from pkb_study.vocabulary import term_store

_CARD_BATCH_SIZE = 30
# A term whose interval reaches this becomes known, and remains scheduled for review.
_KNOWN_INTERVAL = datetime.timedelta(days=21)

# Without fuzzing, the interval previewed for a grade equals the one that is then scheduled.
_scheduler = fsrs.Scheduler(enable_fuzzing=False)


def list_due_cards(
    db: sa.Connection,
    owner_id: str,
    calendar: Calendar,
    *,
    includes_terms: bool = True,
    card_condition: sa.ColumnElement[bool] | None = None,
    collection_ids: Sequence[str] = (),
) -> DueCards:
    """Return the due terms, and the due rows of `cards` that satisfy `card_condition`.

    Reviewed ones precede new ones, so imports cannot starve them.
    """
    conditions = {terms: terms.c.owner_id == owner_id} if includes_terms else {}
    if card_condition is not None:
        conditions[cards] = card_condition
    due_rows: list[tuple[sa.Table, Row]] = []
    next_due_times, total = [], 0
    for table, condition in conditions.items():
        is_due = calendar.build_due_condition(table)
        query = _select_rows(table, collection_ids).where(condition, is_due).limit(_CARD_BATCH_SIZE)
        rows = db.execute(query.order_by(table.c.card.is_(None), table.c.due_at, table.c.id))
        due_rows += ((table, row) for row in rows)
        total += count_rows(db, condition, is_due)
        next_due_query = sa.select(sa.func.min(table.c.due_at)).where(condition, ~is_due)
        next_due_times.append(db.scalar(next_due_query))
    due_rows.sort(key=lambda item: (item[1].card is None, item[1].due_at))
    next_due_time = min(filter(None, next_due_times), default=None)
    return DueCards(
        cards=[_build_card(table, row, calendar) for table, row in due_rows[:_CARD_BATCH_SIZE]],
        total=total,
        next_due_at=next_due_time and format_timestamp(next_due_time),
    )


def review_card(
    db: sa.Connection, request: ReviewCardRequest, calendar: Calendar
) -> ReviewCardResponse:
    if request.HasField("passage_card"):
        table, row = cards, card_store.get_card(db, request.passage_card)
    else:
        ref = Ref(owner_id=request.owner_id, id=request.term_id)
        table, row = terms, get_owned_row(db, terms, ref)
    key = {"owner_id": request.owner_id, "request_id": request.request_id}
    previous = db.execute(answers.select().filter_by(**key)).first()
    if previous is None:
        _reschedule(db, table, row, fsrs.Rating(request.grade), calendar)
        event = {"term_id": row.id, "grade": request.grade, "answered_at": calendar.now}
        db.execute(answers.insert(), key | event)
        progress.record_activity(db, request.owner_id, reviews=1)
    elif (previous.term_id, previous.grade) != (row.id, request.grade):
        raise PkbError(
            Reason.CONFLICT,
            "review_request_id_reused",
            t"This requestId was already used for another answer.",
        )
    row = db.execute(_select_rows(table, request.collection_ids).where(table.c.id == row.id)).one()
    card = _build_card(table, row, calendar)
    return ReviewCardResponse(card=card, duplicate=previous is not None)


def _select_rows(table: sa.Table, collection_ids: Sequence[str]) -> sa.Select[*tuple[Any, ...]]:
    return term_store.select_readable_terms(collection_ids) if table is terms else table.select()


def _reschedule(
    db: sa.Connection, table: sa.Table, row: Row, rating: fsrs.Rating, calendar: Calendar
) -> None:
    if row.due_at is None and table is cards:
        raise PkbError(Reason.CONFLICT, "card_not_under_review", t"This card is not under review.")
    if row.due_at is None:
        raise PkbError(
            Reason.CONFLICT, "term_not_under_review", t"This word is no longer under review."
        )
    card, interval = _apply_rating(row, rating, calendar)
    values = {
        "card": card.to_json(),
        "due_at": card.due.timestamp(),
        "daily": card.state == fsrs.State.Review,
    }
    if table is terms:
        status = "known" if interval >= _KNOWN_INTERVAL else "learning"
        status_at = row.status_at if status == row.status else calendar.now
        values |= {"status": status, "status_at": status_at}
    db.execute(table.update().filter_by(id=row.id), values)


def _apply_rating(
    row: Row, rating: fsrs.Rating, calendar: Calendar
) -> tuple[fsrs.Card, datetime.timedelta]:
    """Return the card of `row` after `rating`, and its interval, in the days of `calendar`."""
    review_time = datetime.datetime.fromtimestamp(calendar.now, datetime.UTC)
    card = fsrs.Card.from_json(row.card) if row.card else fsrs.Card(card_id=0)
    if card.last_review:
        # `fsrs` counts whole periods of 24 hours, so 21:00 to 08:00 would be a same-day review.
        elapsed_days = calendar.count_days_since(card.last_review.timestamp())
        card.last_review = review_time - elapsed_days * ONE_DAY
    card, _ = _scheduler.review_card(card, rating, review_time)
    interval = card.due - review_time
    if card.state == fsrs.State.Review:
        card.due = calendar.add_days(interval.days)
    return card, interval


def _build_card(table: sa.Table, row: Row, calendar: Calendar) -> Card:
    intervals = (_apply_rating(row, rating, calendar)[1] for rating in fsrs.Rating)
    seconds = [round(interval.total_seconds()) for interval in intervals]
    if table is cards:
        return Card(passage_card=card_store.build_card_message(row), intervals=seconds)
    return Card(term=term_store.build_term_message(row), intervals=seconds)
