import asyncio

import pytest
from starlette.requests import ClientDisconnect, Request

from pkb_gateway.http import concurrency
from pkb_gateway.http.stream_reader import StreamReader


def run_handler(handle_request, receive):
    async def app(scope, receive, send):
        await handle_request(Request(scope, receive))

    return concurrency.ConcurrencyMiddleware(app)({"type": "http", "headers": []}, receive, None)


def test_timeout_loses_no_message_and_disconnect_cancels_the_stream():
    client_messages, can_continue, log = asyncio.Queue(), asyncio.Event(), []

    async def stream_messages():
        try:
            await can_continue.wait()
            yield "first"
            await asyncio.Event().wait()
        finally:
            log.append("cancelled")

    async def handle_request(request):
        reader = StreamReader(request, stream_messages())
        with pytest.raises(TimeoutError):
            await reader.read_message(0.01)
        can_continue.set()
        log.append(await reader.read_message())
        client_messages.put_nowait({"type": "http.disconnect"})
        with pytest.raises(ClientDisconnect):
            await reader.read_message()

    async def get_log_after_response():
        await run_handler(handle_request, client_messages.get)
        return list(log)

    assert asyncio.run(get_log_after_response()) == ["first", "cancelled"]
