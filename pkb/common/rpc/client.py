"""Channels to the other services, for the generated stubs.

    identity = IdentityServiceStub(Peers.from_settings(settings).open_channel("identity"))

Each call carries the service key and the request id, inherits the deadline of the call being
served, and raises `PkbError` on failure.
"""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

import grpc

from pkb.common.logging import request_id
from pkb.common.rpc import protocol
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason

# In seconds, for unary calls without a `timeout` argument.
DEFAULT_TIMEOUT = 60.0

current_call_context: ContextVar[grpc.ServicerContext | None] = ContextVar(
    "current_call_context", default=None
)

_OPTIONS = (
    *protocol.CHANNEL_OPTIONS,
    # Cluster nodes often set http_proxy, and the service key must not be sent to a proxy.
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    # A new channel connects immediately, without inheriting another channel's reconnect backoff.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
)
# Keepalive pings detect a host that lost power, which closes no connection.
_KEEPALIVE = (("grpc.keepalive_time_ms", 15_000), ("grpc.keepalive_timeout_ms", 15_000))


@dataclass(frozen=True)
class Peers:
    """The services' addresses. Each is `host:port`, or a comma-separated list of IPv4 ones."""

    addresses: Mapping[str, str]
    key: str
    tls_authority: Path | None = None

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        key = settings.service_key.get_secret_value() if settings.service_key else ""
        return cls(settings.peers, key, settings.tls_authority)

    def open_channel(self, service: str) -> grpc.Channel:
        return cast(
            grpc.Channel, _Channel(self._open_grpc_channel(grpc, service), service, self.key)
        )

    def open_aio_channel(self, service: str) -> grpc.aio.Channel:
        """Its response streams are async generators: closing one cancels the call."""
        channel = _AioChannel(self._open_grpc_channel(grpc.aio, service), service, self.key)
        return cast(grpc.aio.Channel, channel)

    def _open_grpc_channel(self, api: Any, service: str) -> Any:
        if service not in self.addresses:
            raise PkbError(
                Reason.INVALID,
                "peer_address_missing",
                t"PERSONAL_KB_PEERS has no address for {service}.",
            )
        addresses = self.addresses[service].split(",")
        target = addresses[0] if len(addresses) == 1 else "ipv4:" + ",".join(addresses)
        if self.tls_authority is None and all(map(protocol.is_loopback, addresses)):
            return api.insecure_channel(target, _OPTIONS)
        if self.tls_authority is None:
            raise PkbError(
                Reason.INVALID,
                "peer_tls_authority_missing",
                t"Calling {service}, off loopback, needs PERSONAL_KB_TLS_AUTHORITY.",
            )
        credentials = grpc.ssl_channel_credentials(
            protocol.read_pem(self.tls_authority, "TLS_AUTHORITY")
        )
        # A channel verifies one name, so every certificate in a list must include the first host.
        authority_option = ("grpc.default_authority", addresses[0])
        return api.secure_channel(target, credentials, (*_OPTIONS, *_KEEPALIVE, authority_option))


class _Channel:
    """The subset of `grpc.Channel` that stubs use. Interceptors are several times slower."""

    def __init__(self, channel: Any, service: str, key: str) -> None:
        self._channel, self._service, self._key = channel, service, key

    def unary_unary(self, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        return self._wrap_unary_response(
            self._channel.unary_unary(*args, **kwargs), DEFAULT_TIMEOUT
        )

    def stream_unary(self, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        return self._wrap_unary_response(self._channel.stream_unary(*args, **kwargs), None)

    def unary_stream(self, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        return self._wrap_stream_response(self._channel.unary_stream(*args, **kwargs))

    def close(self) -> Any:
        return self._channel.close()

    def _build_call_options(
        self, options: dict[str, Any], default_timeout: float | None
    ) -> dict[str, Any]:
        timeout = options.get("timeout", default_timeout)
        if context := current_call_context.get():
            if not context.is_active():
                raise PkbError(
                    Reason.TIMED_OUT, "rpc_cancelled", t"The caller cancelled the request."
                )
            remaining = context.time_remaining()
            if remaining is not None and remaining < 86_400:  # It is huge without a deadline.
                timeout = remaining if timeout is None else min(timeout, remaining)
        metadata = (
            (protocol.SERVICE_KEY_HEADER, self._key),
            (protocol.REQUEST_ID_HEADER, request_id.get()),
        )
        return options | {"timeout": timeout, "metadata": (*metadata, *options.get("metadata", ()))}

    def _wrap_unary_response(self, method: Any, timeout: float | None) -> Callable[..., Any]:
        def call(request: Any, **options: Any) -> Any:
            try:
                return method(request, **self._build_call_options(options, timeout))
            except grpc.RpcError as error:
                raise protocol.decode_error(error, self._service) from None

        return call

    def _wrap_stream_response(self, method: Any) -> Callable[..., Any]:
        def call(request: Any, **options: Any) -> Iterator[Any]:
            responses = method(request, **self._build_call_options(options, None))
            try:
                yield from responses
            except grpc.RpcError as error:
                raise protocol.decode_error(error, self._service) from None
            finally:
                responses.cancel()

        return call


class _AioChannel(_Channel):
    def _wrap_unary_response(self, method: Any, timeout: float | None) -> Callable[..., Any]:
        async def call(request: Any, **options: Any) -> Any:
            try:
                return await method(request, **self._build_call_options(options, timeout))
            except grpc.RpcError as error:
                raise protocol.decode_error(error, self._service) from None

        return call

    def _wrap_stream_response(self, method: Any) -> Callable[..., Any]:
        async def call(request: Any, **options: Any) -> AsyncIterator[Any]:
            responses = method(request, **self._build_call_options(options, None))
            try:
                async for response in responses:
                    yield response
            except grpc.RpcError as error:
                raise protocol.decode_error(error, self._service) from None
            finally:
                responses.cancel()

        return call
