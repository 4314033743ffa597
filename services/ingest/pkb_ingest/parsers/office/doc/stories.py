"""Converts ranges of a doc file's text to items."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pkb_ingest.parsers.common.document_model import EmbeddedImage, Item, Text
from pkb_ingest.parsers.common.numbering import BULLET, ListCounter
from pkb_ingest.parsers.common.runs import PLAIN, Run, RunFormat, ShiftClassifier, join_runs
from pkb_ingest.parsers.common.symbols import decode_symbol, format_checkbox
from pkb_ingest.parsers.common.unreadable_objects import UNREADABLE_OBJECT, get_placeholder
from pkb_ingest.parsers.office import fields
from pkb_ingest.parsers.office.doc.container import DocContainer, StructureReader
from pkb_ingest.parsers.office.doc.drawings import Drawings
from pkb_ingest.parsers.office.doc.lists import read_list_instances
from pkb_ingest.parsers.office.doc.properties import (
    Properties,
    Sprm,
    StyleSheet,
    get_signed_value,
    get_value,
    has_shaded_cells,
    is_removed,
)
from pkb_ingest.parsers.office.doc.tables import TableAssembler
from pkb_ingest.parsers.office.doc.text import DocText, combine_surrogates
from pkb_ingest.parsers.office.records import read_integer

_PICTURE, _CELL_MARK, _SHAPE_ANCHOR = "\x01", "\x07", "\x08"
_FIELD_BEGIN, _FIELD_SEPARATOR, _FIELD_END = "\x13", "\x14", "\x15"
# The last character is a paragraph mark, a cell mark or a section break.
_PARAGRAPH = re.compile(r"[^\r\x07\x0c]*[\r\x07\x0c]|[^\r\x07\x0c]+")
_TOKEN = re.compile(r"[\x01\x08\x13-\x15]|[^\x01\x08\x13-\x15]+")
_CONTROL_CHARACTERS = {
    **dict.fromkeys(range(0x20)),
    **{0x09: " ", 0x0B: "\n", 0x0E: "\n", 0x1E: "-", 0xA0: " "},
}
_HEADING_STYLE_IDS, _CONTENTS_STYLE_IDS = range(1, 10), range(19, 28)
_BODY_OUTLINE_LEVEL = 9
_FORM_FIELD = re.compile(r"\s*FORM(CHECKBOX|DROPDOWN)\b")
_OBJECT_FIELD = re.compile(r"\s*(EMBED|LINK|CONTROL)\b")
_FORM_DATA_OFFSET = 0x44
_CHECKBOX_TYPE, _DEFAULT_RESULT = 1, 25


@dataclass
class _Field:
    code_runs: list[Run] = field(default_factory=list)
    # The field's code, from its separator on.
    code: str | None = None
    data_offset: int | None = None
    # Whether the field is within another field's code.
    is_in_code: bool = False


@dataclass
class _Paragraph:
    runs: list[Run] = field(default_factory=list)
    attachments: list[Item] = field(default_factory=list)
    is_bold: bool = True


class StoryReader:
    def __init__(self, container: DocContainer) -> None:
        self._data_stream = container.data_stream
        self._text = DocText(container)
        self._styles = StyleSheet(container)
        self._drawings = Drawings(container)
        self._lists = read_list_instances(container)
        self._counter = ListCounter()
        # A row's properties follow its text, so any shaded cell counts for all tables.
        self._has_shaded_cells = any(map(has_shaded_cells, self._text.iter_paragraph_properties()))

    def read_items(self, positions: range, is_text_box: bool = False) -> list[Item]:
        assembler = TableAssembler()
        open_fields: list[_Field] = []
        for match in _PARAGRAPH.finditer(self._text.characters, positions.start, positions.stop):
            direct = self._text.get_paragraph_properties(match.end() - 1)
            style_index = get_value(direct, Sprm.PARAGRAPH_STYLE)
            properties = self._styles.resolve_style(style_index) | direct
            may_be_shaded = self._has_shaded_cells and Sprm.IN_TABLE in properties
            has_background = is_text_box or may_be_shaded or self._drawings.has_background
            paragraph, is_mark_removed, shifts = _Paragraph(), False, ShiftClassifier()
            for start, end, run_direct in self._text.iter_runs(*match.span()):
                run_properties = self._styles.resolve_run(properties, run_direct)
                run_format = self._styles.create_format(
                    run_properties, has_background, shifts, end - start
                )
                for token in _TOKEN.finditer(self._text.characters, start, end):
                    self._read_token(token, run_properties, run_format, open_fields, paragraph)
                is_mark_removed = is_removed(run_properties)
            is_cell_mark = match[0].endswith(_CELL_MARK)
            text = combine_surrogates(join_runs(paragraph.runs)).strip()
            is_counted = not is_mark_removed and match[0] != "\f"
            label = self._generate_label(properties) if is_counted else ""
            if label and (text or label != BULLET):
                text = f"{label} {text}".strip()
            is_bold = paragraph.is_bold and label != BULLET
            items = [self._create_text(text, properties, is_bold)] if text else []
            assembler.add_paragraph([*items, *paragraph.attachments], properties, is_cell_mark)
        return assembler.collect_items()

    def read_remaining_text_boxes(self) -> list[Item]:
        """Return the items of the text boxes whose anchor was not found."""
        spans = [span for spans in self._drawings.text_boxes.values() for span in spans]
        return [item for span in spans for item in self.read_items(span, is_text_box=True)]

    def _generate_label(self, properties: Properties) -> str:
        # A negative index refers to the same list, and only changes the indentation.
        index = get_signed_value(properties, Sprm.LIST_INSTANCE)
        if (instance := self._lists.get(abs(index))) is None:
            return ""
        return self._counter.generate_label(instance, get_value(properties, Sprm.LIST_LEVEL))

    def _create_text(self, text: str, properties: Properties, is_bold: bool) -> Text:
        style_id = self._styles.get_builtin_id(get_value(properties, Sprm.PARAGRAPH_STYLE))
        if style_id in _CONTENTS_STYLE_IDS and text[-1].isdigit():
            return Text(text, "contents")
        style_level = style_id - 1 if style_id in _HEADING_STYLE_IDS else _BODY_OUTLINE_LEVEL
        level = get_value(properties, Sprm.OUTLINE_LEVEL, style_level)
        if level < _BODY_OUTLINE_LEVEL and any(map(str.isalpha, text)):
            return Text(text, "heading", level + 1)
        return Text(text, bold=is_bold)

    def _read_token(
        self,
        token: re.Match[str],
        properties: Properties,
        run_format: RunFormat,
        open_fields: list[_Field],
        paragraph: _Paragraph,
    ) -> None:
        text, current = token[0], open_fields[-1] if open_fields else None
        if text == _FIELD_BEGIN:
            open_fields.append(_Field(is_in_code=_is_in_code(current)))
        elif text == _FIELD_SEPARATOR and current:
            current.code = join_runs(current.code_runs)
        elif text == _FIELD_END and current:
            result = self._convert_field(open_fields.pop())
            _append_run(result, run_format._replace(font=""), open_fields, paragraph)
        elif text == _PICTURE and current and current.code is None:
            current.data_offset = get_value(properties, Sprm.DATA_OFFSET)
        elif text in (_PICTURE, _SHAPE_ANCHOR):
            is_object = current and _OBJECT_FIELD.match(current.code or "")
            if not is_removed(properties) and not (is_object and text == _PICTURE):
                self._attach_drawing(token, properties, paragraph)
        elif not (current and current.code and _FORM_FIELD.match(current.code)):
            if symbol := properties.get(Sprm.SYMBOL):
                font = self._styles.get_font(read_integer(symbol, 0, 2))
                text = text.replace("(", decode_symbol(font, read_integer(symbol, 2, 2)))
                run_format = run_format._replace(font="")
            text = text.translate(_CONTROL_CHARACTERS)
            _append_run(text, run_format, open_fields, paragraph)
            if text.strip() and not _is_in_code(current):
                paragraph.is_bold &= bool(get_value(properties, Sprm.BOLD))

    def _attach_drawing(
        self, anchor: re.Match[str], properties: Properties, paragraph: _Paragraph
    ) -> None:
        if anchor[0] == _SHAPE_ANCHOR:
            paragraph.attachments += self._iter_floating_items(anchor.start())
        elif Sprm.DATA_OFFSET in properties:
            for item in self._drawings.read_inline_content(get_value(properties, Sprm.DATA_OFFSET)):
                if item == EmbeddedImage(b""):
                    paragraph.runs.append((UNREADABLE_OBJECT, PLAIN))
                else:
                    paragraph.attachments.append(item)

    def _iter_floating_items(self, position: int) -> Iterator[Item]:
        for content in self._drawings.iter_floating_content(position):
            yield from self.read_items(content, True) if isinstance(content, range) else [content]

    def _convert_field(self, closed_field: _Field) -> str:
        """Return the text of a field that stores no readable result."""
        code = join_runs(closed_field.code_runs)
        if _FORM_FIELD.match(code) and closed_field.data_offset is not None:
            offset = closed_field.data_offset + _FORM_DATA_OFFSET
            return _read_form_value(StructureReader(self._data_stream, offset))
        if _OBJECT_FIELD.match(code) and not code.lstrip().startswith("LINK"):
            return get_placeholder(code)
        return fields.convert_field(code) or ""


def _is_in_code(current: _Field | None) -> bool:
    return current is not None and (current.code is None or current.is_in_code)


def _append_run(
    text: str, run_format: RunFormat, open_fields: list[_Field], paragraph: _Paragraph
) -> None:
    if not open_fields or not _is_in_code(open_fields[-1]):
        paragraph.runs.append((text, run_format))
    elif open_fields[-1].code is None:
        open_fields[-1].code_runs += fields.create_code_runs(text, run_format)


def _read_form_value(reader: StructureReader) -> str:
    """Return the state of a check box or the selected entry of a drop-down list (FFData)."""
    flags = read_integer(reader.read_bytes(10), 4, 2)
    reader.read_string(is_terminated=True)
    default, result = reader.read_integer(2), flags >> 2 & 0x1F
    value = default if result == _DEFAULT_RESULT else result
    if flags & 0x3 == _CHECKBOX_TYPE:
        return format_checkbox(bool(value))
    for _ in ("format", "help", "status", "entry macro", "exit macro"):
        reader.read_string(is_terminated=True)
    entry_count = read_integer(reader.read_bytes(6), 2, 2)
    return fields.get_selected_entry([reader.read_string() for _ in range(entry_count)], value)
