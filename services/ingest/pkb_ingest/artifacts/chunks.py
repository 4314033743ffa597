"""A chunk set: one file's chunks, in a format that reads any chunk with two seeks.

`CHUNK_SET_ID.chunks` is a table of offsets (little-endian 64-bit, one more than there are records),
followed by checksummed records. The first `chunk_count` each hold the digest of the embedded text
and the `Chunk`. The rest hold the file's Markdown (markdown.proto). An older set has none.
The chunk set id is a prefix of the chunk records' SHA-256, so unchanged chunks keep their ids.
"""

import hashlib
import itertools
import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pkb.common import filesystem
from pkb.passage.v1.passage_pb2 import Chunk
from pkb_ingest.artifacts.checksum import CorruptArtifactError, add_checksum, verify_checksum
from pkb_ingest.chunking.chunker import build_embedding_text

SUFFIX = ".chunks"
DIGEST_BYTES = 16
_SPAN = struct.Struct("<2Q")


def format_chunk_id(file_id: str, chunk_set_id: str, ordinal: int) -> str:
    return f"{file_id}-{chunk_set_id[:6]}-{ordinal}"


def parse_file_id(chunk_id: str) -> str:
    return chunk_id.partition("-")[0]


def parse_ordinal(chunk_id: str, file_id: str, chunk_set_id: str, chunk_count: int) -> int | None:
    """Return the ordinal in `chunk_id`, or None if it is not an id of this chunk set."""
    suffix = chunk_id.rpartition("-")[2]
    if not (suffix.isascii() and suffix.isdecimal() and len(suffix) < 10):
        return None
    ordinal = int(suffix)
    return (
        ordinal
        if ordinal < chunk_count and chunk_id == format_chunk_id(file_id, chunk_set_id, ordinal)
        else None
    )


def encode_record(chunk: Chunk) -> bytes:
    digest = hashlib.sha256(build_embedding_text(chunk).encode()).digest()[:DIGEST_BYTES]
    return add_checksum(digest + chunk.SerializeToString(deterministic=True))


def write_chunks(
    directory: Path, records: Sequence[bytes], markdown_records: Sequence[bytes] = ()
) -> str:
    """Write a chunk set in `directory`, and return its id. Every record has its checksum."""
    hasher = hashlib.sha256()
    for record in records:
        hasher.update(record)
    chunk_set_id = hasher.hexdigest()[:16]
    records = [*records, *markdown_records]
    offsets = itertools.accumulate(map(len, records), initial=8 * (len(records) + 1))
    with filesystem.open_atomic(directory / f"{chunk_set_id}{SUFFIX}") as file:
        file.write(struct.pack(f"<{len(records) + 1}Q", *offsets))
        file.writelines(records)
    return chunk_set_id


class ChunkSetReader:
    """An open chunk set. Every method raises `CorruptArtifactError` for invalid data."""

    def __init__(self, directory: Path, chunk_set_id: str, chunk_count: int) -> None:
        path = directory / f"{chunk_set_id}{SUFFIX}"
        try:
            # Without O_NONBLOCK, a FIFO at this path would block the caller.
            self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            # A re-parse replaces the file, so the size is that of the open descriptor.
            self._size = os.fstat(self._descriptor).st_size
        except OSError as error:
            raise CorruptArtifactError from error
        self._chunk_count = chunk_count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def __len__(self) -> int:
        return self._chunk_count

    def __getitem__(self, ordinal: int) -> Chunk:
        return Chunk.FromString(self._read_record(ordinal)[DIGEST_BYTES:])

    def read_digests(self) -> list[bytes]:
        """Return each chunk's text digest. This verifies the checksum of every chunk."""
        return [self._read_record(ordinal)[:DIGEST_BYTES] for ordinal in range(self._chunk_count)]

    def count_markdown_records(self) -> int:
        table_size = int.from_bytes(self._read_bytes(0, 8), "little")
        record_count = table_size // 8 - 1 - self._chunk_count
        # The table's last offset is the file's size.
        if record_count < 0 or table_size > self._size:
            raise CorruptArtifactError
        if int.from_bytes(self._read_bytes(table_size - 8, 8), "little") != self._size:
            raise CorruptArtifactError
        return record_count

    def read_markdown_record(self, index: int) -> bytes:
        return self._read_record(self._chunk_count + index)

    def _read_record(self, ordinal: int) -> bytes:
        span = self._read_bytes(8 * ordinal, _SPAN.size)
        start, end = _SPAN.unpack(span) if len(span) == _SPAN.size else (0, 0)
        if not start < end <= self._size:
            raise CorruptArtifactError
        return verify_checksum(self._read_bytes(start, end - start))

    def _read_bytes(self, offset: int, length: int) -> bytes:
        try:
            return os.pread(self._descriptor, length, offset)
        except OSError as error:
            raise CorruptArtifactError from error


def read_valid_digests(directory: Path, chunk_set_id: str, chunk_count: int) -> list[bytes] | None:
    """Return each chunk's text digest, or None if the chunk set is missing or corrupt."""
    try:
        with ChunkSetReader(directory, chunk_set_id, chunk_count) as chunks:
            for index in range(chunks.count_markdown_records()):
                chunks.read_markdown_record(index)
            return chunks.read_digests()
    except CorruptArtifactError:
        return None
