"""Detection of tables between horizontal rules, before the page is split into columns.

The gap between two columns of wrapped cells would otherwise count as a gutter.
"""

from collections.abc import Iterator

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.layout.contents import is_table_of_contents
from pkb_ingest.parsers.common.layout.context import PageContext
from pkb_ingest.parsers.common.layout.lines import group_rows
from pkb_ingest.parsers.common.layout.rules import MAX_RULES, has_same_extent
from pkb_ingest.parsers.common.layout.tables.aligned import build_aligned_table
from pkb_ingest.parsers.common.layout.tables.cells import TextRow, is_amount
from pkb_ingest.parsers.common.layout.tables.rows import bound_cells
from pkb_ingest.parsers.common.layout.tables.runs import iter_runs
from pkb_ingest.parsers.common.layout.text_layer import Span, Table

# In ems.
MIN_FRAME_WIDTH = 10
MAX_HEADER_HEIGHT = 8
MAX_FRAMES = 6


def extract_framed_tables(
    lines: list[Span], context: PageContext
) -> tuple[list[Table], list[Span]]:
    """Return the tables with a top, a header and a bottom rule, and the lines outside them."""
    tables: list[Table] = []
    for rules in _group_rules_by_extent(context)[:MAX_FRAMES]:
        rows = group_rows(line for line in lines if line.measure_horizontal_overlap(rules[0]) > 0)
        consumed: set[Span] = set()
        for run in _iter_framed_runs(rows, rules, context):
            if _continues_sideways(run, rules[0], lines) or is_table_of_contents(run, True):
                continue
            if table := build_aligned_table(run, context, is_ruled=True):
                tables.append(table)
                consumed.update(line for row in run for line in row)
        lines = [line for line in lines if line not in consumed]
    return tables, lines


def _group_rules_by_extent(context: PageContext) -> list[list[Box]]:
    """Return the groups of at least three rules with the same ends, from widest to narrowest."""
    groups: list[list[Box]] = []
    for rule in context.rules.horizontal[:MAX_RULES]:
        if rule.width > MIN_FRAME_WIDTH * context.em:
            group = next((g for g in groups if has_same_extent(g[0], rule, context.em)), None)
            if group is None:
                groups.append(group := [])
            group.append(rule)
    return sorted((group for group in groups if len(group) > 2), key=lambda g: -g[0].width)


def _iter_framed_runs(
    rows: list[TextRow], rules: list[Box], context: PageContext
) -> Iterator[list[TextRow]]:
    for run in iter_runs(rows, context.rules):
        box, em = bound_cells(rows[run]), rows[run.start][0].size
        ys = [rule.y for rule in rules if box.top - 1.5 * em < rule.y < box.bottom + 1.5 * em]
        if (
            len(ys) > 2
            and ys[0] < rows[run.start][0].y < ys[1] < ys[0] + MAX_HEADER_HEIGHT * em
            and ys[-1] > rows[run.stop - 1][0].y > ys[1]
            and rules[0].left - em < box.left
            and box.right < rules[0].right + em
        ):
            yield rows[run]


def _continues_sideways(rows: list[TextRow], frame: Box, lines: list[Span]) -> bool:
    """Return whether `frame` holds only a group of columns, and the rows continue outside it."""
    box = bound_cells(rows)
    beside = group_rows(line for line in lines if box.top < line.y < box.bottom)
    label_count = number_count = 0
    for row in beside:
        inside = [line for line in row if line.measure_horizontal_overlap(frame) > 0]
        if inside:
            following = row[row.index(inside[-1]) + 1 :]
            label_count += inside[0] is not row[0] and _is_value(inside[0])
            number_count += bool(following) and _is_value(following[0])
    return max(label_count, number_count) > len(rows) / 3


def _is_value(line: Span) -> bool:
    return is_amount(line.text) or line.text in ("$", "—", "–", "-")
