"""The `grpc.aio` counterpart of `pkb.common.rpc.server`, for a service whose streams last long.

    server = AioServer("answer", settings)
    add_AnswerServiceServicer_to_server(Servicer(...), server.grpc)
    async with server:
        await asyncio.to_thread(stopping.wait)

Every RPC is internal. A cancelled call cancels its task, and thereby the RPCs that it awaits.
"""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, Self

import grpc
from google.protobuf.empty_pb2 import Empty
from grpc_health.v1 import health, health_pb2_grpc

from pkb.common.rpc import protocol, server
from pkb.common.settings import Settings
from pkb.node.v1 import node_pb2, node_pb2_grpc


class AioServer(node_pb2_grpc.NodeServiceServicer):
    """It is ready as soon as it listens. Create it inside the event loop."""

    def __init__(self, name: str, settings: Settings) -> None:
        interceptor = _AuthInterceptor(server.get_service_key(name, settings))
        self.grpc = grpc.aio.server(interceptors=[interceptor], options=server.OPTIONS)
        self._health: Any = health.aio.HealthServicer()
        self._not_ready_reason = ""
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self.grpc)
        node_pb2_grpc.add_NodeServiceServicer_to_server(self, self.grpc)
        server.add_port(self.grpc, settings.peers[name], settings)

    async def GetReadiness(self, request: Empty, context: Any) -> node_pb2.Readiness:
        return node_pb2.Readiness(not_ready_reason=self._not_ready_reason)

    async def GetMetrics(self, request: Empty, context: Any) -> node_pb2.Metrics:
        return server.collect_metrics()

    async def __aenter__(self) -> Self:
        await self.grpc.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._not_ready_reason = "stopping"
        await self._health.enter_graceful_shutdown()
        await self.grpc.stop(server.GRACE_SECONDS)


async def _reject_call(requests: AsyncIterator[bytes], context: Any) -> None:
    await context.abort(grpc.StatusCode.UNAUTHENTICATED, server.INTERNAL_CALL_DETAILS)


_REJECTING_HANDLER: Any = grpc.stream_stream_rpc_method_handler(_reject_call)


class _AuthInterceptor(grpc.aio.ServerInterceptor):
    """Verifies the service key, and converts exceptions to gRPC statuses."""

    def __init__(self, key: str) -> None:
        self._key = key.encode()

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], details: Any
    ) -> Any:
        handler = await continuation(details)
        if handler is None or details.method.startswith("/grpc."):  # Health.
            return handler
        if not server.has_service_key(details, self._key):
            return _REJECTING_HANDLER
        return _wrap_handler(handler, details.method)


def _wrap_handler(handler: Any, method: str) -> Any:
    async def handle_unary(request: Any, context: Any) -> Any:
        async with _enter_call(method, context):
            return await handler.unary_unary(request, context)

    # Unlike a generator, a coroutine that writes is always unwound when its call is cancelled.
    async def handle_stream(request: Any, context: Any) -> None:
        async with (
            _enter_call(method, context),
            contextlib.aclosing(handler.unary_stream(request, context)) as responses,
        ):
            async for response in responses:
                await context.write(response)

    if handler.response_streaming:
        return handler._replace(unary_stream=handle_stream)
    return handler._replace(unary_unary=handle_unary)


@contextlib.asynccontextmanager
async def _enter_call(method: str, context: Any) -> AsyncIterator[None]:
    server.set_request_id(context)
    try:
        yield
    except Exception as exception:
        error = server.convert_exception(exception, method, is_active=not context.done())
        await context.abort(
            protocol.STATUS_CODES[error.reason], error.message, protocol.encode_trailers(error)
        )
