"""Renders blocks as Markdown: `#` headings, paragraphs, pipe tables and fenced code."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from pkb.ingest.v1.artifacts_pb2 import Block
from pkb_ingest.markdown.escaping import escape_cell, escape_heading, escape_paragraph

_MAX_HEADING_LEVEL = 6
# A longer cell that spans its whole row is a note, and is not repeated in each column.
_MAX_REPEATED_CELL_LENGTH = 20
_BACKTICKS = re.compile(r"`{3,}")
_NOT_IN_LANGUAGE = re.compile(r"[^\w+#-]")
_WORD = re.compile(r"\w+")


class Fragment(NamedTuple):
    """The Markdown of one block."""

    block: Block
    # Starts with the blank line that separates it from the previous block, if it needs one.
    text: str
    # The table header or code fences that enclose a part that starts or ends inside the block.
    prefix: str = ""
    suffix: str = ""
    # Whether it shares a table or a code fence with its neighbour.
    continues_previous: bool = False
    continues_in_next: bool = False


def render_markdown(blocks: Iterable[Block]) -> str:
    return "".join(fragment.text for fragment in iter_fragments(blocks)).removeprefix("\n")


def iter_fragments(blocks: Iterable[Block]) -> Iterator[Fragment]:
    table, code = _TableRenderer(), _CodeRenderer()
    non_blank_blocks = (block for block in blocks if block.cells or block.text.strip())
    for block, next_block in pairwise(chain(non_blank_blocks, [Block()])):
        if block.cells or block.role == "table":
            yield from table.render_row(block, next_block)
            continue
        table.is_open = False
        yield code.render_code(block, next_block) if block.role == "code" else _render_text(block)


def get_heading_level(heading: Block) -> int:
    """Return the 1-based depth of `heading`. The path of a sheet's name may continue below it."""
    path = list(heading.heading_path)
    return max(len(path) - (path[-2:-1] == [heading.text] != path[-1:]), 1)


def _render_text(block: Block) -> Fragment:
    if block.role == "heading":
        marker = "#" * min(get_heading_level(block), _MAX_HEADING_LEVEL)
        return Fragment(block, f"\n{marker} {escape_heading(block.text)}\n")
    return Fragment(block, f"\n{escape_paragraph(block.text)}\n")


class _CodeRenderer:
    """Puts the consecutive blocks of a source file in one fence."""

    def __init__(self) -> None:
        self._open_fence = ""

    def render_code(self, block: Block, next_block: Block) -> Fragment:
        code, continues_previous = block.text.strip("\n"), bool(self._open_fence)
        fence = self._open_fence or max(_BACKTICKS.findall(code), key=len, default="``") + "`"
        prefix, suffix = f"{fence}{_NOT_IN_LANGUAGE.sub('', block.language)}\n", f"{fence}\n"
        continues_in_next = (
            next_block.role == "code"
            and block.locator.kind == "text_lines"
            and next_block.language == block.language
            and fence not in next_block.text
        )
        self._open_fence = fence if continues_in_next else ""
        blank_line_count = min(next_block.locator.start_line - block.locator.end_line - 1, 2)
        start = "" if continues_previous else f"\n{prefix}"
        end = "\n" * blank_line_count if continues_in_next else suffix
        text = f"{start}{code}\n{end}"
        return Fragment(block, text, prefix, suffix, continues_previous, continues_in_next)


class _TableRenderer:
    """Holds the header of the current table, which also applies after a note between its rows."""

    def __init__(self) -> None:
        self.is_open = False
        self._column_names: list[str] = []
        self._header = ""
        self._last_row = Block()
        self._last_row_words: set[str] | None = None

    def render_row(self, block: Block, next_block: Block) -> Iterator[Fragment]:
        cells, column_names = list(block.cells), list(block.header_cells)
        if not cells:
            if self._is_redundant(block, next_block):
                return
            cells = _split_row(block.text)
        if not column_names and (not self.is_open or block.table_header or not block.cells):
            column_names = self._infer_column_names(block)
        self._last_row, self._last_row_words = block, None
        if column_names or not self.is_open or len(cells) > len(self._column_names):
            self._column_names = _pad_cells(column_names or self._column_names, len(cells))
            delimiter_row = "|---" * len(self._column_names) + "|\n"
            self._header = _format_row(self._column_names) + delimiter_row
            start, self.is_open = f"\n{self._header}", True
        else:
            start = ""
        if len(cells[0]) > _MAX_REPEATED_CELL_LENGTH and _is_merged_row(cells, block.text):
            cells = cells[:1]
        row = _format_row(_pad_cells(cells, len(self._column_names)))
        yield Fragment(block, start + row, self._header, continues_previous=not start)

    def _infer_column_names(self, block: Block) -> list[str]:
        """Return the names in `table_header` if `block` starts a table, or else an empty list."""
        if block.cells and self._last_row.cells:
            return []
        is_same_table = self.is_open and block.table_header == self._last_row.table_header
        return [] if is_same_table else _split_row(block.table_header)

    def _is_redundant(self, block: Block, next_block: Block) -> bool:
        """Return whether `block` repeats the cells of a split row, or the next table's header."""
        words = set(_WORD.findall(block.text))
        if next_block.header_cells and words <= _collect_words(next_block.header_cells):
            return True
        if not (self.is_open and self._last_row.cells):
            return False
        if self._last_row_words is None:
            self._last_row_words = _collect_words([*self._last_row.cells, *self._column_names])
        return words <= self._last_row_words


def _is_merged_row(cells: list[str], text: str) -> bool:
    return len(set(cells)) == 1 and text.count(cells[0]) == 1


def _collect_words(texts: Iterable[str]) -> set[str]:
    return set(_WORD.findall(" ".join(texts)))


def _split_row(text: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\S)\|(?!\S)", text)]


def _pad_cells(cells: list[str], column_count: int) -> list[str]:
    return cells + [""] * (column_count - len(cells))


def _format_row(cells: Sequence[str]) -> str:
    return "".join(f"| {escape_cell(cell)} " if cell else "| " for cell in cells) + "|\n"
