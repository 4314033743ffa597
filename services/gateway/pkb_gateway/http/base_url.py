"""The URL that links in a response start with."""

from fastapi import Request


def get_base_url(request: Request) -> str:
    public_url: str | None = request.app.state.backends.settings.public_url
    return public_url or str(request.base_url).rstrip("/")
