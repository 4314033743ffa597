"""FSRS counts the learner's calendar days."""

import datetime
import zoneinfo

import fsrs
import pytest

from pkb.common.ids import generate_id
from pkb.study.v1.vocabulary_pb2 import ReviewCardRequest, SaveTermRequest
from pkb_study import tables
from pkb_study.review import scheduler
from pkb_study.review.days import Calendar
from pkb_study.vocabulary import term_edits

GOOD = 3
DAY_SECONDS = 86_400


def create_calendar(local_time, zone="Asia/Shanghai"):
    local_datetime = datetime.datetime.fromisoformat(local_time).replace(
        tzinfo=zoneinfo.ZoneInfo(zone)
    )
    return Calendar.from_zone_name(zone, local_datetime.timestamp())


def save_term(db, text):
    return term_edits.save_term(
        db, SaveTermRequest(owner_id="ada", text=text, status="learning")
    ).id


def review_as_good(db, term_id, calendar):
    request = ReviewCardRequest(
        owner_id="ada", request_id=generate_id(), term_id=term_id, grade=GOOD
    )
    return scheduler.review_card(db, request, calendar).card.term


def get_interval_days(db, calendar):
    (card,) = scheduler.list_due_cards(db, "ada", calendar).cards
    return [seconds / DAY_SECONDS for seconds in card.intervals[1:]]


@pytest.mark.parametrize("review_hour", ["00:30", "08:00", "23:00"])
def test_intervals_depend_on_the_calendar_day_not_the_hour(database, review_hour):
    with database.write() as db:
        term_id = save_term(db, "heron")
        for local_time in ("2026-03-01T21:00", "2026-03-01T21:10"):
            review_as_good(db, term_id, create_calendar(local_time))
        calendar = create_calendar(f"2026-03-03T{review_hour}")
        assert get_interval_days(db, calendar) == [8, 11, 19]
        due_at = datetime.datetime.fromisoformat(review_as_good(db, term_id, calendar).due_at)
        assert calendar.to_local_date(due_at.timestamp()) == datetime.date(2026, 3, 14)


def test_released_card_reviewed_in_the_evening_is_one_day_old_next_morning(database):
    evening = datetime.datetime(2026, 3, 1, 13, tzinfo=datetime.UTC)
    card, _ = fsrs.Scheduler().review_card(fsrs.Card(card_id=0), fsrs.Rating.Good, evening)
    with database.write() as db:
        save_term(db, "heron")
        db.execute(tables.terms.update(), {"card": card.to_json(), "due_at": card.due.timestamp()})
        assert get_interval_days(db, create_calendar("2026-03-01T23:00"))[1] == 2
        assert get_interval_days(db, create_calendar("2026-03-02T08:00"))[1] == 7


def test_due_day_is_not_shifted_by_daylight_saving_time(database):
    with database.write() as db:
        term_id = save_term(db, "heron")
        for local_time in ("2026-03-07T23:20", "2026-03-07T23:30"):
            review_as_good(db, term_id, create_calendar(local_time, "America/New_York"))
        due_counts = [
            scheduler.list_due_cards(
                db, "ada", create_calendar(f"2026-03-{day}T08:00", "America/New_York")
            ).total
            for day in ("08", "09")
        ]
        assert due_counts == [0, 1]


def test_answer_with_unknown_time_zone_is_rejected(learner):
    body = {"requestId": "one", "termId": learner.save_term("heron")["id"], "grade": GOOD}
    assert learner.send_request("POST", "/reviews?timeZone=Mars/Olympus", body).status_code == 400
    assert learner.get("/progress")["reviews"] == 0
