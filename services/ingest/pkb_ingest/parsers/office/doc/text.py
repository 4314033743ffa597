"""The characters of a doc file, with their direct formatting, by character position."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from operator import itemgetter

from pkb_ingest.parsers.office.doc.container import (
    DocContainer,
    Structure,
    UnsupportedDocError,
    parse_plc,
)
from pkb_ingest.parsers.office.doc.properties import Properties, Sprm, get_value, parse_properties
from pkb_ingest.parsers.office.records import read_integer

_PAGE_BYTES = 512
_COMPRESSED_FLAG = 1 << 30
_ASTRAL_CHARACTER = re.compile("[\U00010000-\U0010ffff]")

# The start of each run, in ascending order, with its encoded properties.
_RunTable = list[tuple[int, bytes]]


class DocText:
    def __init__(self, container: DocContainer) -> None:
        self._data_stream = container.data_stream
        self._parse_properties = cache(parse_properties)
        self._character_runs: _RunTable = []
        self._paragraph_runs: _RunTable = []
        stream = container.main_stream
        character_pages = _read_pages(container, Structure.CHARACTER_PAGES)
        paragraph_pages = _read_pages(container, Structure.PARAGRAPH_PAGES)
        texts = []
        for positions, offset, width, piece_properties in _iter_pieces(container):
            data = stream[offset : offset + width * len(positions)]
            if len(data) < width * len(positions):
                raise UnsupportedDocError(f"The text at offset {offset} is incomplete.")
            texts.append(data.decode("cp1252", "replace") if width == 1 else _decode_units(data))
            for pages, runs in (
                (character_pages, self._character_runs),
                (paragraph_pages, self._paragraph_runs),
            ):
                runs += (
                    (positions.start + (start - offset) // width, properties + piece_properties)
                    for start, properties, _ in _iter_runs(pages, offset, offset + len(data))
                )
        # One character for each position, so surrogate pairs are not combined.
        self.characters = "".join(texts)

    def iter_runs(self, start: int, end: int) -> Iterator[tuple[int, int, Properties]]:
        for run_start, encoded, run_end in _iter_runs(self._character_runs, start, end):
            yield run_start, run_end, self._parse_properties(encoded)

    def get_paragraph_properties(self, mark_position: int) -> Properties:
        _, encoded, _ = next(_iter_runs(self._paragraph_runs, mark_position, mark_position + 1))
        return self._decode_paragraph_properties(encoded)

    def iter_paragraph_properties(self) -> Iterator[Properties]:
        """Yield each distinct set of direct properties."""
        distinct = {encoded for _, encoded in self._paragraph_runs}
        return map(self._decode_paragraph_properties, distinct)

    def _decode_paragraph_properties(self, encoded: bytes) -> Properties:
        properties = self._parse_properties(encoded)
        if Sprm.HUGE_PROPERTIES not in properties:
            return properties
        offset = get_value(properties, Sprm.HUGE_PROPERTIES)
        size = read_integer(self._data_stream, offset, 2)
        return properties | parse_properties(self._data_stream[offset + 2 : offset + 2 + size])


def combine_surrogates(text: str) -> str:
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _decode_units(data: bytes) -> str:
    return _ASTRAL_CHARACTER.sub(
        lambda match: "".join(map(chr, struct.unpack("<2H", match[0].encode("utf-16-le")))),
        data.decode("utf-16-le", "surrogatepass"),
    )


def _iter_runs(runs: _RunTable, start: int, end: int) -> Iterator[tuple[int, bytes, int]]:
    """Yield the start, properties and end of each part of `runs` from `start` to `end`."""
    index = bisect_right(runs, start, key=itemgetter(0))
    while start < end:
        run_end = min(end, runs[index][0]) if index < len(runs) else end
        if run_end > start:
            yield start, runs[index - 1][1] if index else b"", run_end
        start, index = max(start, run_end), index + 1


def _iter_pieces(container: DocContainer) -> Iterator[tuple[range, int, int, bytes]]:
    """Yield each piece's positions, stream offset, bytes per character and encoded properties."""
    data, offset = container.read_structure(Structure.PIECES), 0
    # By the value with which a piece refers to them.
    modifiers: dict[int, bytes] = {}
    while data[offset : offset + 1] == b"\x01":
        size = read_integer(data, offset + 1, 2)
        modifiers[2 * len(modifiers) + 1] = data[offset + 3 : offset + 3 + size]
        offset += 3 + size
    size = read_integer(data, offset + 1)
    positions, pieces = parse_plc(data[offset + 5 : offset + 5 + size], 8)
    if not pieces or positions != sorted(positions) or positions[-1] > len(container.main_stream):
        raise UnsupportedDocError("The piece table is invalid.")
    for bounds, piece in zip(pairwise(positions), pieces, strict=True):
        location, modifier = read_integer(piece, 2), modifiers.get(read_integer(piece, 6, 2), b"")
        if location & _COMPRESSED_FLAG:
            yield range(*bounds), (location - _COMPRESSED_FLAG) // 2, 1, modifier
        else:
            yield range(*bounds), location, 2, modifier


def _read_pages(container: DocContainer, structure: Structure) -> _RunTable:
    """Return the runs of the formatting pages (FKPs) in `structure`, by stream offset."""
    is_paragraph = structure == Structure.PARAGRAPH_PAGES
    entry_size = 13 if is_paragraph else 1
    runs = []
    for entry in dict.fromkeys(container.read_plc(structure, 4)[1]):
        page_offset = (read_integer(entry, 0) & 0x3FFFFF) * _PAGE_BYTES
        page = container.main_stream[page_offset : page_offset + _PAGE_BYTES]
        run_count = read_integer(page, _PAGE_BYTES - 1, 1)
        for index in range(run_count):
            offset = 2 * read_integer(page, 4 * (run_count + 1) + index * entry_size, 1)
            if not offset:
                properties = b""
            elif is_paragraph:
                properties = _read_paragraph_entry(page, offset)
            else:
                properties = page[offset + 1 : offset + 1 + page[offset]]
            runs.append((read_integer(page, 4 * index), properties))
    return sorted(runs, key=itemgetter(0))


def _read_paragraph_entry(page: bytes, offset: int) -> bytes:
    """Return the encoded properties at `offset`, with the leading style index as a property."""
    start, size = (offset + 1, 2 * page[offset] - 1)
    if not page[offset]:
        start, size = offset + 2, 2 * page[offset + 1]
    return Sprm.PARAGRAPH_STYLE.to_bytes(2, "little") + page[start : start + size]
