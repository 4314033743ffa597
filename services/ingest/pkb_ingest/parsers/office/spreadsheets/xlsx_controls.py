"""The check boxes, option buttons and embedded objects of an xlsx worksheet, which are VML."""

from collections.abc import Iterator

from lxml import etree

from pkb_ingest.parsers.common.symbols import format_checkbox
from pkb_ingest.parsers.common.unreadable_objects import UNREADABLE_OBJECT
from pkb_ingest.parsers.office.spreadsheets.worksheet import Control

# In pixels, which is the unit of an anchor's offsets.
_DEFAULT_ROW_HEIGHT = 20


def iter_controls(vml: bytes) -> Iterator[Control]:
    # Excel writes unclosed <br> tags.
    root = etree.fromstring(
        vml.replace(b"<br>", b" "), etree.XMLParser(recover=True, resolve_entities=False)
    )
    for shape in () if root is None else root.iterfind("{*}shape"):
        for data in shape.iterfind("{*}ClientData"):
            anchor = (data.findtext("{*}Anchor") or "").replace(",", " ").split()
            if len(anchor) != 8 or not all(map(str.isdecimal, anchor)):
                continue
            left, _, top, top_offset, _, _, bottom, bottom_offset = map(int, anchor)
            middle = (top + bottom + (top_offset + bottom_offset) / _DEFAULT_ROW_HEIGHT) / 2
            if data.get("ObjectType") in ("Checkbox", "Radio"):
                label = shape.xpath("string(*[local-name() = 'textbox'])")
                mark = format_checkbox((data.findtext("{*}Checked") or "").strip() == "1")
                yield Control(int(middle) + 1, left + 1, f"{mark} {label!s}")
            elif data.get("ObjectType") == "Pict":
                yield Control(top + 1, left + 1, UNREADABLE_OBJECT)
