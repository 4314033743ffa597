"""The ruling lines of a page, with collinear segments merged."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.layout.text_layer import PageTextLayer

# A higher count indicates a drawing, and is too slow to compare pairwise.
MAX_RULES = 500


class Rules:
    def __init__(self, layer: PageTextLayer, em: float) -> None:
        self.tolerance = tolerance = em / 3
        horizontal = [rule for rule in layer.rules if rule.width >= rule.height]
        vertical = [_transpose_box(rule) for rule in layer.rules if rule.width < rule.height]
        # Each list is sorted by the coordinate that is constant along a rule.
        self.horizontal = _merge_collinear(horizontal, tolerance)
        self.vertical = [_transpose_box(rule) for rule in _merge_collinear(vertical, tolerance)]
        edges = [
            Box(fill.left, y, fill.right, y)
            for fill in _select_row_fills(layer.fills, em)
            for y in (fill.top, fill.bottom)
        ]
        # Whatever may separate rows: horizontal rules and the edges of shaded cells.
        self.separators = _merge_collinear(horizontal + edges, tolerance)

    def find_separators(self, box: Box, top: float, bottom: float) -> list[Box]:
        """Return the separators between `top` and `bottom` that cover most of `box`'s width."""
        return [
            rule
            for rule in select_by_y(self.separators, top, bottom)
            if rule.measure_horizontal_overlap(box) > 0.85 * box.width
        ]


def select_by_y[T: Box](boxes: Sequence[T], top: float, bottom: float) -> Sequence[T]:
    """Return the items of `boxes`, which is sorted by y, from `top` to `bottom`."""
    start = bisect_left(boxes, top, key=lambda box: box.y)
    return boxes[start : bisect_right(boxes, bottom, key=lambda box: box.y)]


def has_same_extent(first: Box, other: Box, tolerance: float) -> bool:
    return abs(first.left - other.left) < tolerance and abs(first.right - other.right) < tolerance


def deduplicate_coordinates(values: Iterable[float], tolerance: float) -> list[float]:
    distinct: list[float] = []
    for value in sorted(values):
        if not distinct or value - distinct[-1] > tolerance:
            distinct.append(value)
    return distinct


def _select_row_fills(fills: list[Box], em: float) -> list[Box]:
    """Return `fills` without panels, and without the line shading that Word adds inside a cell."""
    fills = sorted((f for f in fills if 0.8 * em < f.height < 12 * em), key=lambda f: f.y)
    if len(fills) > MAX_RULES:
        return []
    return [
        fill
        for fill in fills
        if not any(
            other.top - 1 < fill.top
            and fill.bottom < other.bottom + 1
            and other.height > fill.height + 1
            and has_same_extent(fill, other, 1.5 * em)
            for other in select_by_y(fills, fill.y - 6 * em, fill.y + 6 * em)
        )
    ]


def _transpose_box(box: Box) -> Box:
    return Box(box.top, box.left, box.bottom, box.right)


def _merge_collinear(rules: list[Box], tolerance: float) -> list[Box]:
    levels = deduplicate_coordinates((rule.y for rule in rules), tolerance)
    merged: list[Box] = []
    for y, left, right in sorted(
        (levels[bisect_right(levels, rule.y) - 1], rule.left, rule.right) for rule in rules
    ):
        if merged and merged[-1].top == y and left <= merged[-1].right + tolerance:
            merged[-1].right = max(merged[-1].right, right)
        else:
            merged.append(Box(left, y, right, y))
    return [rule for rule in merged if rule.width > 2 * tolerance]
