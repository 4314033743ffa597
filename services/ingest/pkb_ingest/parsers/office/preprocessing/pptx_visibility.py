"""Removes the text of a slide that its audience cannot see.

White text is common on dark shapes and pictures, so it stays unless nothing can be behind it.
"""

import re

from pkb_ingest.parsers.common.boxes import UNBOUNDED, Box
from pkb_ingest.parsers.common.runs import is_white
from pkb_ingest.parsers.office.preprocessing.ooxml import Element, get_local_name, remove_element
from pkb_ingest.parsers.office.preprocessing.pptx_layouts import SlideTemplate

_WATERMARK = re.compile(r"watermark|水印", re.IGNORECASE)
_FILLS = ("{*}noFill", "{*}solidFill", "{*}gradFill", "{*}blipFill", "{*}pattFill")
_SHAPES = ("{*}sp", "{*}pic", "{*}grpSp", "{*}graphicFrame", "{*}AlternateContent")
# The index of a theme's first background fill, which is a solid color.
_SOLID_BACKGROUND_INDEX = "1001"


def remove_invisible_text(slide: Element, template: SlideTemplate) -> None:
    animated_ids = {target.get("spid") for target in slide.iter("{*}spTgt")}
    for shape in list(slide.iter(*_SHAPES)):
        for properties in shape.findall("*/{*}cNvPr"):
            is_hidden = properties.get("hidden") in ("1", "true")
            is_hidden &= properties.get("id") not in animated_ids
            if is_hidden or _WATERMARK.search(properties.get("name", "")):
                remove_element(shape)
    colors = _read_scheme_colors(slide, template)
    backdrops: list[Box] | None = None
    for shape in slide.iterfind("{*}cSld/{*}spTree/{*}sp"):
        # An animation can change the color.
        if any(entry.get("id") in animated_ids for entry in shape.iterfind("*/{*}cNvPr")):
            continue
        white_runs = []
        for run in shape.findall("{*}txBody/{*}p/{*}r"):
            if (
                run.find("{*}rPr/{*}ln/*/*") is not None
                or run.find("{*}rPr/*/{*}outerShdw") is not None
            ):
                continue
            if _is_transparent(run):
                remove_element(run)
            elif run.find("{*}rPr/{*}highlight") is None:
                white_runs += [run] * _is_white(run.find("{*}rPr/{*}solidFill/*"), colors)
        if white_runs:
            if backdrops is None:
                backdrops = _find_backdrops(slide, template, colors)
            if not any(map(_get_bounds(shape, template).overlaps, backdrops)):
                for run in white_runs:
                    remove_element(run)


def _is_transparent(run: Element) -> bool:
    paths = ("{*}rPr/{*}noFill", "{*}rPr/{*}solidFill/*/{*}alpha[@val='0']")
    return any(run.find(path) is not None for path in paths)


def _read_scheme_colors(slide: Element, template: SlideTemplate) -> dict[str, str]:
    entries = [] if template.theme is None else template.theme.findall("*/{*}clrScheme/*")
    colors = {
        get_local_name(entry): color.get("lastClr") or color.get("val", "")
        for entry in entries
        for color in entry
    }
    for root in (slide, *template.ancestors):
        for mapping in (*root.iterfind("*/{*}overrideClrMapping"), *root.iterfind("{*}clrMap")):
            return colors | {str(name): colors.get(key, "") for name, key in mapping.items()}
    return colors


def _is_white(color: Element | None, scheme_colors: dict[str, str]) -> bool:
    # Children modify the color.
    if color is None or len(color):
        return False
    value = color.get("val", "")
    return value == "white" or is_white(scheme_colors.get(value, value))


def _find_backdrops(slide: Element, template: SlideTemplate, colors: dict[str, str]) -> list[Box]:
    """Return the areas of `slide` that may have a color other than white."""
    roots = [slide, *template.ancestors]
    backgrounds = [fill for root in roots for fill in root.iterfind("{*}cSld/{*}bg/*")]
    for background in backgrounds[:1]:
        is_theme_color = background.get("idx") == _SOLID_BACKGROUND_INDEX
        if not _is_white(background.find("*" if is_theme_color else "{*}solidFill/*"), colors):
            return [UNBOUNDED]
    return [
        _get_bounds(shape, template)
        for root in roots
        for tree in root.iterfind("{*}cSld/{*}spTree")
        for shape in tree.iterchildren(*_SHAPES)
        if get_local_name(shape) != "sp" or _is_filled(shape, colors)
    ]


def _is_filled(shape: Element, colors: dict[str, str]) -> bool:
    for properties in shape.iterfind("{*}spPr"):
        for fill in properties.iterchildren(*_FILLS):
            return get_local_name(fill) != "noFill" and not _is_white(fill.find("*"), colors)
    return any(fill.get("idx") != "0" for fill in shape.iterfind("{*}style/{*}fillRef"))


def _get_bounds(shape: Element, template: SlideTemplate) -> Box:
    for inherited in template.iter_inherited_shapes(shape):
        for transform in (*inherited.iterfind("*/{*}xfrm"), *inherited.iterfind("{*}xfrm")):
            offset, extent = transform.find("{*}off"), transform.find("{*}ext")
            if offset is None or extent is None or transform.get("rot", "0") != "0":
                return UNBOUNDED
            left, top = float(offset.get("x", 0)), float(offset.get("y", 0))
            width, height = float(extent.get("cx", 0)), float(extent.get("cy", 0))
            return Box(left, top, left + width, top + height)
    return UNBOUNDED
