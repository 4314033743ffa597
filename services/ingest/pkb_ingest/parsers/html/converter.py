"""Converts an HTML or Office 2003 XML tree to the items that a reader sees."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache

from lxml import etree

from pkb_ingest.parsers.common import document_model
from pkb_ingest.parsers.common.document_model import EmbeddedImage, Item, Text
from pkb_ingest.parsers.common.mathml import convert_mathml
from pkb_ingest.parsers.common.numbering import format_number
from pkb_ingest.parsers.common.runs import PLAIN, Run, RunFormat, join_runs
from pkb_ingest.parsers.common.sections import Code
from pkb_ingest.parsers.common.symbols import format_checkbox
from pkb_ingest.parsers.html.styles import Style, StyleResolver

_Element = etree._Element
type _Cell = tuple[list[Item], int, int]

# The HTML equivalents of Office XML tags, without namespace prefixes.
_HTML_EQUIVALENTS = {"tbl": "table", "row": "tr", "tc": "td", "cell": "td"}
_IGNORED_TAGS = {
    *("head", "title", "script", "style", "template", "noscript", "iframe", "rt", "rp", "datalist"),
    *("desc", "metadata", "xml", "documentproperties", "styles", "deltext", "bindata"),
    *("binarydata", "instrtext", "excelworkbook", "worksheetoptions", "coreproperties"),
    *("officedocumentsettings", "properties", "theme", "settings", "fallback"),
}
# Line numbers, a notebook's prompts, and the glyphs of a formula that is also given as MathML.
_IGNORED_CLASSES = {"linenos", "lineno", "jp-InputPrompt", "jp-OutputPrompt", "katex-html"}
_BLOCK_TAGS = {
    *("p", "div", "li", "dt", "dd", "dl", "blockquote", "section", "article", "main", "aside"),
    *("hr", "center", "body", "header", "footer", "figure", "details", "summary", "address"),
    *("fieldset", "legend", "form", "nav", "tr", "td", "th", "text", "caption", "figcaption"),
}
_ROLE_BY_TAG = {"caption": "caption", "figcaption": "caption"}
# Values of `epub:type` and `role`.
_NOTE_TYPE = re.compile(r"\b(foot|end|rear)notes?\b")
_NUMBER_FORMATS = {
    **dict.fromkeys(("a", "lower-alpha", "lower-latin"), "lowerLetter"),
    **dict.fromkeys(("A", "upper-alpha", "upper-latin"), "upperLetter"),
    **dict.fromkeys(("i", "lower-roman"), "lowerRoman"),
    **dict.fromkeys(("I", "upper-roman"), "upperRoman"),
    **dict.fromkeys(("cjk-ideographic", "simp-chinese-informal"), "chineseCounting"),
    **dict.fromkeys(("1", "decimal"), "decimal"),
    "trad-chinese-informal": "chineseCounting",
    "decimal-leading-zero": "decimalZero",
    "none": "none",
}
_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LANGUAGE_CLASS = re.compile(r"\blang(?:uage)?-([\w+#]+)")
_INTEGER = re.compile(r"\s*(-?\d{1,9})\b")
_LINE_BREAK = "\x00"
_MAX_COLUMN_SPAN = 1000


@dataclass
class AnchoredText(Text):
    """The first text at or after the elements whose ids are in `anchors`."""

    anchors: tuple[str, ...] = ()


class HtmlConverter:
    def __init__(
        self,
        styles: StyleResolver,
        anchors: Collection[str] = (),
        read_image: Callable[[str], bytes] = lambda _: b"",
    ) -> None:
        """`anchors` are the ids to report. `read_image` returns an image's data by its URL."""
        self._styles, self._anchors, self._read_image = styles, anchors, read_image
        # The state of the current paragraph.
        self._runs: list[Run] = []
        self._images: list[Item] = []
        self._marker, self._role = "", "body"
        self._pending_anchors: list[str] = []
        self._is_preformatted = False

    def convert_document(self, root: _Element) -> Iterator[Item]:
        return self._convert_block(root, self._styles.compute_style(root, "html", Style()))

    def _flush_paragraph(self) -> Iterator[Item]:
        if self._runs:
            lines = (" ".join(line.split()) for line in join_runs(self._runs).split(_LINE_BREAK))
            self._runs = []
            if text := "\n".join(filter(None, lines)):
                yield self._create_text(self._marker + text, self._role)
                self._marker = ""
        images, self._images = self._images, []
        yield from images

    def _create_text(self, text: str, role: str) -> Text:
        anchors, self._pending_anchors = tuple(self._pending_anchors), []
        return AnchoredText(text, role, anchors=anchors) if anchors else Text(text, role)

    def _add_text(self, text: str | None, style: Style) -> None:
        if text:
            run_format = RunFormat(style.font, is_struck=style.is_struck)
            self._runs.append((text if style.shows_text else " ", run_format))

    def _iter_children(
        self, element: _Element, style: Style
    ) -> Iterator[tuple[_Element, str, Style]]:
        """Yield each rendered child with its tag and style, and add the text between them."""
        self._add_text(element.text, style)
        for child in element:
            if isinstance(child.tag, str):
                if (anchor := child.get("id") or child.get("name")) and anchor in self._anchors:
                    self._pending_anchors.append(anchor)
                tag = _normalize_tag(child.tag)
                if not _is_ignored(child, tag):
                    child_style = self._styles.compute_style(child, tag, style)
                    if not child_style.is_removed or _is_shown_by_script(child, tag):
                        yield child, tag, child_style
            self._add_text(child.tail, style)

    def _convert_block(self, element: _Element, style: Style) -> Iterator[Item]:
        yield from self._flush_paragraph()
        for child in self._iter_children(element, style):
            yield from self._convert_element(*child)
        yield from self._flush_paragraph()

    def _convert_element(self, element: _Element, tag: str, style: Style) -> Iterator[Item]:
        if tag == "br":
            self._runs.append((_LINE_BREAK, PLAIN))
        elif tag in ("math", "script", "img", "image", "input", "select"):
            self._add_replaced_element(element, tag, style)
        elif self._is_preformatted:
            yield from self._convert_inline(element, style)
            if tag in _BLOCK_TAGS and self._runs and not self._runs[-1][0].endswith("\n"):
                self._runs.append(("\n", PLAIN))
        elif tag in _HEADING_TAGS:
            yield from self._convert_heading(element, style, int(tag[1]))
        elif tag == "hgroup" and (title := next(element.iter(*_HEADING_TAGS), None)) is not None:
            yield from self._convert_heading(element, style, int(str(title.tag)[1]))
        elif tag == "pre":
            yield from self._convert_preformatted(element, style)
        elif tag == "table":
            yield from self._convert_table(element, style)
        elif tag in ("ol", "ul"):
            yield from self._convert_list(element, tag, style)
        elif tag in _BLOCK_TAGS or style.is_block:
            yield from self._flush_paragraph()
            outer_role = self._role
            is_note = _NOTE_TYPE.search(element.get("epub:type") or element.get("role", ""))
            self._role = "note" if is_note else _ROLE_BY_TAG.get(tag, outer_role)
            yield from self._convert_block(element, style)
            self._role = outer_role
        else:
            if tag == "worksheet":
                yield Text(_get_attribute(element, "name"), "heading", 1)
            yield from self._convert_inline(element, style)
            if tag in ("button", "label", "textarea"):
                self._runs.append((" ", PLAIN))

    def _convert_inline(self, element: _Element, style: Style) -> Iterator[Item]:
        start = len(self._runs)
        for child in self._iter_children(element, style):
            yield from self._convert_element(*child)
        if style.script:
            # Joining the content first keeps a script inside a script.
            text = join_runs(
                (it, form._replace(is_struck=False)) for it, form in self._runs[start:]
            )
            self._runs[start:] = [(text, RunFormat(script=style.script, is_struck=style.is_struck))]

    def _add_replaced_element(self, element: _Element, tag: str, style: Style) -> None:
        """Add the text that stands for a formula, an image or a form control."""
        text = ""
        if tag == "math":
            text = convert_mathml(element)
        elif tag == "script":
            text = f"${(element.text or '').strip()}$"
        elif tag in ("img", "image"):
            text = f" {element.get('alt', '')} "
            url = element.get("src") or element.get("xlink:href") or element.get("href", "")
            if style.is_visible and (data := self._read_image(url)):
                self._images.append(EmbeddedImage(data))
        elif tag == "select":
            options = list(element.iter("option"))
            selected = [option for option in options if option.get("selected") is not None]
            text = f" {', '.join(option.text or '' for option in selected or options[:1])} "
        elif (input_type := element.get("type", "").lower()) in ("checkbox", "radio"):
            text = f" {format_checkbox(element.get('checked') is not None)} "
        elif input_type not in ("hidden", "password", "submit", "reset", "button"):
            text = f" {element.get('value', '')} "
        self._add_text(text, style._replace(font=""))

    def _convert_heading(self, element: _Element, style: Style, level: int) -> Iterator[Item]:
        yield from self._flush_paragraph()
        items = list(self._convert_block(element, style))
        texts = [item for item in items if isinstance(item, Text)]
        if texts:
            anchors = (
                it for text in texts if isinstance(text, AnchoredText) for it in text.anchors
            )
            title = document_model.join_text(texts)
            yield AnchoredText(title, "heading", level, anchors=tuple(anchors))
        yield from (item for item in items if not isinstance(item, Text))

    def _convert_preformatted(self, element: _Element, style: Style) -> Iterator[Item]:
        yield from self._flush_paragraph()
        self._is_preformatted = True
        yield from self._convert_inline(element, style)
        code = join_runs(self._runs).replace(_LINE_BREAK, "\n").lstrip("\n").rstrip()
        self._is_preformatted, self._runs = False, []
        classes = " ".join(part.get("class", "") for part in (element, *element.findall("code")))
        language = _LANGUAGE_CLASS.search(classes)
        yield Code(code, language=language[1] if language else "")

    def _convert_list(self, element: _Element, tag: str, style: Style) -> Iterator[Item]:
        yield from self._flush_paragraph()
        step = 1 if element.get("reversed") is None else -1
        number = _get_int_attribute(element, "start", len(element.findall("li")) if step < 0 else 1)
        for child, child_tag, child_style in self._iter_children(element, style):
            if child_tag == "li":
                yield from self._flush_paragraph()
                number = _get_int_attribute(child, "value", number)
                names = (*child_style.list_style.split(), child.get("type"), element.get("type"))
                formats = (_NUMBER_FORMATS[name] for name in names if name in _NUMBER_FORMATS)
                self._marker += _format_marker(number, next(formats, "decimal" * (tag == "ol")))
                number += step
            yield from self._convert_element(child, child_tag, child_style)
            if child_tag == "li":
                self._marker = ""
        yield from self._flush_paragraph()

    def _convert_table(self, table: _Element, style: Style) -> Iterator[Item]:
        yield from self._flush_paragraph()
        self._marker = ""
        rows: list[list[_Cell]] = []
        footer_rows: list[list[_Cell]] = []
        for child, tag, child_style in self._iter_ungrouped_children(table, style):
            yield from self._flush_paragraph()
            if tag == "tr":
                is_footer = next(child.iterancestors()).tag == "tfoot"
                (footer_rows if is_footer else rows).append(self._convert_cells(child, child_style))
            else:
                yield from self._convert_element(child, tag, child_style)
        yield from self._flush_paragraph()
        rows += footer_rows
        items = [item for row in rows for cell_items, _, _ in row for item in cell_items]
        # Old sites lay out the whole page as a table.
        is_layout = table.get("role") == "presentation" or (
            table.find(".//th") is None and any(isinstance(it, Text) and it.level for it in items)
        )
        yield from items if is_layout else document_model.create_table_items(rows)

    def _iter_ungrouped_children(
        self, element: _Element, style: Style
    ) -> Iterator[tuple[_Element, str, Style]]:
        for child, tag, child_style in self._iter_children(element, style):
            is_wrapper = tag not in ("tr", "td", "th", "table") and child.find("tr") is not None
            if is_wrapper or tag in ("thead", "tbody", "tfoot", "form"):
                yield from self._iter_ungrouped_children(child, child_style)
            else:
                yield child, tag, child_style

    def _convert_cells(self, row: _Element, style: Style) -> list[_Cell]:
        cells: list[_Cell] = []
        column = 1
        for cell, tag, cell_style in self._iter_ungrouped_children(row, style):
            if tag not in ("td", "th"):
                continue
            if (skipped_count := _get_int_attribute(cell, "index", 0) - column) > 0:
                cells.append(([], 1, skipped_count))
                column += skipped_count
            width = _get_int_attribute(cell, "colspan", 1)
            width = max(1, width + _get_int_attribute(cell, "mergeacross", 0))
            height = max(1, _get_int_attribute(cell, "rowspan", 1))
            items = list(self._convert_block(cell, cell_style))
            cells.append((items, height, min(width, _MAX_COLUMN_SPAN)))
            column += width
        return cells


@lru_cache(maxsize=512)
def _normalize_tag(tag: str) -> str:
    name = re.split("[}:]", tag)[-1].lower()
    return _HTML_EQUIVALENTS.get(name, name)


def _is_ignored(element: _Element, tag: str) -> bool:
    if tag == "script":
        return not element.get("type", "").startswith("math/tex")
    return (
        tag in _IGNORED_TAGS
        # A tracked deletion in Word 2003 XML.
        or (tag == "del" and element.tag != "del")
        or not _IGNORED_CLASSES.isdisjoint(element.get("class", "").split())
        or "pagebreak" in (element.get("epub:type") or element.get("role", ""))
    )


def _is_shown_by_script(element: _Element, tag: str) -> bool:
    """Return whether a hidden `element` is a page, tab or slide that a script shows in its turn."""
    classes = element.get("class", "").split()
    return (
        tag == "body"
        or element.get("role") == "tabpanel"
        or not {"slide", "tab-pane", "collapse"}.isdisjoint(classes)
        or (tag == "section" and bool(element.xpath("ancestor::*[@class='slides']")))
    )


def _format_marker(number: int, number_format: str) -> str:
    if not number_format:
        return "- "
    if number_format == "none":
        return ""
    return format_number(number, number_format) + ("、" if "chinese" in number_format else ". ")


def _get_attribute(element: _Element, name: str) -> str:
    values = (value for key, value in element.items() if key.rpartition("}")[2].lower() == name)
    return next(values, "")


def _get_int_attribute(element: _Element, name: str, default: int) -> int:
    match = _INTEGER.match(_get_attribute(element, name))
    return int(match[1]) if match else default
