"""Liveness, readiness and metrics."""

import asyncio
import contextlib
import hashlib

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from google.protobuf.empty_pb2 import Empty
from pydantic import BaseModel

from pkb.common.cache import LruCache
from pkb.errors import PkbError, Reason
from pkb.identity.v1.identity_pb2 import Credential
from pkb.messages import create_message
from pkb.node.v1.node_pb2_grpc import NodeServiceStub
from pkb_gateway.backends import AllBackends, Identity
from pkb_gateway.http.authentication import Token, require_admin
from pkb_gateway.http.routers import describe_error_responses
from pkb_gateway.readiness import PROBE_TIMEOUT_SECONDS, fetch_not_ready_reasons
from pkb_gateway.schemas.base import ErrorResponse

router = APIRouter(tags=["health"], responses=describe_error_responses(ErrorResponse))
# Digests of the tokens that identity accepted at their last scrape.
_scraper_tokens = LruCache[bytes, bool](256)


class Health(BaseModel):
    status: str


@router.get("/healthz")
async def get_liveness() -> Health:
    """200 if the gateway is running. It calls no other service."""
    return Health(status="ok")


@router.get("/readyz")
async def get_readiness(backends: AllBackends) -> Health:
    """200 only when every service is ready and recovery is complete."""
    reasons = await fetch_not_ready_reasons(backends)
    summaries = {name: f"{name}: {reason.text}" for name, reason in reasons.items() if reason}
    if summaries:
        message = create_message(
            "services_not_ready",
            t"Not ready. {'; '.join(summaries.values())}.",
            services=list(summaries),
        )
        raise PkbError(Reason.UNAVAILABLE, message, retry_after=1)
    return Health(status="ready")


# With a plain text `response_class`, OpenAPI would also declare the JSON errors as plain text.
@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def get_metrics(token: Token, identity: Identity, backends: AllBackends) -> PlainTextResponse:
    """Every service's metrics, as Prometheus text. While identity is down, only `pkb_up`."""
    is_verified = await _authorize_scrape(token, identity)

    async def fetch_metrics(service: str) -> str | None:
        with contextlib.suppress(PkbError):
            node = backends.get_stub(NodeServiceStub, service)
            return str((await node.GetMetrics(Empty(), timeout=PROBE_TIMEOUT_SECONDS)).text)
        return None

    texts = await asyncio.gather(*map(fetch_metrics, backends.channels))
    lines = ["# HELP pkb_up Whether a service answers\n# TYPE pkb_up gauge\n"]
    for service, text in zip(backends.channels, texts, strict=True):
        lines.append(f'pkb_up{{service="{service}"}} {int(text is not None)}\n')
    if is_verified:
        lines.extend(filter(None, texts))
    return PlainTextResponse("".join(lines), media_type="text/plain; version=0.0.4")


async def _authorize_scrape(token: str, identity: Identity) -> bool:
    """Return True if `token` is an admin's, and False if identity is down and it last was.

    Any other `token` raises `PkbError`.
    """
    digest = hashlib.sha256(token.encode()).digest()
    try:
        await require_admin(
            await identity.Authenticate(Credential(token=token), timeout=PROBE_TIMEOUT_SECONDS)
        )
    except PkbError as error:
        if error.reason in (Reason.UNAUTHENTICATED, Reason.FORBIDDEN):
            _scraper_tokens.discard(digest)
        if _scraper_tokens.get(digest):
            return False
        raise
    _scraper_tokens.put(digest, True)
    return True
