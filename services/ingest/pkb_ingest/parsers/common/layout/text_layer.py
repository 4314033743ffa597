"""Positioned text on a page. The y axis points down; angles are in degrees, clockwise."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pkb_ingest.parsers.common.boxes import Box

# Font sizes that differ by less than this factor count as equal.
SIZE_TOLERANCE = 1.1


@dataclass(slots=True, eq=False)
class Span(Box):
    """Text in one font: part of a line, a line, or a paragraph."""

    text: str
    size: float
    bold: bool = False
    monospaced: bool = False
    italic: bool = False
    # As 0xRRGGBB.
    color: int = 0


@dataclass(slots=True, eq=False)
class Row(Box):
    # By column. A merged cell is repeated over its span.
    cells: list[str]
    # The columns that repeat the merged cell on their left.
    merged_columns: frozenset[int] = frozenset()


@dataclass(slots=True, eq=False)
class Table(Box):
    rows: list[Row]
    # Whether the layout shows that the first row is a header. If not, only its text can tell.
    has_header: bool = False


@dataclass(slots=True, eq=False)
class ClassifiedText(Box):
    """Text whose role the layout determines, such as a chart's labels or a contents entry."""

    text: str
    role: str


Element = Span | Table | ClassifiedText


@dataclass
class PageTextLayer:
    """The text of a page that has one writing direction, rotated to be upright."""

    # The page as displayed.
    page: Box
    # The rotation from the displayed page to the coordinates of `spans` and `rules`.
    angle: float
    spans: list[Span]
    # Ruling lines, as boxes with zero width or zero height.
    rules: list[Box] = field(default_factory=list)
    # Filled rectangles, such as shaded cells and bars.
    fills: list[Box] = field(default_factory=list)
    # The bounds of curved or diagonal paths, such as plotted lines and pie slices.
    curves: list[Box] = field(default_factory=list)

    def normalize_bbox(self, box: Box) -> tuple[float, float, float, float]:
        """Return `box` in the coordinates of the displayed page, scaled to 0..1."""
        box, page = box.rotate(-self.angle), self.page
        return (
            (box.left - page.left) / page.width,
            (box.top - page.top) / page.height,
            (box.right - page.left) / page.width,
            (box.bottom - page.top) / page.height,
        )


def compute_median_size(spans: Iterable[Span]) -> float:
    """Return the median font size of `spans`, weighted by character count."""
    ordered = sorted((span.size, len(span.text)) for span in spans)
    remaining = sum(count for _, count in ordered) / 2
    for size, count in ordered:
        remaining -= count
        if remaining <= 0:
            return size
    return 0
