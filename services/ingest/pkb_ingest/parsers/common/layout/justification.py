"""Rejoins the words of justified lines, whose wide spaces look like the gaps between cells."""

from itertools import pairwise

from pkb_ingest.parsers.common.layout.lines import join_spans
from pkb_ingest.parsers.common.layout.text_features import NUMERIC
from pkb_ingest.parsers.common.layout.text_layer import Span

# In ems.
MAX_STRETCHED_SPACE = 6


def join_justified_rows(rows: list[list[Span]]) -> list[list[Span]]:
    """Return `rows` with each row joined that has the margins of an adjacent line of prose."""
    rows = rows.copy()
    pairs = list(pairwise(range(len(rows))))
    for neighbor, index in [*pairs, *((below, above) for above, below in reversed(pairs))]:
        if len(rows[neighbor]) == 1 < len(rows[index]) and _is_justified(
            rows[index], rows[neighbor][0]
        ):
            rows[index] = [join_spans(rows[index])]
    return rows


def _is_justified(row: list[Span], neighbor: Span) -> bool:
    em = neighbor.size
    gaps = [word.left - previous.right for previous, word in pairwise(row)]
    return (
        abs(row[0].y - neighbor.y) < 1.8 * em
        and abs(row[0].left - neighbor.left) < 0.3 * em
        and abs(row[-1].right - neighbor.right) < 0.3 * em
        and max(gaps) < min(MAX_STRETCHED_SPACE * em, 1.5 * min(gaps))
        and sum(bool(NUMERIC.fullmatch(word.text)) for word in row) < len(row) / 2
    )
