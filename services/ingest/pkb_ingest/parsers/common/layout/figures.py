"""Detection of charts and diagrams, whose labels are neither sentences nor table cells."""

from collections import defaultdict
from collections.abc import Iterator

from pkb_ingest.parsers.common.boxes import Box, compute_bounds
from pkb_ingest.parsers.common.layout.captions import is_caption_or_note
from pkb_ingest.parsers.common.layout.context import PageContext
from pkb_ingest.parsers.common.layout.lines import group_lines, group_rows
from pkb_ingest.parsers.common.layout.rules import MAX_RULES, has_same_extent
from pkb_ingest.parsers.common.layout.text_features import NUMERIC, is_continuation
from pkb_ingest.parsers.common.layout.text_layer import (
    ClassifiedText,
    PageTextLayer,
    Span,
    compute_median_size,
)

# In ems: the distance between the marks of one figure, and between a figure and its labels.
MAX_MARK_DISTANCE = 2
MAX_LABEL_DISTANCE = 1.5
# In ems. A smaller drawing is an icon or a logo.
MIN_FIGURE_SIZE = 4
MIN_PROSE_WIDTH = 14
# Text covers more of the area of a table or a panel.
MAX_TEXT_COVERAGE = 0.2
MAX_FIGURES = 24


def extract_figures(
    layer: PageTextLayer, context: PageContext
) -> tuple[list[ClassifiedText], list[Span]]:
    """Return the labels of each figure in `layer`, and the spans outside the figures."""
    em, frame = context.em, layer.page.rotate(layer.angle)
    bar_groups = list(_iter_bar_groups(layer.fills, em))
    curves = [curve for curve in layer.curves if _is_plot_mark(curve, frame, em)]
    areas = [
        _add_axes(cluster, context)
        for cluster in _cluster_marks(bar_groups + curves, MAX_MARK_DISTANCE * em)
        if min(cluster.width, cluster.height) > MIN_FIGURE_SIZE * em
    ]
    if not areas:
        return [], layer.spans
    lines = group_lines(layer.spans)
    prose = _find_prose(lines)
    figures, remaining = [], dict.fromkeys(layer.spans)
    for area in _cluster_marks(areas, 0)[:MAX_FIGURES]:
        inside = [line for line in lines if area.contains(line.x, line.y)]
        text_area = sum(line.width * line.height for line in inside)
        if len(prose.intersection(inside)) > 2 or (
            text_area > MAX_TEXT_COVERAGE * area.width * area.height
        ):
            continue
        labels = _collect_labels(area, [line for line in lines if line not in prose], em)
        spans = {s: None for line in labels for s in context.find_spans(line) if s in remaining}
        number_count = sum(bool(NUMERIC.fullmatch(line.text)) for line in labels)
        is_diagram = len(inside) > 3 and sum(area.intersects(curve) for curve in curves) > 2
        if len(spans) > 2 and (number_count > 2 or is_diagram):
            text = _join_labels(group_lines(list(spans)), context)
            figures.append(ClassifiedText(*compute_bounds(list(spans)), text, "caption"))
            remaining = {span: None for span in remaining if span not in spans}
    return figures, list(remaining)


def _is_plot_mark(curve: Box, frame: Box, em: float) -> bool:
    """Return False for a glyph, an icon, or a decoration that reaches the edge of the page."""
    interior = Box(frame.left + em, frame.top + em, frame.right - em, frame.bottom - em)
    return (
        max(curve.width, curve.height) > 2.5 * em
        and interior.contains(curve.left, curve.top)
        and interior.contains(curve.right, curve.bottom)
    )


def _iter_bar_groups(fills: list[Box], em: float) -> Iterator[Box]:
    """Yield the bounds of fills that share a baseline and a thickness, but differ in length."""
    groups: defaultdict[tuple[bool, int, int], list[Box]] = defaultdict(list)
    for fill in fills:
        groups[True, round(fill.bottom), round(fill.width)].append(fill)
        groups[False, round(fill.left), round(fill.height)].append(fill)
    for (is_vertical, _, thickness), group in groups.items():
        if len(group) < 3 or thickness > 8 * em:
            continue
        for series in _split_series(group, is_vertical, max(5 * thickness, 6 * em)):
            lengths = {round((bar.height if is_vertical else bar.width) / 2) for bar in series}
            positions = {round(bar.x if is_vertical else bar.y) for bar in series}
            # The shaded cells of a table's column have few distinct widths.
            if min(len(lengths), len(positions)) > max(2, len(series) / 3):
                yield Box(*compute_bounds(series))


def _split_series(bars: list[Box], is_vertical: bool, max_gap: float) -> list[list[Box]]:
    series: list[list[Box]] = []
    for bar in sorted(bars, key=lambda bar: bar.x if is_vertical else bar.y):
        if not series or not series[-1][-1].intersects(bar, max_gap):
            series.append([])
        series[-1].append(bar)
    return series


def _cluster_marks(marks: list[Box], max_distance: float) -> list[Box]:
    clusters: list[Box] = []
    for mark in sorted(marks, key=lambda mark: -mark.width * mark.height)[:MAX_RULES]:
        neighbors = [cluster for cluster in clusters if cluster.intersects(mark, max_distance)]
        clusters = [cluster for cluster in clusters if cluster not in neighbors]
        clusters.append(Box(*compute_bounds([mark, *neighbors])))
    return clusters


def _add_axes(area: Box, context: PageContext) -> Box:
    """Return `area` extended by the axes that touch it, and by their parallel grid lines."""
    em, rules = context.em, context.rules
    axes = [
        rule
        for rule in rules.horizontal + rules.vertical
        if rule.intersects(area, em / 2)
        and rule.width < 2 * area.width
        and rule.height < 2 * area.height
    ]
    area = Box(*compute_bounds([area, *axes]))
    if axis := max(axes, key=lambda rule: rule.width, default=None):
        for rule in reversed(rules.horizontal):
            if 0 < area.top - rule.y < 4 * em and has_same_extent(rule, axis, em / 3):
                area.top = rule.y
    return area


def _find_prose(lines: list[Span]) -> set[Span]:
    """Return the long lines and captions, and the lines that continue them."""
    prose: set[Span] = set()
    previous: list[Span] = []
    for line in sorted(lines, key=lambda line: line.y):
        previous = [above for above in previous if line.top - above.bottom < 0.8 * above.size]
        is_long = line.width > MIN_PROSE_WIDTH * line.size and not NUMERIC.fullmatch(line.text)
        if (
            is_long
            or is_caption_or_note(line.text)
            or any(_is_next_line(above, line) for above in previous)
        ):
            prose.add(line)
            previous.append(line)
    return prose


def _is_next_line(above: Span, line: Span) -> bool:
    is_aligned = above.measure_alignment_offset(line) < line.size / 2
    return (
        abs(above.size - line.size) < 0.2
        and above.measure_horizontal_overlap(line) > 0
        and (is_aligned or is_continuation(above, line))
    )


def _collect_labels(area: Box, lines: list[Span], em: float) -> list[Span]:
    """Return the `lines` in `area`, then the ticks, axis titles and legends around it."""
    labels: list[Span] = []
    for _ in range(3):
        nearby = [line for line in lines if area.intersects(line, MAX_LABEL_DISTANCE * em)]
        max_size = 1.25 * compute_median_size(labels or nearby)
        labels = [
            line
            for line in nearby
            if line.size <= max_size
            or area.contains(line.x, line.y)
            or NUMERIC.fullmatch(line.text)
        ]
        area = Box(*compute_bounds([area, *labels]))
    return labels


def _join_labels(lines: list[Span], context: PageContext) -> str:
    """Return one label per line of text. The lines of a wrapped label are joined."""
    labels: list[list[Span]] = []
    wrappable: list[list[Span]] = []
    for line in (line for row in group_rows(lines) for line in row):
        wrappable = [label for label in wrappable if line.top - label[-1].bottom < 0.3 * line.size]
        is_number = NUMERIC.fullmatch(line.text)
        label = next((label for label in wrappable if _is_next_line(label[-1], line)), None)
        if label and not is_number:
            label.append(line)
        else:
            labels.append([line])
            wrappable += [] if is_number else labels[-1:]
    return "\n".join(context.joiner.join(line.text for line in label) for label in labels)
