"""Converts the paragraphs, lists, tables and frames of an OpenDocument file to items."""

import re
from collections.abc import Iterator

from lxml import etree

from pkb_ingest.parsers.common import document_model
from pkb_ingest.parsers.common.document_model import EmbeddedImage, Item, Text
from pkb_ingest.parsers.common.mathml import convert_mathml
from pkb_ingest.parsers.common.numbering import ListCounter, ListInstance
from pkb_ingest.parsers.common.runs import PLAIN, Run, join_runs
from pkb_ingest.parsers.common.symbols import format_checkbox
from pkb_ingest.parsers.common.unreadable_objects import UNREADABLE_OBJECT, add_unreadable_objects
from pkb_ingest.parsers.opendocument.package import (
    CHART,
    DRAW,
    FIELD,
    FO,
    FORM,
    OFFICE,
    STYLE,
    SVG,
    TABLE,
    TEXT,
    XLINK,
    XML,
    Package,
    get_count,
)
from pkb_ingest.parsers.opendocument.styles import (
    Properties,
    StyleSheet,
    get_run_format,
    mark_background,
)

_Element = etree._Element

_PARAGRAPH_TAGS = (f"{TEXT}p", f"{TEXT}h")
_IGNORED_TAGS = {
    *(f"{TEXT}{name}" for name in ("tracked-changes", "ruby-text", "note-citation", "number")),
    *(f"{TEXT}{name}" for name in ("hidden-text", "script", "page-number", "page-count")),
    *(f"{OFFICE}{name}" for name in ("forms", "binary-data", "event-listeners")),
    *(f"{SVG}title", f"{SVG}desc", f"{TABLE}covered-table-cell"),
}
_WHITESPACE = re.compile(r"[ \t\r\n]+")
# A repeated row or cell with content is real data, so only an absurd count is cut.
_MAX_REPETITIONS = 1000


class OpenDocumentConverter:
    def __init__(self, package: Package, styles: StyleSheet, content: _Element) -> None:
        self._package, self.styles = package, styles
        self._controls = {
            control.get(f"{FORM}id") or control.get(f"{XML}id"): control
            for form in content.iter(f"{FORM}form")
            for control in form
        }
        self._counter = ListCounter()
        self._outline = ListInstance("outline", styles.outline_levels)
        # By `xml:id`, and by style name for the latest list of that style.
        self._lists: dict[str, ListInstance] = {}
        self._list_count = 0

    def convert_children(self, parent: _Element, properties: Properties) -> Iterator[Item]:
        for child in parent.iterchildren(etree.Element):
            yield from self.convert_element(child, properties)

    def convert_element(self, element: _Element, properties: Properties) -> Iterator[Item]:
        tag = str(element.tag)
        if tag in _PARAGRAPH_TAGS:
            yield from self._convert_paragraph(element, properties)
        elif tag == f"{TEXT}list":
            yield from self._convert_list(element, properties, None, 0)
        elif tag == f"{TABLE}table":
            yield from self._convert_table(element, properties)
        elif tag == f"{DRAW}frame":
            yield from self._convert_frame(element, mark_background(properties))
        elif tag == f"{OFFICE}annotation":
            yield Text(self.extract_text(element, {}), "note")
        elif tag == f"{TEXT}table-of-content":
            for body in element.iterchildren(f"{TEXT}index-body"):
                yield Text(self.extract_text(body, properties), "contents")
        elif tag not in _IGNORED_TAGS and element.get(f"{TEXT}display") != "none":
            is_shape = tag.startswith(DRAW)
            yield from self.convert_children(
                element, mark_background(properties) if is_shape else properties
            )

    def extract_text(self, element: _Element, properties: Properties) -> str:
        return document_model.join_text(self.convert_children(element, properties)).strip()

    def _convert_paragraph(
        self, paragraph: _Element, outer: Properties, label: str | None = None
    ) -> Iterator[Item]:
        """`label` is None for a paragraph outside a list."""
        properties = self.styles.inherit_properties(
            outer, "paragraph", paragraph.get(f"{TEXT}style-name")
        )
        # The notes and frames that the paragraph anchors.
        anchored_items: list[Item] = []
        text = join_runs(self._iter_runs(paragraph, properties, anchored_items)).strip()
        level = get_count(paragraph, f"{TEXT}outline-level") if paragraph.tag == f"{TEXT}h" else 0
        is_numbered = (
            properties.get(f"{STYLE}list-style-name") != ""
            and paragraph.get(f"{TEXT}is-list-header") != "true"
        )
        if level and label is None and is_numbered:
            label = self._counter.generate_label(self._outline, level - 1)
        if text:
            is_bold = label != "-" and properties.get(f"{FO}font-weight") == "bold"
            role = "heading" if level else "body"
            yield Text(f"{label} {text}" if label else text, role, level, is_bold)
        yield from anchored_items

    def _iter_runs(
        self, element: _Element, properties: Properties, anchored_items: list[Item]
    ) -> Iterator[Run]:
        run_format = get_run_format(properties) if properties else PLAIN
        yield _WHITESPACE.sub(" ", element.text or ""), run_format
        for child in element:
            tag = str(child.tag)
            if tag in (f"{TEXT}s", f"{TEXT}tab"):
                yield " ", run_format
            elif tag == f"{TEXT}line-break":
                yield "\n", PLAIN
            elif tag == f"{TEXT}note":
                role = "endnote" if child.get(f"{TEXT}note-class") == "endnote" else "note"
                anchored_items.append(Text(self.extract_text(child, {}), role))
            elif tag == f"{DRAW}control":
                yield f" {self._render_control(child)} ", PLAIN
            elif tag == f"{FIELD}fieldmark":
                yield _render_form_field(child), run_format
            elif tag == f"{DRAW}frame" and (formula := self._read_formula(child)):
                yield formula, PLAIN
            elif tag.startswith(DRAW) or tag == f"{OFFICE}annotation":
                anchored_items += self.convert_element(child, {})
            elif tag not in _IGNORED_TAGS and isinstance(child.tag, str):
                name = child.get(f"{TEXT}style-name")
                inner = self.styles.inherit_properties(properties, "text", name)
                yield from self._iter_runs(child, inner, anchored_items)
            yield _WHITESPACE.sub(" ", child.tail or ""), run_format

    def _render_control(self, shape: _Element) -> str:
        if (control := self._controls.get(shape.get(f"{DRAW}control"))) is None:
            return ""
        if control.tag in (f"{FORM}checkbox", f"{FORM}radio"):
            state = control.get(f"{FORM}current-state") or control.get(f"{FORM}current-selected")
            mark = format_checkbox(state in ("checked", "true"))
            return f"{mark} {control.get(f'{FORM}label', '')}".strip()
        options = (it for it in control if it.get(f"{FORM}current-selected") == "true")
        labels = ", ".join(option.get(f"{FORM}label", "") for option in options)
        return labels or control.get(f"{FORM}current-value", "")

    def _convert_list(
        self, element: _Element, properties: Properties, instance: ListInstance | None, depth: int
    ) -> Iterator[Item]:
        instance = instance or self._find_list_instance(element)
        for entry in element.iterchildren(f"{TEXT}list-item", f"{TEXT}list-header"):
            if entry.get(f"{TEXT}start-value"):
                instance.start_overrides[depth] = get_count(entry, f"{TEXT}start-value")
            has_label = entry.tag == f"{TEXT}list-item"
            for child in entry.iterchildren(etree.Element):
                if child.tag == f"{TEXT}list":
                    yield from self._convert_list(child, properties, instance, depth + 1)
                elif child.tag in _PARAGRAPH_TAGS:
                    label = self._counter.generate_label(instance, depth) if has_label else ""
                    if has_label and depth not in instance.levels:
                        label = "-"
                    yield from self._convert_paragraph(child, properties, label)
                    has_label = False
                else:
                    yield from self.convert_element(child, properties)

    def _find_list_instance(self, element: _Element) -> ListInstance:
        style_name = element.get(f"{TEXT}style-name", "")
        continues_style = element.get(f"{TEXT}continue-numbering") == "true"
        key = element.get(f"{TEXT}continue-list") or (f"style {style_name}" * continues_style)
        self._list_count += 1
        previous = self._lists.get(key)
        instance = ListInstance(
            previous.definition_id if previous else self._list_count,
            self.styles.list_styles.get(style_name) or (previous.levels if previous else {}),
        )
        self._lists[f"style {style_name}"] = instance
        if list_id := element.get(f"{XML}id"):
            self._lists[list_id] = instance
        return instance

    def _convert_table(self, table: _Element, properties: Properties) -> Iterator[Item]:
        rows = []
        for row in table.iter(f"{TABLE}table-row"):
            if next(row.iterancestors(f"{TABLE}table")) is not table:
                continue
            cells = []
            for cell in row.iterchildren(f"{TABLE}table-cell"):
                name = cell.get(f"{TABLE}style-name")
                inner = self.styles.inherit_properties(properties, "table-cell", name)
                items = list(self.convert_children(cell, inner))
                spans = (
                    get_count(cell, f"{TABLE}number-{it}-spanned") for it in ("rows", "columns")
                )
                height, width = (min(max(span, 1), _MAX_REPETITIONS) for span in spans)
                count = get_count(cell, f"{TABLE}number-columns-repeated")
                cells += [(items, height, width)] * min(count, _MAX_REPETITIONS)
            rows += [cells] * min(get_count(row, f"{TABLE}number-rows-repeated"), _MAX_REPETITIONS)
        yield from document_model.create_table_items(rows)

    def _parse_object(self, frame: _Element) -> _Element | None:
        """Return the content of the formula, chart or other document that `frame` embeds."""
        if (reference := frame.find(f"{DRAW}object")) is None:
            return None
        if len(reference) and str(reference[0].tag).endswith("}math"):
            return reference[0]
        return self._package.parse_member(f"{reference.get(f'{XLINK}href', '')}/content.xml")

    def _read_formula(self, frame: _Element) -> str:
        root = self._parse_object(frame)
        if root is None or not str(root.tag).endswith("math"):
            return ""
        root.attrib.pop("display", "")  # LibreOffice marks every formula as a block.
        return convert_mathml(root)

    def _convert_frame(self, frame: _Element, properties: Properties) -> Iterator[Item]:
        """Convert the first representation of `frame`. The others are its preview images."""
        if formula := self._read_formula(frame):
            yield Text(formula)
        elif (root := self._parse_object(frame)) is not None:
            charts = list(root.iter(f"{CHART}chart"))
            yield from (
                self.convert_children(charts[0], {}) if charts else _create_unreadable_object()
            )
        elif frame.find(f"{DRAW}object-ole") is not None:
            yield from _create_unreadable_object()
        elif len(frame) and frame[0].tag == f"{DRAW}image":
            if data := self._package.read_member(frame[0].get(f"{XLINK}href", "")):
                yield EmbeddedImage(data)
            yield from self.convert_children(frame[0], properties)
        else:
            yield from self.convert_children(frame, properties)


def _create_unreadable_object() -> Iterator[Item]:
    return add_unreadable_objects([Text(UNREADABLE_OBJECT)])


def _render_form_field(field: _Element) -> str:
    """Return the state of a check box or drop-down list that came from a Word file."""
    parameters = [(it.get(f"{FIELD}name"), it.get(f"{FIELD}value", "")) for it in field]
    if field.get(f"{FIELD}type", "").endswith("FORMCHECKBOX"):
        return format_checkbox(("Checkbox_Checked", "true") in parameters)
    entries = (value for name, value in parameters if name == "Dropdown_ListEntry")
    entry_by_index = {str(index): entry for index, entry in enumerate(entries)}
    return entry_by_index.get(dict(parameters).get("Dropdown_Selected", "0"), "")
