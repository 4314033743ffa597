"""Detection of the line numbers in the margin of a manuscript, a bill or a poem."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from pkb_ingest.parsers.common.boxes import Box, compute_bounds
from pkb_ingest.parsers.common.layout.lines import group_lines, group_rows
from pkb_ingest.parsers.common.layout.text_features import is_continuation
from pkb_ingest.parsers.common.layout.text_layer import SIZE_TOLERANCE, Span, compute_median_size

# Every line is numbered, or every fifth or tenth.
STEPS = (1, 5, 10)
# In ems. A narrower line is not wrapped prose.
MIN_PROSE_WIDTH = 14
# In ems. A footnote's number is closer to its text.
MIN_DISTANCE = 0.45
# A sequence this long outside the text needs no evidence from the text.
MIN_RULER_LENGTH = 15
MAX_SEQUENCES = 20


def remove_line_numbers[T: Span](spans: Sequence[T]) -> list[T]:
    numbers = [span for span in spans if len(span.text) < 6 and span.text.isdecimal()]
    sequences = sorted(_iter_sequences(numbers), key=len, reverse=True)[:MAX_SEQUENCES]
    if not sequences:
        return list(spans)
    in_sequence = {number for sequence in sequences for number in sequence}
    lines = group_lines([span for span in spans if span not in in_sequence])
    removed = {n for sequence in sequences if _is_line_numbering(sequence, lines) for n in sequence}
    return [span for span in spans if span not in removed]


def _iter_sequences(numbers: Sequence[Span]) -> Iterator[list[Span]]:
    """Yield the vertically aligned `numbers` that increase by one of STEPS."""
    columns: list[list[Span]] = []
    for number in sorted(numbers, key=lambda span: span.right):
        if columns and number.right - columns[-1][-1].right < 0.7 * number.size:
            columns[-1].append(number)
        else:
            columns.append([number])
    for column in columns:
        column.sort(key=lambda span: span.y)
        for step in STEPS:
            sequence: list[Span] = []
            for number in column:
                if sequence and int(number.text) != int(sequence[-1].text) + step:
                    yield from [sequence] if len(sequence) > 1 else []
                    sequence = []
                if int(number.text) % step == 0:
                    sequence.append(number)
            yield from [sequence] if len(sequence) > 1 else []


def _is_line_numbering(numbers: list[Span], lines: list[Span]) -> bool:
    """Return whether `numbers` count `lines`, and not table rows, list items or footnotes."""
    column = Box(*compute_bounds(numbers))
    level = [line for line in lines if column.top - 2 < line.y < column.bottom + 2]
    if not level or any(line.measure_horizontal_overlap(column) > 0 for line in level):
        return False
    before, after = ([n for n in level if (n.x < column.x) == side] for side in (True, False))
    em, step = compute_median_size(level), int(numbers[1].text) - int(numbers[0].text)
    # The lines on the nearer side, up to the end of their text column.
    side = min(filter(None, (before, after)), key=lambda side: _measure_distance(side, column))
    if (distance := _measure_distance(side, column)) < MIN_DISTANCE * em:
        return False
    max_distance = distance + MIN_PROSE_WIDTH * em
    rows = group_rows(n for n in side if -n.measure_horizontal_overlap(column) < max_distance)
    if sum(len(row) > 1 for row in rows) > len(rows) / 2:
        return False
    is_small = SIZE_TOLERANCE * compute_median_size(numbers) < em
    spacings = [below.y - above.y for above, below in pairwise(numbers)]
    if step > 1:
        expected_count = step * (len(numbers) - 1) + 1
        return abs(len(rows) - expected_count) <= 0.2 * expected_count
    unaligned_count = sum(not any(abs(row[0].y - n.y) < 0.3 * em for row in rows) for n in numbers)
    if len(numbers) >= MIN_RULER_LENGTH and not (before and after):
        # Some templates print evenly spaced numbers, regardless of the lines.
        is_ruler = max(spacings) < 1.1 * min(spacings) and unaligned_count > len(numbers) / 5
        if is_ruler or is_small:
            return True
    # A list item or a footnote that wraps has lines without a number.
    if len(rows) > 1.2 * len(numbers) or (len(numbers) < 3 and not is_small):
        return False
    full_width = max(MIN_PROSE_WIDTH * em, 0.85 * max(row[0].width for row in rows))
    wrapped_count = sum(
        above[0].width > full_width and is_continuation(above[-1], below[0])
        for above, below in pairwise(rows)
    )
    return wrapped_count >= max(1, len(rows) / 6)


def _measure_distance(lines: list[Span], column: Box) -> float:
    return -max(line.measure_horizontal_overlap(column) for line in lines)
