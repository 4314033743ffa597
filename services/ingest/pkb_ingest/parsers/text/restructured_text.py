"""Parses reStructuredText, Sphinx's included, into its rendered text with source line numbers.

docutils parses one section at a time, which bounds a slice. No other file is read.
"""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from docutils import frontend, nodes, utils
from docutils.parsers import rst
from docutils.parsers.rst import directives

from pkb.ingest.v1.artifacts_pb2 import Slice
from pkb.messages import Message, create_message
from pkb_ingest.parsers.common import document_model
from pkb_ingest.parsers.common.decoding import read_text
from pkb_ingest.parsers.common.document_model import Item, Text
from pkb_ingest.parsers.common.guard import guard_source
from pkb_ingest.parsers.common.numbering import format_number
from pkb_ingest.parsers.common.runs import mark_struck_text
from pkb_ingest.parsers.common.sections import Code, LineItem, iter_line_steps
from pkb_ingest.parsers.common.slicing import build_slices
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.common.symbols import format_script
from pkb_ingest.parsers.common.unreadable_objects import UNREADABLE_OBJECT

_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1*")
_DIRECTIVE_NAME = re.compile(r"\.\. +(?:\|[^|\n]+\| +)?(\w[\w:.+-]*?) ?::(?!\S)")
_SUBSTITUTION_DEFINITION = re.compile(r"^\.\. +\|.*(?:\n++ +\S.*)*", re.MULTILINE)
_ROLE = re.compile(r":([\w:.+-]+):`[~!]?(.+?)(?:\s+<[^<>]+>)?`", re.DOTALL)
# docutils runs only these directives, and `_GenericDirective` all others.
_BUILTIN_DIRECTIVES = {"table", "csv-table", "list-table", "replace", "unicode", "default-role"}
_CODE_DIRECTIVES = {"code", "code-block", "sourcecode", "testcode", "doctest", "ipython", "plot"}
_IMAGE_DIRECTIVES = {"image", "figure"}
_INCLUDE_DIRECTIVES = {"include", "literalinclude"}
# They display no text of their own.
_IGNORED_DIRECTIVES = {
    *("contents", "index", "meta", "highlight", "sectnum", "role", "currentmodule"),
    *("tabularcolumns", "date"),
}
# Their argument is a setting, but their content is text.
_CONTAINER_DIRECTIVES = {"only", "container", "class", "rst-class"}
_NUMBER_FORMATS = {
    "loweralpha": "lowerLetter",
    "upperalpha": "upperLetter",
    "lowerroman": "lowerRoman",
    "upperroman": "upperRoman",
}
_MAX_WINDOW_LINES = 1000
_MAX_SUBSTITUTION_LENGTH = 1000


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    text = read_text(source).removesuffix("\n")
    steps = iter_line_steps(_Converter(text).convert_document(), _create_unreadable_warning)
    with guard_source(source):
        yield from build_slices(steps, text.count("\n") + 1, "lines", resume)


def _create_unreadable_warning(line: int) -> Message:
    return create_message(
        "rst_content_not_searchable",
        t"Text in included files or drawings cannot be searched. The first is on line {line}.",
    )


def _convert_raw_node(node: nodes.raw) -> list[Item]:
    """Return the items that the content of a `raw` directive displays."""
    content, output_formats = node.astext(), node["format"].lower().split()
    items: list[Item]
    if not content or not output_formats:
        return [Text(UNREADABLE_OBJECT)]
    if any(name.startswith(("html", "epub")) for name in output_formats):
        from pkb_ingest.parsers.html.parser import parse_html_items

        items = parse_html_items(content)
    elif any(name.endswith("tex") for name in output_formats):
        from pkb_ingest.parsers.latex.parser import iter_latex_items

        items = [located.item for located in iter_latex_items(content)]
    else:
        items = [Code(content, language=output_formats[0])]
    # Its heading levels are unrelated to those of the document's sections.
    return [Text(it.text) if isinstance(it, Text) and it.level else it for it in items]


class _GenericDirective(rst.Directive):
    """Keeps the text of a directive, whatever its options are."""

    optional_arguments = 1
    final_argument_whitespace = True
    has_content = True
    option_spec = defaultdict(lambda: directives.unchanged, name=directives.unchanged)  # noqa: RUF012

    def run(self) -> list[nodes.Node]:
        name, argument = self.name.lower(), "".join(self.arguments)
        content = "\n".join(self.content)
        result = nodes.container()
        # An included name in angle brackets is a standard file of substitution definitions.
        if name in _IGNORED_DIRECTIVES or (name == "include" and argument.startswith("<")):
            return []
        if name == "raw" or name in _CODE_DIRECTIVES:
            # Without a blank line before it, the content is parsed as part of the argument.
            argument, _, attached_content = argument.partition("\n")
            content = "\n".join(filter(None, (attached_content, content)))
        if name == "raw":
            return [nodes.raw(self.block_text.rstrip(), content, format=argument)]
        if name in _INCLUDE_DIRECTIVES or (name == "plot" and argument.endswith(".py")):
            text = f"{UNREADABLE_OBJECT} {self.options.get('caption') or ''}".rstrip()
            result += nodes.paragraph(self.block_text.partition("\n")[0], text)
            self.state.nested_parse(self.content, self.content_offset, result)
            return [result]
        if name == "toctree":
            text = f"{self.options.get('caption') or ''}\n{argument}\n{content}".strip()
            return [nodes.paragraph(self.block_text.rstrip(), text, role="contents")]
        if name == "math":
            formula = nodes.math_block(self.block_text.rstrip(), f"{argument}\n{content}".strip())
            return [formula]
        if name in _IMAGE_DIRECTIVES or name in _CODE_DIRECTIVES or name in _CONTAINER_DIRECTIVES:
            label = self.options.get("alt") or self.options.get("caption") or ""
        else:
            label = argument
        if label:
            header = self.block_text.partition("\n\n")[0].rstrip()
            result += nodes.paragraph(header, "", *self.state.inline_text(label, self.lineno)[0])
        if name in _CODE_DIRECTIVES:
            result += nodes.literal_block(content, content, language=argument)
        elif isinstance(self.state.parent, nodes.substitution_definition):
            return [nodes.Text(label)]
        else:
            self.state.nested_parse(self.content, self.content_offset, result)
        return [result]


class _Converter:
    def __init__(self, text: str) -> None:
        self._text, self._lines = text, [line.rstrip() for line in text.split("\n")]
        self._settings = frontend.get_default_settings(rst.Parser)
        vars(self._settings).update(
            file_insertion_enabled=False,
            raw_enabled=False,
            report_level=5,
            halt_level=5,
            warning_stream=False,
            line_length_limit=len(text) + 1,
            syntax_highlight="none",
        )
        self._substitutions: dict[str, str] = {}
        # The last line of the current window, and the first line that no item has come from.
        self._last_line = self._line = 1
        self._marker = ""

    def convert_document(self) -> Iterator[LineItem]:
        for name in {name.lower() for name in _DIRECTIVE_NAME.findall(self._text)}:
            if name not in _BUILTIN_DIRECTIVES:
                directives.register_directive(name, _GenericDirective)
        sources = _SUBSTITUTION_DEFINITION.findall("\n".join(self._lines))
        definitions = self._parse_text("\n\n".join(sources))
        for name, definition in definitions.substitution_defs.items():
            self._substitutions[name.lower()] = self._render(definition)[:_MAX_SUBSTITUTION_LENGTH]
        levels: dict[tuple[str, int], int] = {}
        start = 0
        for title_start, title_end in self._iter_titles():
            yield from self._convert_lines(start, title_start)
            style = self._lines[title_end - 1][0], title_end - title_start
            # A line block holds inline markup only, even if the title starts like a list item.
            title = self._render(self._parse_text(f"| {self._lines[title_end - 2].strip()}"))
            level = levels.setdefault(style, len(levels) + 1)
            yield LineItem(Text(title, "heading", level), title_start + 1, title_end)
            start = title_end
        yield from self._convert_lines(start, len(self._lines))

    def _iter_titles(self) -> Iterator[tuple[int, int]]:
        """Yield the range of line indexes of each section title, with its adornment."""
        lines, previous_end = self._lines, 0
        for index, (title, underline) in enumerate(pairwise(lines)):
            is_underlined = title and len(underline) >= min(4, len(title.strip()))
            if not (is_underlined and _ADORNMENT.fullmatch(underline)) or index < previous_end:
                continue
            has_overline = index > previous_end and lines[index - 1] == underline
            start = index - has_overline
            if (
                (start == previous_end or not lines[start - 1] or lines[start - 1][0] in " .")
                and (has_overline or not title[0].isspace())
                and not _ADORNMENT.fullmatch(title)
            ):
                previous_end = index + 2
                yield start, previous_end

    def _parse_text(self, text: str) -> nodes.document:
        document = utils.new_document("", self._settings)
        with warnings.catch_warnings(action="ignore"):
            rst.Parser().parse(text, document)
        return document

    def _convert_lines(self, start: int, end: int) -> Iterator[LineItem]:
        lines = self._lines
        for index in range(start + 1, end + 1):
            is_full = index - start >= _MAX_WINDOW_LINES
            if index == end or (is_full and not lines[index - 1] and lines[index][:1].strip()):
                self._line, self._last_line = start + 1, index
                yield from self._convert_node(self._parse_text("\n".join(lines[start:index])))
                start = index

    def _locate(self, item: Item, source_text: str) -> LineItem:
        """Return `item` at the next lines that hold `source_text`.

        docutils gives some nodes no line number, and others that of their last line.
        """
        first_line = source_text.strip().partition("\n")[0].strip()
        numbers = range(self._line, self._last_line + 1)
        start = next((it for it in numbers if first_line in self._lines[it - 1]), self._line)
        end = min(start + source_text.strip().count("\n"), self._last_line)
        self._line = min(end + 1, self._last_line)
        return LineItem(item, min(start, end), end)

    def _convert_node(self, node: nodes.Node, role: str = "body") -> Iterator[LineItem]:
        match node:
            case nodes.Invisible() | nodes.label() | nodes.Text():
                pass
            case nodes.raw():
                located = self._locate(Text(""), node.rawsource)
                yield from (located._replace(item=item) for item in _convert_raw_node(node))
            case nodes.system_message():
                # The source text of a construct with a syntax error.
                for block in node.findall(nodes.literal_block):
                    text = block.astext()
                    is_external = re.search(r"^\s*:(file|url):", text, re.MULTILINE)
                    yield self._locate(Text(UNREADABLE_OBJECT if is_external else text), text)
            case nodes.literal_block() | nodes.doctest_block():
                code = Code(node.astext(), language=node.get("language", "").partition("\n")[0])
                yield self._locate(code, node.astext())
            case nodes.math_block():
                yield self._locate(Text(f"$${node.astext()}$$"), node.rawsource)
            case nodes.table():
                yield from self._convert_table(node)
            case nodes.bullet_list() | nodes.enumerated_list():
                number_format = _NUMBER_FORMATS.get(node.get("enumtype", ""), "decimal")
                for number, entry in enumerate(node.children, node.get("start", 1)):
                    label = f"{node.get('prefix')}{format_number(number, number_format)}"
                    self._marker += "- " if "bullet" in node else f"{label}{node['suffix']} "
                    yield from self._convert_node(entry, role)
                    self._marker = ""
            case nodes.field_name() | nodes.option_group():
                self._marker += f"{node.astext()}: "
            case nodes.TextElement():
                text, self._marker = self._marker + self._render(node), ""
                item = Text(text, node.get("role", role))
                yield self._locate(item, node.rawsource or node.astext())
            case nodes.Element():
                if isinstance(node, nodes.footnote | nodes.citation):
                    role = "note"
                    self._marker = "".join(f"[{it.astext()}] " for it in node.findall(nodes.label))
                for child in node.children:
                    yield from self._convert_node(child, role)
                if isinstance(node, nodes.field):
                    self._marker = ""

    def _convert_table(self, table: nodes.table) -> Iterator[LineItem]:
        rows, located_items = [], []
        for title in (child for child in table.children if isinstance(child, nodes.title)):
            yield self._locate(Text(self._render(title), "caption"), title.rawsource)
        row_start, self._marker = self._line, ""
        for row in table.findall(nodes.row):
            if row.parent.parent.parent is not table:
                continue
            cells = []
            for entry in row.children:
                assert isinstance(entry, nodes.Element)
                # The cells of a row share its lines.
                self._line = row_start
                located_items += (located := list(self._convert_node(entry)))
                spans = entry.get("morerows", 0) + 1, entry.get("morecols", 0) + 1
                cells.append(([it.item for it in located], *spans))
            rows.append(cells)
            if located_items:
                row_start = min(it.start_line for it in located_items[-len(cells) :])
        start = min((it.start_line for it in located_items), default=row_start)
        end = max((it.end_line for it in located_items), default=row_start)
        self._line = min(end + 1, self._last_line)
        yield from (LineItem(item, start, end) for item in document_model.create_table_items(rows))

    def _render(self, node: nodes.Node) -> str:
        match node:
            case nodes.system_message():
                return ""
            case nodes.raw():
                # Markup without text, such as a line break, still separates words.
                return document_model.join_text(_convert_raw_node(node)) or " "
            case nodes.math():
                return f"${node.astext()}$"
            case nodes.superscript():
                return format_script(node.astext(), "superscript")
            case nodes.subscript():
                return format_script(node.astext(), "subscript")
            case nodes.substitution_reference():
                return self._substitutions.get(node["refname"].lower(), node.rawsource)
            case nodes.footnote_reference() | nodes.citation_reference():
                return node.astext() and f"[{node.astext()}]"
            case nodes.problematic() if role := _ROLE.fullmatch(node.astext()):
                # A role that Sphinx or the document defines.
                return mark_struck_text(role[2]) if role[1] in ("strike", "del") else role[2]
            case nodes.Text():
                return node.astext()
        return "".join(map(self._render, node.children))
