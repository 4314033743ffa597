"""Streams completions from the chat model of `CHAT_URL`."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from typing import Any

import httpx
import orjson

from pkb.common import openai_compatible
from pkb.common.chat import ChatError, ChatMessage, CompletionChunk
from pkb.common.http_client import create_async_http_client
from pkb.common.settings import Settings

# The delays after a 429 or 503 that has no `Retry-After`.
RETRY_DELAYS_SECONDS = (1.0, 3.0)
# A user is waiting, and a quoted answer is available at once.
_MAX_RETRY_DELAY_SECONDS = 5
_CONNECT_TIMEOUT_SECONDS = 5
_MAX_DURATION_IN_TIMEOUTS = 4


class ChatClient:
    def __init__(self, settings: Settings) -> None:
        self._url = openai_compatible.get_completions_url(str(settings.chat_url))
        self._model = settings.chat_model
        api_key = settings.chat_api_key and settings.chat_api_key.get_secret_value()
        self._headers = openai_compatible.build_headers(api_key or None)
        self._timeout_seconds = settings.chat_timeout_seconds
        # Callers cut off a completion that takes longer in total.
        self.max_duration_seconds = _MAX_DURATION_IN_TIMEOUTS * self._timeout_seconds
        timeout = httpx.Timeout(None, connect=_CONNECT_TIMEOUT_SECONDS)
        self._http = create_async_http_client(self._url, timeout)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def stream_completion(
        self, messages: Sequence[ChatMessage]
    ) -> AsyncGenerator[CompletionChunk]:
        """Yield the completion of `messages`, or raise `ChatError`.

        Closing the generator closes the connection, which stops the model.
        """
        try:
            async with contextlib.aclosing(self._read_chunks(messages)) as chunks:
                while True:
                    # A socket timeout would be reset by a stalled server's keep-alive comments.
                    async with asyncio.timeout(self._timeout_seconds):
                        chunk = await anext(chunks, None)
                    if chunk is None:
                        return
                    yield chunk
        except TimeoutError:
            raise ChatError(f"It sent no token for {self._timeout_seconds:g} seconds.") from None
        except httpx.HTTPError as error:
            raise ChatError(f"The request failed with {type(error).__name__}.") from None
        except ValueError, LookupError, TypeError, AttributeError:
            raise ChatError("The response is not a chat completion.") from None

    async def _read_chunks(
        self, messages: Sequence[ChatMessage]
    ) -> AsyncGenerator[CompletionChunk]:
        async with contextlib.aclosing(await self._send_with_retries(messages)) as response:
            if not response.is_success:
                raise ChatError(f"It responded with HTTP status {response.status_code}.")
            if "json" in response.headers.get("Content-Type", ""):  # The server ignores `stream`.
                choice = orjson.loads(await response.aread())["choices"][0]
                yield _create_chunk(choice, choice["message"])
                return
            async for data in _read_event_data(response):
                if data == b"[DONE]":
                    return
                event = orjson.loads(data)
                if event.get("error"):
                    raise ChatError("It reported an error inside the stream.")
                for choice in event["choices"][:1]:  # An event with usage figures has none.
                    delta = choice.get("delta") or {}
                    yield _create_chunk(choice, delta)
                    if choice.get("finish_reason"):
                        return
        raise ChatError("The stream ended before the completion did.")

    async def _send_with_retries(self, messages: Sequence[ChatMessage]) -> httpx.Response:
        # Some hosted models reject `max_tokens` and `temperature`, so neither is sent.
        body = {"model": self._model, "messages": messages, "stream": True}
        request = self._http.build_request("POST", self._url, json=body, headers=self._headers)
        response = await self._http.send(request, stream=True)
        for default_delay in RETRY_DELAYS_SECONDS:
            delay = openai_compatible.get_retry_delay(response, default_delay)
            if delay is None or delay > _MAX_RETRY_DELAY_SECONDS:
                break
            await response.aclose()
            await asyncio.sleep(delay)
            response = await self._http.send(request, stream=True)
        return response


def _create_chunk(choice: dict[str, Any], message: dict[str, Any]) -> CompletionChunk:
    text = message.get("content") or ""
    if not isinstance(text, str):
        raise TypeError(f"`content` is {type(text).__name__}; expected str.")
    is_truncated = choice.get("finish_reason") in openai_compatible.TRUNCATION_REASONS
    return CompletionChunk(text, is_truncated)


async def _read_event_data(response: httpx.Response) -> AsyncIterator[bytes]:
    """Yield the value of each `data:` line. `aiter_lines` would also split JSON at U+2028."""
    partial_line = b""
    async for data in response.aiter_bytes():
        *lines, partial_line = (partial_line + data).split(b"\n")
        for line in lines:
            if line.startswith(b"data:") and (value := line[5:].strip()):
                yield value
