"""What all requests to an OpenAI-compatible `/chat/completions` endpoint have in common."""

import httpx

# The values of `finish_reason` for a completion that the server cut off.
TRUNCATION_REASONS = ("length", "content_filter")


def get_completions_url(base_url: str) -> str:
    return f"{base_url.rstrip('/')}/chat/completions"


def build_headers(api_key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {api_key}"} if api_key else {}


def get_retry_delay(response: httpx.Response, default_delay: float) -> float | None:
    """Return the seconds to wait after a 429 or 503 `response`, or None after any other."""
    if response.status_code not in (429, 503):
        return None
    retry_after = response.headers.get("Retry-After", "")
    return int(retry_after) if retry_after.isdecimal() else default_delay
