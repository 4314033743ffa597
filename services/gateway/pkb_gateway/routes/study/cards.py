"""Highlights and cards from passages."""

from typing import Annotated, Literal

from fastapi import Depends, Query, Response
from pydantic import BeforeValidator, Field

from pkb.identity.v1.identity_pb2 import Collection, Credential
from pkb.study.v1 import cards_pb2 as pb
from pkb_gateway.backends import Cards, Collections
from pkb_gateway.http.authentication import CurrentUser, Token, Writer
from pkb_gateway.http.authorization import FileAuthorizer
from pkb_gateway.http.concurrency import DOWNLOADS, use_limit
from pkb_gateway.http.file_bodies import (
    create_attachment_response,
    describe_file_response,
)
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.routes.study import fields
from pkb_gateway.routes.study.fields import Id, Offset, RequestId, TimeZone
from pkb_gateway.schemas.base import (
    WITHOUT_NUL,
    NullableString,
    RequestModel,
    ResponseModel,
    Success,
)
from pkb_gateway.schemas.passages import Locator, serialize_locator

router = create_v1_router("cards")

MAX_TEXT_LENGTH = 4000

CardKind = Literal["highlight", "question", "cloze"]
PassageText = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH, pattern=WITHOUT_NUL)]
OwnText = Annotated[str, Field(max_length=2000, pattern=WITHOUT_NUL)]
Context = Annotated[str, Field(max_length=200)]
PageNumber = Annotated[int, Field(ge=1, le=fields.MAX_OFFSET)]
CollectionFilter = Annotated[str, Query(alias="collectionId", max_length=64, pattern=WITHOUT_NUL)]
DirectoryFilter = Annotated[str, Query(max_length=1024, description="With its subdirectories.")]


class GapRange(RequestModel):
    start: Offset
    end: Offset


class CardContent(RequestModel):
    kind: CardKind
    gaps: list[GapRange] = Field(
        [], max_length=200, description="A cloze's hidden ranges of `text`, in UTF-16 units."
    )
    question: OwnText = ""
    answer: Annotated[OwnText, Field(description="If empty, `text` is the answer.")] = ""
    note: OwnText = ""

    def to_message(self) -> pb.CardContent:
        return pb.CardContent(**self.model_dump(include=set(CardContent.model_fields)))


class Selection(RequestModel):
    file_id: Id
    quote: Annotated[PassageText, Field(description="The file's text. Spacing need not match.")]
    prefix: Annotated[Context, Field(description="The text before `quote`.")] = ""
    suffix: Annotated[Context, Field(description="The text after `quote`.")] = ""
    chunk_id: Annotated[Id | None, Field(description="The passage in which it starts.")] = None
    page: Annotated[PageNumber | None, Field(description="Its page or slide.")] = None


class NewCard(CardContent):
    request_id: RequestId
    text: Annotated[PassageText, Field(description="What the card shows. Erased with the file.")]
    source: Selection


class Gap(ResponseModel):
    start: int
    end: int


class TextAnchor(ResponseModel):
    quote: str
    prefix: str
    suffix: str


class TextLocation(ResponseModel):
    chunk_id: NullableString
    anchor: Annotated[TextAnchor, Field(description="Verbatim from the current version.")]
    locators: list[Annotated[Locator, BeforeValidator(serialize_locator)]]


class CardSource(ResponseModel):
    collection_id: str
    document_id: str
    file_id: Annotated[str, Field(description="The document's current version.")]
    path: str
    status: Annotated[
        Literal["unchanged", "changed", "missing", "pending"],
        Field(description="Of the passage, in the current version."),
    ]
    location: TextLocation


class PassageCard(ResponseModel):
    id: str
    kind: CardKind
    text: str
    gaps: list[Gap]
    question: str
    answer: str
    note: str
    source: Annotated[CardSource | None, fields.OMIT_EMPTY_MESSAGE]
    due_at: NullableString
    created_at: str


class PassageCards(ResponseModel):
    items: list[PassageCard]
    total: int


class CardScope(ResponseModel):
    collection_id: str
    collection_kind: Literal["personal", "shared", "library"]
    collection_name: str
    directory: Annotated[str, Field(description="Empty for the whole collection.")]
    card_count: int
    due_count: int


class CardScopes(ResponseModel):
    items: list[CardScope]


async def _list_collections(
    user: CurrentUser, token: Token, collections: Collections
) -> dict[str, Collection]:
    response = await collections.ListCollections(Credential(token=token))
    return {collection.id: collection for collection in response.items}


ReadableCollections = Annotated[dict[str, Collection], Depends(_list_collections)]


async def _get_learner(user: CurrentUser) -> pb.Learner:
    return pb.Learner(owner_id=user.user_id, collection_ids=user.readable_collection_ids)


Learner = Annotated[pb.Learner, Depends(_get_learner)]


async def _build_filter(
    learner: Learner,
    collection_id: CollectionFilter = "",
    directory: DirectoryFilter = "",
    document_id: Annotated[str, Query(alias="documentId", max_length=64, pattern=WITHOUT_NUL)] = "",
    kind: CardKind | Literal[""] = "",
    query: Annotated[str, Query(max_length=200, pattern=WITHOUT_NUL)] = "",
) -> pb.CardFilter:
    return pb.CardFilter(
        learner=learner,
        collection_id=collection_id,
        directory=directory,
        document_id=document_id,
        kind=kind,
        query=query,
    )


CardFilter = Annotated[pb.CardFilter, Depends(_build_filter)]


@router.get("/cards")
async def list_cards(
    card_filter: CardFilter,
    cards: Cards,
    offset: Annotated[int, Query(ge=0, le=fields.MAX_OFFSET)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> Success[PassageCards]:
    """The caller's highlights and cards, newest first."""
    request = pb.ListCardsRequest(filter=card_filter, offset=offset, limit=limit)
    return Success(data=PassageCards.model_validate(await cards.ListCards(request)))


@router.post("/cards", status_code=201)
async def create_card(
    body: NewCard, user: Writer, authorize_file: FileAuthorizer, cards: Cards
) -> Success[PassageCard]:
    source = body.source
    collection = await authorize_file(source.file_id)
    request = pb.CreateCardRequest(
        owner_id=user.user_id,
        request_id=body.request_id,
        content=body.to_message(),
        text=body.text,
        collection_id=collection.id,
        file_id=source.file_id,
        anchor=pb.TextAnchor(quote=source.quote, prefix=source.prefix, suffix=source.suffix),
        chunk_id=source.chunk_id,
        page=source.page,
    )
    return Success(data=PassageCard.model_validate(await cards.CreateCard(request)))


@router.get("/card-scopes")
async def list_card_scopes(
    user: CurrentUser, collections: ReadableCollections, cards: Cards, time_zone: TimeZone = "UTC"
) -> Success[CardScopes]:
    """The collections and directories that have cards, by which they are listed and reviewed."""
    learner = pb.Learner(owner_id=user.user_id, collection_ids=list(collections))
    response = await cards.ListScopes(pb.ListScopesRequest(learner=learner, time_zone=time_zone))
    items = [
        CardScope(
            collection_id=scope.collection_id,
            collection_kind=collections[scope.collection_id].kind,
            collection_name=collections[scope.collection_id].name,
            directory=scope.directory,
            card_count=scope.card_count,
            due_count=scope.due_count,
        )
        for scope in response.items
    ]
    return Success(data=CardScopes(items=items))


@router.get(
    "/cards/export.csv",
    responses=describe_file_response(fields.CSV_MEDIA_TYPE),
    dependencies=[use_limit(DOWNLOADS)],
)
async def export_cards_as_csv(card_filter: CardFilter, cards: Cards) -> Response:
    data = await fields.read_stream(cards.ExportCsv(card_filter))
    return create_attachment_response(data, "cards.csv", fields.CSV_MEDIA_TYPE)


@router.get(
    "/cards/export.apkg",
    responses=describe_file_response(fields.ANKI_MEDIA_TYPE),
    dependencies=[use_limit(DOWNLOADS)],
)
async def export_cards_as_anki(card_filter: CardFilter, cards: Cards) -> Response:
    """The cards that are under review. Highlights are omitted."""
    data = await fields.read_stream(cards.ExportAnki(card_filter))
    return create_attachment_response(data, "cards.apkg", fields.ANKI_MEDIA_TYPE)


@router.get("/cards/{card_id}")
async def get_card(card_id: str, learner: Learner, cards: Cards) -> Success[PassageCard]:
    """A card, with its passage located in the file's current text."""
    card = await cards.GetCard(pb.CardRef(learner=learner, id=card_id))
    return Success(data=PassageCard.model_validate(card))


@router.put("/cards/{card_id}")
async def edit_card(
    card_id: str, body: CardContent, user: Writer, learner: Learner, cards: Cards
) -> Success[PassageCard]:
    """Replaces what the learner wrote. The quoted text and the review schedule stay."""
    ref = pb.CardRef(learner=learner, id=card_id)
    card = await cards.EditCard(pb.EditCardRequest(card=ref, content=body.to_message()))
    return Success(data=PassageCard.model_validate(card))


@router.delete("/cards/{card_id}")
async def delete_card(card_id: str, user: Writer, learner: Learner, cards: Cards) -> Success[None]:
    await cards.DeleteCard(pb.CardRef(learner=learner, id=card_id))
    return Success(data=None)
