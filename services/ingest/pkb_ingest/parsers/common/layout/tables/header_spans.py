"""Names the columns of an aligned table: a header cell applies to every column that it spans."""

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.layout.context import PageContext
from pkb_ingest.parsers.common.layout.rules import Rules, select_by_y
from pkb_ingest.parsers.common.layout.tables.cells import Cells, TextRow, is_date
from pkb_ingest.parsers.common.layout.text_layer import Span

# In ems. A line that is closer to the one below it wraps the same name.
MAX_WRAP_GAP = 0.3


def find_nearest_column(columns: list[Box], line: Box) -> int:
    return max(range(len(columns)), key=lambda n: columns[n].measure_horizontal_overlap(line))


def name_columns(header: list[TextRow], columns: list[Box], context: PageContext) -> list[str]:
    """Return the name of each of `columns`: the texts above it in `header`, from top to bottom."""
    names: Cells = [[] for _ in columns]
    spans: dict[Span, range] = {}
    for row in reversed(header):
        centered_spans = _find_centered_spans(row, columns)
        for line, centered in zip(row, centered_spans, strict=True):
            spans[line] = (
                _find_ruled_span(line, row, columns, context.rules)
                or _find_repeated_span(line, row, columns, names)
                or _choose_unruled_span(line, centered, columns, names, spans)
            )
        for line in reversed(row):
            for column in spans[line]:
                names[column].insert(0, line)
    return [context.joiner.join(line.text for line in lines) for lines in names]


def _find_overlapped_columns(columns: list[Box], line: Span) -> range:
    """Return the columns under `line`, or an empty range at the next column if there is none."""
    indexes = [
        index
        for index, column in enumerate(columns)
        if column.measure_horizontal_overlap(line) > min(line.size, column.width, line.width) / 2
    ]
    next_index = sum(column.x < line.x for column in columns)
    return range(indexes[0], indexes[-1] + 1) if indexes else range(next_index, next_index)


def _find_ruled_span(line: Span, row: TextRow, columns: list[Box], rules: Rules) -> range | None:
    """Return the columns that a rule under `line`, or the rules beside it, delimit."""
    extents = [
        (rule.left, rule.right)
        for rule in select_by_y(rules.horizontal, line.y, line.bottom + 0.8 * line.size)
        if rule.left < line.x < rule.right and rule.width > line.width + line.size
    ]
    borders = [rule.x for rule in rules.vertical if rule.top < line.y < rule.bottom]
    left = max((x for x in borders if x < line.x), default=columns[0].left)
    right = min((x for x in borders if x > line.x), default=columns[-1].right)
    if borders and abs((left + right) / 2 - line.x) < 1.5 * line.size:
        extents.append((left, right))
    for left, right in extents:
        indexes = [index for index, column in enumerate(columns) if left < column.x < right]
        is_shared = any(left < other.x < right for other in row if other is not line)
        # A rule that reaches the row labels underlines the whole header row.
        if indexes and not is_shared and (indexes[0] or len(indexes) == 1):
            return range(indexes[0], indexes[-1] + 1)
    return None


def _find_repeated_span(line: Span, row: TextRow, columns: list[Box], names: Cells) -> range | None:
    """Return the group that starts under `line`, if its `names` repeat under a neighbour."""
    texts = [lines[0].text if lines else "" for lines in names]
    starts = [find_nearest_column(columns, other) for other in row]
    index = row.index(line)
    start = starts[index]
    for other in starts[max(index - 1, 0) : index + 2]:
        count = abs(other - start)
        group = texts[start : start + count]
        is_repeated = all(group) and group == texts[other : other + count]
        # A line above the second name of each group belongs to that name alone.
        is_first = texts[: min(start, other)][-1:] != group[-1:] or min(start, other) in starts[1:]
        if count > 1 and len(set(group)) == count and is_repeated and is_first:
            return range(start, start + count)
    return None


def _find_centered_spans(row: TextRow, columns: list[Box]) -> list[range | None]:
    """Return disjoint spans, each centred under a line of `row`, that cover the most columns."""
    # The best score and spans so far, by the first column that is still free.
    states: dict[int, tuple[float, list[range | None]]] = {0: (0, [])}
    overlaps = [_find_overlapped_columns(columns, line) for line in row]
    limits = [*(overlapped.start for overlapped in overlaps[1:]), len(columns)]
    for line, overlapped, limit in zip(row, overlaps, limits, strict=True):
        options = [
            (max(overlapped.stop, free), score, [*spans, None])
            for free, (score, spans) in states.items()
        ]
        for span, span_score in _score_centered_spans(line, overlapped, columns[:limit]):
            if previous := [state for free, state in states.items() if free <= span.start]:
                score, spans = max(previous, key=lambda state: state[0])
                options.append((span.stop, score + span_score, [*spans, span]))
        options.sort(key=lambda option: option[1])
        states = {free: (score, spans) for free, score, spans in options}
    return max(states.values(), key=lambda state: state[0])[1]


def _score_centered_spans(
    line: Span, overlapped: range, columns: list[Box]
) -> list[tuple[range, float]]:
    scored = []
    # The first column holds the row labels, so it belongs to no group.
    for start in range(min(1, overlapped.start), min(overlapped.start + 1, len(columns))):
        for stop in range(max(overlapped.stop, start + 1), len(columns) + 1):
            left, right = columns[start].left, columns[stop - 1].right
            pitch = (right - left) / (stop - start)
            offset = abs((left + right) / 2 - line.x) / max(0.8 * line.size, pitch / 4)
            if offset < 1:
                scored.append((range(start, stop), stop - start - offset / 2))
    return scored


def _choose_unruled_span(
    line: Span, centered: range | None, columns: list[Box], names: Cells, spans: dict[Span, range]
) -> range:
    """Return `centered`, unless `line` is the first line of one name in `names`."""
    overlapped = _find_overlapped_columns(columns, line)
    nearest = find_nearest_column(columns, line)
    lower = names[nearest][0] if names[nearest] else None
    is_tight = lower is not None and _is_stacked_on(line, lower)
    if lower and is_tight and len(spans[lower]) > 1:
        return spans[lower]
    if len(overlapped) != 1:
        return centered or overlapped or range(nearest, nearest + 1)
    if not centered or not all(names[column] for column in centered):
        is_offset = abs(columns[nearest].x - line.x) > max(line.size, columns[nearest].width / 2)
        return centered if centered and is_offset else overlapped
    texts = [" ".join(part.text for part in lines) for lines in names]
    group = texts[centered.start : centered.stop]
    # Names that recur outside the group, or years, are complete without `line`.
    is_complete = all(map(is_date, group)) or all(
        group.count(text) == 1 < texts.count(text) for text in group
    )
    is_wrapped = is_tight or texts[nearest][0].islower() or texts[nearest][0] in "(（"
    return overlapped if is_wrapped and not is_complete else centered


def _is_stacked_on(line: Span, lower: Span) -> bool:
    offset = min(abs(line.left - lower.left), abs(line.x - lower.x), abs(line.right - lower.right))
    return lower.top - line.bottom < MAX_WRAP_GAP * line.size and offset < line.size / 2
