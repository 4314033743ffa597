"""Offers the client-only wheel. It is public, since installers send no token."""

import functools
import sys

from fastapi import APIRouter, Response
from pydantic import BaseModel

from pkb.errors import PkbError, Reason
from pkb.operations import client_wheel
from pkb_gateway.http.routers import describe_error_responses
from pkb_gateway.schemas.base import ErrorResponse

router = APIRouter(tags=["client"], responses=describe_error_responses(ErrorResponse))

_build_wheel = functools.cache(client_wheel.build_wheel)
_get_wheel_filename = functools.cache(client_wheel.get_wheel_filename)


class ClientWheel(BaseModel):
    filename: str
    python_version: str


@router.get("/client")
def get_client_wheel() -> ClientWheel:
    """The wheel's name below `/client/`, and a Python version that runs it."""
    python_version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return ClientWheel(filename=_get_wheel_filename(), python_version=python_version)


@router.get("/client/{filename}", response_class=Response)
def download_client_wheel(filename: str) -> Response:
    expected_filename = _get_wheel_filename()
    if filename != expected_filename:
        raise PkbError(
            Reason.NOT_FOUND,
            "client_wheel_not_found",
            t"This server's client is {expected_filename}.",
        )
    # Between releases, the content changes while the version does not.
    headers = {"Cache-Control": "no-store"}
    return Response(_build_wheel(), headers=headers, media_type="application/octet-stream")
