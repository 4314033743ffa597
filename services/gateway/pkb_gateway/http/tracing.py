"""Assigns each request an id that every service logs, and sets the common response headers."""

import logging
import time

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pkb.common.ids import generate_id
from pkb.common.logging import request_id

log = logging.getLogger(__name__)


class TracingMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request_id.set(generate_id()[:16])
        start_time = time.perf_counter()

        async def send_and_log(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["X-Request-Id"] = request_id.get()
                headers.setdefault("X-Content-Type-Options", "nosniff")
                headers.setdefault("Cache-Control", "no-store")
                _log_request(scope, message["status"], time.perf_counter() - start_time)
            await send(message)

        return await self._app(scope, receive, send_and_log)


def _log_request(scope: Scope, status: int, seconds: float) -> None:
    # Never log the URL, which can contain a dictionary query or a download ticket.
    route = getattr(scope.get("route"), "name", None)
    is_routine = route == "get_readiness" or (
        status < 400 and (scope["method"] == "GET" or route == "search")
    )
    fields = {"route": route, "status": status, "ms": round(1000 * seconds, 1)}
    log.log(logging.DEBUG if is_routine else logging.INFO, "request", extra=fields)
