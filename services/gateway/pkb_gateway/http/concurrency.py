"""Per-user limits on concurrent requests, which bound the threads and memory that one user holds.

A request acquires a slot once it is authenticated, and holds it until its response has left the
write buffer. Requests over the limit wait in a bounded queue, with their bodies unread.
"""

import asyncio
import contextlib
import weakref
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fastapi import Depends, Request
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as AsgiMessage

from pkb.errors import PkbError, Reason
from pkb.messages import Message, create_message

MAX_QUEUE_LENGTH = 128
QUEUE_TIMEOUT_SECONDS = 60
SMALL_BODY_BYTES = 64 << 10
_RETRY_AFTER_SECONDS = 5


class Limit(NamedTuple):
    name: str
    max_active: int


# Separate limits, so that a user's slow transfers do not block that user's other requests.
DOWNLOADS = Limit("downloads", 8)
UPLOADS = Limit("uploads", 8)
ANSWERS = Limit("answers", 2)
# Unlike an upload, such a body is buffered in memory.
LARGE_REQUESTS = Limit("large requests", 2)
OTHER_REQUESTS = Limit("requests", 8)


class _Slots:
    def __init__(self, limit: Limit) -> None:
        self._limit = limit
        self._semaphore = asyncio.Semaphore(limit.max_active)
        self._queue_length = 0

    @contextlib.asynccontextmanager
    async def acquire(self) -> AsyncIterator[None]:
        if self._queue_length >= MAX_QUEUE_LENGTH:
            raise self._create_error()
        self._queue_length += 1
        try:
            async with asyncio.timeout(QUEUE_TIMEOUT_SECONDS):
                await self._semaphore.acquire()
        except TimeoutError:
            raise self._create_error() from None
        finally:
            self._queue_length -= 1
        try:
            yield
        finally:
            self._semaphore.release()

    def _create_error(self) -> PkbError:
        message = _describe_limit(self._limit)
        return PkbError(Reason.RATE_LIMITED, message, retry_after=_RETRY_AFTER_SECONDS)


def _describe_limit(limit: Limit) -> Message:
    if limit.name == DOWNLOADS.name:
        return create_message(
            "concurrent_download_limit",
            t"You have {limit.max_active} downloads in progress. Retry when one has finished.",
        )
    if limit.name == UPLOADS.name:
        return create_message(
            "concurrent_upload_limit",
            t"You have {limit.max_active} uploads in progress. Retry when one has finished.",
        )
    if limit.name == ANSWERS.name:
        return create_message(
            "concurrent_answer_limit",
            t"You have {limit.max_active} answers in progress. Retry when one has finished.",
        )
    if limit.name == LARGE_REQUESTS.name:
        return create_message(
            "concurrent_large_request_limit",
            t"You have {limit.max_active} large requests in progress. Retry when one has finished.",
        )
    return create_message(
        "concurrent_request_limit",
        t"You have {limit.max_active} requests in progress. Retry when one has finished.",
    )


@dataclass
class _RequestState:
    slots_by_user: weakref.WeakValueDictionary[tuple[str, Limit], _Slots]
    exit_stack: contextlib.AsyncExitStack = field(default_factory=contextlib.AsyncExitStack)
    limit: Limit | None = None
    # A large body is authenticated, and acquires a slot, before its route sets `limit`.
    acquired_limits: set[Limit] = field(default_factory=set)


class ConcurrencyMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        # An entry lasts while a request holds or awaits one of its slots.
        self._slots_by_user = weakref.WeakValueDictionary[tuple[str, Limit], _Slots]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_backpressure(message: AsgiMessage) -> None:
            # uvicorn buffers a whole body and returns. Only the next `send` waits for the client.
            if not message.get("more_body") and len(message.get("body", b"")) > SMALL_BODY_BYTES:
                await send({**message, "more_body": True})
                message = {"type": "http.response.body"}
            await send(message)

        state = scope[__name__] = _RequestState(self._slots_by_user)
        async with state.exit_stack:
            return await self._app(scope, receive, send_with_backpressure)


def _get_state(request: Request) -> _RequestState:
    state: _RequestState = request.scope[__name__]
    return state


def use_limit(limit: Limit) -> Any:
    """Return an item for a route's `dependencies` that counts its requests against `limit`."""

    async def set_limit(request: Request) -> None:
        _get_state(request).limit = limit

    return Depends(set_limit)


def has_large_body(request: Request) -> bool:
    """Return whether the body exceeds `SMALL_BODY_BYTES`, or has an unknown length."""
    content_length = int(request.headers.get("content-length", 0))
    return content_length > SMALL_BODY_BYTES or "transfer-encoding" in request.headers


async def acquire_slot(request: Request, user_id: str) -> None:
    """Wait for a slot of `user_id`, unless `request` has one. Raise RATE_LIMITED on overload."""
    state = _get_state(request)
    limit = state.limit or (LARGE_REQUESTS if has_large_body(request) else OTHER_REQUESTS)
    if limit not in state.acquired_limits:
        slots = state.slots_by_user.setdefault((user_id, limit), _Slots(limit))
        await state.exit_stack.enter_async_context(slots.acquire())
        state.acquired_limits.add(limit)


def close_after_response(request: Request, stream: Any) -> None:
    """Cancel the streaming RPC `stream` before the slot is released, even after a disconnect."""
    _get_state(request).exit_stack.push_async_callback(stream.aclose)
