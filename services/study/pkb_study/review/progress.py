"""Records and reports a learner's daily reading and review activity."""

import datetime
import time
from collections import Counter
from collections.abc import Container

import sqlalchemy as sa

from pkb.study.v1.vocabulary_pb2 import Progress
from pkb_study.review.days import ONE_DAY, Calendar
from pkb_study.tables import activity, cards, count_rows, terms

_BUCKET_SECONDS = 900
_HISTORY_DAY_COUNT = 90


def record_activity(
    db: sa.Connection, owner_id: str, *, words_read: int = 0, reviews: int = 0
) -> None:
    key = {"owner_id": owner_id, "quarter": int(time.time() // _BUCKET_SECONDS)}
    increment = activity.update().filter_by(**key)
    increment = increment.values(
        words_read=activity.c.words_read + words_read, reviews=activity.c.reviews + reviews
    )
    if not db.execute(increment).rowcount:
        db.execute(activity.insert(), key | {"words_read": words_read, "reviews": reviews})


def get_progress(db: sa.Connection, owner_id: str, calendar: Calendar) -> Progress:
    read_counts: Counter[datetime.date] = Counter()
    review_counts: Counter[datetime.date] = Counter()
    for row in db.execute(activity.select().filter_by(owner_id=owner_id)):
        day = calendar.to_local_date(row.quarter * _BUCKET_SECONDS)
        read_counts[day] += row.words_read
        review_counts[day] += row.reviews
    is_owned = terms.c.owner_id == owner_id
    known_counts: Counter[datetime.date] = Counter()
    known_query = sa.select(sa.func.count(), terms.c.status_at).where(
        is_owned, terms.c.status == "known"
    )
    for term_count, timestamp in db.execute(known_query.group_by(terms.c.status_at)):
        known_counts[calendar.to_local_date(timestamp)] += term_count
    history_days = [
        calendar.today - days_ago * ONE_DAY for days_ago in reversed(range(_HISTORY_DAY_COUNT))
    ]
    return Progress(
        words_read=read_counts.total(),
        reviews=review_counts.total(),
        known=known_counts.total(),
        learning=count_rows(db, is_owned, terms.c.status == "learning"),
        due=sum(
            count_rows(db, table.c.owner_id == owner_id, calendar.build_due_condition(table))
            for table in (terms, cards)
        ),
        streak=count_streak_days(read_counts, calendar.today),
        days=[
            Progress.Day(
                date=day.isoformat(),
                words_read=read_counts[day],
                reviews=review_counts[day],
                known=sum(
                    term_count for known_day, term_count in known_counts.items() if known_day <= day
                ),
            )
            for day in history_days
        ],
    )


def count_streak_days(active_days: Container[datetime.date], today: datetime.date) -> int:
    """Count consecutive `active_days` up to `today`, or up to yesterday if `today` is inactive."""
    day = last_day = today if today in active_days else today - ONE_DAY
    while day in active_days:
        day -= ONE_DAY
    return (last_day - day).days
