"""Request and response bodies that are one file, and their OpenAPI descriptions."""

from typing import Any

from fastapi import Response

_BINARY_CONTENT = {"schema": {"type": "string", "format": "binary"}}
# For `openapi_extra`, on a route whose body is a file.
FILE_BODY = {
    "requestBody": {"required": True, "content": {"application/octet-stream": _BINARY_CONTENT}}
}


def describe_file_response(media_type: str) -> dict[int | str, dict[str, Any]]:
    """Return a route's `responses` for a file of `media_type`."""
    return {200: {"description": "The file.", "content": {media_type: _BINARY_CONTENT}}}


def create_attachment_response(data: bytes, name: str, media_type: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(data, media_type=media_type, headers=headers)
