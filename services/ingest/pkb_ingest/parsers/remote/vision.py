"""Captions for figures, from an OpenAI-compatible chat endpoint with a vision model."""

import base64
import io
import time
from typing import Any

import httpx
from PIL.Image import Image

from pkb.common import openai_compatible
from pkb.common.http_client import create_http_client
from pkb.common.reasoning import remove_reasoning
from pkb.ingest.v1.artifacts_pb2 import Slice
from pkb.messages import create_message
from pkb_ingest.parsers.common.source import ParserOptions

UNAVAILABLE_WARNING = create_message(
    "vision_unavailable",
    t"The vision service did not respond, so figures have no captions. A rebuild will add them.",
)

MAX_IMAGE_SIDE = 1280
# For one caption, including the waits between its attempts.
TIMEOUT_SECONDS = 60
_CONNECT_TIMEOUT_SECONDS = 5
# The delays after a 429 or 503 that has no `Retry-After`.
RETRY_DELAYS_SECONDS = (1, 4, 10, 20)
_MAX_TOTAL_DELAY_SECONDS = 40

_PROMPT = (
    "Describe this figure in two to four sentences, so that a search can find it: what it shows, "
    "its labels, and any trend or result. Write in the language of its text, or else in {}. "
    "Answer with the description alone."
)


def mark_unavailable(result: Slice) -> None:
    result.warnings.append(UNAVAILABLE_WARNING)
    result.provisional = True


def request_caption(image: Image, options: ParserOptions, prefer_chinese: bool) -> str | None:
    """Return a caption for `image`, or None if the service is unavailable or rejects the request.

    A caption that was cut off gives "".
    `prefer_chinese` is whether the surrounding text is Chinese.
    """
    image = image.convert("RGB")
    image.thumbnail((MAX_IMAGE_SIDE, MAX_IMAGE_SIDE))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    data_url = "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
    content = [
        {"type": "text", "text": _PROMPT.format("Chinese" if prefer_chinese else "English")},
        {"type": "image_url", "image_url": {"url": data_url}},
    ]
    request = {"model": options.vision_model, "messages": [{"role": "user", "content": content}]}
    try:
        choice = _post_with_retries(request, options).raise_for_status().json()["choices"][0]
        completion = choice["message"]["content"]
    except httpx.HTTPError, ValueError, LookupError, TypeError:
        return None
    if choice.get("finish_reason") in openai_compatible.TRUNCATION_REASONS:
        return ""
    if not isinstance(completion, str):
        return None
    return " ".join(remove_reasoning(completion).split())


def _post_with_retries(request: dict[str, Any], options: ParserOptions) -> httpx.Response:
    """Return the first response that is neither 429 nor 503, or else the last one."""
    url = openai_compatible.get_completions_url(str(options.vision_url))
    headers, start_time = openai_compatible.build_headers(options.vision_api_key), time.monotonic()

    def post_request() -> httpx.Response:
        remaining_seconds = max(1, start_time + TIMEOUT_SECONDS - time.monotonic())
        timeout = httpx.Timeout(remaining_seconds, connect=_CONNECT_TIMEOUT_SECONDS)
        with create_http_client(url, timeout) as client:
            return client.post(url, json=request, headers=headers)

    response = post_request()
    for default_delay in RETRY_DELAYS_SECONDS:
        delay = openai_compatible.get_retry_delay(response, default_delay)
        if delay is None or time.monotonic() - start_time + delay > _MAX_TOTAL_DELAY_SECONDS:
            break
        time.sleep(delay)
        response = post_request()
    return response
