"""The strings of an xlsx file, and the fonts that change their meaning."""

import re
from xml.etree.ElementTree import Element

from pkb_ingest.parsers.common.runs import RunFormat, is_white
from pkb_ingest.parsers.common.symbols import Script, is_symbol_font
from pkb_ingest.parsers.office.spreadsheets.rich_text import RichText

_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
_SCRIPTS: dict[str | None, Script] = {"superscript": "superscript", "subscript": "subscript"}
_WHITE_INDEXES = ("1", "9")
_WHITE_THEME_INDEX = "0"


def read_font(font: Element) -> RunFormat:
    """Return the format of a font or rPr element. White text counts as hidden."""
    properties = {child.tag.rpartition("}")[2]: child for child in font}
    values = {name: child.get("val", "1") for name, child in properties.items()}
    name = values.get("rFont") or values.get("name", "")
    return RunFormat(
        name if is_symbol_font(name) else "",
        _SCRIPTS.get(values.get("vertAlign")),
        values.get("strike") in ("1", "true"),
        is_white_color(properties.get("color")),
    )


def is_white_color(color: Element | None) -> bool:
    return (
        color is not None
        and float(color.get("tint") or 0) >= 0
        and (
            is_white(color.get("rgb", ""))
            or color.get("indexed") in _WHITE_INDEXES
            or color.get("theme") == _WHITE_THEME_INDEX
        )
    )


def read_rich_text(item: Element) -> RichText:
    """Return a plain or rich string, without its phonetic guide (rPh)."""
    if len(item) == 1 and item[0].tag.endswith("}t"):
        return _unescape(item[0].text or "")
    return [
        (
            _unescape("".join(part.text or "" for part in child.iter() if part.tag.endswith("}t"))),
            next(map(read_font, child.iterfind("{*}rPr")), None),
        )
        for child in item
        if not child.tag.endswith("}rPh")
    ]


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text
