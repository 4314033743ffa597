"""Builds a table from the alignment of its cells, where rules do not enclose each cell."""

from bisect import insort
from itertools import pairwise

from pkb_ingest.parsers.common.boxes import Box, compute_bounds
from pkb_ingest.parsers.common.layout.context import PageContext
from pkb_ingest.parsers.common.layout.rules import Rules
from pkb_ingest.parsers.common.layout.tables.cells import (
    Cells,
    TextRow,
    is_amount,
    is_data_row,
    repair_cells,
    split_line,
)
from pkb_ingest.parsers.common.layout.tables.header_spans import find_nearest_column, name_columns
from pkb_ingest.parsers.common.layout.tables.rows import bound_cells, group_table_rows
from pkb_ingest.parsers.common.layout.tables.validation import is_chart_axis, is_plausible_table
from pkb_ingest.parsers.common.layout.text_layer import Row, Span, Table

MAX_COLUMNS = 64
# In text rows, so a wrapped name counts several times.
MAX_HEADER_ROWS = 10
MAX_TEXT_HEADER_ROWS = 4


def build_aligned_table(rows: list[TextRow], context: PageContext, is_ruled: bool) -> Table | None:
    """Return `rows` as a table, or None. Rules around them (`is_ruled`) relax the conditions."""
    rows = [repair_cells(row, context) for row in rows]
    box = bound_cells(rows)
    header_row_count, has_header = _count_header_rows(rows, box, context.rules)
    columns = _detect_columns(rows, header_row_count)
    if len(columns) < 2:
        return None
    rows = [
        [part for line in row for part in _split_at_gaps(line, columns, context)] for row in rows
    ]
    header = rows[:header_row_count]
    grid = [_assign_columns(row, columns) for row in rows[header_row_count:]]
    body = group_table_rows(grid, box, context.rules)
    if not has_header and is_chart_axis(body):
        return None
    is_self_evident = is_ruled and (bool(header) or sum(all(cells) for cells in body) > 1)
    if not is_self_evident and not is_plausible_table(body, bool(header)):
        return None
    table_rows = [
        Row(
            *compute_bounds([bound_cells(cells)]),
            [context.joiner.join(line.text for line in cell) for cell in cells],
        )
        for cells in body
    ]
    if header:
        names = name_columns(header, columns, context)
        table_rows.insert(0, Row(*compute_bounds([bound_cells(header)]), names))
    return Table(box.left, box.top, box.right, box.bottom, table_rows, has_header)


def _count_header_rows(rows: list[TextRow], box: Box, rules: Rules) -> tuple[int, bool]:
    """Return how many leading `rows` form the first row, and whether it certainly is a header."""
    ruled_indexes = [
        index
        for index, (above, row) in enumerate(pairwise(rows[: MAX_HEADER_ROWS + 2]), 1)
        if rules.find_separators(box, above[0].y, row[0].y)
        and any(len(r) > 1 for r in rows[:index])
    ]
    rule_index = ruled_indexes[0] if ruled_indexes else 0
    bold_count = next((n for n, row in enumerate(rows) if not all(line.bold for line in row)), 0)
    first_data = next((index for index, row in enumerate(rows) if is_data_row(row)), len(rows))
    data_flags = [is_data_row(row) for row in rows[first_data:] if len(row) > 1]
    if first_data > MAX_HEADER_ROWS or sum(data_flags) <= len(data_flags) / 3:
        count = rule_index if 0 < rule_index <= MAX_TEXT_HEADER_ROWS else bold_count
        is_header = count <= MAX_TEXT_HEADER_ROWS and any(len(row) > 1 for row in rows[:count])
        return (count, bool(bold_count)) if is_header else (0, False)
    if rule_index == first_data + 1 and _is_numeric_header(rows[first_data], box):
        return rule_index, True
    count = _trim_header(rows[:first_data], box, rule_index)
    while (
        count > 1 and len(rows[count - 1]) == 1 and _starts_body_cell(rows, count - 1, rule_index)
    ):
        count -= 1
    if not first_data and bold_count == 1:
        return 1, True
    return (count, True) if any(len(row) > 1 for row in rows[:count]) else (0, False)


def _is_numeric_header(row: TextRow, box: Box) -> bool:
    """Return whether `row` has model numbers and no label, or counts in steps, such as weeks."""
    if row[0].left > box.left + 4 * row[0].size and not any(
        "," in n.text or "." in n.text for n in row
    ):
        return True
    numbers = [int(line.text) for line in row if line.text.isdecimal() and len(line.text) < 5]
    steps = {number - previous for previous, number in pairwise(numbers)}
    return len(numbers) > 2 and len(steps) == 1 and min(steps) > 0


def _starts_body_cell(rows: list[TextRow], index: int, rule_index: int) -> bool:
    """Return whether the single line at `index` is below the header's rule or nearer the body."""
    above, line, below = (row[0] for row in rows[index - 1 : index + 2])
    if any(is_amount(c.text) and c.measure_horizontal_overlap(line) > 0 for c in rows[index + 1]):
        return False
    if rule_index:
        return index >= rule_index
    return line.y - above.y > below.y - line.y + 0.2 * line.size


def _trim_header(rows: list[TextRow], box: Box, rule_index: int) -> int:
    """Return the number of `rows`, which precede the first numbers, that are not body rows."""
    has_names = False
    for index, row in enumerate(rows):
        line = row[0]
        has_label = line.left < box.left + 2 * line.size
        if has_label and has_names and index >= rule_index:
            is_wrapped = line.text[0].islower() or line.text[0] in "(（"
            is_last_name_row = len(row) > max(map(len, rows[:index]))
            is_bold_name_row = len(row) > 1 and all(cell.bold for cell in row)
            has_later_names = any(len(other) > len(row) for other in rows[index + 1 :])
            if not (is_last_name_row or is_bold_name_row or has_later_names) and (
                index == rule_index or not is_wrapped
            ):
                return index
        has_names |= len(row) > 1
    return len(rows)


def _detect_columns(rows: list[TextRow], header_row_count: int) -> list[Box]:
    """Return the columns of the body, and those that have only a name in the header."""
    header = rows[:header_row_count]
    names = max(reversed(header), key=len, default=[])
    rows = [row for row in [names, *rows[header_row_count:]] if len(row) > 1]
    cells = sorted((cell for row in rows for cell in row), key=lambda cell: cell.width)
    columns: list[Box] = []
    for cell in (cell for cell in cells if cell not in names):
        _add_to_columns(cell, columns)
        if len(columns) > MAX_COLUMNS:
            return []
    for name in names[:MAX_COLUMNS]:
        _add_to_columns(_extend_to_unnamed_column(name, names, columns), columns)
    merged = columns[:1]
    for column in columns[1:]:
        # A centred header over right-aligned numbers, or a wide space, splits one column in two.
        if _is_column_boundary(merged[-1], column, rows):
            merged.append(column)
        else:
            merged[-1] = Box(*compute_bounds([merged[-1], column]))
    spanning_count = sum(
        sum(column.measure_horizontal_overlap(cell) > 0 for column in merged) > 1 for cell in cells
    )
    return merged if spanning_count <= len(cells) / 5 else []


def _add_to_columns(cell: Box, columns: list[Box]) -> None:
    """Widen the one column that `cell` overlaps, or insert a column if it overlaps none."""
    overlapping = [n for n, c in enumerate(columns) if c.measure_horizontal_overlap(cell) > 0]
    if not overlapping:
        insort(columns, cell, key=lambda column: column.left)
    elif len(overlapping) == 1:
        columns[overlapping[0]] = Box(*compute_bounds([columns[overlapping[0]], cell]))


def _extend_to_unnamed_column(name: Span, names: TextRow, columns: list[Box]) -> Box:
    """Return the box of `name`, extended to the right-aligned numbers that it is centred over."""
    index = sum(column.x < name.x for column in columns)
    if not 0 < index < len(columns):
        return name
    left, right = columns[index - 1 : index + 1]
    is_left_named = index == 1 or left.measure_horizontal_overlap(names[names.index(name) - 1]) > 0
    is_right_named = any(right.measure_horizontal_overlap(other) > 0 for other in names)
    if left.right < name.left and is_left_named and not is_right_named:
        return Box(*compute_bounds([name, right]))
    return name


def _is_column_boundary(first: Box, other: Box, rows: list[TextRow]) -> bool:
    separate_count = sum(
        first.measure_horizontal_overlap(a) > 0 and other.measure_horizontal_overlap(b) > 0
        for row in rows
        for a, b in pairwise(row)
    )
    cells = (cell for row in rows for cell in row)
    return separate_count > sum(
        cell.left < first.right and cell.right > other.left for cell in cells
    )


def _split_at_gaps(line: Span, columns: list[Box], context: PageContext) -> TextRow:
    """Split `line` if it joins the cells of several `columns` that are close together."""
    if sum(column.measure_horizontal_overlap(line) > 0 for column in columns) < 2:
        return [line]
    return split_line(
        line,
        context,
        lambda a, b: find_nearest_column(columns, a) != find_nearest_column(columns, b),
    )


def _assign_columns(row: TextRow, columns: list[Box]) -> Cells:
    cells: Cells = [[] for _ in columns]
    for line in row:
        is_label = line is row[0] and line.left < columns[0].right
        cells[0 if is_label else find_nearest_column(columns, line)].append(line)
    return cells
