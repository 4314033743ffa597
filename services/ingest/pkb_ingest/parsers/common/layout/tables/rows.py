"""Groups the text rows of an aligned table into its rows, whose cells may be wrapped."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from pkb_ingest.parsers.common.boxes import Box, compute_bounds
from pkb_ingest.parsers.common.layout.rules import Rules
from pkb_ingest.parsers.common.layout.tables.cells import Cells, is_amount

# In ems: the maximum gap between two lines of a cell, and the minimum that row padding adds.
MAX_LEADING = 0.7
MIN_PADDING = 0.25


def group_table_rows(grid: list[Cells], table: Box, rules: Rules) -> list[Cells]:
    """Return the rows of `table`, given the cells of each of its text rows in `grid`."""
    bands = [grid[:1]]
    for above, cells in pairwise(grid):
        if rules.find_separators(table, bound_cells(above).y, bound_cells(cells).y):
            bands.append([])
        bands[-1].append(cells)
    bands = [_repeat_group_label(band, is_ruled=len(bands) > 1) for band in bands]
    # In a table of numbers, a single rule is more likely to set off a total.
    min_band_count = 3 if any(map(_has_amount, grid)) else 2
    if len(bands) >= min_band_count and all(len(b) == 1 or _is_one_row(b) for b in bands):
        return [_merge_rows(band) for band in bands]
    grid = _merge_rows_by_spacing([cells for band in bands for cells in band])
    return _merge_wrapped_rows(grid)


def bound_cells(cells: Cells) -> Box:
    return Box(*compute_bounds([line for cell in cells for line in cell]))


def _has_amount(cells: Cells) -> bool:
    return any(is_amount(line.text) for cell in cells[1:] for line in cell)


def _repeat_group_label(band: list[Cells], is_ruled: bool) -> list[Cells]:
    """If one label is centred beside the rows of `band`, return the rows with it in each."""
    labeled = [cells for cells in band if cells[0]]
    rows = [cells for cells in band if any(cells[1:])]
    if len(labeled) != 1 or len(rows) < 2 or not is_ruled:
        return band
    if not all(cells[1] and _has_amount(cells) for cells in rows):
        return band
    label = labeled[0][0]
    if labeled[0] is band[0] and not any(band[0][1:]):
        return band  # A section label on a row of its own.
    return [[label, *cells[1:]] for cells in rows]


def _merge_rows_by_spacing(grid: list[Cells]) -> list[Cells]:
    """If the rows of `grid` are padded, merge lines whose gap is smaller than the padding."""
    # A repeated group label is not on the baseline of its rows.
    label_counts = Counter(line for cells in grid for line in cells[0][:1])
    boxes = [bound_cells(c[1:] if c[0] and label_counts[c[0][0]] > 1 else c) for c in grid]
    em = next(line.size for cell in grid[0] for line in cell)
    gaps = [(box.top - above.bottom) / em for above, box in pairwise(boxes)]
    # Vertically centred cells overlap wrapped neighbours, so negative gaps carry no information.
    steps = pairwise(sorted(max(0, gap) for gap in gaps))
    leading = next((gap for gap, wider in steps if wider - gap > MIN_PADDING), None)
    if leading is None or leading > MAX_LEADING:
        leading = -0.3
    groups = [grid[:1]]
    for cells, gap in zip(grid[1:], gaps, strict=True):
        if gap > leading:
            groups.append([])
        groups[-1].append(cells)
    return [cells for group in groups for cells in _merge_group(group, len(groups))]


def _merge_group(group: list[Cells], group_count: int) -> Iterator[Cells]:
    if len(group) > 1 and group_count > 1 and _is_one_row(group):
        yield _merge_rows(group)
    else:
        yield from group


def _is_one_row(group: list[Cells]) -> bool:
    """Return False if `group` is several rows, in which each line has a cell in most columns."""
    merged = _merge_rows(group)
    cells = [cell for cell in merged if cell]
    if max(sum(is_amount(line.text) for line in cell) for cell in cells) > 1:
        return False
    labels = merged[0]
    if len(labels) > 1 and _has_amount(merged):
        is_section_label = labels[0].text.endswith((":", "：")) or labels[0].bold != labels[1].bold
        if is_section_label:
            return False
    list_count = sum(len(cell) > 2 and not any(n.text[0].islower() for n in cell) for cell in cells)
    is_wrapped = min(map(len, cells)) == 1 or any(cell[1].text[0].islower() for cell in cells)
    return is_wrapped and list_count < 3


def _merge_wrapped_rows(grid: list[Cells]) -> list[Cells]:
    rows = grid[:1]
    for cells in grid[1:]:
        if _is_wrapped(cells, rows[-1]) or _is_label_continuation(cells, rows[-1]):
            rows[-1] = _merge_rows([rows[-1], cells])
        else:
            rows.append(cells)
    return rows


def _merge_rows(rows: list[Cells]) -> Cells:
    return [[line for cell in column for line in cell] for column in zip(*rows, strict=True)]


def _is_label_continuation(cells: Cells, above: Cells) -> bool:
    """Return whether `above` is only the start of a label whose last line has the values."""
    if not cells[0] or any(above[1:]):
        return False
    line, previous = cells[0][0], above[0][-1]
    is_unfinished = previous.text.endswith((",", " and", " of", " to", " the", " in", " for"))
    return (
        line.top - previous.bottom < 0.6 * line.size
        and not previous.text.endswith(":")
        and (line.text[0].islower() or is_unfinished)
    )


def _is_wrapped(cells: Cells, above: Cells) -> bool:
    """Return whether `cells` holds only continuation lines of the cells in `above`."""
    filled = [(cell[0], upper) for cell, upper in zip(cells, above, strict=True) if cell]
    if cells[0]:
        start = cells[0][0].text[0]
        is_partial = len(filled) < sum(map(bool, above))
        is_capitalized_above = bool(above[0]) and above[0][0].text[0].isupper()
        if not ((start.islower() or start == "(") and (is_partial or is_capitalized_above)):
            return False
    return all(
        upper and line.top - upper[-1].bottom < 0.6 * line.size and not is_amount(line.text)
        for line, upper in filled
    )
