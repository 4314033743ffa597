"""Converts parsed LaTeX to items: prose without its markup, and formulas as written."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pylatexenc import latexwalker as tex

from pkb_ingest.parsers.common import document_model
from pkb_ingest.parsers.common.document_model import Item, Text
from pkb_ingest.parsers.common.numbering import format_number
from pkb_ingest.parsers.common.runs import mark_struck_text
from pkb_ingest.parsers.common.sections import Code, LineItem
from pkb_ingest.parsers.common.symbols import format_script
from pkb_ingest.parsers.common.unreadable_objects import UNREADABLE_OBJECT
from pkb_ingest.parsers.latex import vocabulary
from pkb_ingest.parsers.latex.preprocessing import VERBATIM_MACRO, VerbatimText

# A node of pylatexenc, which ships no types.
type _Node = Any

_BLANK_LINE = re.compile(r"(\n[ \t]*\n\s*)")
_FORMULA_NOISE = re.compile(r"\\label\{[^{}]*\}|\\(?:nonumber|notag)\b|(?<!\\)%")
_ENUMERATE_LABELS = ("1.", "(a)", "i.", "A.")
_COUNTER_SAMPLES = {"arabic": "1", "alph": "a", "Alph": "A", "roman": "i", "Roman": "I"}
_NUMBER_FORMATS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_COUNTER = re.compile(r"(?<![a-zA-Z\d])[1aAiI](?![a-zA-Z\d])")
_NO_GAP = re.compile(r"\{\s*(?:-|0+[a-z])")
# They start a unit, so the space that ends their name is not a word gap.
_UNIT_PREFIX_MACROS = ("textmu", "textdegree")
_MAX_SPAN = 100


@dataclass
class _List:
    name: str
    # The first item's label in the list's number format, such as "(a)".
    label: str
    next_number: int = 1


class LatexConverter:
    def __init__(self, verbatim_texts: list[VerbatimText], shows_white_text: bool) -> None:
        # Maps an offset in the parsed text to its line number.
        self.get_line: Callable[[int], int] = lambda _: 1
        self._verbatim_texts, self._shows_white_text = verbatim_texts, shows_white_text
        self._items: list[LineItem] = []
        # Footnotes follow their section, so that they do not interrupt its text.
        self._notes: list[LineItem] = []
        self._lists: list[_List] = []
        self._last_numbers: dict[int, int] = {}
        # The state of the current paragraph. `_start_line` is 0 until it has text.
        self._parts: list[str] = []
        self._start_line = self._end_line = 0
        self._marker, self._role = "", "body"

    def convert_window(self, nodes: Sequence[_Node], is_last: bool) -> list[LineItem]:
        self._convert_nodes(nodes)
        self._end_paragraph()
        if is_last:
            self._flush_notes()
        items, self._items = self._items, []
        return items

    def _flush_notes(self) -> None:
        self._items += self._notes
        self._notes = []

    def _add_text(self, text: str, start: int, end: int) -> None:
        """Add `text`, which comes from the offsets `start` to `end`, to the current paragraph."""
        self._parts.append(text)
        if text.strip():
            self._start_line = self._start_line or self.get_line(start)
            self._end_line = self.get_line(max(start, end - 1))

    def _add_node_text(self, text: str, node: _Node) -> None:
        self._add_text(text, node.pos, node.pos + node.len)

    def _add_item(self, item: Item, node: _Node) -> None:
        self._end_paragraph()
        self._items.append(self._locate(item, node))

    def _locate(self, item: Item, node: _Node) -> LineItem:
        return LineItem(item, self.get_line(node.pos), self.get_line(node.pos + node.len - 1))

    def _end_paragraph(self) -> None:
        if self._start_line:
            lines = (" ".join(line.split()) for line in "".join(self._parts).split("\n"))
            text = Text(self._marker + "\n".join(filter(None, lines)), self._role)
            self._items.append(LineItem(text, self._start_line, self._end_line))
            self._marker = ""
        self._parts, self._start_line = [], 0

    def _capture_items(self, nodes: Sequence[_Node]) -> list[Item]:
        """Return the items of `nodes`, apart from the current paragraph."""
        state = self._items, self._parts, self._start_line, self._end_line, self._marker
        self._items, self._parts, self._start_line, self._marker = [], [], 0, ""
        self._convert_nodes(nodes)
        self._end_paragraph()
        items = [located.item for located in self._items]
        self._items, self._parts, self._start_line, self._end_line, self._marker = state
        return items

    def _render(self, *nodes: _Node) -> str:
        return document_model.join_text(self._capture_items(nodes))

    def _convert_nodes(self, nodes: Sequence[_Node]) -> None:
        remaining = [node for node in reversed(nodes) if node is not None]
        while remaining:
            match node := remaining.pop():
                case tex.LatexCharsNode():
                    self._convert_characters(node)
                case tex.LatexGroupNode():
                    self._convert_nodes(node.nodelist)
                case tex.LatexCommentNode():
                    # It removes its line's end, which a preceding space makes insignificant.
                    if self._parts and self._parts[-1].endswith(" "):
                        self._parts.append("\n")
                case tex.LatexMathNode():
                    delimiter = "$$" if node.displaytype == "display" else "$"
                    self._add_formula(_get_source(node.nodelist), delimiter, node)
                case tex.LatexEnvironmentNode():
                    self._convert_environment(node)
                case tex.LatexMacroNode():
                    self._convert_macro(node, remaining)
                case _:
                    self._add_node_text(vocabulary.convert_symbol(node) or " ", node)

    def _convert_characters(self, node: _Node) -> None:
        offset = node.pos
        for index, part in enumerate(_BLANK_LINE.split(node.chars)):
            if index % 2:
                self._end_paragraph()
            else:
                start = offset + len(part) - len(part.lstrip())
                self._add_text(part, start, offset + len(part.rstrip()))
            offset += len(part)

    def _add_formula(self, source: str, delimiter: str, node: _Node) -> None:
        if formula := _FORMULA_NOISE.sub("", source).strip():
            self._add_node_text(f"{delimiter}{formula}{delimiter}", node)

    def _convert_macro(self, node: _Node, remaining: list[_Node]) -> None:
        """`remaining` holds the following nodes in reverse. Optional groups are taken from it."""
        name, arguments = node.macroname, _get_arguments(node)
        last = arguments[-1] if arguments else None
        is_exam_part = name == "part" and bool(self._lists)
        if name in vocabulary.IGNORED_MACROS:
            is_gap = name in ("hspace", "vspace") and not _NO_GAP.match(_get_source([last]))
            self._parts.append(" " * is_gap)
            return
        if name in vocabulary.ITEM_MACROS or is_exam_part:
            self._start_list_item(name, last if name == "item" else None)
        elif level := vocabulary.HEADING_LEVELS.get(name):
            if name == "part" and remaining and isinstance(remaining[-1], tex.LatexGroupNode):
                last = remaining.pop()
            self._add_heading(last, level)
        elif name in vocabulary.NOTE_MACROS:
            self._notes.append(self._locate(Text(self._render(last), "note"), node))
        elif name in vocabulary.PARAGRAPH_MACROS or name in ("caption", "captionof", "par"):
            role = "caption" if name.startswith("caption") else "body"
            self._add_item(Text(self._render(last), role), node)
        elif name in vocabulary.WRAPPER_MACROS:
            is_white = name == "textcolor" and _get_source(arguments[1:2]) == "{white}"
            self._convert_nodes([last] if self._shows_white_text or not is_white else [])
        elif name == VERBATIM_MACRO:
            self._convert_verbatim(node, _get_source([last]).strip("{}"))
        elif name == "ensuremath":
            self._add_formula(_get_source([last]).removeprefix("{").removesuffix("}"), "$", node)
        elif (text := self._render_macro(name, arguments, node)) is not None:
            self._add_node_text(text, node)
            is_word = name.isalpha() and len(name) > 2 and name not in _UNIT_PREFIX_MACROS
            self._parts.append(node.macro_post_space if is_word else "")
        elif name == "sfrac" and len(remaining) > 1:
            parts = [self._render(remaining.pop()) for _ in range(2)]
            self._add_node_text("/".join(parts), node)
        elif remaining and isinstance(remaining[-1], tex.LatexGroupNode) and remaining[-1].nodelist:
            while remaining and isinstance(remaining[-1], tex.LatexGroupNode):
                self._convert_nodes([remaining.pop()])
                is_followed = bool(remaining) and isinstance(remaining[-1], tex.LatexGroupNode)
                self._parts.append(" " * is_followed)
        else:
            # It may stand for a word or a value that an unread package defines.
            self._add_node_text(node.latex_verbatim(), node)

    def _render_macro(self, name: str, arguments: list[_Node], node: _Node) -> str | None:
        if name in vocabulary.SYMBOLS:
            return vocabulary.SYMBOLS[name]
        if name in vocabulary.STRIKE_MACROS:
            return mark_struck_text(self._render(*arguments))
        if name in vocabulary.REFERENCE_MACROS:
            keys = _get_source(arguments[-1:]).strip("{}")
            notes = (self._render(argument) for argument in arguments[1:-1])
            return f"[{', '.join(filter(None, (keys, *notes)))}]"
        match name:
            case "textsuperscript":
                return format_script(self._render(*arguments), "superscript")
            case "textsubscript":
                return format_script(self._render(*arguments), "subscript")
            case "enquote":
                return f"“{self._render(*arguments)}”"
            case "ce":
                return _get_source(arguments)[1:-1]
            case "num" | "si" | "unit" | "ang" | "SI" | "qty":
                return " ".join(map(_render_quantity, arguments[1:])) + "°" * (name == "ang")
            case "numrange" | "SIrange" | "qtyrange":
                low, *rest = [*map(_render_quantity, arguments[1:])] or [""]
                return f"{low}–{' '.join(rest)}"
        return vocabulary.convert_symbol(node)

    def _convert_verbatim(self, node: _Node, index: str) -> None:
        if not (index.isdecimal() and int(index) < len(self._verbatim_texts)):
            return
        text, language = self._verbatim_texts[int(index)]
        if language is None:
            self._add_node_text(text, node)
        else:
            self._end_paragraph()
            code = Code(re.sub(r"\A\s*\n", "", text), language=language)
            end = self.get_line(node.pos) + text.count("\n")
            self._items.append(LineItem(code, end - code.text.count("\n"), end))

    def _add_heading(self, title: _Node, level: int) -> None:
        """Only the first paragraph of `title` is the heading: its brace may never be closed."""
        self._end_paragraph()
        self._flush_notes()
        index, self._marker = len(self._items), ""
        self._convert_nodes([title])
        self._end_paragraph()
        if self._items[index:] and isinstance(heading := self._items[index].item, Text):
            heading.role, heading.level = "heading", level

    def _start_list_item(self, name: str, label: _Node) -> None:
        self._end_paragraph()
        if label is not None:
            text = self._render(label)
            self._marker += f"{text} "
        if label is not None or name == "bibitem" or not self._lists:
            return
        current = self._lists[-1]

        def format_counter(counter: re.Match[str]) -> str:
            return format_number(current.next_number, _NUMBER_FORMATS.get(counter[0], "decimal"))

        self._marker += _COUNTER.sub(format_counter, current.label, count=1) + " "
        current.next_number += 1

    def _convert_environment(self, node: _Node) -> None:
        name, arguments = node.environmentname.removesuffix("*"), _get_arguments(node)
        children = [child for child in node.nodelist or () if child is not None]
        if name in vocabulary.MATH_ENVIRONMENTS:
            is_plain = name in ("equation", "displaymath", "math")
            self._add_formula(_get_source(children if is_plain else [node]), "$$", node)
            return
        self._end_paragraph()
        if name in vocabulary.DRAWING_ENVIRONMENTS:
            self._add_item(Text(UNREADABLE_OBJECT), node)
        elif name in vocabulary.TABLE_ENVIRONMENTS:
            self._convert_table(node, children)
        elif name in vocabulary.LIST_LABELS:
            self._convert_list(name, _get_source(arguments), children)
        else:
            if label := vocabulary.ENVIRONMENT_NAMES.get(name):
                subject = self._render(*arguments)
                self._marker += f"{label} ({subject}). " if subject else f"{label}. "
            while name == "frame" and children and _get_source(children[:1]).isspace():
                del children[0]
            has_title = bool(children) and isinstance(children[0], tex.LatexGroupNode)
            if has_title and name == "frame":
                title = children.pop(0)
                self._add_heading(title, vocabulary.HEADING_LEVELS["frametitle"])
                if children and isinstance(children[0], tex.LatexGroupNode):
                    self._add_item(Text(self._render(children[0])), children.pop(0))
            elif has_title and name.endswith("block"):
                self._add_item(Text(self._render(children[0])), children.pop(0))
            self._convert_nodes(children)
        self._end_paragraph()

    def _convert_list(self, name: str, options: str, children: list[_Node]) -> None:
        depth = sum(not vocabulary.LIST_LABELS[entry.name] for entry in self._lists)
        current = _List(name, vocabulary.LIST_LABELS[name])
        if not current.label:
            current.label = _parse_label(options) or _ENUMERATE_LABELS[depth % 4]
            if start := re.search(r"start *= *(\d{1,6})", options):
                current.next_number = int(start[1])
            elif "resume" in options:
                current.next_number = self._last_numbers.get(depth, 1)
            elif counter := re.search(
                r"\\setcounter\{enum\w+\}\{(\d{1,6})\}", _get_source(children[:2])
            ):
                current.next_number = int(counter[1]) + 1
        outer_role = self._role
        self._role = "reference" if name == "thebibliography" else outer_role
        self._lists.append(current)
        self._convert_nodes(children)
        self._end_paragraph()
        self._lists.pop()
        self._marker, self._role = "", outer_role
        if not vocabulary.LIST_LABELS[name]:
            self._last_numbers[depth] = current.next_number

    def _convert_table(self, node: _Node, children: list[_Node]) -> None:
        rows: list[list[tuple[list[Item], int, int]]] = []
        # By column, the index of the last row that a `\multirow` above covers.
        covered_until: dict[int, int] = {}
        for cells in _iter_table_rows(children):
            row, column = [], 0
            for cell in cells:
                source, items = _get_source(cell), self._capture_items(cell)
                height, width = (_find_span(source, name) for name in ("multirow", "multicolumn"))
                # LaTeX has an empty cell where the item model has none.
                if items or covered_until.get(column, -1) < len(rows):
                    row.append((items, height, width))
                    covered_until[column] = len(rows) + height - 1
                column += width
            if any(items for items, _, _ in row):
                rows.append(row)
        for item in document_model.create_table_items(rows):
            self._add_item(item, node)


def _get_arguments(node: _Node) -> list[_Node]:
    return list(node.nodeargd.argnlist or ()) if node.nodeargd else []


def _get_source(nodes: Sequence[_Node] | None) -> str:
    return "".join(node.latex_verbatim() for node in nodes or () if node is not None)


def _render_quantity(node: _Node) -> str:
    """Return a number or unit of siunitx."""
    source = _get_source([node]).removeprefix("{").removesuffix("}").replace("\\%", "%")
    return re.sub(r"\\([a-zA-Z]+) ?", lambda it: vocabulary.UNIT_SYMBOLS.get(it[1], it[0]), source)


def _parse_label(options: str) -> str:
    """Return the first label that the `options` of enumitem or enumerate give, such as "(a)"."""
    label = re.search(r"label\*? *= *([^,\]]*)|^\[([^=,]*)\]$", options)
    text = (label[1] or label[2] or "") if label else ""
    text = re.sub(r"\\([a-zA-Z]+)\*?|[{}]", lambda it: _COUNTER_SAMPLES.get(it[1], ""), text)
    return text.strip() if _COUNTER.search(text) else ""


def _find_span(source: str, macro: str) -> int:
    span = re.search(rf"\\{macro}(?:\[\w\])?\{{(\d{{1,3}})\}}", source)
    return min(max(int(span[1]), 1), _MAX_SPAN) if span else 1


def _iter_table_rows(nodes: list[_Node]) -> Iterator[list[list[_Node]]]:
    cells: list[list[_Node]] = [[]]
    for node in nodes:
        if getattr(node, "macroname", "") in ("\\", "tabularnewline"):
            yield cells
            cells = [[]]
        elif getattr(node, "specials_chars", "") == "&":
            cells.append([])
        else:
            cells[-1].append(node)
    yield cells
