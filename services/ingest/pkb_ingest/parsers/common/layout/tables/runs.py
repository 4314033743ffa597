"""Finds the runs of consecutive text rows that may be tables."""

import re
from collections.abc import Iterator

from pkb_ingest.parsers.common.boxes import Box, compute_bounds
from pkb_ingest.parsers.common.layout.captions import CAPTION, is_caption_or_note
from pkb_ingest.parsers.common.layout.rules import Rules, has_same_extent, select_by_y
from pkb_ingest.parsers.common.layout.tables.cells import TextRow, is_amount, is_data_row
from pkb_ingest.parsers.common.layout.text_features import (
    DOT_LEADER,
    has_sentence_end,
    is_list_label,
)
from pkb_ingest.parsers.common.layout.text_layer import SIZE_TOLERANCE, Span

# In ems: the maximum gap between two rows, without and with further evidence of one table.
MAX_ROW_GAP = 2.5
MAX_ALIGNED_ROW_GAP = 5
# In ems: the maximum gap between two lines of a cell.
MAX_LINE_GAP = 0.6
# The maximum number of consecutive rows that have only a label, without and with a top rule.
MAX_LABEL_ROWS = 4
MAX_FRAMED_LABEL_ROWS = 12

_CITATION_KEY = re.compile(r"\[[\w+]{2,12}\]|(?:[ivx]{1,4}|[IVX]{1,4})[.)]")


def iter_runs(rows: list[TextRow], rules: Rules) -> Iterator[slice]:
    """Yield the disjoint slices of `rows` that may be tables, from top to bottom."""
    start = previous_end = 0
    while start < len(rows):
        if not _has_cells(rows[start]):
            start += 1
            continue
        end = _find_run_end(rows, start, rules)
        body, min_start = rows[start:end], max(previous_end, start - MAX_LABEL_ROWS)
        while start > min_start and _is_header_line(rows[start - 1], rows[start], body, rules):
            start -= 1
        yield slice(start, end)
        start = previous_end = end


def _has_cells(row: TextRow) -> bool:
    if len(row) < 2 or DOT_LEADER.search(" ".join(cell.text for cell in row)[-40:]):
        return False
    has_amount = any(is_amount(cell.text) for cell in row)
    if CAPTION.fullmatch(row[0].text) and not has_amount:
        return False
    if all(cell.monospaced for cell in row) and not has_amount:
        return False
    if _CITATION_KEY.fullmatch(row[0].text) and not is_data_row(row):
        return False
    return len(row) > 2 or not is_list_label(row[0].text) or is_amount(row[1].text)


def _measure_gap(above: TextRow, row: TextRow) -> float:
    return (min(line.top for line in row) - max(line.bottom for line in above)) / above[0].size


def _find_run_end(rows: list[TextRow], start: int, rules: Rules) -> int:
    # `reference` is the latest of the rows with the most cells.
    end, reference = start + 1, rows[start]
    first = Box(*compute_bounds(reference))
    em, data_row_count = reference[0].size, int(is_data_row(reference))
    top_rules = rules.find_separators(first, first.top - 1.5 * em, first.y)
    for index in range(start + 1, len(rows)):
        row, above = rows[index], rows[index - 1]
        following = rows[index + 1 : index + 2 + MAX_LABEL_ROWS]
        gap = _measure_gap(above, row)
        if index - end > (MAX_FRAMED_LABEL_ROWS if top_rules else MAX_LABEL_ROWS):
            break
        if gap > MAX_ALIGNED_ROW_GAP or (len(row) < 3 and is_caption_or_note(row[0].text)):
            break
        if gap > MAX_ROW_GAP and not (
            (_has_cells(row) and rules.find_separators(first, above[0].y, row[0].y))
            or any(_is_aligned_data(other, reference) for other in [row, *following[:2]])
        ):
            break
        if _has_cells(row) and not _is_prose_across(row, reference):
            if data_row_count > 1 and _is_next_header(row, rows[end - 1], following):
                break
            data_row_count += is_data_row(row)
            end, reference = index + 1, row if len(row) >= len(reference) - 1 else reference
        elif any(_crosses_first_gap(line, reference) for line in row):
            is_section_label = not has_sentence_end(row[-1].text.removesuffix(":")) and any(
                _is_aligned_data(other, reference) for other in following[:2]
            )
            if not is_section_label:
                break
        elif data_row_count and gap > 0.8 and _is_above_amount(row, following):
            break  # The header of another table.
        elif (end == index and gap < MAX_LINE_GAP and _is_wrapped(row, above, reference)) or (
            top_rules and gap < 1.5 and _is_above_bottom_rule(row, above, top_rules[-1], rules)
        ):
            end = index + 1
    return end


def _crosses_first_gap(line: Span, reference: TextRow) -> bool:
    return line.left < reference[0].right and line.right > reference[1].left + line.size


def _is_prose_across(row: TextRow, reference: TextRow) -> bool:
    """Return whether `row` is a note or a sentence with a wide space, below a wider table."""
    return len(row) == 2 < len(reference) - 1 and any(
        _crosses_first_gap(line, reference) and line.right > reference[2].left for line in row
    )


def _is_aligned_data(row: TextRow, reference: TextRow) -> bool:
    """Return whether the numbers of `row` are in the columns of `reference`."""
    amounts = [line for line in row[1:] if is_amount(line.text)]
    return bool(amounts) and all(
        any(cell.measure_horizontal_overlap(line) > 0 for cell in reference[1:]) for line in amounts
    )


def _is_next_header(row: TextRow, last_row: TextRow, following: list[TextRow]) -> bool:
    """Return whether `row` names the numeric columns of `last_row` anew, for `following`."""
    amounts = [line for line in last_row[1:] if is_amount(line.text)]
    names = [
        line.text
        for line in row
        if any(line.measure_horizontal_overlap(amount) > 0 for amount in amounts)
    ]
    return (
        not is_data_row(row)
        and len(set(names)) > 1
        and all(sum(map(str.isalnum, name)) > 2 for name in names)
        and any(map(is_data_row, following))
    )


def _is_above_amount(row: TextRow, following: list[TextRow]) -> bool:
    line = row[-1]
    return not is_amount(line.text) and any(
        is_amount(cell.text) and cell.measure_horizontal_overlap(line) > 0
        for below in following[:1]
        for cell in below[1:]
    )


def _is_wrapped(row: TextRow, above: TextRow, reference: TextRow) -> bool:
    line = row[0]
    if len(row) > 1:
        return row[1].left > reference[0].right
    if any(is_amount(cell.text) and cell.measure_horizontal_overlap(line) > 0 for cell in above):
        return False
    is_below_name = not is_data_row(above) and line.text[0] in "(（"
    return line.left > reference[0].right or line.text[0].islower() or is_below_name


def _is_above_bottom_rule(row: TextRow, above: TextRow, top_rule: Box, rules: Rules) -> bool:
    line = row[0]
    return (
        line.size < SIZE_TOLERANCE * above[0].size
        and (above[0].bold or not line.bold)
        and any(
            has_same_extent(rule, top_rule, line.size)
            for rule in select_by_y(rules.separators, line.y, line.bottom + 1.2 * line.size)
        )
    )


def _is_header_line(row: TextRow, below: TextRow, body: list[TextRow], rules: Rules) -> bool:
    """Return whether `row`, above the first row with several cells, belongs to the header."""
    line, gap = Box(*compute_bounds(row)), _measure_gap(row, below)
    table = Box(*compute_bounds([cell for cells in body for cell in cells]))
    em, text = row[0].size, row[0].text
    if gap > 1.5 or em > 1.2 * body[0][0].size or is_caption_or_note(text) or len(body) < 2:
        return False
    first_column_right = min(cells[0].right for cells in body if len(cells) > 1)
    if line.left < first_column_right or line.right > table.right + 2 * em:
        return False
    # A rule across the whole table is its top, unless another one is directly above the line.
    if rules.find_separators(table, line.y, below[0].y):
        return bool(rules.find_separators(table, line.top - em, line.y))
    if rules.find_separators(line, line.y, below[0].y):
        return True
    is_title = text.startswith(("(", "（")) or abs(line.x - table.x) < em < line.width / 12
    return gap < MAX_LINE_GAP and not is_title and not text.endswith((".", ":", "。", "："))
