"""MCP over streamable HTTP."""

import asyncio
import functools
import importlib
import ipaddress
import socket
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pkb.common.certificates import load_certificate
from pkb.common.settings import Settings
from pkb_gateway.backends import AllBackends, Ingest, Retrieval
from pkb_gateway.http.authentication import AnyUser, Token
from pkb_gateway.http.authorization import FileAuthorizer
from pkb_gateway.http.base_url import get_base_url
from pkb_gateway.http.error_handlers import HttpError
from pkb_gateway.http.routers import require_enabled
from pkb_gateway.mcp.tools import ToolContext


async def _validate_host_and_origin(request: Request, backends: AllBackends) -> None:
    """Prevent DNS rebinding by a web page, as the MCP specification requires."""
    host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
    if not _is_allowed_host(host, backends.settings):
        raise HttpError(
            421,
            "mcp_host_not_allowed",
            t"MCP is not served under this host name. "
            t"The operator can add it to PERSONAL_KB_MCP_ALLOWED_HOSTS.",
        )
    public_origin = "/".join((backends.settings.public_url or "").lower().split("/")[:3])
    if origin and origin.lower() not in (f"http://{host}", f"https://{host}", public_origin):
        raise HttpError(
            403,
            "mcp_origin_not_allowed",
            t"MCP is not served to pages of other sites. "
            t"The operator can set PERSONAL_KB_PUBLIC_URL to the address in use.",
        )


def _is_allowed_host(host: str, settings: Settings) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    try:
        ipaddress.ip_address(name)
    except ValueError:
        if settings.tls_certificate and load_certificate(settings.tls_certificate).covers_host(
            name
        ):
            return True
        listen_host, machine_name = (
            settings.peers["gateway"].rpartition(":")[0],
            socket.gethostname(),
        )
        public_host = urlsplit(settings.public_url or "").hostname
        names = ["localhost", listen_host.lower(), machine_name.lower(), public_host]
        return bool(name) and name in names + (settings.mcp_allowed_hosts or "").split(",")
    return True  # DNS rebinding needs a host name.


router = APIRouter(dependencies=[Depends(require_enabled), Depends(_validate_host_and_origin)])


@functools.cache
def _start_sdk_import() -> asyncio.Task[ASGIApp]:
    """Import the SDK in a thread: it takes almost a second, and would block other requests."""

    def import_handler() -> ASGIApp:
        handler: ASGIApp = importlib.import_module("pkb_gateway.mcp.server").handle_request
        return handler

    return asyncio.create_task(asyncio.to_thread(import_handler))


class _SdkResponse(Response):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler = await asyncio.shield(_start_sdk_import())
        await handler(scope, receive, send)


@router.api_route("/mcp", methods=["GET", "POST", "DELETE"], include_in_schema=False)
async def handle_mcp_request(
    request: Request,
    token: Token,
    user: AnyUser,
    retrieval: Retrieval,
    ingest: Ingest,
    authorize_file: FileAuthorizer,
) -> Response:
    if request.method == "GET":
        # A stateless server sends no notifications, and the event stream would hold a slot.
        raise HttpError(
            405, "mcp_post_required", t"Send MCP messages with POST.", {"Allow": "POST"}
        )
    request.state.tool_context = ToolContext(
        token, get_base_url(request), retrieval, ingest, authorize_file
    )
    return _SdkResponse()
