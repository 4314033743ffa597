"""Rewrites a pptx file so that its plain text says what PowerPoint displays."""

import io
import re
import zipfile
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import anydoc
from lxml import etree

from pkb_ingest.parsers.common.unreadable_objects import UNREADABLE_FORMULA, get_placeholder
from pkb_ingest.parsers.office.preprocessing.ooxml import (
    Element,
    PackageEditor,
    get_local_name,
    remove_element,
    rewrite_drawing_runs,
)
from pkb_ingest.parsers.office.preprocessing.pptx_layouts import SlideTemplate, TemplateLoader
from pkb_ingest.parsers.office.preprocessing.pptx_visibility import remove_invisible_text
from pkb_ingest.parsers.office.slide_numbering import AutoNumber, SlideListCounter

_WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_DRAWING_NAMESPACE = "http://schemas.openxmlformats.org/drawingml/2006/main"
_SLIDE_PART = re.compile(r"ppt/(slides|notesSlides)/[^/]+\.xml")
_BULLET_NAMES = ("{*}buNone", "{*}buAutoNum", "{*}buChar", "{*}buBlip")


def preprocess_pptx(path: Path) -> bytes:
    with zipfile.ZipFile(path) as archive:
        package = PackageEditor(archive)
        templates = TemplateLoader(package)
        for part in filter(_SLIDE_PART.fullmatch, dict.fromkeys(archive.namelist())):
            _rewrite_slide(root := package.parse_editable(part), templates.load_template(part))
            package.replace_part(part, root)
        package.rewrite_diagrams_and_charts()
        return package.serialize()


def _rewrite_slide(root: Element, template: SlideTemplate) -> None:
    remove_invisible_text(root, template)
    for formula in root.findall(".//{*}p/{*}m"):
        namespace = etree.QName(next(formula.iterancestors())).namespace
        latex = _convert_to_latex(formula) or UNREADABLE_FORMULA
        formula.clear(keep_tail=True)
        formula.tag = f"{{{namespace}}}r"
        etree.SubElement(formula, f"{{{namespace}}}t").text = latex
    for body in root.iter("{*}txBody"):
        counter = SlideListCounter()
        for paragraph in body.iterfind("{*}p"):
            rewrite_drawing_runs(paragraph)
            if any((text.text or "").strip() for text in paragraph.iter("{*}t")):
                _insert_label(paragraph, body, template, counter)
    for frame in list(root.iter("{*}graphicFrame")):
        if (ole_object := frame.find(".//{*}oleObj")) is not None:
            _replace_with_text_shape(frame, get_placeholder(ole_object.get("progId", "")))


def _insert_label(
    paragraph: Element, body: Element, template: SlideTemplate, counter: SlideListCounter
) -> None:
    properties = paragraph.find("{*}pPr")
    level = 0 if properties is None else int(properties.get("lvl") or 0)
    bullet = next(_iter_bullets(properties, body, template, level), None)
    auto_number = None
    if bullet is not None and get_local_name(bullet) == "buAutoNum":
        auto_number = AutoNumber(bullet.get("type", ""), int(bullet.get("startAt") or 1))
    if label := counter.generate_label(level, auto_number):
        text = next(paragraph.iter("{*}t"))
        text.text = f"{label} {text.text or ''}"


def _iter_bullets(
    properties: Element | None, body: Element, template: SlideTemplate, level: int
) -> Iterator[Element]:
    """Yield a paragraph's own bullet definition, and then those that it inherits."""
    if properties is not None:
        yield from properties.iterchildren(*_BULLET_NAMES)
    for list_style in template.iter_list_styles(next(body.iterancestors())):
        for level_properties in list_style.iterfind(f"{{*}}lvl{level + 1}pPr"):
            yield from level_properties.iterchildren(*_BULLET_NAMES)


def _replace_with_text_shape(frame: Element, text: str) -> None:
    prefix, drawing_prefix = f"{{{etree.QName(frame).namespace}}}", f"{{{_DRAWING_NAMESPACE}}}"
    frame.addnext(shape := frame.makeelement(f"{prefix}sp"))
    properties = etree.SubElement(shape, f"{prefix}spPr")
    for transform in frame.findall("{*}xfrm"):
        transform.tag = f"{drawing_prefix}xfrm"
        properties.append(transform)
    element = etree.SubElement(shape, f"{prefix}txBody")
    for name in ("p", "r", "t"):
        element = etree.SubElement(element, drawing_prefix + name)
    element.text = text
    remove_element(frame)


def _convert_to_latex(formula: Element) -> str:
    """Convert `formula` with anydoc, wrapped in a docx file of its own.

    anydoc renders formulas well, but does not preserve slide boundaries.
    """
    document = etree.Element(f"{{{_WORD_NAMESPACE}}}document")
    body = etree.SubElement(document, f"{{{_WORD_NAMESPACE}}}body")
    etree.SubElement(body, f"{{{_WORD_NAMESPACE}}}p").extend(map(deepcopy, formula))
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", etree.tostring(document))
    return " ".join(anydoc.to_markdown_bytes(output.getvalue(), "docx").split())
