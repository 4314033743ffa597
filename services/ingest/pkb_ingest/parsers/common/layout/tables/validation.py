"""Tells aligned tables from formulas, scattered labels and side-by-side text."""

import re
from itertools import pairwise

from pkb_ingest.parsers.common.layout.tables.cells import Cells, TextRow, is_amount
from pkb_ingest.parsers.common.layout.text_layer import Span

# The minimum fraction of cells that have text, and that are aligned with their column.
MIN_DENSITY = 0.4
MIN_ALIGNED_RATIO = 0.7

_OPERATOR = re.compile("[=≈≡≠∝∑∏∫√∂∇→⇒⇔∈≤≥]")
_EQUATION_NUMBER = re.compile(r"[(（][A-Z]?\d{1,3}(?:[.-]\d{1,3})*[a-z]?[)）]")
_TICK = re.compile(r"\d{1,9}(?:\.\d{1,4})?")
_WORD = re.compile(r"[^\W\d_]{4}|[一-鿿]{2}")


def is_formula(rows: list[TextRow]) -> bool:
    """Return whether `rows` are equations, matrices or fractions, and not a table of formulas."""
    split_rows = [row for row in rows if len(row) > 1]
    equations = [row for row in rows if any(_OPERATOR.search(line.text) for line in row)]
    if not equations:
        return False
    if any(_EQUATION_NUMBER.fullmatch(row[-1].text) for row in split_rows):
        return sum(is_amount(line.text) for row in rows for line in row[:-1]) < 2 * len(rows)
    has_operator_at_gap = any(
        _OPERATOR.match(line.text) or _OPERATOR.match(previous.text[-1])
        for row in equations
        for previous, line in pairwise(row)
    )
    labeled_count = sum(
        any(_WORD.search(line.text) and not _OPERATOR.search(line.text) for line in row)
        for row in split_rows
    )
    if has_operator_at_gap and 3 * len(equations) >= len(split_rows):
        return True
    is_stacked = any(row[0].top < above[0].bottom for above, row in pairwise(rows))
    return 2 * labeled_count < len(split_rows) and (is_stacked or not labeled_count)


def is_chart_axis(body: list[Cells]) -> bool:
    """Return whether the first column of `body` counts down to zero in equal steps."""
    texts = [cells[0][0].text.replace(",", "").removesuffix("%") for cells in body if cells[0]]
    ticks = [float(text) for text in texts if _TICK.fullmatch(text)]
    steps = {round(above - tick, 6) for above, tick in pairwise(ticks)}
    return len(ticks) > 3 and len(steps) == 1 and ticks[-1] == 0


def is_plausible_table(body: list[Cells], has_header: bool) -> bool:
    """Return whether `body`, which has no rules around it, is regular enough to be a table."""
    rows = [cells for cells in body if sum(map(bool, cells)) > 1]
    column_count = len(body[0])
    has_amounts = any(is_amount(line.text) for cells in rows for c in cells[1:] for line in c)
    if len(rows) + has_header < (2 if column_count > 2 and has_amounts else 3):
        return False
    cell_count = sum(bool(cell) for cells in rows for cell in cells)
    if cell_count < MIN_DENSITY * len(rows) * column_count:
        return False
    sizes = sorted(cell[0].size for cells in rows for cell in cells if cell)
    if sizes[-1 - len(sizes) // 5] > 1.3 * sizes[len(sizes) // 5]:
        return False
    columns = [[cell[0] for cell in column if cell] for column in zip(*rows, strict=True)]
    return len(rows) == 1 or sum(map(_count_aligned, columns)) >= MIN_ALIGNED_RATIO * cell_count


def _count_aligned(lines: list[Span]) -> int:
    """Return how many `lines` share an edge or their centre with a nearby line."""
    return sum(
        any(
            min(abs(line.left - other.left), abs(line.right - other.right), abs(line.x - other.x))
            < (0.7 if is_amount(line.text) else 0.3) * line.size
            for other in lines[max(index - 4, 0) : index + 5]
            if other is not line
        )
        for index, line in enumerate(lines)
    )
