"""Review and progress."""

from typing import Annotated, Literal

from fastapi import Query
from pydantic import Field

from pkb.errors import PkbError, Reason
from pkb.study.v1 import vocabulary_pb2 as pb
from pkb.study.v1.cards_pb2 import CardFilter, CardRef
from pkb_gateway.backends import Vocabulary
from pkb_gateway.http.authentication import CurrentUser, Writer
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.routes.study.cards import CollectionFilter, DirectoryFilter, Learner, PassageCard
from pkb_gateway.routes.study.fields import OMIT_EMPTY_MESSAGE, Id, RequestId, TimeZone
from pkb_gateway.routes.study.vocabulary import Term
from pkb_gateway.schemas.base import NullableString, RequestModel, ResponseModel, Success

router = create_v1_router("review")


class ReviewRequest(RequestModel):
    request_id: RequestId
    term_id: Id | None = None
    card_id: Annotated[Id | None, Field(description="Instead of `termId`.")] = None
    grade: Annotated[int, Field(ge=1, le=4, description="1 again, 2 hard, 3 good, 4 easy.")]


class Card(ResponseModel):
    term: Annotated[Term | None, OMIT_EMPTY_MESSAGE]
    passage_card: Annotated[PassageCard | None, OMIT_EMPTY_MESSAGE]
    intervals: Annotated[list[int], Field(description="Seconds until due again, for each grade.")]


class DueCards(ResponseModel):
    cards: Annotated[list[Card], Field(description="The first few.")]
    total: int
    next_due_at: NullableString


class ReviewResult(ResponseModel):
    card: Card
    duplicate: bool


class Day(ResponseModel):
    date: str
    words_read: int
    reviews: int
    known: int


class Progress(ResponseModel):
    words_read: int
    reviews: int
    known: int
    learning: int
    due: int
    streak: int
    days: Annotated[list[Day], Field(description="Oldest first, ending with today.")]


@router.get("/reviews/due")
async def get_due(
    learner: Learner,
    vocabulary: Vocabulary,
    time_zone: TimeZone = "UTC",
    include: Annotated[
        Literal["words", "cards", "all"] | None,
        Query(description="By default cards if a filter is given, and otherwise words."),
    ] = None,
    collection_id: CollectionFilter = "",
    directory: DirectoryFilter = "",
) -> Success[DueCards]:
    """Each item has a `term` or a `passageCard`. The filters apply to the latter."""
    include = include or ("cards" if collection_id or directory else "words")
    card_filter = CardFilter(learner=learner, collection_id=collection_id, directory=directory)
    request = pb.DueCardsRequest(
        owner_id=learner.owner_id,
        collection_ids=learner.collection_ids,
        time_zone=time_zone,
        includes_terms=include != "cards",
        cards=None if include == "words" else card_filter,
    )
    response = await vocabulary.ListDueCards(request)
    return Success(data=DueCards.model_validate(response))


@router.post("/reviews")
async def answer_card(
    body: ReviewRequest,
    user: Writer,
    learner: Learner,
    vocabulary: Vocabulary,
    time_zone: TimeZone = "UTC",
) -> Success[ReviewResult]:
    if (body.term_id is None) == (body.card_id is None):
        raise PkbError(Reason.INVALID, "review_item_invalid", t"Give either termId or cardId.")
    request = pb.ReviewCardRequest(
        owner_id=user.user_id,
        collection_ids=learner.collection_ids,
        time_zone=time_zone,
        passage_card=None if body.card_id is None else CardRef(learner=learner, id=body.card_id),
        **body.model_dump(exclude={"card_id"}),
    )
    return Success(data=ReviewResult.model_validate(await vocabulary.ReviewCard(request)))


@router.get("/progress")
async def get_progress(
    user: CurrentUser, vocabulary: Vocabulary, time_zone: TimeZone = "UTC"
) -> Success[Progress]:
    response = await vocabulary.GetProgress(
        pb.DayRequest(owner_id=user.user_id, time_zone=time_zone)
    )
    return Success(data=Progress.model_validate(response))
