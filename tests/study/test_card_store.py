"""Cards in SQLite and in PostgreSQL."""

import time
from types import SimpleNamespace

import pytest

from pkb.errors import PkbError
from pkb.ingest.v1.ingest_pb2 import FileInfo
from pkb.study.v1 import cards_pb2 as pb
from pkb.study.v1.study_pb2 import DeleteReferencesRequest
from pkb_study.cards import card_erasure, card_store, locating
from pkb_study.cards.card_queries import CardQueries
from pkb_study.review.days import Calendar
from pkb_study.tables import cards, count_rows, jobs

MEMBER = pb.Learner(owner_id="ada", collection_ids=["ada", "course"])
FORMER_MEMBER = pb.Learner(owner_id="ada", collection_ids=["ada"])


def create_card(db, request_id="one"):
    request = pb.CreateCardRequest(
        owner_id="ada",
        request_id=request_id,
        collection_id="course",
        text="six weeks",
        content=pb.CardContent(kind="question", question="Why six weeks?"),
    )
    anchor = pb.TextAnchor(quote="six weeks", suffix="\0")
    location = pb.TextLocation(file_id="v1", chunk_id="v1-0", anchor=anchor)
    return card_store.create_card(db, request, FileInfo(id="v1", document_id="bees"), location)


def test_card_is_hidden_from_loss_of_access_until_its_quotation_is_erased(database):
    ingest = SimpleNamespace(list_document_paths=lambda _: {"bees": "week 1/bees.pdf"})
    queries = CardQueries(database, ingest)
    with database.write() as db:
        create_card(db)
        locating.queue_updates(db, {"bees": "v2"})
    (card,) = queries.list_cards(pb.CardFilter(learner=MEMBER, directory="week 1")).items
    assert (card.source.file_id, card.source.status) == ("v2", "pending")
    scopes = queries.list_scopes(MEMBER, Calendar.from_zone_name("UTC", time.time()))
    assert [(scope.directory, scope.due_count) for scope in scopes] == [("", 1), ("week 1", 1)]
    assert queries.list_cards(pb.CardFilter(learner=FORMER_MEMBER)).total == 0

    with database.write() as db:
        request = DeleteReferencesRequest(document_ids=["bees"], owner_id="ada")
        card_erasure.erase_quotations(db, request)
        assert count_rows(db, jobs.c.owner_id == "ada") == 0
    (card,) = queries.list_cards(pb.CardFilter(learner=FORMER_MEMBER, query="WHY")).items
    assert (card.question, card.text, card.HasField("source")) == ("Why six weeks?", "", False)


def test_pasted_copy_of_a_later_version_of_the_passage_is_erased(database):
    quote = "A worker bee lives for about seven weeks in summer."
    location = pb.TextLocation(file_id="v2", anchor=pb.TextAnchor(quote=quote))
    with database.write() as db:
        create_card(db)
        db.execute(
            cards.update(), {"location": location.SerializeToString(), "note": f"Now: {quote}"}
        )
        card_erasure.erase_quotations(db, DeleteReferencesRequest(document_ids=["bees"]))
        assert db.execute(cards.select()).one().note == "Now: …"


def test_card_limit_rejects_a_new_card_but_not_a_repeated_request(database, monkeypatch):
    monkeypatch.setattr(card_store, "MAX_CARD_COUNT", 1)
    with database.write() as db:
        assert create_card(db).id == create_card(db).id
        with pytest.raises(PkbError, match="You have 1 cards"):
            create_card(db, "two")
