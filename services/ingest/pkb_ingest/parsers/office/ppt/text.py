"""Renders the paragraphs of a text body in a ppt file."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

from pkb_ingest.parsers.common.runs import Run, RunFormat, join_runs
from pkb_ingest.parsers.common.symbols import Script, decode_private_use_text
from pkb_ingest.parsers.office.records import Record, read_integer
from pkb_ingest.parsers.office.slide_numbering import AutoNumber, SlideListCounter

TEXT_HEADER, NUMBERING = 0x0F9F, 0x0FAC

_UTF16_TEXT, _STYLES, _BYTE_TEXT = 0x0FA0, 0x0FA1, 0x0FA8
# The optional fields of each structure in order: the mask bits that include one, and its size. A
# negative size is that of a count of four-byte entries.
_BULLET_FLAGS = 0xF
_PARAGRAPH_FIELDS = {
    **{_BULLET_FLAGS: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2},
    **{0x4000: 2, 0x100: 2, 0x400: 2, 0x8000: 2, 0x100000: -2, 0x10000: 2, 0xE0000: 2, 0x200000: 2},
}
_STYLE, _FONT, _SYMBOL_FONT, _COLOR, _POSITION = 0xFFFF, 0x10000, 0x800000, 0x40000, 0x80000
_CHARACTER_FIELDS = {
    **{_STYLE: 2, _FONT: 2, 0x200000: 2, 0x400000: 2},
    **{_SYMBOL_FONT: 2, 0x20000: 2, _COLOR: 4, _POSITION: 2},
}
_HAS_NUMBER, _NUMBER_SCHEME = 0x2000000, 0x1000000
_NUMBERING_FIELDS = {0x800000: 2, _HAS_NUMBER: 2, _NUMBER_SCHEME: 4}
_EXTENSION_FIELDS = {0x100000: 4}
_LANGUAGE_FIELDS = {0x1: 2, 0x2: 2, 0x4: 2, 0x40: 2, 0x20: 4, 0x200: -4}
_SHADOW_BIT = 0x10
_MIN_SCRIPT_PERCENT = 10
_SCHEMES = {
    **{0: "alphaLcPeriod", 1: "alphaUcPeriod", 2: "arabicParenR", 4: "romanLcParenBoth"},
    **{5: "romanLcParenR", 6: "romanLcPeriod", 7: "romanUcPeriod", 8: "alphaLcParenBoth"},
    **{9: "alphaLcParenR", 10: "alphaUcParenBoth", 11: "alphaUcParenR", 12: "arabicParenBoth"},
    **{13: "arabicPlain", 14: "romanUcParenBoth", 15: "romanUcParenR", 28: "arabicPlain"},
    **dict.fromkeys((16, 21, 26), "ea1ChsPlain"),
    **dict.fromkeys((17, 22, 27, 38), "ea1ChsPeriod"),
    **dict.fromkeys((18, 19, 20), "circleNumDbPlain"),
}
# A start of 1, and the scheme "arabicPeriod".
_DEFAULT_NUMBERING = 0x10003

_Fields = dict[int, int]


class Paragraph(NamedTuple):
    stored_text: str
    text: str


@dataclass
class TextBody:
    """The bodies of the atoms of one text, by record type."""

    atoms: dict[int, memoryview] = field(default_factory=dict)

    def add_atom(self, atom: Record) -> None:
        self.atoms[atom.type] = atom.body

    def iter_paragraphs(
        self, fonts: dict[int, str], is_invisible_color: Callable[[int], bool]
    ) -> Iterator[Paragraph]:
        # Offsets count UTF-16 code units, so the text is decoded run by run.
        data = bytes(self.atoms.get(_UTF16_TEXT, b""))
        data = data or str(self.atoms.get(_BYTE_TEXT, b""), "latin-1").encode("utf-16-le")
        reader = _FieldReader(self.atoms.get(_STYLES, memoryview(b"")))
        paragraph_runs = reader.read_runs(len(data) // 2, _PARAGRAPH_FIELDS, level_size=2)
        character_runs = reader.read_runs(len(data) // 2, _CHARACTER_FIELDS)
        numbers = _NumberingTable(self.atoms.get(NUMBERING, memoryview(b"")))
        counter = SlideListCounter()
        for match in re.finditer(rb"((?:(?![\r\n]\0)..)*+)(?:..|\Z)", data, re.DOTALL):
            start, end = match.start(1) // 2, match.end(1) // 2
            runs = [
                _create_run(data[2 * left : 2 * right], fields, fonts, is_invisible_color)
                for left, right, fields in _iter_run_parts(character_runs, start, end)
            ]
            _, level, paragraph_fields = paragraph_runs[_find_run(paragraph_runs, start)]
            style = character_runs[_find_run(character_runs, start)][2].get(_STYLE, 0)
            auto_number = numbers.get_auto_number(style >> 10 & 0xF)
            has_bullet = paragraph_fields.get(_BULLET_FLAGS, 1) & 1
            if text := join_runs(runs).replace("\v", "\n").strip():
                label = counter.generate_label(level, auto_number if has_bullet else None)
                text = f"{label} {text}".strip()
            yield Paragraph(str(match[1], "utf-16-le", "replace"), text)


# The start, the indentation level and the fields of each run.
_Runs = list[tuple[int, int, _Fields]]


class _FieldReader:
    def __init__(self, data: memoryview) -> None:
        self._data, self._offset = data, 0

    @property
    def has_data(self) -> bool:
        return self._offset < len(self._data)

    def read_runs(self, text_length: int, layout: _Fields, level_size: int = 0) -> _Runs:
        runs: _Runs = []
        start = 0
        # The runs also cover a final paragraph mark that is not stored.
        while start <= text_length and self.has_data:
            length, level = self._read_integer(4), self._read_integer(level_size)
            runs.append((start, level, self.read_fields(layout)))
            start += length
        return runs or [(0, 0, {})]

    def read_fields(self, layout: _Fields) -> _Fields:
        mask, fields = self._read_integer(4), {}
        for bits, size in layout.items():
            if mask & bits:
                fields[bits] = self._read_integer(abs(size))
                self._offset += 4 * fields[bits] if size < 0 else 0
        if _BULLET_FLAGS in fields and not mask & 1:
            del fields[_BULLET_FLAGS]
        return fields

    def _read_integer(self, size: int) -> int:
        self._offset += size
        return read_integer(self._data, self._offset - size, size)


class _NumberingTable:
    """The entries of a StyleTextProp9Atom. A run refers to one by its index modulo 16."""

    def __init__(self, data: memoryview) -> None:
        self._entries: list[AutoNumber | None] = []
        self._index = 0
        reader = _FieldReader(data)
        while reader.has_data:
            fields = reader.read_fields(_NUMBERING_FIELDS)
            reader.read_fields(_EXTENSION_FIELDS)
            reader.read_fields(_LANGUAGE_FIELDS)
            start, scheme = divmod(fields.get(_NUMBER_SCHEME, _DEFAULT_NUMBERING), 1 << 16)
            auto_number = AutoNumber(_SCHEMES.get(scheme, "arabicPeriod"), start)
            self._entries.append(auto_number if fields.get(_HAS_NUMBER) else None)

    def get_auto_number(self, reference: int) -> AutoNumber | None:
        next_index = self._index + (reference - self._index) % 16
        self._index = next_index if next_index < len(self._entries) else reference
        return self._entries[self._index] if self._index < len(self._entries) else None


def _find_run(runs: _Runs, position: int) -> int:
    return bisect_right(runs, position, key=itemgetter(0)) - 1


def _iter_run_parts(runs: _Runs, start: int, end: int) -> Iterator[tuple[int, int, _Fields]]:
    for index in range(_find_run(runs, start), _find_run(runs, end) + 1):
        run_end = runs[index + 1][0] if index + 1 < len(runs) else end
        yield max(start, runs[index][0]), min(end, run_end), runs[index][2]


def _create_run(
    data: bytes, fields: _Fields, fonts: dict[int, str], is_invisible_color: Callable[[int], bool]
) -> Run:
    text = data.decode("utf-16-le", "replace")
    style, position = fields.get(_STYLE, 0), fields.get(_POSITION, 0)
    script: Script = "subscript" if position & 0x8000 else "superscript"
    return decode_private_use_text(fonts.get(fields.get(_SYMBOL_FONT, -1), ""), text), RunFormat(
        fonts.get(fields.get(_FONT, -1), ""),
        script if min(position, 0x10000 - position) >= _MIN_SCRIPT_PERCENT else None,
        is_hidden=_COLOR in fields
        and not style & _SHADOW_BIT
        and is_invisible_color(fields[_COLOR]),
    )
