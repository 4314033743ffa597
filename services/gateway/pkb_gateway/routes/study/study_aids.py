"""Draft cards, meanings and translations from the chat model."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Annotated, Any, Literal

from fastapi import Request
from pydantic import Field

from pkb.answer.v1 import study_aids_pb2 as pb
from pkb.answer.v1.study_aids_pb2_grpc import StudyAidServiceStub
from pkb.ingest.v1.ingest_pb2 import FileRef
from pkb_gateway.backends import AllBackends
from pkb_gateway.http.authentication import CurrentUser
from pkb_gateway.http.authorization import FileAuthorizer
from pkb_gateway.http.concurrency import ANSWERS, use_limit
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.http.stream_reader import StreamReader
from pkb_gateway.routes.answers import get_answer_stub
from pkb_gateway.routes.study.cards import MAX_TEXT_LENGTH, PageNumber
from pkb_gateway.routes.study.fields import Id, Offset, Word
from pkb_gateway.schemas.base import RequestModel, ResponseModel, Success

router = create_v1_router("cards")


class DraftRequest(RequestModel):
    file_id: Id
    section: Annotated[Id | None, Field(description="A section's id in the outline.")] = None
    page: Annotated[PageNumber | None, Field(description="A page or slide.")] = None
    offset: Annotated[Offset, Field(description="The previous response's `nextOffset`.")] = 0


class DraftSource(ResponseModel):
    file_id: str
    chunk_id: str
    quote: Annotated[str, Field(description="The file's text that supports the answer.")]


class CardDraft(ResponseModel):
    question: str
    answer: str
    source: DraftSource


class CardDrafts(ResponseModel):
    items: list[CardDraft]
    rejected_count: Annotated[int, Field(description="The cards that the file does not support.")]
    next_offset: Annotated[int | None, Field(description="Set if more passages follow.")]


class ExplanationRequest(RequestModel):
    sentence: Annotated[str, Field(min_length=1, max_length=1000)]
    word: Annotated[Word | None, Field(description="If absent, `sentence` is translated.")] = None
    language: Annotated[Literal["zh", "en"], Field(description="Of the response.")] = "zh"


class Explanation(ResponseModel):
    text: str


@router.post("/card-drafts", dependencies=[use_limit(ANSWERS)])
async def draft_cards(
    request: Request,
    body: DraftRequest,
    user: CurrentUser,
    authorize_file: FileAuthorizer,
    backends: AllBackends,
) -> Success[CardDrafts]:
    """Question cards for a section, each checked against its passage. Nothing is stored."""
    collection = await authorize_file(body.file_id)
    file = FileRef(collection_id=collection.id, file_id=body.file_id)
    message = pb.DraftCardsRequest(file=file, **body.model_dump(exclude={"file_id"}))
    stub = get_answer_stub(backends, StudyAidServiceStub)
    drafts: pb.CardDrafts = await _call_while_connected(request, stub.DraftCards, message)
    items = [
        CardDraft(
            question=draft.question,
            answer=draft.answer,
            source=DraftSource(
                file_id=draft.citation.file_id,
                chunk_id=draft.citation.chunk_id,
                quote=draft.citation.quote.replace("\0", " ")[:MAX_TEXT_LENGTH],
            ),
        )
        for draft in drafts.items
    ]
    return Success(
        data=CardDrafts(
            items=items,
            rejected_count=drafts.rejected_count,
            next_offset=drafts.next_offset or None,
        )
    )


@router.post("/explanations", dependencies=[use_limit(ANSWERS)])
async def explain_sentence(
    request: Request, body: ExplanationRequest, user: CurrentUser, backends: AllBackends
) -> Success[Explanation]:
    """The meaning of `word` in `sentence`, or the translation of `sentence`. Nothing is stored."""
    stub = get_answer_stub(backends, StudyAidServiceStub)
    message = pb.ExplainSentenceRequest(**body.model_dump())
    explanation = await _call_while_connected(request, stub.ExplainSentence, message)
    return Success(data=Explanation.model_validate(explanation))


async def _call_while_connected[T](
    request: Request, method: Callable[..., Awaitable[T]], message: Any
) -> T:
    """Call the unary RPC `method`. A disconnect cancels it, which stops the chat model."""

    async def stream_response() -> AsyncGenerator[T]:
        # The answer service limits the duration, by `CHAT_TIMEOUT_SECONDS`.
        yield await method(message, timeout=None)

    return await StreamReader(request, stream_response()).read_message()
