"""Requests to an OpenAI-compatible `/embeddings` endpoint."""

import base64
import re
import time
from collections.abc import Sequence
from typing import Any

import httpx
import numpy as np

from pkb.common.http_client import create_http_client
from pkb.common.openai_compatible import build_headers, get_retry_delay
from pkb.common.settings import Settings
from pkb_index.inference.backends.protocol import Vectors

_CONNECT_TIMEOUT_SECONDS = 3
_FIRST_RETRY_DELAY_SECONDS, _MAX_RETRY_DELAY_SECONDS = 0.25, 10
# Servers report an input past their limit with any of these, and so they report other errors.
INPUT_ERROR_STATUSES = (400, 422, 500)
_SIZE_ERROR_PATTERN = re.compile(
    r"too (large|long|many)|maximum|context (length|size|window)|than \d+ tokens", re.IGNORECASE
)


class RequestError(Exception):
    """Its message never quotes the response, which may quote a user's text."""

    def __init__(self, cause: str, status: int = 0, *, is_transient: bool = False) -> None:
        super().__init__(cause)
        self.status, self.is_transient = status, is_transient


class InputTooLargeError(RequestError):
    """The batch, or one of its texts, is past a limit of the server."""


class EmbeddingClient:
    """Thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self._url, self._model = f"{settings.embedding_url}/embeddings", settings.embedding_model
        key = settings.embedding_api_key
        self._headers = build_headers(key.get_secret_value() if key else None)
        self._client = create_http_client(self._url, httpx.Timeout(None))

    def request_vectors(self, texts: Sequence[str], timeout: float, attempts: int) -> Vectors:
        """Return a unit vector for each of `texts`. Only fast, transient errors are retried."""
        body = {"model": self._model, "input": list(texts), "encoding_format": "base64"}
        timeouts = httpx.Timeout(timeout, connect=_CONNECT_TIMEOUT_SECONDS)
        for attempt in range(attempts):
            delay: float = _FIRST_RETRY_DELAY_SECONDS * 2**attempt
            try:
                response = self._client.post(
                    self._url, json=body, headers=self._headers, timeout=timeouts
                )
            except httpx.TimeoutException as cause:
                raise RequestError(type(cause).__name__, is_transient=True) from None
            except httpx.HTTPError as cause:
                error = RequestError(type(cause).__name__, is_transient=True)
            else:
                if response.is_success:
                    return _parse_vectors(response, len(texts))
                error = _classify_error(response)
                delay = get_retry_delay(response, delay) or delay
            if not error.is_transient or attempt == attempts - 1:
                break
            time.sleep(min(delay, _MAX_RETRY_DELAY_SECONDS))
        raise error


def _classify_error(response: httpx.Response) -> RequestError:
    status = response.status_code
    cause = f"HTTP {status}"
    if status == httpx.codes.REQUEST_ENTITY_TOO_LARGE or (
        status in INPUT_ERROR_STATUSES and _SIZE_ERROR_PATTERN.search(response.text)
    ):
        return InputTooLargeError(cause, status)
    # llama.cpp responds with 501 if it was started without `--embeddings`.
    is_transient = status in (408, 429) or (response.is_server_error and status != 501)
    return RequestError(cause, status, is_transient=is_transient)


def _parse_vectors(response: httpx.Response, text_count: int) -> Vectors:
    try:
        items = {item["index"]: item["embedding"] for item in response.json()["data"]}
        vectors = np.stack([_decode_vector(items.pop(index)) for index in range(text_count)])
        if items or vectors.ndim != 2 or not vectors.size:
            raise ValueError(f"Expected {text_count} vectors.")
    except ValueError, TypeError, KeyError:
        raise RequestError("a malformed response") from None
    with np.errstate(invalid="ignore"):  # `Embedder` rejects the NaN of a zero vector.
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def _decode_vector(embedding: Any) -> Vectors:
    """Some servers ignore `encoding_format`, and send a list of numbers."""
    if isinstance(embedding, str):
        return np.frombuffer(base64.b64decode(embedding), "<f4")
    return np.asarray(embedding, np.float32)
