"""The gRPC server that every service runs in.

    def serve(settings: Settings, stopping: threading.Event) -> None:
        server = Server("identity", settings)
        add_IdentityServiceServicer_to_server(Servicer(...), server.grpc)
        with server:
            server.set_ready()
            stopping.wait()

Servicers are plain blocking functions that raise `PkbError`.
"""

import functools
import hmac
import logging
import re
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn, Self, cast

import grpc
import prometheus_client
from google.protobuf.empty_pb2 import Empty
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from pkb.common.ids import generate_id
from pkb.common.logging import request_id
from pkb.common.rpc import protocol
from pkb.common.rpc.client import current_call_context
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason, to_pkb_error
from pkb.node.v1 import node_pb2, node_pb2_grpc

log = logging.getLogger(__name__)

# Pass `registry=METRICS` to each metric, and start its name with `pkb_`.
METRICS = prometheus_client.CollectorRegistry()

# Each upload and download occupies a thread while it lasts. Threads start on demand.
_MAX_THREADS = 512
GRACE_SECONDS = 5
_REQUEST_ID = re.compile(r"[0-9a-f]{16}")
INTERNAL_CALL_DETAILS = "This call is internal to the server."
OPTIONS = (
    *protocol.CHANNEL_OPTIONS,
    # Otherwise the server closes a connection because of the client's keepalive pings.
    ("grpc.http2.min_ping_interval_without_data_ms", 5000),
)


class Server(node_pb2_grpc.NodeServiceServicer):
    """`public_services` need no service key, and verify the caller's token themselves."""

    def __init__(
        self, name: str, settings: Settings, public_services: Collection[str] = ()
    ) -> None:
        interceptor = _AuthInterceptor(get_service_key(name, settings), public_services)
        thread_pool = ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="rpc")
        self.grpc = grpc.server(thread_pool, interceptors=[interceptor], options=OPTIONS)
        self._health = _create_health_servicer()
        self._health_service_names = ("", *public_services)
        self.set_not_ready("starting")
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self.grpc)
        node_pb2_grpc.add_NodeServiceServicer_to_server(self, self.grpc)
        if public_services:
            reflection.enable_server_reflection([*public_services, health.SERVICE_NAME], self.grpc)
        add_port(self.grpc, settings.peers[name], settings)

    def set_ready(self) -> None:
        self.set_not_ready("")

    def set_not_ready(self, reason: str) -> None:
        """Fail health checks until `set_ready`. `/readyz` shows `reason`."""
        self._not_ready_reason = reason
        response = health_pb2.HealthCheckResponse
        status = response.NOT_SERVING if reason else response.SERVING
        for service in self._health_service_names:
            self._health.set(service, status)

    def GetReadiness(self, request: Empty, context: grpc.ServicerContext) -> node_pb2.Readiness:
        return node_pb2.Readiness(not_ready_reason=self._not_ready_reason)

    def GetMetrics(self, request: Empty, context: grpc.ServicerContext) -> node_pb2.Metrics:
        return collect_metrics()

    def __enter__(self) -> Self:
        self.grpc.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.set_not_ready("stopping")
        self.grpc.stop(GRACE_SECONDS).wait()


def _create_health_servicer() -> health.HealthServicer:
    """Return a servicer whose `Check` has its own thread pool.

    Otherwise checks would queue behind long transfers, and the watchdog would kill the service.
    """
    servicer: Any = health.HealthServicer()
    # The constructor's `experimental_thread_pool` applies only to `Watch`. gRPC reads that
    # attribute from any handler, but it cannot be set on a bound method.
    servicer.Check = functools.partial(servicer.Check)
    # Not a small pool, because a client that delays its request message occupies a thread.
    servicer.Check.experimental_thread_pool = ThreadPoolExecutor(_MAX_THREADS, "health")
    return cast(health.HealthServicer, servicer)


def get_service_key(name: str, settings: Settings) -> str:
    """Return the service key. Raise unless `settings` has it, and the address of `name`."""
    if settings.service_key is None or name not in settings.peers:
        raise PkbError(
            Reason.INVALID,
            "service_settings_missing",
            t"The {name} service needs PERSONAL_KB_SERVICE_KEY and its address in "
            t"PERSONAL_KB_PEERS.",
        )
    return settings.service_key.get_secret_value()


def has_service_key(details: Any, key: bytes) -> bool:
    received_key = dict(details.invocation_metadata).get(protocol.SERVICE_KEY_HEADER, "")
    return hmac.compare_digest(received_key.encode(), key)


def add_port(server: grpc.Server | grpc.aio.Server, address: str, settings: Settings) -> None:
    # Without an authority to verify it, the certificate is for the gateway's HTTPS alone.
    if settings.tls_authority and settings.tls_certificate and settings.tls_key:
        key = protocol.read_pem(settings.tls_key, "TLS_KEY")
        certificate = protocol.read_pem(settings.tls_certificate, "TLS_CERTIFICATE")
        server.add_secure_port(address, grpc.ssl_server_credentials([(key, certificate)]))
    else:
        require_loopback(address)
        server.add_insecure_port(address)


def collect_metrics() -> node_pb2.Metrics:
    return node_pb2.Metrics(text=prometheus_client.generate_latest(METRICS).decode())


def set_request_id(context: grpc.ServicerContext) -> None:
    """Adopt the caller's request id, or generate one."""
    received_id = str(dict(context.invocation_metadata()).get(protocol.REQUEST_ID_HEADER, ""))
    request_id.set(received_id if _REQUEST_ID.fullmatch(received_id) else generate_id()[:16])


def convert_exception(exception: Exception, method: str, *, is_active: bool) -> PkbError:
    """Return the error to send. Log an unexpected `exception`, unless the call was cancelled."""
    error = to_pkb_error(exception)
    if error is not exception and is_active:
        log.error("call failed", extra={"method": method}, exc_info=exception)
    return error


def require_loopback(address: str) -> None:
    """Raise unless `address`, which would be served without TLS, is a loopback address."""
    if not protocol.is_loopback(address):
        raise PkbError(
            Reason.INVALID,
            "listen_address_needs_tls",
            t"Serving at {address}, off loopback, needs PERSONAL_KB_TLS_CERTIFICATE, "
            t"PERSONAL_KB_TLS_KEY and PERSONAL_KB_TLS_AUTHORITY.",
        )


def get_bearer_token(context: grpc.ServicerContext) -> str:
    """Return the token in the `authorization` metadata of a public call."""
    header = str(dict(context.invocation_metadata()).get("authorization", ""))
    scheme, _, token = header.partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise PkbError(
            Reason.UNAUTHENTICATED,
            "bearer_metadata_missing",
            t"Send the metadata `authorization: Bearer TOKEN`.",
        )
    return token.strip()


def _reject_call(requests: Iterator[bytes], context: grpc.ServicerContext) -> NoReturn:
    context.abort(grpc.StatusCode.UNAUTHENTICATED, INTERNAL_CALL_DETAILS)


# A streaming handler responds without waiting for, or reading, an unauthenticated request.
_REJECTING_HANDLER: Any = grpc.stream_stream_rpc_method_handler(_reject_call)


class _AuthInterceptor(grpc.ServerInterceptor):
    """Verifies the service key, and converts exceptions to gRPC statuses."""

    def __init__(self, key: str, public_services: Collection[str]) -> None:
        self._key = key.encode()
        self._public_prefixes = tuple(f"/{service}/" for service in public_services)
        self._handlers: dict[str, Any] = {}

    def intercept_service(self, continuation: Callable[[Any], Any], details: Any) -> Any:
        method = details.method
        if method not in self._handlers:
            handler = continuation(details)
            if handler is None or method.startswith("/grpc."):  # Health and reflection.
                return handler
            self._handlers[method] = _wrap_handler(handler, method)
        is_authorized = has_service_key(details, self._key) or method.startswith(
            self._public_prefixes
        )
        return self._handlers[method] if is_authorized else _REJECTING_HANDLER


def _wrap_handler(handler: Any, method: str) -> Any:
    kinds = ("unary_unary", "stream_unary", "unary_stream")
    kind = next(kind for kind in kinds if getattr(handler, kind))
    behaviour = getattr(handler, kind)

    def handle_unary(request: Any, context: grpc.ServicerContext) -> Any:
        with _CallScope(method, context):
            return behaviour(request, context)

    def handle_stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
        with _CallScope(method, context):
            yield from behaviour(request, context)

    return handler._replace(**{kind: handle_stream if handler.response_streaming else handle_unary})


class _CallScope:
    """Sets a call's context variables, and aborts it with the status of any exception."""

    def __init__(self, method: str, context: grpc.ServicerContext) -> None:
        self._method, self._context, self._start_time = method, context, time.perf_counter()

    def __enter__(self) -> None:
        set_request_id(self._context)
        current_call_context.set(self._context)

    def __exit__(self, _type: object, exception: BaseException | None, _traceback: object) -> None:
        if log.isEnabledFor(logging.DEBUG):
            elapsed_ms = round(1000 * (time.perf_counter() - self._start_time), 2)
            log.debug("call", extra={"method": self._method, "ms": elapsed_ms})
        if isinstance(exception, Exception):
            error = convert_exception(exception, self._method, is_active=self._context.is_active())
            self._context.set_trailing_metadata(protocol.encode_trailers(error))
            self._context.abort(protocol.STATUS_CODES[error.reason], error.message)
