"""The streams of a doc file, and the directory of their structures (the FIB)."""

import io
import struct
from enum import IntEnum
from itertools import accumulate, pairwise

import olefile

from pkb_ingest.parsers.office.records import read_integer

_WORD_97_IDENTIFIER, _WORD_97_VERSION = 0xA5EC, 0xC0
_ENCRYPTED_FLAG, _TABLE_STREAM_FLAG = 0x100, 0x200
_STORY_LENGTHS_OFFSET, _STRUCTURES_OFFSET = 0x4C, 0x9A


class UnsupportedDocError(ValueError):
    """The file is older than Word 97, encrypted or corrupt."""


class Story(IntEnum):
    """The parts of the text, in the order in which they are stored."""

    MAIN = 0
    FOOTNOTES = 1
    HEADERS = 2
    COMMENTS = 4
    ENDNOTES = 5
    TEXT_BOXES = 6
    HEADER_TEXT_BOXES = 7


class Structure(IntEnum):
    """Indexes into FibRgFcLcb97."""

    STYLES = 1
    FOOTNOTE_RANGES = 3
    COMMENT_RANGES = 5
    CHARACTER_PAGES = 12
    PARAGRAPH_PAGES = 13
    FONTS = 15
    PIECES = 33
    SHAPE_ANCHORS = 40
    HEADER_SHAPE_ANCHORS = 41
    ENDNOTE_RANGES = 47
    DRAWINGS = 50
    TEXT_BOX_RANGES = 56
    LISTS = 73
    LIST_INSTANCES = 74


class DocContainer:
    def __init__(self, data: bytes) -> None:
        try:
            with olefile.OleFileIO(io.BytesIO(data)) as file:
                self.main_stream = main = file.openstream("WordDocument").read()
                flags = read_integer(main, 0x0A, 2)
                table_name = "1Table" if flags & _TABLE_STREAM_FLAG else "0Table"
                self._table_stream = file.openstream(table_name).read()
                self.data_stream = file.openstream("Data").read() if file.exists("Data") else b""
        except OSError as error:
            raise UnsupportedDocError(f"A stream cannot be read: {error}") from error
        identifier, version = read_integer(main, 0, 2), read_integer(main, 2, 2)
        if identifier != _WORD_97_IDENTIFIER or version < _WORD_97_VERSION:
            raise UnsupportedDocError(f"The file has version {version}.")
        if flags & _ENCRYPTED_FLAG:
            raise UnsupportedDocError("The file is encrypted.")
        lengths = struct.unpack_from("<8I", main, _STORY_LENGTHS_OFFSET)
        # The character positions of each story.
        self.stories = [range(*bounds) for bounds in pairwise(accumulate(lengths, initial=0))]

    def read_structure(self, structure: Structure, to_stream_end: bool = False) -> bytes:
        entry_offset = _STRUCTURES_OFFSET + 8 * structure
        offset, size = struct.unpack_from("<2I", self.main_stream, entry_offset)
        return self._table_stream[offset : None if to_stream_end and size else offset + size]

    def read_plc(self, structure: Structure, entry_size: int) -> tuple[list[int], list[bytes]]:
        return parse_plc(self.read_structure(structure), entry_size)


def parse_plc(data: bytes, entry_size: int) -> tuple[list[int], list[bytes]]:
    """Return the positions of a PLC, and the entry between each two of them."""
    if len(data) < 4:
        return [], []
    count = (len(data) - 4) // (4 + entry_size)
    offsets = (4 * (count + 1) + index * entry_size for index in range(count))
    positions = list(struct.unpack_from(f"<{count + 1}I", data))
    return positions, [data[offset : offset + entry_size] for offset in offsets]


class StructureReader:
    """Reads consecutive integers and length-prefixed UTF-16 strings."""

    def __init__(self, data: bytes, offset: int = 0) -> None:
        self._data, self._offset = data, offset

    def read_bytes(self, size: int) -> bytes:
        self._offset += size
        if self._offset > len(self._data):
            raise UnsupportedDocError(f"A structure ends before offset {self._offset}.")
        return self._data[self._offset - size : self._offset]

    def read_integer(self, size: int) -> int:
        return int.from_bytes(self.read_bytes(size), "little")

    def read_string(self, is_terminated: bool = False) -> str:
        text = self.read_bytes(2 * self.read_integer(2)).decode("utf-16-le", "replace")
        self.read_bytes(2 * is_terminated)
        return text
