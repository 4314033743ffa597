"""The metadata, limits and error mapping that clients and servers share beyond the protos."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import grpc

from pkb.common import hosts
from pkb.errors import PkbError, Reason
from pkb.messages import Message

SERVICE_KEY_HEADER = "pkb-key"
REQUEST_ID_HEADER = "x-request-id"
REASON_TRAILER = "pkb-reason"
DETAIL_TRAILER = "pkb-detail-bin"
RETRY_AFTER_TRAILER = "pkb-retry-after"
_MAX_DETAIL_BYTES = 3000

# A payload that can exceed MAX_MESSAGE_BYTES is streamed in chunks.
MAX_MESSAGE_BYTES = 64 << 20
STREAM_CHUNK_BYTES = 512 << 10

# For both ends of a channel.
CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Otherwise the flow-control window grows until a whole transfer is buffered in memory.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 4 * STREAM_CHUNK_BYTES),
    # Channelz adds overhead to each call, and nothing reads it.
    ("grpc.enable_channelz", 0),
)

STATUS_CODES = {
    Reason.INTERNAL: grpc.StatusCode.INTERNAL,
    Reason.INVALID: grpc.StatusCode.INVALID_ARGUMENT,
    Reason.MISSING_FIELD: grpc.StatusCode.INVALID_ARGUMENT,
    Reason.UNAUTHENTICATED: grpc.StatusCode.UNAUTHENTICATED,
    Reason.FORBIDDEN: grpc.StatusCode.PERMISSION_DENIED,
    Reason.NOT_FOUND: grpc.StatusCode.NOT_FOUND,
    Reason.CONFLICT: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.TOO_LARGE: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Reason.UNSUPPORTED: grpc.StatusCode.INVALID_ARGUMENT,
    Reason.UNREADABLE: grpc.StatusCode.DATA_LOSS,
    Reason.RATE_LIMITED: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Reason.DISK_FULL: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Reason.UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
    Reason.TIMED_OUT: grpc.StatusCode.DEADLINE_EXCEEDED,
}


def create_auth_metadata(token: str) -> tuple[tuple[str, str]]:
    """Return the metadata from which a public service authenticates the user of `token`."""
    return (("authorization", f"Bearer {token}"),)


def encode_trailers(error: PkbError) -> tuple[tuple[str, str | bytes], ...]:
    # The status carries the text. gRPC limits a call's metadata to 8 KiB.
    detail = Message(code=error.error_code, params_json=error.detail.params_json)
    if detail.ByteSize() > _MAX_DETAIL_BYTES:
        detail = Message(code="unclassified")
    trailers = (
        (REASON_TRAILER, Reason.Name(error.reason)),
        (DETAIL_TRAILER, detail.SerializeToString()),
    )
    if error.retry_after:
        return (*trailers, (RETRY_AFTER_TRAILER, str(error.retry_after)))
    return trailers


def decode_error(rpc_error: grpc.RpcError, service: str) -> PkbError:
    metadata: Iterable[Any] = rpc_error.trailing_metadata() or ()
    trailers = {pair[0]: pair[1] for pair in metadata}
    if REASON_TRAILER in trailers:
        retry_after = float(trailers.get(RETRY_AFTER_TRAILER, 0))
        detail = Message.FromString(trailers[DETAIL_TRAILER])
        detail.text = rpc_error.details() or ""
        return PkbError(Reason.Value(trailers[REASON_TRAILER]), detail, retry_after=retry_after)
    # gRPC's own details contain addresses, so they are not passed on.
    if rpc_error.code() in (grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED):
        return PkbError(
            Reason.TIMED_OUT, "service_timed_out", t"The {service} service did not respond in time."
        )
    if rpc_error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
        return PkbError(
            Reason.TOO_LARGE, "rpc_message_too_large", t"The request or its response is too large."
        )
    if rpc_error.code() == grpc.StatusCode.UNAUTHENTICATED:  # The service key, not a user's token.
        return PkbError(
            Reason.UNAVAILABLE,
            "service_key_mismatch",
            t"The {service} service has another PERSONAL_KB_SERVICE_KEY. Give every service the "
            t"same.",
            retry_after=2,
        )
    if any(word in (rpc_error.details() or "").lower() for word in ("handshake", "verification")):
        return PkbError(
            Reason.UNAVAILABLE,
            "service_tls_handshake_failed",
            t"The {service} service did not pass the TLS handshake. Check its certificate's "
            t"authority and names.",
            retry_after=2,
        )
    return PkbError(
        Reason.UNAVAILABLE,
        "service_not_running",
        t"The {service} service is not running. Try again.",
        retry_after=2,
    )


def read_pem(path: Path, setting: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise PkbError(
            Reason.INVALID,
            "pem_file_unreadable",
            t"PERSONAL_KB_{setting} cannot be read: {error.strerror}.",
        ) from None


def is_loopback(address: str) -> bool:
    return hosts.is_loopback(address.rpartition(":")[0])
