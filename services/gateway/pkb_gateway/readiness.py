"""The readiness of the backend services."""

import asyncio

from google.protobuf.empty_pb2 import Empty

from pkb.errors import PkbError
from pkb.messages import Message, create_message
from pkb.node.v1.node_pb2_grpc import NodeServiceStub
from pkb_gateway.backends import Backends

PROBE_TIMEOUT_SECONDS = 4


async def fetch_not_ready_reasons(backends: Backends) -> dict[str, Message | None]:
    """Return for each service why it is not ready, or None if it is."""
    reasons = await asyncio.gather(*(_fetch_reason(backends, name) for name in backends.channels))
    return dict(zip(backends.channels, reasons, strict=True))


async def _fetch_reason(backends: Backends, service: str) -> Message | None:
    node = backends.get_stub(NodeServiceStub, service)
    try:
        readiness = await node.GetReadiness(Empty(), timeout=PROBE_TIMEOUT_SECONDS)
    except PkbError:
        return create_message("service_not_answering", t"not answering")
    return describe_not_ready_reason(service, readiness.not_ready_reason)


def describe_not_ready_reason(service: str, reason: str) -> Message | None:
    """Give a code to `reason`, the English text that `service` reports. Empty means ready.

    Apart from `starting` and `stopping`, ingest reports the progress of its recovery, and the index
    the steps of its startup.
    """
    if not reason:
        return None
    if reason == "stopping":
        return create_message("service_stopping", t"stopping")
    # A call is no parameter, so the English `reason` reaches only the message's text.
    if service == "ingest" and reason != "starting":
        return create_message("service_recovering", t"{reason.strip()}")
    return create_message("service_starting", t"{reason.strip()}")
