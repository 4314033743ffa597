"""The items that Word, slide and HTML parsers produce: texts, tables and images."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pkb.common.text.sentences import estimate_tokens, truncate_text
from pkb.ingest.v1.artifacts_pb2 import Block
from pkb_ingest.parsers.common.symbols import replace_special_characters
from pkb_ingest.parsers.common.tables.grid import Cell, layout_table
from pkb_ingest.parsers.common.tables.lines import iter_table_lines, join_cells


@dataclass
class Text:
    text: str
    # A block role, or "endnote" for a note whose section is unknown.
    role: str = "body"
    # The heading level, or 0 for other text.
    level: int = 0
    bold: bool = False


@dataclass
class Table:
    rows: list[list[Cell]]


@dataclass
class EmbeddedImage:
    # Empty for an embedded object, such as an old chart or equation.
    data: bytes

    @property
    def is_decoration(self) -> bool:
        return 0 < len(self.data) < 2000

    @property
    def is_ocr_candidate(self) -> bool:
        """Whether the image is a raster image that is large enough for OCR."""
        return not self.is_decoration and _RASTER_SIGNATURE.match(self.data) is not None


Item = Text | Table | EmbeddedImage

_RASTER_SIGNATURE = re.compile(rb"\x89PNG|\xff\xd8\xff|RIFF|GIF8|BM|II\*\x00|MM\x00\*")
_MAX_ROW_LABEL_TOKENS = 30
_PAGE_NUMBER = re.compile(r"(?:page|of|[第页頁共ivx\W\d])*+", re.IGNORECASE)


def join_text(items: Iterable[Item]) -> str:
    """Return the text of `items` as one string, such as for the cell that contains them."""
    texts = []
    for item in items:
        if isinstance(item, Text):
            texts.append(item.text)
        elif isinstance(item, Table):
            texts += (join_cells(cell.text for cell in row) for row in item.rows)
    return "\n".join(texts)


def create_header_footer_notes(texts: Iterable[str]) -> Iterator[Text]:
    """Yield each distinct header or footer as a note: it may be the only mention of a course."""
    for text in dict.fromkeys(" ".join(text.split()) for text in texts):
        if not _PAGE_NUMBER.fullmatch(text):
            yield Text(text, "endnote")


def create_table_items(rows: list[list[tuple[list[Item], int, int]]]) -> Iterator[Item]:
    """Yield a table from each cell's items, row span and column span.

    Its nested tables and its images follow it. For a layout table, which only frames text, yield
    the items of its cells instead.
    """
    cell_items = [item for row in rows for items, _, _ in row for item in items]
    is_layout_row = len(rows) == 1 and (
        any(isinstance(item, Table) for item in cell_items)
        or estimate_tokens(join_text(cell_items)) > 100
    )
    if is_layout_row or all(len(row) <= 1 for row in rows):
        yield from cell_items
        return
    table_rows: list[list[Cell]] = []
    nested_items: list[Item] = []
    for row in rows:
        table_rows.append(cells := [])
        row_label = join_text(
            item for cell in row[:1] for item in cell[0] if isinstance(item, Text)
        )
        for items, *spans in row:
            cells.append(Cell(_extract_cell_text(items, row_label, nested_items), *spans))
    yield Table(table_rows)
    yield from nested_items
    yield from (item for item in cell_items if isinstance(item, EmbeddedImage))


def _extract_cell_text(items: list[Item], row_label: str, nested_items: list[Item]) -> str:
    """Return a cell's text. Its tables move to `nested_items`, each after a caption."""
    texts = []
    for item in items:
        if isinstance(item, Table):
            reference = f"[table {len(nested_items) // 2 + 1}]"
            caption = f"{reference} {truncate_text(row_label, _MAX_ROW_LABEL_TOKENS)}"
            nested_items += [Text(" ".join(caption.split()), "caption"), item]
            texts.append(reference)
        elif isinstance(item, Text):
            texts.append(item.text)
    return "\n".join(texts)


def iter_item_blocks(item: Item) -> Iterator[Block]:
    """Yield the blocks of a text or table. The caller sets their heading path and locator."""
    if isinstance(item, Text):
        yield Block(text=replace_special_characters(item.text), role=item.role)
    elif isinstance(item, Table):
        rows = (
            [cell._replace(text=replace_special_characters(cell.text)) for cell in row]
            for row in item.rows
        )
        yield from (line.to_block() for line in iter_table_lines(layout_table(rows)))
