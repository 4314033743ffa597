"""Adds `error_code` and `params` to the error responses that libraries send without raising."""

import json

from starlette.datastructures import MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pkb_gateway.http.error_handlers import (
    create_error_response,
    describe_library_error,
    serialize_error,
)


class LibraryErrorMiddleware:
    """Rewrites the 4xx responses of Starlette's body limit and of the MCP SDK's transport.

    It must be outside the body limit, which replaces any response with its plain text 413.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start_message: Message | None = None
        body = bytearray()

        async def send_with_error_code(message: Message) -> None:
            nonlocal start_message
            if message["type"] == "http.response.start" and 400 <= message["status"] < 500:
                start_message = message
            elif start_message is None:
                await send(message)
            else:
                body.extend(message.get("body", b""))
                if not message.get("more_body"):
                    rewritten_body = _rewrite_response(scope, start_message, bytes(body))
                    await send(start_message)
                    await send({"type": "http.response.body", "body": rewritten_body})

        await self._app(scope, receive, send_with_error_code)


def _rewrite_response(scope: Scope, start_message: Message, body: bytes) -> bytes:
    """Return `body` with an error code, and update the headers of `start_message` to match."""
    status, headers = start_message["status"], MutableHeaders(scope=start_message)
    if headers.get("content-type") != "application/json":
        message = describe_library_error(status, body.decode(), scope)
        response = create_error_response(scope["path"], status, message)
    elif "jsonrpc" in (content := json.loads(body)):
        # JSON-RPC allows additional members only in the error's `data`.
        error = content["error"]
        message = describe_library_error(status, error["message"], scope)
        if isinstance(data := error.get("data") or {}, dict):
            error["data"] = serialize_error(message) | data
        response = JSONResponse(content)
    else:
        return body
    headers.update(response.headers)
    return bytes(response.body)
