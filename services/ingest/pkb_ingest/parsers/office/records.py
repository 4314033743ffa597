"""The records of ppt files, and of the drawings in doc files. See [MS-ODRAW]."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

SHAPE_GROUP, SHAPE, SHAPE_ATOM, CHILD_ANCHOR = 0xF003, 0xF004, 0xF00A, 0xF00F
FILL_TYPE, FILL_COLOR, PICTURE_INDEX, WORD_ART_TEXT = 0x180, 0x181, 0x104, 0xC0

_HEADER = struct.Struct("<HHI")
_PROPERTY = struct.Struct("<HI")
_PROPERTY_TABLE = 0xF00B
_CONTAINER_VERSION = 0xF
# An atom by its version, although it contains records.
_BINARY_TAG_DATA = 0x138B
_BACKGROUND_FLAG = 0x400
_MAX_DEPTH = 32


class Record(NamedTuple):
    type: int
    instance: int
    body: memoryview
    is_container: bool

    def iter_children(self, record_type: int | None = None) -> Iterator[Record]:
        return (child for child in iter_records(self.body) if record_type in (None, child.type))

    def iter_descendants(self, record_type: int, depth: int = 0) -> Iterator[Record]:
        for child in self.iter_children() if self.is_container and depth < _MAX_DEPTH else ():
            if child.type == record_type:
                yield child
            yield from child.iter_descendants(record_type, depth + 1)

    def get_child_body(self, record_type: int) -> memoryview:
        """Return the body of the first child of `record_type`, or an empty one."""
        return next((child.body for child in self.iter_children(record_type)), memoryview(b""))


def iter_records(data: memoryview) -> Iterator[Record]:
    offset = 0
    while offset + _HEADER.size <= len(data):
        options, record_type, size = _HEADER.unpack_from(data, offset)
        offset += _HEADER.size + size
        is_container = options & 0xF == _CONTAINER_VERSION or record_type == _BINARY_TAG_DATA
        yield Record(record_type, options >> 4, data[offset - size : offset], is_container)


def read_integer(data: bytes | memoryview, offset: int, size: int = 4) -> int:
    """Return the unsigned little-endian integer at `offset`. Missing bytes count as zero."""
    return int.from_bytes(data[offset : offset + size], "little")


def read_shape_properties(shape: Record) -> tuple[dict[int, int], dict[int, memoryview]]:
    """Return the values of the properties of `shape` by id, and the data of the complex ones."""
    values, complex_data = {}, {}
    for table in shape.iter_children(_PROPERTY_TABLE):
        offset = min(table.instance, len(table.body) // _PROPERTY.size) * _PROPERTY.size
        for key, value in _PROPERTY.iter_unpack(table.body[:offset]):
            values[key & 0x3FFF] = value
            if key & 0x8000:
                complex_data[key & 0x3FFF] = table.body[offset : offset + value]
                offset += value
    return values, complex_data


def is_background(shape: Record) -> bool:
    return bool(read_integer(shape.get_child_body(SHAPE_ATOM), 4) & _BACKGROUND_FLAG)


def decode_string(data: bytes | memoryview) -> str:
    """Decode a UTF-16 string that may end in a null character."""
    return str(data, "utf-16-le", "replace").partition("\0")[0]
