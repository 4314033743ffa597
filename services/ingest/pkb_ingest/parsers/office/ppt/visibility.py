"""Decides whether text on a slide of a ppt file can be seen."""

import struct

from pkb_ingest.parsers.common.boxes import UNBOUNDED, Box
from pkb_ingest.parsers.common.runs import is_white
from pkb_ingest.parsers.office import records
from pkb_ingest.parsers.office.records import Record, read_integer

SLIDE_ATOM = 0x03EF

_COLOR_SCHEME, _CLIENT_ANCHOR, _GROUP_ATOM = 0x07F0, 0xF010, 0xF009
_FILL_FLAGS, _ROTATION = 0x1BF, 0x4
_IS_FILLED_BIT, _USES_FILLED_BIT = 0x10, 0x100000
_MASTER_SCHEME_FLAG, _MASTER_BACKGROUND_FLAG = 0x2, 0x4
_OUTERMOST_GROUP_FLAG = 0x4
_TEXT_RGB_INDEX, _SHAPE_SCHEME_FLAG = 0xFE, 0x08
_WHITE = 0xFFFFFF
# The "hidden" bit of a shape's flags, and the bit that says that it is set.
_SHAPE_FLAGS, _HIDDEN_BITS = 0x3BF, 0x20002


class Backdrop:
    def __init__(self, slide: Record, master: Record | None) -> None:
        flags = read_integer(slide.get_child_body(SLIDE_ATOM), 20, 2)
        scheme_owner = master if master and flags & _MASTER_SCHEME_FLAG else slide
        schemes = (atom for atom in scheme_owner.iter_children(_COLOR_SCHEME) if atom.instance == 1)
        self._scheme = next((atom.body for atom in schemes), memoryview(b""))
        self._pages = [slide, master] if master else [slide]
        self._background_owner = master if flags & _MASTER_BACKGROUND_FLAG else slide
        self._colored_areas: list[Box] | None = None

    def is_invisible(self, shape: Record, text_color: int) -> bool:
        """Return whether text in `shape` with `text_color`, a ColorIndexStruct, cannot be seen."""
        index = text_color >> 24
        color = text_color if index == _TEXT_RGB_INDEX else read_integer(self._scheme, 4 * index)
        if not _is_white(color):
            return False
        if self._colored_areas is None:
            self._colored_areas = self._find_colored_areas()
        return not any(map(_get_bounds(shape).overlaps, self._colored_areas))

    def _find_colored_areas(self) -> list[Box]:
        areas, has_white_background = [], False
        for page in self._pages:
            for shape in page.iter_descendants(records.SHAPE):
                flags = read_integer(shape.get_child_body(records.SHAPE_ATOM), 4)
                if records.is_background(shape):
                    if page is self._background_owner:
                        has_white_background = not self._is_colored(shape)
                elif shape.get_child_body(records.CHILD_ANCHOR) or flags & _OUTERMOST_GROUP_FLAG:
                    continue  # A group counts as colored, with the bounds of its first shape.
                elif shape.get_child_body(_GROUP_ATOM) or self._is_colored(shape):
                    areas.append(_get_bounds(shape))
        return areas if has_white_background else [UNBOUNDED]

    def _is_colored(self, shape: Record) -> bool:
        values, _ = records.read_shape_properties(shape)
        flags = values.get(_FILL_FLAGS, 0)
        if records.PICTURE_INDEX in values:
            return True
        if flags & _USES_FILLED_BIT and not flags & _IS_FILLED_BIT:
            return False
        color = values.get(records.FILL_COLOR, _WHITE)
        if color >> 24 & _SHAPE_SCHEME_FLAG:
            color = read_integer(self._scheme, 4 * (color & 0xFF))
        return bool(values.get(records.FILL_TYPE)) or not _is_white(color)


def is_hidden(shape: Record) -> bool:
    flags = records.read_shape_properties(shape)[0].get(_SHAPE_FLAGS, 0)
    return flags & _HIDDEN_BITS == _HIDDEN_BITS


def _is_white(color: int) -> bool:
    return is_white(f"{color:06x}")


def _get_bounds(shape: Record) -> Box:
    anchor = shape.get_child_body(_CLIENT_ANCHOR)
    if len(anchor) != 8 or records.read_shape_properties(shape)[0].get(_ROTATION):
        return UNBOUNDED
    top, left, right, bottom = struct.unpack("<4h", anchor)
    return Box(left, top, right, bottom)
