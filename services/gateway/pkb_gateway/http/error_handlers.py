"""Converts every exception to an error response in the API style of the request's path."""

import logging
import math
from collections.abc import Mapping
from string.templatelib import Template
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.requests import ClientDisconnect
from starlette.types import Scope

from pkb.errors import PkbError, Reason, to_pkb_error
from pkb.messages import Message, create_message, message_to_dict
from pkb_gateway.schemas.validation_errors import describe_validation_error

log = logging.getLogger(__name__)

V1_PREFIX = "/api/v1"
_STATUS_BY_REASON = {
    Reason.INTERNAL: 500,
    Reason.INVALID: 400,
    Reason.MISSING_FIELD: 422,
    Reason.UNAUTHENTICATED: 401,
    Reason.FORBIDDEN: 403,
    Reason.NOT_FOUND: 404,
    Reason.CONFLICT: 409,
    Reason.TOO_LARGE: 413,
    Reason.UNSUPPORTED: 415,
    Reason.UNREADABLE: 422,
    Reason.RATE_LIMITED: 429,
    Reason.DISK_FULL: 507,
    Reason.UNAVAILABLE: 503,
    Reason.TIMED_OUT: 504,
}


class HttpError(HTTPException):
    """An error whose `status_code` or `headers` no `Reason` expresses."""

    def __init__(
        self,
        status_code: int,
        code: str,
        template: Template,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.message = create_message(code, template)
        super().__init__(status_code, self.message.text, headers)


def register_error_handlers(app: FastAPI) -> None:
    # Starlette runs the handler for `Exception` outside all middleware, so the others are listed.
    for exception_class in (
        PkbError,
        RequestValidationError,
        HTTPException,
        UnicodeEncodeError,
        ClientDisconnect,
        Exception,
    ):
        app.add_exception_handler(exception_class, _handle_exception)


async def _handle_exception(request: Request, exception: Exception) -> JSONResponse:
    path = request.url.path
    if isinstance(exception, HTTPException):
        message = _describe_http_exception(exception, request.scope)
        return create_error_response(path, exception.status_code, message, exception.headers)
    if isinstance(exception, RequestValidationError):
        return create_error_response(path, 422, _describe_invalid_request(exception))
    if isinstance(exception, UnicodeEncodeError):  # JSON can contain an unpaired surrogate.
        message = create_message(
            "invalid_unicode", t"The request holds text that is not valid Unicode."
        )
        return create_error_response(path, 422, message)
    if isinstance(exception, ClientDisconnect):
        message = create_message("request_incomplete", t"The request ended early.")
        return create_error_response(path, 400, message)
    error = to_pkb_error(exception)
    if error is not exception:
        log.error("request failed", exc_info=exception)
    headers = {"Retry-After": str(math.ceil(error.retry_after))} if error.retry_after else {}
    if error.reason == Reason.UNAUTHENTICATED:
        headers["WWW-Authenticate"] = "Bearer"
    return create_error_response(path, _STATUS_BY_REASON[error.reason], error.detail, headers)


def create_error_response(
    path: str, status: int, message: Message, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    """Return `message` in the API style of `path`. Under `/api/v1`, 422 becomes 400."""
    if not path.startswith(f"{V1_PREFIX}/"):
        return JSONResponse(serialize_error(message), status, headers)
    status = 400 if status == 422 else status
    params = message_to_dict(message)["params"]
    body = {"code": status, "msg": message.text, "errorCode": message.code, "params": params}
    response = JSONResponse(body, status, headers)
    response.headers["Cache-Control"] = "no-store"
    return response


def serialize_error(message: Message) -> dict[str, Any]:
    """Return the error body that is used outside `/api/v1`."""
    params = message_to_dict(message)["params"]
    return {"detail": message.text, "error_code": message.code, "params": params}


def _describe_invalid_request(exception: RequestValidationError) -> Message:
    error = exception.errors()[0]
    if error["type"] == "json_invalid":
        return create_message("invalid_json", t"The body is not valid JSON.")
    # The first item is the part of the request, such as `body` or `query`.
    return describe_validation_error(error, error["loc"][1:] or error["loc"])


def _describe_http_exception(exception: HTTPException, scope: Scope) -> Message:
    if isinstance(exception, HttpError):
        return exception.message
    return describe_library_error(exception.status_code, exception.detail, scope)


def describe_library_error(status: int, text: str, scope: Scope) -> Message:
    """Give a code to an error from FastAPI, Starlette or the MCP SDK, whose message is `text`."""
    if status == 404:
        return create_message("route_not_found", t"Not Found")
    if status == 405:
        return create_message("method_not_allowed", t"Method Not Allowed")
    if status == 413:
        max_bytes = scope[MAX_BODY_SIZE_SCOPE_KEY]
        return create_message(
            "request_body_too_large", t"The request body exceeds {max_bytes:,} bytes."
        )
    # A call is no parameter, so the library's English reaches only the message's text.
    return create_message("request_rejected", t"{text.strip()}", status=status)
