"""Computes the CSS properties that decide whether an element's text is shown, and what it means."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import cssselect2
import tinycss2
from lxml import etree
from tinycss2.color4 import parse_color

from pkb_ingest.parsers.common.symbols import Script

# A property's name and value, and whether it is `!important`.
type _Declaration = tuple[str, str, bool]
type _Color = tuple[float, ...]

_PROPERTY_ALIASES = {
    "background-color": "background",
    "list-style-type": "list-style",
    "text-decoration-line": "text-decoration",
}
_PROPERTIES = {
    *("display", "visibility", "opacity", "mso-hide", "color", "background", "background-image"),
    *("font-size", "font-family", "vertical-align", "text-decoration", "list-style"),
    *("position", "left", "top", "bottom"),
}
_PROPERTY_BY_ATTRIBUTE = {
    "color": "color",
    "text": "color",
    "bgcolor": "background",
    "background": "background-image",
    "face": "font-family",
}
_TAG_DEFAULTS = {
    "ol": {"list-style": ""},
    "ul": {"list-style": ""},
    "mark": {"background": "yellow"},
    **{tag: {"text-decoration": "line-through"} for tag in ("s", "strike", "del")},
}
_SCRIPTS: dict[str, Script] = {"super": "superscript", "sub": "subscript"}
_SCRIPTS_BY_TAG: dict[str, Script] = {"sup": "superscript", "sub": "subscript"}
_RELATIVE_LENGTH = re.compile(r"(-?\d*\.?\d+)(em|%)")
# In ems or as a fraction of the line height. A smaller offset only aligns an icon or a label.
_MIN_SUPERSCRIPT_RISE, _MIN_SUBSCRIPT_DROP = 0.2, 0.08
_ZERO = re.compile(r"0*\.?0+[a-z%]*")
_OFF_SCREEN = re.compile(r"-\d{4,}px|-\d{3,}r?em")
_NO_BACKGROUND = ("", "none", "transparent", "inherit", "initial", "unset")
# The media queries that a wide screen with default preferences does not match.
_OTHER_MEDIA = re.compile(r"print|speech|max-|prefers-|forced-|amzn-|\bnot\b|<")
_WHITE = (1.0, 1.0, 1.0, 1.0)


class Style(NamedTuple):
    # The element and its descendants are not rendered.
    is_removed: bool = False
    is_block: bool = False
    # Its children are laid out as separate boxes.
    is_flex_or_grid: bool = False
    script: Script | None = None
    # The remaining fields are inherited.
    is_visible: bool = True
    has_size: bool = True
    # None if unknown, such as for an image or a variable.
    color: _Color | None = None
    background: _Color | None = _WHITE
    font: str = ""
    list_style: str = ""
    is_struck: bool = False

    @property
    def shows_text(self) -> bool:
        has_contrast = self.color is None or self.color != self.background
        return self.is_visible and self.has_size and has_contrast


class StyleResolver:
    def __init__(self, root: etree._Element, style_sheets: Iterable[str]) -> None:
        matcher, has_rules = cssselect2.Matcher(), False
        for style_sheet in style_sheets:
            for selector, declarations in _compile_style_sheet(style_sheet):
                matcher.add_selector(selector, declarations)
                has_rules = True
        # In order of precedence, from the lowest.
        self._declarations: dict[etree._Element, list[_Declaration]] = {}
        for wrapper in (
            cssselect2.ElementWrapper.from_html_root(root).iter_subtree() if has_rules else ()
        ):
            if matches := matcher.match(wrapper):
                self._declarations[wrapper.etree_element] = [
                    declaration for *_, declarations in matches for declaration in declarations
                ]

    def compute_style(self, element: etree._Element, tag: str, parent: Style) -> Style:
        values = dict(_TAG_DEFAULTS.get(tag, ()))
        declarations = self._declarations.get(element, [])
        for name, value in element.items():
            if name == "style":
                declarations = [*declarations, *_parse_style_attribute(value)]
            elif name == "hidden" and value != "until-found":
                values["display"] = "none"
            elif name in _PROPERTY_BY_ATTRIBUTE:
                values[_PROPERTY_BY_ATTRIBUTE[name]] = value.strip().lower()
        for name, value, _ in sorted(declarations, key=lambda declaration: declaration[2]):
            values[name] = value
        if tag == "a" and element.get("href") is not None:
            values.setdefault("color", "blue")
        script = _find_script(tag, values)
        if not (values or script or parent.is_block or parent.is_removed or parent.script):
            return parent
        return _apply_values(values, parent, script)


def _find_script(tag: str, values: dict[str, str]) -> Script | None:
    # CSS resets give `sup` and `sub` the value `baseline`, and offset them by `position`.
    alignment = values.get("vertical-align", "")
    script = _SCRIPTS.get(alignment) or _SCRIPTS_BY_TAG.get(tag)
    if script or tag != "span" or not alignment:
        return script
    rise = _parse_offset(alignment)
    if values.get("position") == "relative":
        rise += _parse_offset(values.get("bottom", "")) - _parse_offset(values.get("top", ""))
    if -_MIN_SUBSCRIPT_DROP < rise < _MIN_SUPERSCRIPT_RISE or "font-size" not in values:
        return None
    return "superscript" if rise > 0 else "subscript"


def _parse_offset(value: str) -> float:
    length = _RELATIVE_LENGTH.fullmatch(value)
    return float(length[1]) / (100 if length[2] == "%" else 1) if length else 0


def _apply_values(values: dict[str, str], parent: Style, script: Script | None) -> Style:
    display, font_size = values.get("display", ""), values.get("font-size")
    is_off_screen = values.get("position") in ("absolute", "fixed") and any(
        _OFF_SCREEN.fullmatch(values.get(side, "")) for side in ("left", "top")
    )
    background = parent.background
    if values.get("background-image", "") not in _NO_BACKGROUND:
        background = None
    elif values.get("background", "") not in _NO_BACKGROUND:
        color = _parse_color(values["background"])
        background = background if color and not color[3] else color
    is_transparent = values.get("color") == "transparent" and background is not None
    return Style(
        is_removed=display == "none"
        or values.get("mso-hide") == "all"
        or is_off_screen
        or bool(_ZERO.fullmatch(values.get("opacity", ""))),
        is_block=display in ("block", "flex", "grid", "list-item", "table-row")
        or (parent.is_flex_or_grid and not script),
        is_flex_or_grid=display in ("flex", "grid"),
        script=script,
        is_visible=(
            values["visibility"] not in ("hidden", "collapse")
            if "visibility" in values
            else parent.is_visible
        ),
        has_size=parent.has_size if font_size is None else not _ZERO.fullmatch(font_size),
        color=(
            background
            if is_transparent
            else _parse_color(values["color"])
            if "color" in values
            else parent.color
        ),
        background=background,
        font=values.get("font-family", parent.font).partition(",")[0].strip("\"' "),
        list_style=values.get("list-style", parent.list_style),
        is_struck=parent.is_struck or "line-through" in values.get("text-decoration", ""),
    )


@lru_cache(maxsize=256)
def _parse_color(value: str) -> _Color | None:
    color = parse_color(value)
    if color is None or isinstance(color, str) or color.space not in ("srgb", "hsl", "hwb"):
        return None
    return tuple(round(channel, 1) for channel in color.to("srgb"))


@lru_cache(maxsize=256)
def _parse_style_attribute(value: str) -> list[_Declaration]:
    return _parse_declarations(value)


def _parse_declarations(content: Any) -> list[_Declaration]:
    return [
        (name, tinycss2.serialize(node.value).strip().lower(), node.important)
        for node in tinycss2.parse_blocks_contents(content, skip_comments=True)
        if node.type == "declaration"
        and (name := _PROPERTY_ALIASES.get(node.lower_name, node.lower_name)) in _PROPERTIES
    ]


# The chapters of a book share their style sheets.
@lru_cache(maxsize=4)
def _compile_style_sheet(style_sheet: str) -> list[tuple[Any, list[_Declaration]]]:
    return list(_compile_rules(tinycss2.parse_stylesheet(style_sheet, skip_comments=True)))


def _compile_rules(rules: list[Any]) -> Iterator[tuple[Any, list[_Declaration]]]:
    for rule in rules:
        if rule.type == "at-rule" and rule.lower_at_keyword in ("media", "layer") and rule.content:
            if not _OTHER_MEDIA.search(tinycss2.serialize(rule.prelude)):
                yield from _compile_rules(tinycss2.parse_rule_list(rule.content, True))
        elif rule.type == "qualified-rule":
            # In a style sheet, zero opacity is the initial state of an animation.
            declarations = [it for it in _parse_declarations(rule.content) if it[0] != "opacity"]
            try:
                selectors = cssselect2.compile_selector_list(rule.prelude) if declarations else []
            except cssselect2.SelectorError:
                continue
            yield from ((it, declarations) for it in selectors if it.pseudo_element is None)
