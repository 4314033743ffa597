"""The operations that the file commands need, on a user's collection or the shared library."""

import hashlib
import os
import time
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pkb.client.answers import File, State, Uploaded
from pkb.errors import PkbError, Reason

NO_VERSION = "none"


@dataclass(frozen=True)
class Upload:
    source: Path
    # The file's path in the collection, such as notes/week1.md.
    path: str
    # The `document_id` that it replaces, regardless of that document's path.
    replaces: str = ""
    # A precondition: the id of the version that is current at `path`, or `NO_VERSION`.
    expected_version: str = ""
    # If set, the upload fails when the bytes that it reads have another SHA-256.
    sha256: str = ""

    def read_chunks(self, chunk_bytes: int) -> Iterator[bytes]:
        digest = hashlib.sha256()
        try:
            with self.source.open("rb") as file:
                while data := file.read(chunk_bytes):
                    digest.update(data)
                    yield data
        except OSError as error:  # urllib3 would report it as a network error.
            raise PkbError(
                Reason.UNREADABLE,
                "local_file_unreadable",
                t"{self.path} cannot be read: {error.strerror}.",
            ) from None
        if self.sha256 and self.sha256 != digest.hexdigest():
            raise PkbError(
                Reason.UNREADABLE, "local_file_changed", t"{self.path} changed during its upload."
            )


def to_upload(file: Upload | str | os.PathLike[str]) -> Upload:
    return file if isinstance(file, Upload) else Upload(Path(file), Path(file).name)


def list_replaced_documents(uploads: Sequence[Upload]) -> list[str]:
    """Return the request's `replaces` values: one for each upload, or none if all are empty."""
    document_ids = [upload.replaces for upload in uploads]
    return document_ids if any(document_ids) else []


def list_expected_versions(uploads: Sequence[Upload]) -> list[str]:
    """Return the request's `expected_versions`: one for each upload, or none if all are empty."""
    file_ids = [upload.expected_version for upload in uploads]
    return file_ids if any(file_ids) else []


class CollectionClient(Protocol):
    """An implementation that subclasses this protocol inherits `wait`."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def upload(
        self,
        files: Sequence[Upload | str | os.PathLike[str]],
        *,
        replace: bool = False,
        on_progress: Callable[[int], None] = lambda sent_bytes: None,
    ) -> Uploaded:
        """Store `files` atomically: all are durable on return, and none after an error."""

    @abstractmethod
    def move(self, file_id: str, path: str) -> File: ...

    @abstractmethod
    def delete(self, file_id: str) -> None: ...

    def wait(
        self,
        file_ids: Collection[str],
        on_progress: Callable[[list[File]], None] = lambda files: None,
    ) -> list[File]:
        """Poll until each of `file_ids` is ready or failed, and return those not deleted."""
        pending_ids, start_time = set(file_ids), time.monotonic()
        while True:
            files = [file for file in self.state()["files"] if file["id"] in pending_ids]
            on_progress(files)
            if all(file["status"] in ("ready", "failed") for file in files):
                return files
            time.sleep(min(0.03 + (time.monotonic() - start_time) / 20, 1))
