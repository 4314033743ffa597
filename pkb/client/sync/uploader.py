"""Uploads any number of files in batches, so that a rejected file does not affect the others."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from pkb.client.answers import Accepted, Limits
from pkb.client.sync.scanner import LocalFile
from pkb.errors import PkbError, Reason

# The local file or its entry changed during the upload.
_RETRYABLE_REASONS = (Reason.UNREADABLE, Reason.CONFLICT)
_PER_FILE_REASONS = (Reason.INVALID, Reason.TOO_LARGE, Reason.UNSUPPORTED, *_RETRYABLE_REASONS)
# These have the reason INVALID, but concern the connection.
_CONNECTION_ERROR_CODES = ("tls_failed", "server_redirected", "response_not_json")
# A small batch starts building while the rest is sent, and little is resent after a rejection.
_BATCH_BYTES = 64 << 20


@dataclass(frozen=True)
class Rejected:
    reason: str
    is_retryable: bool = False


def upload_files(
    upload_batch: Callable[[Sequence[LocalFile]], Sequence[Accepted]],
    limits: Limits,
    files: Iterable[LocalFile],
    *,
    replace: bool = False,
) -> Iterator[tuple[LocalFile, Accepted | Rejected]]:
    """`upload_batch` is atomic, so a rejected batch is bisected to isolate the rejected file."""
    pending = list(split_batches(files, limits))[::-1]
    # Once a new file exceeds the quota, so does every new file of at least its size.
    over_quota: tuple[int, Rejected] | None = None
    while pending:
        batch = pending.pop()
        if over_quota:
            min_size, rejection = over_quota
            yield from ((file, rejection) for file in batch if file.size >= min_size)
            batch = [file for file in batch if file.size < min_size]
        try:
            yield from zip(batch, upload_batch(batch) if batch else [], strict=True)
        except PkbError as error:
            if error.reason not in _PER_FILE_REASONS or error.error_code in _CONNECTION_ERROR_CODES:
                raise
            if half := len(batch) // 2:
                pending += [batch[half:], batch[:half]]
                continue
            yield batch[0], Rejected(error.message, error.reason in _RETRYABLE_REASONS)
            if error.reason == Reason.TOO_LARGE and not replace:
                over_quota = batch[0].size, Rejected(error.message)


def split_batches(files: Iterable[LocalFile], limits: Limits) -> Iterator[list[LocalFile]]:
    max_bytes = min(limits["max_batch_bytes"], _BATCH_BYTES)
    batch: list[LocalFile] = []
    size = 0
    for file in files:
        if batch and (len(batch) == limits["max_batch_files"] or size + file.size > max_bytes):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.size
    if batch:
        yield batch
