"""Service health and totals, without the name or content of any file."""

import asyncio

from google.protobuf.empty_pb2 import Empty

from pkb.errors import PkbError
from pkb.ingest.v1.operations_pb2_grpc import OperationsServiceStub
from pkb_gateway.backends import AllBackends, Backends
from pkb_gateway.http.authentication import Admin
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.readiness import PROBE_TIMEOUT_SECONDS, fetch_not_ready_reasons
from pkb_gateway.schemas.base import ResponseModel, Success

router = create_v1_router("accounts")


class ServiceHealth(ResponseModel):
    name: str
    ready: bool
    not_ready_reason: str | None
    not_ready_code: str | None


class Totals(ResponseModel):
    files: int
    failed_files: int
    chunks: int
    original_bytes: int
    queued_jobs: int
    running_jobs: int
    pending_erasures: int
    snapshot_lag: int
    free_bytes: int


class Overview(ResponseModel):
    """`totals` is null while the ingest service is unavailable."""

    services: list[ServiceHealth]
    totals: Totals | None


@router.get("/overview")
async def get_overview(_: Admin, backends: AllBackends) -> Success[Overview]:
    """For admins."""
    reasons, totals = await asyncio.gather(
        fetch_not_ready_reasons(backends), _fetch_totals(backends)
    )
    services = [
        ServiceHealth(
            name=name,
            ready=reason is None,
            not_ready_reason=reason.text if reason else None,
            not_ready_code=reason.code if reason else None,
        )
        for name, reason in {"gateway": None, **reasons}.items()
    ]
    return Success(data=Overview(services=services, totals=totals))


async def _fetch_totals(backends: Backends) -> Totals | None:
    operations = backends.get_stub(OperationsServiceStub, "ingest")
    try:
        return Totals.model_validate(
            await operations.GetTotals(Empty(), timeout=PROBE_TIMEOUT_SECONDS)
        )
    except PkbError:
        return None
