"""Reading order: splits a page along its gutters into single-column regions."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pkb_ingest.parsers.common.boxes import Box, compute_bounds
from pkb_ingest.parsers.common.layout.lines import group_rows
from pkb_ingest.parsers.common.layout.tables.cells import is_amount
from pkb_ingest.parsers.common.layout.text_features import (
    BULLET,
    NUMERIC,
    is_continuation,
    is_list_label,
)
from pkb_ingest.parsers.common.layout.text_layer import Span, compute_median_size

# In ems. A narrower line is more likely a table cell than prose.
MIN_PROSE_WIDTH = 9
# These two limits bound the run time on a page of scattered labels.
MAX_EDGES = 16
MAX_DEPTH = 12


def split_regions(items: list[Box], rules: Sequence[Box], depth: int = 0) -> Iterator[list[Box]]:
    """Yield regions in reading order. Any of the horizontal `rules` ends a gutter it crosses."""
    cut = _find_tallest_cut(items, rules) if depth < MAX_DEPTH else None
    if cut is None:
        yield items
        return
    left, right = cut
    # Text above the right column may be the end of a full-width paragraph.
    top = min(item.top for item in right)
    left = [item for item in left if item.bottom > top]
    in_columns = {*left, *right}
    above = [item for item in items if item not in in_columns and item.y < top]
    below = [item for item in items if item not in in_columns and item.y >= top]
    for part in (above, left, right, below):
        if part:
            yield from split_regions(part, rules, depth + 1)


def _find_tallest_cut(items: list[Box], rules: Sequence[Box]) -> tuple[list[Box], list[Box]] | None:
    em = compute_median_size(item for item in items if isinstance(item, Span))
    if not em:
        return None
    cuts = [
        cut for edge in _find_column_edges(items, em) for cut in _iter_cuts(edge, items, rules, em)
    ]
    cuts.sort(key=lambda cut: -min(_measure_height(cut[0]), _measure_height(cut[1])))
    for left, right in cuts:
        if _lacks_row_labels(_filter_spans(right), _filter_spans(left)):
            continue
        are_separate_tables = _has_own_rules(left, rules, em) and _has_own_rules(right, rules, em)
        if are_separate_tables or _is_column_pair(_filter_spans(left), _filter_spans(right)):
            return left, right
    return None


def _lacks_row_labels(right: list[Span], left: list[Span]) -> bool:
    """Return whether `right` is only numbers, in rows that start in `left`."""
    rows = group_rows(right)
    number_count = sum(
        all(is_amount(line.text) or len(line.text) < 2 for line in row) for row in rows
    )
    return (
        bool(left)
        and number_count > max(1, 0.6 * len(rows))
        and _compute_aligned_ratio(right, left) > 0.6
    )


def _has_own_rules(side: list[Box], rules: Sequence[Box], em: float) -> bool:
    """Return whether `side` is a separate table, with rules that match its width."""
    box = Box(*compute_bounds(side))
    rule_count = sum(
        abs(rule.left - box.left) < 2 * em
        and abs(rule.right - box.right) < 2 * em
        and box.top - em < rule.top < box.bottom + em
        for rule in rules
    )
    return rule_count > 1 and box.width > 2 * MIN_PROSE_WIDTH * em


def _find_column_edges(items: list[Box], em: float) -> list[float]:
    """Return candidate column starts: the left edges that the most text shares."""
    min_right = min(item.right for item in items)
    starts: defaultdict[int, list[Box]] = defaultdict(list)
    for item in items:
        if item.left > min_right:
            starts[int(item.left // em)].append(item)
    groups = sorted(starts.values(), key=lambda group: -sum(item.width for item in group))
    return sorted(min(item.left for item in group) for group in groups[:MAX_EDGES])


def _iter_cuts(
    edge: float, items: list[Box], rules: Sequence[Box], em: float
) -> Iterator[tuple[list[Box], list[Box]]]:
    """Yield the items left and right of `edge`, for each y range in which nothing crosses it."""
    gutter_left = edge - 0.3 * em
    crossings = [item.y for item in items if item.left < edge and item.right > gutter_left]
    crossings += [rule.top for rule in rules if rule.left < edge - 3 * em < edge + em < rule.right]
    crossings.sort()
    bands: defaultdict[int, tuple[list[Box], list[Box]]] = defaultdict(lambda: ([], []))
    for item in items:
        if item.left >= edge or item.right <= gutter_left:
            bands[bisect_right(crossings, item.y)][item.left >= edge].append(item)
    for left, right in bands.values():
        if (
            left
            and right
            and _is_top_above_bottom(left, right)
            and _is_top_above_bottom(right, left)
        ):
            yield left, right


def _is_top_above_bottom(items: list[Box], other: list[Box]) -> bool:
    return min(item.top for item in items) < max(item.bottom for item in other)


def _measure_height(items: list[Box]) -> float:
    return max(item.bottom for item in items) - min(item.top for item in items)


def _filter_spans(items: list[Box]) -> list[Span]:
    return [item for item in items if isinstance(item, Span)]


def _is_column_pair(left: list[Span], right: list[Span]) -> bool:
    """Return whether `left` and `right` are read in sequence, not row by row like a table."""
    if not left or not right:
        return True  # A ruled table or a figure next to text.
    if min(len(left), len(right)) > 1 and _is_prose(left) and _is_prose(right):
        return True
    if _has_shared_numeric_rows(left, right):
        return False
    for text, neighbors in ((left, right), (right, left)):
        if _is_running_text(text) and not _is_label_column(neighbors, text):
            return True
    sparser, denser = sorted((left, right), key=len)
    wide = all(map(_is_text_block, (left, right)))
    is_numeric = any(
        sum(bool(NUMERIC.fullmatch(line.text)) for line in side) > 0.7 * len(side)
        for side in (left, right)
    )
    return (
        wide
        and not is_numeric
        and len(sparser) > 3
        and _compute_aligned_ratio(sparser, denser) < 0.4
    )


def _is_text_block(lines: list[Span]) -> bool:
    """Return whether `lines` are as wide as prose together, and are not a table's value columns."""
    if Box(*compute_bounds(lines)).width <= MIN_PROSE_WIDTH * lines[0].size:
        return False
    wide_count = sum(map(_is_wide, lines))
    if not wide_count and len(lines) > 2 * len(group_rows(lines)):
        return False
    return sum(bool(NUMERIC.fullmatch(line.text)) for line in lines) <= max(1, 2 * wide_count)


def _has_shared_numeric_rows(left: list[Span], right: list[Span]) -> bool:
    """Return whether the sparser side's lines are in multi-cell rows with a numeric cell."""
    sparser = set(left if len(left) <= len(right) else right)
    rows = [row for row in group_rows(left + right) if not sparser.isdisjoint(row)]
    tabular_count = sum(
        len(row) > 2
        and sum(map(_is_wide, row)) < 2
        and not sparser.issuperset(row)
        and any(NUMERIC.fullmatch(line.text) for line in row)
        for row in rows
    )
    return tabular_count > max(3, 0.9 * len(rows))


def _is_wide(line: Span) -> bool:
    return line.width > MIN_PROSE_WIDTH * line.size


def _is_prose(lines: list[Span]) -> bool:
    lines = [line for line in lines if not is_list_label(line.text)]
    prose_count = sum(_is_wide(line) or BULLET.match(line.text) is not None for line in lines)
    return prose_count > 0.66 * len(lines)


def _is_running_text(lines: list[Span]) -> bool:
    """Return whether sentences continue across `lines`."""
    wide = [line for line in lines if _is_wide(line)]
    wide.sort(key=lambda line: (line.right // (MIN_PROSE_WIDTH * line.size), line.top))
    continuation_count = sum(
        _is_adjacent_continuation(line, next_line) for line, next_line in pairwise(wide)
    )
    return continuation_count >= max(2, len(wide) / 5)


def _is_adjacent_continuation(line: Span, next_line: Span) -> bool:
    return 0 < next_line.top - line.top < 2.5 * line.size and is_continuation(line, next_line)


def _is_label_column(lines: list[Span], text: list[Span]) -> bool:
    """Return whether `lines` are terms, numbers or cells that each belong to a line of `text`."""
    if all(line.text.isdigit() for line in lines) and len(lines) > max(9, 0.8 * len(text)):
        return False  # A manuscript's line numbers.
    if all(is_list_label(line.text) for line in lines):
        return True
    rows = [row[0] for row in group_rows(text)]
    within_sentences = [
        row for above, row in pairwise(rows) if _is_adjacent_continuation(above, row)
    ]
    if within_sentences and _compute_aligned_ratio(lines, within_sentences) > 0.4:
        return False  # Margin notes.
    return (
        not _is_running_text(lines)
        and not _is_prose(lines)
        and _compute_aligned_ratio(lines, text) > 0.7
    )


def _compute_aligned_ratio(lines: list[Span], others: list[Span]) -> float:
    y_centers = sorted(other.y for other in others)
    rows = [row[0] for row in group_rows(lines)]
    aligned_count = sum(
        bisect_right(y_centers, row.y + 0.2 * row.size)
        > bisect_right(y_centers, row.y - 0.2 * row.size)
        for row in rows
    )
    return aligned_count / len(rows)
