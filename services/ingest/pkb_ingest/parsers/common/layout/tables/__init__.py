"""Table detection: from a grid of rules, or from the alignment of the cells."""

from collections.abc import Iterator

from pkb_ingest.parsers.common.layout.contents import count_title_rows, is_table_of_contents
from pkb_ingest.parsers.common.layout.context import PageContext
from pkb_ingest.parsers.common.layout.justification import join_justified_rows
from pkb_ingest.parsers.common.layout.lines import group_rows, join_spans
from pkb_ingest.parsers.common.layout.rules import has_same_extent
from pkb_ingest.parsers.common.layout.tables.aligned import build_aligned_table
from pkb_ingest.parsers.common.layout.tables.cells import TextRow
from pkb_ingest.parsers.common.layout.tables.rows import bound_cells
from pkb_ingest.parsers.common.layout.tables.runs import iter_runs
from pkb_ingest.parsers.common.layout.tables.validation import is_formula
from pkb_ingest.parsers.common.layout.text_layer import ClassifiedText, Element, Span


def extract_aligned_tables(lines: list[Span], context: PageContext) -> Iterator[Element]:
    """Yield the tables in `lines`, which are one column of a page, and the other lines."""
    rows, end = join_justified_rows(group_rows(lines)), 0
    for run in iter_runs(rows, context.rules):
        yield from map(join_spans, rows[end : run.start])
        yield from _convert_run(rows[run], context)
        end = run.stop
    yield from map(join_spans, rows[end:])


def _convert_run(rows: list[TextRow], context: PageContext) -> Iterator[Element]:
    is_ruled = _is_ruled(rows, context)
    if is_table_of_contents(rows, is_ruled):
        title_row_count = count_title_rows(rows)
        yield from map(join_spans, rows[:title_row_count])
        for line in map(join_spans, rows[title_row_count:]):
            text = context.joiner.join([line.text])
            yield ClassifiedText(line.left, line.top, line.right, line.bottom, text, "contents")
    elif len(rows) < 2 or (not is_ruled and is_formula(rows)):
        yield from map(join_spans, rows)
    elif table := build_aligned_table(rows, context, is_ruled):
        yield table
    else:
        yield from _order_side_by_side_text(rows)


def _is_ruled(rows: list[TextRow], context: PageContext) -> bool:
    """Return whether `rows` have rules of one length at their bottom, and at or near their top."""
    box, em = bound_cells(rows), rows[0][0].size
    rules = context.rules.find_separators(box, box.top - 1.5 * em, box.bottom + 1.5 * em)
    return (
        len(rules) > 1
        and rules[0].y < box.y
        and rules[-1].y > rows[-1][0].y
        and has_same_extent(rules[0], rules[-1], em)
    )


def _order_side_by_side_text(rows: list[TextRow]) -> Iterator[Span]:
    """Yield the lines of `rows` column by column if each holds phrases, or else row by row."""
    columns: list[list[Span]] = []
    right = float("-inf")
    for line in sorted((line for row in rows for line in row), key=lambda line: line.left):
        if line.left > right:
            columns.append([])
        columns[-1].append(line)
        right = max(right, line.right)
    column_lines = [[join_spans(row) for row in group_rows(column)] for column in columns]
    has_phrases = all(any(" " in line.text for line in lines) for lines in column_lines)
    if has_phrases and all(len(lines) > 1 for lines in column_lines):
        yield from (line for lines in column_lines for line in lines)
    else:
        yield from map(join_spans, rows)
