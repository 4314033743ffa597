"""Writes uploaded files directly to their final paths, and aborts at the first exceeded limit."""

import hashlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pkb.common import filesystem
from pkb.common.ids import generate_id
from pkb.common.settings import MIB, Settings
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.ingest_pb2 import UploadPart
from pkb_ingest.parsers import detection
from pkb_ingest.uploads.markers import mark_pending
from pkb_ingest.uploads.names import normalize_filename
from pkb_ingest.uploads.quota import Reservation, Reservations

_SPACE_CHECK_BYTES = 16 * MIB


@dataclass(frozen=True)
class ReceivedFile:
    id: str
    filename: str
    format: str
    size_bytes: int
    sha256: str


class BatchReceiver:
    """`known_hashes` are those of the collection's files, and `directory` has their originals."""

    def __init__(
        self,
        settings: Settings,
        reservations: Reservations,
        reservation: Reservation,
        directory: Path,
        known_hashes: set[str],
    ) -> None:
        self._settings, self._directory, self._known_hashes = settings, directory, known_hashes
        self._reservations, self._reservation = reservations, reservation
        self.files: list[ReceivedFile] = []
        self._total_bytes = self._new_bytes = self._new_file_count = 0

    def receive(self, parts: Iterator[UploadPart]) -> UploadPart.Commit:
        part = _read_next_part(parts)
        while part.WhichOneof("part") == "filename":
            part = self._receive_file(normalize_filename(part.filename), parts)
        if part.WhichOneof("part") != "commit" or not self.files:
            raise PkbError(Reason.INVALID, "upload_has_no_files", t"The upload contains no file.")
        return part.commit

    def _receive_file(self, filename: str, parts: Iterator[UploadPart]) -> UploadPart:
        """Receive one file, and return the first part after its data."""
        if len(self.files) == self._settings.max_batch_files:
            raise PkbError(
                Reason.TOO_LARGE,
                "upload_batch_file_limit",
                t"An upload may contain {self._settings.max_batch_files:,} files. "
                t"Send fewer at a time.",
            )
        detection.validate_extension(filename)
        file_id, digest = generate_id(), hashlib.sha256()
        size, size_at_last_check = 0, -_SPACE_CHECK_BYTES
        self._reservation.file_ids.append(file_id)
        mark_pending(self._directory, file_id)
        with filesystem.open_atomic(self._directory / file_id) as original:
            while (part := _read_next_part(parts)).WhichOneof("part") == "data":
                data = part.data
                size += len(data)
                self._check_size(filename, size)
                if size - size_at_last_check >= _SPACE_CHECK_BYTES:
                    size_at_last_check = size
                    self._check_free_space()
                digest.update(data)
                original.write(data)
            if size == 0:
                raise PkbError(Reason.INVALID, "upload_file_empty", t"{filename} is empty.")
        format = detection.detect_format(self._directory / file_id, filename)
        self.files.append(ReceivedFile(file_id, filename, format, size, digest.hexdigest()))
        self._total_bytes += size
        self._reservation.largest_file_bytes = max(self._reservation.largest_file_bytes, size)
        if digest.hexdigest() not in self._known_hashes:
            self._known_hashes.add(digest.hexdigest())
            self._new_bytes += size
            self._new_file_count += 1
        self._reservations.reserve(self._reservation, self._new_bytes, self._new_file_count)
        return part

    def _check_size(self, filename: str, size: int) -> None:
        max_file_bytes, max_batch_bytes = (
            self._settings.max_file_bytes,
            self._settings.max_batch_bytes,
        )
        if size > max_file_bytes:
            raise PkbError(
                Reason.TOO_LARGE,
                "upload_file_size_limit",
                t"{filename} is larger than the {max_file_bytes:,} bytes that a file may have.",
            )
        if self._total_bytes + size > max_batch_bytes:
            raise PkbError(
                Reason.TOO_LARGE,
                "upload_batch_size_limit",
                t"An upload may contain {max_batch_bytes:,} bytes. Send fewer files at a time.",
            )
        if size > self._reservation.largest_file_bytes:
            self._reservations.reserve(
                self._reservation, self._new_bytes + size, self._new_file_count + 1
            )

    def _check_free_space(self) -> None:
        paths = (self._directory, filesystem.create_directory(self._settings.temp_root))
        if any(shutil.disk_usage(path).free < self._settings.min_free_bytes for path in paths):
            raise PkbError(
                Reason.DISK_FULL,
                "upload_disk_nearly_full",
                t"The server's disk is nearly full. Delete some files, or tell its operator.",
            )


def _read_next_part(parts: Iterator[UploadPart]) -> UploadPart:
    part = next(parts, None)
    if part is None:
        raise PkbError(
            Reason.TIMED_OUT, "upload_interrupted", t"The upload stopped before its end."
        )
    return part
