"""Streams a request's body to ingest."""

import asyncio
import concurrent.futures
from collections.abc import Callable, Coroutine, Iterator

import anyio
from fastapi import Request
from starlette.requests import ClientDisconnect

from pkb.errors import PkbError, Reason
from pkb.ingest.v1.ingest_pb2 import State, UploadPart
from pkb_gateway.backends import Backends
from pkb_gateway.http.multipart import MAX_PATH_BYTES, iterate_upload_parts, parse_boundary

_THREAD_LIMITER = anyio.CapacityLimiter(256)


async def relay_upload(
    request: Request,
    backends: Backends,
    begin: UploadPart.Begin,
    before_commit: Callable[[], Coroutine[None, None, None]],
) -> State:
    """An error from `before_commit` discards the batch."""
    settings = backends.settings
    boundary = parse_boundary(request.headers.get("content-type", ""))
    max_body_bytes = settings.max_batch_bytes + (settings.max_batch_files + 1) * 4 * MAX_PATH_BYTES
    size_error = PkbError(
        Reason.TOO_LARGE,
        "upload_body_too_large",
        t"An upload may hold {settings.max_batch_bytes:,} bytes. Send fewer files at a time.",
    )
    if int(request.headers.get("content-length", 0)) > max_body_bytes:
        raise size_error
    loop = asyncio.get_running_loop()
    stream = request.stream()
    errors: list[PkbError] = []

    async def receive_data() -> bytes:
        return await anext(stream, b"")

    def iterate_body() -> Iterator[bytes]:
        received_bytes = 0
        while data := asyncio.run_coroutine_threadsafe(receive_data(), loop).result():
            received_bytes += len(data)
            if received_bytes > max_body_bytes:
                raise size_error
            yield data

    def iterate_parts() -> Iterator[UploadPart]:
        """After an error the stream ends without `commit`, so ingest discards the batch."""
        yield UploadPart(begin=begin)
        try:
            for part in iterate_upload_parts(boundary, iterate_body(), settings.max_batch_files):
                if part.HasField("commit"):
                    asyncio.run_coroutine_threadsafe(before_commit(), loop).result()
                yield part
        except PkbError as error:
            errors.append(error)
        except ClientDisconnect, concurrent.futures.CancelledError:
            errors.append(
                PkbError(
                    Reason.INVALID,
                    "upload_client_disconnected",
                    t"The upload stopped before its end.",
                )
            )

    # The blocking stub is used because, when ingest rejects an upload in mid-stream, grpc.aio
    # reports its own failed write instead of ingest's error.
    try:
        return await anyio.to_thread.run_sync(
            backends.blocking_ingest.Upload, iterate_parts(), limiter=_THREAD_LIMITER
        )
    except PkbError as error:
        raise errors[0] if errors and error.reason == Reason.TIMED_OUT else error from None
