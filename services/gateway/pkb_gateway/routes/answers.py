"""Answers over HTTP, as one JSON body or as server-sent events."""

from collections.abc import AsyncIterator
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.sse import EventSourceResponse, format_sse_event
from google.protobuf.empty_pb2 import Empty
from starlette.requests import ClientDisconnect

from pkb.answer.v1.answer_pb2 import AnswerEvent
from pkb.answer.v1.answer_pb2_grpc import AnswerServiceStub
from pkb.errors import PkbError, Reason
from pkb_gateway.backends import AllBackends, Backends
from pkb_gateway.http.authentication import AnyUser, Token
from pkb_gateway.http.authorization import ReadableCollection, list_path_collection_ids
from pkb_gateway.http.base_url import get_base_url
from pkb_gateway.http.concurrency import ANSWERS, use_limit
from pkb_gateway.http.error_handlers import serialize_error
from pkb_gateway.http.routers import create_knowledge_base_router
from pkb_gateway.http.stream_reader import StreamReader
from pkb_gateway.schemas.answers import (
    AnswerConfiguration,
    AnswerQuery,
    AnswerResult,
    serialize_answer,
    serialize_configuration,
    serialize_event,
)

router = create_knowledge_base_router()

# Reverse proxies close a response that is idle for a minute, as it is while a model reasons.
KEEP_ALIVE_SECONDS = 15.0
_EVENT_STREAM = "text/event-stream"


@router.get("/answer")
async def get_answer_configuration(
    collection: ReadableCollection, backends: AllBackends
) -> AnswerConfiguration:
    """Whether answers are generated, and which server then receives questions and passages."""
    return serialize_configuration(await get_answer_stub(backends).GetConfiguration(Empty()))


@router.post(
    "/answer",
    response_model=AnswerResult,
    responses={200: {"content": {_EVENT_STREAM: {}}}},
    dependencies=[use_limit(ANSWERS)],
)
async def answer_question(
    request: Request, token: Token, user: AnyUser, query: AnswerQuery, backends: AllBackends
) -> Response:
    """Sentences that answer a question from the collections, each with its citations.

    With `Accept: text/event-stream`, the events are `sources`, `delta`, `sentence`, and `done` or
    `error`.
    """
    answer_request = query.to_answer_request(token, list_path_collection_ids(request))
    events = get_answer_stub(backends).AnswerQuestion(answer_request)
    reader = StreamReader[AnswerEvent](request, events)
    # An error up to the first event gets its own HTTP status.
    event = await reader.read_message()
    base_url = get_base_url(request)
    if _EVENT_STREAM in request.headers.get("accept", "").lower():
        # The header keeps nginx from buffering the stream.
        headers = {"X-Accel-Buffering": "no"}
        return EventSourceResponse(_encode_events(event, reader, base_url), headers=headers)
    while not event.HasField("done"):
        event = await reader.read_message()
    body = orjson.dumps(serialize_answer(event.done, base_url))
    return Response(body, media_type="application/json")


def get_answer_stub(backends: Backends, stub_class: type = AnswerServiceStub) -> Any:
    if "answer" not in backends.channels:
        raise PkbError(
            Reason.UNAVAILABLE,
            "answer_service_missing",
            t"This server has no answer service. Its operator must add `answer` to "
            t"PERSONAL_KB_PEERS, and run `pkb service answer`.",
        )
    return backends.get_stub(stub_class, "answer")


async def _encode_events(
    event: AnswerEvent, reader: StreamReader[AnswerEvent], base_url: str
) -> AsyncIterator[bytes]:
    """Yield `event`, and then the events of `reader`."""
    yield _encode_event(*serialize_event(event, base_url))
    while not event.HasField("done"):
        try:
            event = await reader.read_message(KEEP_ALIVE_SECONDS)
        except TimeoutError:
            yield format_sse_event(comment="keep-alive")
        except ClientDisconnect:
            return
        except PkbError as error:
            yield _encode_event("error", serialize_error(error.detail))
            return
        else:
            yield _encode_event(*serialize_event(event, base_url))


def _encode_event(name: str, data: dict[str, Any]) -> bytes:
    return format_sse_event(event=name, data_str=orjson.dumps(data).decode())
