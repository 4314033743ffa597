"""Prefixes data with its CRC-32, and verifies it."""

import zlib


class CorruptArtifactError(Exception):
    """An artifact is missing or unreadable, or fails its checksum."""


def add_checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little") + data


def verify_checksum(record: bytes) -> bytes:
    data = record[4:]
    if not data or zlib.crc32(data) != int.from_bytes(record[:4], "little"):
        raise CorruptArtifactError
    return data
