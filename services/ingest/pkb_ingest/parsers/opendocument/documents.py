"""Parses odt and odp files into the same items as Word documents and slides."""

import re
from collections.abc import Iterator

from lxml import etree

from pkb.ingest.v1.artifacts_pb2 import Slice
from pkb_ingest.parsers.common.document_blocks import slice_document
from pkb_ingest.parsers.common.document_model import Item, Text, create_header_footer_notes
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.office.slides import slice_slides
from pkb_ingest.parsers.opendocument.converter import OpenDocumentConverter
from pkb_ingest.parsers.opendocument.package import (
    DRAW,
    OFFICE,
    PRESENTATION,
    STYLE,
    SVG,
    open_package,
)
from pkb_ingest.parsers.opendocument.styles import StyleSheet, mark_background

_LENGTH = re.compile(r"(-?\d+(?:\.\d+)?)([a-z]+)")
_CENTIMETERS_BY_UNIT = {"mm": 0.1, "in": 2.54, "pt": 2.54 / 72}


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    with open_package(source) as package:
        styles, content = package.parse_member("styles.xml"), package.parse_member("content.xml")
        converter = OpenDocumentConverter(package, StyleSheet([styles, content]), content)
        [body] = content.iterchildren(f"{OFFICE}body")
        if source.format == "odp":
            slides = [_convert_slide(page, converter) for page in body.iter(f"{DRAW}page")]
            return slice_slides(slides, source, resume)
        items = list(converter.convert_children(body, {}))
        # The automatic styles of styles.xml reuse the names of those in content.xml.
        page_converter = OpenDocumentConverter(package, StyleSheet([styles]), styles)
        items += create_header_footer_notes(
            line
            for page in styles.iter(f"{STYLE}master-page")
            for part in page
            if part.get(f"{STYLE}display") != "false"
            for line in page_converter.extract_text(part, {}).split("\n")
        )
        return slice_document(items, source, resume)


def _convert_slide(page: etree._Element, converter: OpenDocumentConverter) -> list[Item]:
    """Return the title of `page`, its other shapes by position, and its speaker notes."""
    title = ""
    items: list[Item] = []
    notes: list[Item] = []
    properties = mark_background({})
    for shape in sorted(page.iterchildren(etree.Element), key=_get_position):
        kind = shape.get(f"{PRESENTATION}class")
        if shape.tag == f"{PRESENTATION}notes" or str(shape.tag).endswith("}annotation"):
            notes.append(Text(converter.extract_text(shape, properties), "note"))
        elif kind == "title" and not title:
            title = " ".join(converter.extract_text(shape, properties).split())
        elif kind != "page-number":
            items += converter.convert_element(shape, properties)
    for item in items:
        if isinstance(item, Text) and item.level:
            item.role, item.level = "body", 0
    items = [Text(title, "heading", 1), *items, *notes]
    return [item for item in items if not isinstance(item, Text) or item.text]


def _get_position(shape: etree._Element) -> tuple[int, int]:
    """Return the top and left of `shape` in whole centimeters. A group has its first shape's."""
    placed = next((it for it in shape.iter(etree.Element) if it.get(f"{SVG}y")), shape)
    lengths = (_LENGTH.match(placed.get(f"{SVG}{axis}", "")) for axis in "yx")
    top, left = (
        round(float(it[1]) * _CENTIMETERS_BY_UNIT.get(it[2], 1)) if it else 0 for it in lengths
    )
    return top, left
