"""Reads the shapes and controls of Excel 97-2003 files, which xlrd skips. See [MS-XLS]."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import olefile

from pkb_ingest.parsers.common.symbols import format_checkbox
from pkb_ingest.parsers.common.unreadable_objects import UNREADABLE_OBJECT
from pkb_ingest.parsers.office.spreadsheets.worksheet import Control

_HEADER = struct.Struct("<HH")
_BOF, _EOF, _OBJECT, _TEXT, _CONTINUE, _CHART_TEXT = 0x0809, 0x000A, 0x005D, 0x01B6, 0x003C, 0x100D
_WORKSHEET, _IMAGE, _COMMENT = b"\x10\0", b"\x08\0", b"\x19\0"
_CHECKBOX_TYPES = (b"\x0b\0", b"\x0c\0")
_DRAWING = 0x00EC
# Conditional formatting, a background picture and a table style.
_INDIRECT_FILL_TYPES = (0x01B0, 0x0879, 0x00E9, 0x0872)
# The subrecords of an object. LibreOffice stores a check box's state in the older one.
_CHECKBOX_STATE, _OLD_CHECKBOX_STATE, _PICTURE_FORMULA = 0x12, 0x0A, 0x09
# The header and flags of an OfficeArtClientAnchorSheet, followed by its cells and offsets.
_ANCHOR = re.compile(rb"\0\0\x10\xf0\x12\0\0\0..(.{16})", re.DOTALL)
_ROW_OFFSET_UNITS = 256


@dataclass
class Shapes:
    texts: list[str] = field(default_factory=list)
    has_images: bool = False
    controls: list[Control] = field(default_factory=list)
    has_indirect_fill: bool = False


def read_worksheet_shapes(path: Path) -> Iterator[Shapes]:
    """Yield the shapes of each worksheet in order."""
    with olefile.OleFileIO(str(path)) as container:
        stream = container.openstream("Workbook").read() if container.exists("Workbook") else b""
    anchor = bytes(16)
    # By index in `shapes.texts`, the check box that the text labels.
    checkboxes: dict[int, Control] = {}
    shapes, depth, is_worksheet, object_type, remaining_characters = Shapes(), 0, False, b"", 0
    for record_type, body in _iter_records(stream):
        if record_type == _BOF:
            if not depth:
                shapes, is_worksheet = Shapes(), body[2:4] == _WORKSHEET
            depth += 1
        elif record_type == _EOF:
            depth -= 1
            for index, checkbox in reversed(checkboxes.items()):
                label = "".join(shapes.texts[index : index + 1])
                shapes.controls.append(checkbox._replace(text=f"{checkbox.text} {label}"))
                del shapes.texts[index : index + 1]
            checkboxes = {}
            if not depth and is_worksheet:
                yield shapes
        elif record_type == _OBJECT:
            object_type = body[4:6]
            shapes.has_images |= object_type == _IMAGE
            subrecords = dict(_iter_records(body))
            if object_type in _CHECKBOX_TYPES:
                state = subrecords.get(_CHECKBOX_STATE) or subrecords.get(_OLD_CHECKBOX_STATE, b"")
                mark = format_checkbox(state[:1] == b"\1")
                checkboxes[len(shapes.texts)] = _create_control(anchor, mark)
                shapes.texts.append("")
            elif object_type == _IMAGE and _PICTURE_FORMULA in subrecords:
                shapes.controls.append(_create_control(anchor, UNREADABLE_OBJECT))
        elif record_type in _INDIRECT_FILL_TYPES:
            shapes.has_indirect_fill = True
        elif record_type == _TEXT and object_type != _COMMENT:
            remaining_characters = int.from_bytes(body[10:12], "little")
            shapes.texts += [] if object_type in _CHECKBOX_TYPES else [""]
        elif record_type == _CONTINUE and remaining_characters > 0 and shapes.texts:
            shapes.texts[-1] += _decode_string(body)
            remaining_characters -= (len(body) - 1) // (2 if body[:1] == b"\1" else 1)
        elif record_type == _CHART_TEXT:
            shapes.texts.append(_decode_string(body[3:]))
        elif record_type in (_DRAWING, _CONTINUE):
            anchor = (_ANCHOR.findall(body) or [anchor])[-1]


def _create_control(anchor: bytes, text: str) -> Control:
    left, _, top, top_offset, _, _, bottom, bottom_offset = struct.unpack("<8H", anchor)
    middle = (top + bottom + (top_offset + bottom_offset) / _ROW_OFFSET_UNITS) / 2
    return Control(int(middle) + 1, left + 1, text)


def _iter_records(stream: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset + _HEADER.size <= len(stream):
        record_type, size = _HEADER.unpack_from(stream, offset)
        offset += _HEADER.size + size
        yield record_type, stream[offset - size : offset]


def _decode_string(body: bytes) -> str:
    return body[1:].decode("utf-16-le" if body[:1] == b"\1" else "latin-1", "replace")
