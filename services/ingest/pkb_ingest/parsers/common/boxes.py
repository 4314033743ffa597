"""Axis-aligned boxes on a page or slide. The y axis points down; angles are clockwise degrees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(slots=True, eq=False)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    def intersects(self, other: Box, margin: float = 0) -> bool:
        """Return whether `other` is at most `margin` away on both axes."""
        return (
            self.left - margin <= other.right
            and other.left <= self.right + margin
            and self.top - margin <= other.bottom
            and other.top <= self.bottom + margin
        )

    def overlaps(self, other: Box) -> bool:
        """Unlike `intersects`, return False if `other` only touches this box."""
        return (
            self.left < other.right
            and other.left < self.right
            and self.top < other.bottom
            and other.top < self.bottom
        )

    def measure_alignment_offset(self, other: Box) -> float:
        """Return the distance between the left edges or between the centres, whichever is less."""
        return min(abs(self.left - other.left), abs(self.x - other.x))

    def measure_horizontal_overlap(self, other: Box) -> float:
        """Return the width shared with `other`, or the negated width of the gap to it."""
        return min(self.right, other.right) - max(self.left, other.left)

    def is_on_same_row(self, other: Box) -> bool:
        overlap = min(self.bottom, other.bottom) - max(self.top, other.top)
        return 2 * overlap > min(self.bottom - self.top, other.bottom - other.top)

    def rotate(self, angle: float) -> Box:
        """Return the bounding box of this box after rotating it by `angle` about the origin."""
        if not angle % 360:
            return self
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        x, y = self.x * cos - self.y * sin, self.x * sin + self.y * cos
        half_width = (abs(self.width * cos) + abs(self.height * sin)) / 2
        half_height = (abs(self.width * sin) + abs(self.height * cos)) / 2
        return Box(x - half_width, y - half_height, x + half_width, y + half_height)


# The bounds of a shape whose position is unknown.
UNBOUNDED = Box(-math.inf, -math.inf, math.inf, math.inf)


def compute_bounds(boxes: Sequence[Box]) -> tuple[float, float, float, float]:
    return (
        min([box.left for box in boxes]),
        min([box.top for box in boxes]),
        max([box.right for box in boxes]),
        max([box.bottom for box in boxes]),
    )
