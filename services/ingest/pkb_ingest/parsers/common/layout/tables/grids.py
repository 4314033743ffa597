"""Detection of ruled tables, whose cell borders are drawn."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from pkb_ingest.parsers.common.boxes import Box, compute_bounds
from pkb_ingest.parsers.common.layout.captions import is_caption_or_note
from pkb_ingest.parsers.common.layout.context import PageContext
from pkb_ingest.parsers.common.layout.lines import group_lines, group_rows, join_spans
from pkb_ingest.parsers.common.layout.rules import MAX_RULES, deduplicate_coordinates
from pkb_ingest.parsers.common.layout.tables.aligned import build_aligned_table
from pkb_ingest.parsers.common.layout.tables.cells import TextRow, is_amount
from pkb_ingest.parsers.common.layout.tables.sections import split_sections
from pkb_ingest.parsers.common.layout.text_features import NUMERIC
from pkb_ingest.parsers.common.layout.text_layer import Row, Span, Table

# A cell with more lines is a frame around the page's text.
MAX_CELL_LINES = 30
# A single column of cells is a stack of panels, unless it has many rows of few lines.
MIN_SINGLE_COLUMN_ROWS = 4
MAX_SINGLE_COLUMN_LINES = 3
# In ems. A narrower one is a column of a larger table.
MIN_SINGLE_COLUMN_WIDTH = 12
# The text of a merged cell is repeated over its span, up to this length.
MAX_REPEATED_LENGTH = 100

# A row index and a column index.
Position = tuple[int, int]


def extract_ruled_tables(spans: list[Span], context: PageContext) -> tuple[list[Table], list[Span]]:
    """Return the ruled tables, and the spans outside them."""
    tables: list[Table] = []
    rules = context.rules
    if max(len(rules.horizontal), len(rules.vertical)) > MAX_RULES:
        return tables, spans
    grids = _find_grids(rules.horizontal, rules.vertical, rules.tolerance)
    for grid in sorted(grids, key=lambda grid: grid.box.height):
        inside = [span for span in spans if grid.box.contains(span.x, span.y)]
        if inside and (table := grid.build_table(inside, context)):
            consumed = {*inside, *grid.add_outer_header(table, spans, context)}
            tables += split_sections(table)
            spans = [span for span in spans if span not in consumed]
    return tables, spans


def _find_grids(horizontal: list[Box], vertical: list[Box], tolerance: float) -> Iterator[_Grid]:
    groups: list[tuple[set[Box], list[Box]]] = []
    for vertical_rule in vertical:
        crossed = {
            rule
            for rule in horizontal
            if rule.left - tolerance <= vertical_rule.left <= rule.right + tolerance
            and vertical_rule.top - tolerance <= rule.top <= vertical_rule.bottom + tolerance
        }
        connected = [group for group in groups if group[0] & crossed]
        groups = [group for group in groups if not group[0] & crossed]
        vertical_rules = [vertical_rule, *(rule for group in connected for rule in group[1])]
        groups.append((crossed.union(*(group[0] for group in connected)), vertical_rules))
    return (
        _Grid(list(crossed), vertical_rules, tolerance)
        for crossed, vertical_rules in groups
        if len(crossed) > 1
    )


class _Grid:
    def __init__(self, horizontal: list[Box], vertical: list[Box], tolerance: float) -> None:
        self.box = box = Box(*compute_bounds(horizontal + vertical))
        # The outer borders are often omitted.
        self._xs = deduplicate_coordinates(
            [box.left, box.right, *(rule.left for rule in vertical)], tolerance
        )
        self._ys = deduplicate_coordinates(
            [box.top, box.bottom, *(rule.top for rule in horizontal)], tolerance
        )
        self._top_borders: defaultdict[int, list[Box]] = defaultdict(list)
        self._left_borders: defaultdict[int, list[Box]] = defaultdict(list)
        for rule in horizontal:
            self._top_borders[bisect_right(self._ys, rule.top) - 1].append(rule)
        for rule in vertical:
            self._left_borders[bisect_right(self._xs, rule.left) - 1].append(rule)

    def _find_cell(self, x: float, y: float) -> Position:
        """Return the first row and column of the possibly merged cell that contains (x, y)."""
        row = min(bisect_right(self._ys, y), len(self._ys) - 1) - 1
        column = min(bisect_right(self._xs, x), len(self._xs) - 1) - 1
        while row > 0 and not any(r.left <= x <= r.right for r in self._top_borders[row]):
            row -= 1
        while column > 0 and not any(r.top <= y <= r.bottom for r in self._left_borders[column]):
            column -= 1
        return row, column

    def build_table(self, spans: list[Span], context: PageContext) -> Table | None:
        """Return the table of `spans`, or None if the rules are a frame or a chart."""
        cells: defaultdict[Position, list[Span]] = defaultdict(list)
        for span in spans:
            cells[self._find_cell(span.x, span.y)].append(span)
        rows, columns = (sorted({position[axis] for position in cells}) for axis in (0, 1))
        if len(cells) < max(3, len(rows) * len(columns) / 6):
            return None
        lines = {position: group_rows(group_lines(cell)) for position, cell in cells.items()}
        if len(columns) == 1 and not (
            self.box.width > MIN_SINGLE_COLUMN_WIDTH * context.em
            and _is_single_column_table(list(lines.values()))
        ):
            return None
        if _has_multi_number_cells(list(lines.values())):
            all_lines = (line for cell in lines.values() for row in cell for line in row)
            return build_aligned_table(group_rows(all_lines), context, is_ruled=True)
        if any(len(cell) > MAX_CELL_LINES for cell in lines.values()):
            return None
        texts = {
            position: context.joiner.join(join_spans(row).text for row in cell)
            for position, cell in lines.items()
        }
        table_rows = [self._build_row(row, columns, texts) for row in rows]
        return Table(*compute_bounds(table_rows), table_rows)

    def add_outer_header(self, table: Table, spans: list[Span], context: PageContext) -> list[Span]:
        """Prepend a row of column names from just above the grid, and return its spans."""
        box, column_count = self.box, len(self._xs) - 1
        band = Box(box.left, box.top - 2 * context.em, box.right, box.top - 0.1)
        nearby = [span for span in spans if band.contains(span.x, span.y)]
        lines = group_rows(nearby)[-1] if nearby else []
        names = sorted(group_lines(lines), key=lambda name: name.left)
        columns = [bisect_right(self._xs, name.left) - 1 for name in names]
        is_header = (
            len(names) > 1
            and len(table.rows[0].cells) == column_count
            and columns in (list(range(column_count)), list(range(1, column_count)))
            and all(name.right < self._xs[n + 1] for name, n in zip(names, columns, strict=True))
            and not any(
                is_amount(name.text) or ":" in name.text or "：" in name.text for name in names
            )
            and not is_caption_or_note(names[0].text)
        )
        if not is_header or table.has_header:
            return []
        cells = [""] * columns[0] + [context.joiner.join([name.text]) for name in names]
        table.rows.insert(0, Row(*compute_bounds(names), cells))
        table.top, table.has_header = table.rows[0].top, True
        return lines

    def _build_row(self, row: int, columns: list[int], texts: dict[Position, str]) -> Row:
        top, bottom = self._ys[row : row + 2]
        positions = [
            (row, column)
            if (row, column) in texts
            else self._find_cell(sum(self._xs[column : column + 2]) / 2, (top + bottom) / 2)
            for column in columns
        ]
        # A cell across the whole table is a title or a note, which belongs to no column.
        is_full_width = len(set(positions)) == 1
        cells, merged_columns = [], set()
        for index, (column, position) in enumerate(zip(columns, positions, strict=True)):
            text = texts.get(position, "")
            is_repeated = len(text) <= MAX_REPEATED_LENGTH and not is_full_width
            cells.append(text if position == (row, column) or is_repeated else "")
            if index and position == positions[index - 1]:
                merged_columns.add(index)
        return Row(self.box.left, top, self.box.right, bottom, cells, frozenset(merged_columns))


def _is_single_column_table(cells: list[list[TextRow]]) -> bool:
    return len(cells) >= MIN_SINGLE_COLUMN_ROWS and all(
        len(cell) <= MAX_SINGLE_COLUMN_LINES and all(len(row) == 1 for row in cell)
        for cell in cells
    )


def _has_multi_number_cells(cells: list[list[TextRow]]) -> bool:
    """Return whether cells hold several numbers, so rules separate only row or column groups."""
    number_counts = [
        sum(bool(NUMERIC.fullmatch(s.text)) or is_amount(s.text) for row in cell for s in row)
        for cell in cells
    ]
    return sum(count for count in number_counts if count > 1) > max(3, 0.6 * sum(number_counts))
