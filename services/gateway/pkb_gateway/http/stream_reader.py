"""Reads a slow streaming RPC only while the HTTP client is connected."""

import asyncio
from collections.abc import AsyncGenerator

from fastapi import Request
from starlette.requests import ClientDisconnect

from pkb_gateway.http.concurrency import close_after_response


class StreamReader[T]:
    """Create it after the body of `request` was read. The RPC is cancelled after the response."""

    def __init__(self, request: Request, messages: AsyncGenerator[T]) -> None:
        self._messages = messages
        self._pending_read: asyncio.Future[T] | None = None
        self._disconnect = asyncio.create_task(_wait_for_disconnect(request))
        close_after_response(request, self)

    async def read_message(self, timeout: float | None = None) -> T:
        """Return the next message. A call that raises TimeoutError loses none."""
        read = self._pending_read = self._pending_read or asyncio.ensure_future(
            anext(self._messages)
        )
        await asyncio.wait(
            (read, self._disconnect), timeout=timeout, return_when=asyncio.FIRST_COMPLETED
        )
        if self._disconnect.done():
            raise ClientDisconnect
        if not read.done():
            raise TimeoutError
        self._pending_read = None
        return read.result()

    async def aclose(self) -> None:
        self._disconnect.cancel()
        if self._pending_read:
            self._pending_read.cancel()
            await asyncio.gather(self._pending_read, return_exceptions=True)
        await self._messages.aclose()


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
