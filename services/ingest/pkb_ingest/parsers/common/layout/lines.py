"""Grouping of spans into lines, and of lines into rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from pkb_ingest.parsers.common.boxes import Box, compute_bounds
from pkb_ingest.parsers.common.layout.text_features import BULLET, UNSPACED_SCRIPT
from pkb_ingest.parsers.common.layout.text_layer import Span, compute_median_size

# In ems. A wider gap may be a gutter, or the space between two cells.
WORD_GAP = 0.8
BULLET_GAP = 3


def group_lines(spans: Sequence[Span]) -> list[Span]:
    """Join horizontally adjacent `spans` into lines, regardless of their drawing order."""
    band_height = compute_median_size(spans) or 1
    lines: list[list[Span]] = []
    lines_by_band: defaultdict[int, dict[int, list[Span]]] = defaultdict(dict)
    for span in sorted(spans, key=lambda span: span.left):
        band = int(span.y // band_height)
        candidates = (
            line
            for h in (band, band - 1, band + 1)
            for line in _prune_lines(lines_by_band[h], span)
        )
        line = next((line for line in candidates if _can_extend_line(line, span)), None)
        if line is None:
            lines.append(line := [span])
        elif remainder := _strip_duplicate(line[-1], span):
            line.append(remainder)
        lines_by_band[band][id(line)] = line
    return [join_spans(line) for line in lines]


def _strip_duplicate(last: Span, span: Span) -> Span | None:
    """Return the part of `span` that does not duplicate `last`, or None.

    Text is drawn twice to simulate bold or a shadow, and not always in the same segments.
    """
    overlap = min(last.right, span.right) - span.left
    if overlap < 0.6 * min(span.size, span.width):
        return span
    if span.right < last.right + 0.2 * span.size:
        return None if span.text in last.text else span
    expected = len(span.text) * overlap / span.width
    counts = range(max(1, int(0.6 * expected)), min(len(span.text), int(1.5 * expected) + 2))
    count = next((n for n in reversed(counts) if last.text.endswith(span.text[:n])), 0)
    return replace(span, left=last.right, text=span.text[count:]) if count else span


def _prune_lines(lines: dict[int, list[Span]], span: Span) -> Iterable[list[Span]]:
    """Return `lines` after evicting those that end too far left of `span`, to keep time linear."""
    for key, line in list(lines.items()):
        if span.left - line[-1].right > BULLET_GAP * line[-1].size:
            del lines[key]
    return lines.values()


def _can_extend_line(line: list[Span], span: Span) -> bool:
    last = line[-1]
    if not last.is_on_same_row(span):
        return False
    gap = span.left - last.right
    if len(line) == 1 and BULLET.fullmatch(last.text) and span.text[0].isalpha():
        return last.text not in "-–" or gap < 2 * span.size
    # Overprinted text, such as a watermark, is not part of the line.
    if gap < -span.size and max(last.size, span.size) > 1.6 * min(last.size, span.size):
        return False
    return gap < WORD_GAP * min(last.size, span.size)


def join_spans(spans: Sequence[Span]) -> Span:
    """Join `spans`, which are in one row and sorted from left to right, into one span."""
    if len(spans) == 1:
        return spans[0]
    parts = [spans[0].text]
    for previous, span in pairwise(spans):
        unspaced = UNSPACED_SCRIPT.match(previous.text[-1]) or UNSPACED_SCRIPT.match(span.text[0])
        min_space_gap = (0.6 if unspaced else 0.15) * span.size
        parts.append(" " + span.text if span.left - previous.right > min_space_gap else span.text)
    widest = max(spans, key=lambda span: span.width)
    words = [span for span in spans if len(span.text) > 1] or spans
    left, _, right, _ = compute_bounds(spans)
    return replace(
        widest,
        left=left,
        right=right,
        text="".join(parts),
        bold=all(span.bold for span in words),
        monospaced=all(span.monospaced for span in words),
        italic=all(span.italic for span in words),
    )


def group_rows(lines: Iterable[Span]) -> list[list[Span]]:
    """Group `lines` into rows, sorted from top to bottom and each from left to right."""
    rows: list[list[Span]] = []
    widest: Box | None = None
    for line in sorted(lines, key=lambda line: line.top + line.bottom):
        if widest and widest.is_on_same_row(line) and not _is_stacked(widest, line):
            rows[-1].append(line)
            widest = line if line.width > widest.width else widest
        else:
            rows.append([line])
            widest = line
    return [sorted(row, key=lambda line: line.left) for row in rows]


def _is_stacked(first: Box, other: Box) -> bool:
    return first.measure_horizontal_overlap(other) > 3 * max(first.height, other.height)
