"""Resolves the text properties and list styles of an OpenDocument file."""

import re
from collections.abc import Iterable

from lxml import etree

from pkb_ingest.parsers.common.numbering import ListLevel
from pkb_ingest.parsers.common.runs import RunFormat, is_white
from pkb_ingest.parsers.common.symbols import Script
from pkb_ingest.parsers.opendocument.package import FO, LOEXT, STYLE, TEXT, get_count

# Attribute values by qualified name.
type Properties = dict[str, str]

# By the first character of `style:num-format`.
_NUMBER_FORMATS = {
    **{"": "none", "a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"},
    **{"0": "decimalZero", "一": "chineseCounting", "壹": "chineseLegalSimplified"},
    **{"①": "decimalEnclosedCircle", "甲": "ideographTraditional", "子": "ideographZodiac"},
}
_BACKGROUND = f"{FO}background-color"
_MAX_INHERITANCE_DEPTH = 20


class StyleSheet:
    def __init__(self, roots: Iterable[etree._Element]) -> None:
        """A style in a later root replaces the one of the same name in an earlier root."""
        self._styles: dict[tuple[str, str], etree._Element] = {}
        self._cache: dict[tuple[str, str], Properties] = {}
        self.list_styles: dict[str, dict[int, ListLevel]] = {}
        self.outline_levels: dict[int, ListLevel] = {}
        for root in roots:
            for style in root.iterfind(f"*/{STYLE}style"):
                self._styles[style.get(f"{STYLE}family", ""), style.get(f"{STYLE}name", "")] = style
            for style in root.iterfind(f"*/{TEXT}list-style"):
                self.list_styles[style.get(f"{STYLE}name", "")] = _parse_list_levels(style)
            for style in root.iterfind(f"*/{TEXT}outline-style"):
                self.outline_levels = _parse_list_levels(style)

    def inherit_properties(self, outer: Properties, family: str, name: str | None) -> Properties:
        """Return the `outer` properties, overridden by those of the style `name`."""
        if not name:
            return outer
        if (family, name) not in self._cache:
            self._cache[family, name] = self._resolve_properties(family, name)
        return outer | self._cache[family, name]

    def _resolve_properties(self, family: str, name: str) -> Properties:
        properties: Properties = {}
        for _ in range(_MAX_INHERITANCE_DEPTH):
            if (style := self._styles.get((family, name))) is None:
                break
            own = {key: value for part in (style, *style) for key, value in part.items()}
            properties = own | properties
            name = style.get(f"{STYLE}parent-style-name", "")
        if properties.get(_BACKGROUND) == "transparent":
            del properties[_BACKGROUND]
        return properties


def mark_background(properties: Properties) -> Properties:
    """Return `properties` for text on a shape or slide, whose fill can show white text."""
    return properties | {_BACKGROUND: "unknown"}


def get_run_format(properties: Properties) -> RunFormat:
    position = properties.get(f"{STYLE}text-position", "0")
    script: Script | None = None
    if re.match(r"sub|-0*[1-9]", position):
        script = "subscript"
    elif re.match(r"super|0*[1-9]", position):
        script = "superscript"
    is_invisible = is_white(properties.get(f"{FO}color", "")) and is_white(
        properties.get(_BACKGROUND, "ffffff")
    )
    font = properties.get(f"{STYLE}font-name") or properties.get(f"{FO}font-family", "")
    return RunFormat(
        # A font that is declared twice gets a numeric suffix.
        font="Symbol" if re.fullmatch(r"Symbol\d*", font) else font.strip("'"),
        script=script,
        is_struck=properties.get(f"{STYLE}text-line-through-style", "none") != "none",
        is_hidden=properties.get(f"{TEXT}display") == "none" or is_invisible,
    )


def _parse_list_levels(style: etree._Element) -> dict[int, ListLevel]:
    levels: dict[int, ListLevel] = {}
    for element in style.iterchildren(etree.Element):
        level = min(get_count(element, f"{TEXT}level"), 9)
        if (sample := element.get(f"{STYLE}num-format")) is None:
            is_bullet = element.tag != f"{TEXT}outline-level-style"
            levels.setdefault(level - 1, ListLevel("bullet" if is_bullet else "none"))
            continue
        first_level = max(1, level - get_count(element, f"{TEXT}display-levels") + 1)
        numbers = ".".join(f"%{number}" for number in range(first_level, level + 1))
        prefix, suffix = (element.get(f"{STYLE}num-{it}", "") for it in ("prefix", "suffix"))
        number_format = _NUMBER_FORMATS.get(sample[:1], "decimal")
        template = prefix + numbers + suffix if sample else ""
        if label := element.get(f"{LOEXT}num-list-format") if sample else None:
            template = re.sub(r"%(\d)%", r"%\1", label)
        start = get_count(element, f"{TEXT}start-value")
        levels.setdefault(level - 1, ListLevel(number_format, template, start))
    return levels
