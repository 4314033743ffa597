"""The request, body and events of an answer. The response models only document the JSON."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from pkb.answer.v1 import answer_pb2
from pkb.common import search_limits
from pkb_gateway.schemas.passages import Locator, serialize_locator
from pkb_gateway.schemas.search import (
    SearchHit,
    SearchNotice,
    SearchQuery,
    serialize_hit,
    serialize_search_result,
)

MAX_HISTORY_TURNS = 20
MAX_HISTORY_ANSWER_CHARACTERS = 20_000


class AnswerTurn(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    question: str = Field(max_length=search_limits.MAX_QUERY_CHARACTERS)
    answer: str = Field(max_length=MAX_HISTORY_ANSWER_CHARACTERS)


class AnswerQuery(SearchQuery):
    history: list[AnswerTurn] | None = Field(
        None, max_length=MAX_HISTORY_TURNS, description="The earlier turns, oldest first."
    )

    def to_answer_request(
        self, token: str, path_collection_ids: Iterable[str]
    ) -> answer_pb2.AnswerRequest:
        turns = [answer_pb2.Turn(question=t.question, answer=t.answer) for t in self.history or ()]
        search = self.to_request(path_collection_ids)
        return answer_pb2.AnswerRequest(token=token, search=search, history=turns)


class AnswerCitation(BaseModel):
    collection_id: str
    file_id: str
    chunk_id: str
    source: str = Field(description="The file's name.")
    quote: str = Field(description="A substring of the passage's `content`.")
    locators: list[Locator] = Field(description="The location of `quote`.")


class AnswerSentence(BaseModel):
    text: str
    is_supported: bool
    citations: list[AnswerCitation] = Field(description="Empty unless `is_supported`.")


class AnswerResult(BaseModel):
    query: str
    status: Literal["answered", "not_found"]
    mode: Literal["quoted", "generated"]
    degraded: list[str] = Field(description="Why the answer may be worse than usual.")
    notices: list[SearchNotice]
    results: list[SearchHit] = Field(description="They include every cited passage.")
    sentences: list[AnswerSentence]


class ChatServer(BaseModel):
    host: str
    model: str
    is_local: bool = Field(description="Whether `host` is this server's own machine.")


class AnswerConfiguration(BaseModel):
    mode: Literal["quoted", "generated"]
    chat_server: ChatServer | None = Field(description="It receives questions and passages.")


def serialize_configuration(configuration: answer_pb2.Configuration) -> AnswerConfiguration:
    if not configuration.HasField("chat_server"):
        return AnswerConfiguration(mode="quoted", chat_server=None)
    server = ChatServer.model_validate(configuration.chat_server, from_attributes=True)
    return AnswerConfiguration(mode="generated", chat_server=server)


def serialize_event(event: answer_pb2.AnswerEvent, base_url: str) -> tuple[str, dict[str, Any]]:
    """Return the name and the data of `event`."""
    match event.WhichOneof("event"):
        case "sources":
            return "sources", serialize_search_result(event.sources, base_url)
        case "delta":
            return "delta", {"text": event.delta}
        case "sentence":
            return "sentence", _serialize_sentence(event.sentence)
    return "done", serialize_answer(event.done, base_url)


def serialize_answer(answer: answer_pb2.Answer, base_url: str) -> dict[str, Any]:
    return {
        "query": answer.query,
        "status": answer.status,
        "mode": answer.mode,
        "degraded": list(answer.degraded),
        "notices": list(answer.notices),
        "results": [serialize_hit(result, base_url) for result in answer.results],
        "sentences": [_serialize_sentence(sentence) for sentence in answer.sentences],
    }


def _serialize_sentence(sentence: answer_pb2.Sentence) -> dict[str, Any]:
    citations = [
        {
            "collection_id": citation.collection_id,
            "file_id": citation.file_id,
            "chunk_id": citation.chunk_id,
            "source": citation.source,
            "quote": citation.quote,
            "locators": [serialize_locator(locator) for locator in citation.locators],
        }
        for citation in sentence.citations
    ]
    return {"text": sentence.text, "is_supported": sentence.is_supported, "citations": citations}
