"""Spans with the details that formulas, strikethrough and watermarks are detected from."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from pkb_ingest.parsers.common.layout.text_layer import Span

# Marks content that is displayed but cannot be read.
UNREADABLE = "[unreadable]"
# In ems: the extent of a span around its baseline, and the height of fraction bars above it.
ASCENT, DESCENT, MATH_AXIS = 0.85, 0.2, 0.25

_get_baseline = attrgetter("baseline")


@dataclass(slots=True, eq=False, kw_only=True)
class Fragment(Span):
    """Adjacent characters on one baseline."""

    # The vertical extent of the glyphs, which exceeds the box for a fraction or a large operator.
    ink_top: float
    ink_bottom: float
    # The range of character indexes on the page.
    indexes: range
    # False if the size and the baseline are estimates, as in an OCR layer.
    is_exact: bool
    # Whether this is one large operator, radical sign or tall delimiter.
    is_large_symbol: bool = False
    is_faint: bool = False
    is_ocr_layer: bool = False

    @property
    def baseline(self) -> float:
        return self.bottom - DESCENT * self.size

    def set_baseline(self, baseline: float) -> None:
        self.top, self.bottom = baseline - ASCENT * self.size, baseline + DESCENT * self.size


class BaselineIndex:
    """Fragments, sorted by baseline."""

    def __init__(self, fragments: Iterable[Fragment]) -> None:
        self.fragments = sorted(fragments, key=_get_baseline)

    def find(self, top: float, bottom: float) -> list[Fragment]:
        """Return the fragments whose baseline is between `top` and `bottom`."""
        start = bisect_left(self.fragments, top, key=_get_baseline)
        return self.fragments[start : bisect_right(self.fragments, bottom, key=_get_baseline)]

    def replace(self, parts: Iterable[Fragment], merged: Fragment) -> None:
        removed = set(parts)
        self.fragments = [fragment for fragment in self.fragments if fragment not in removed]
        insort(self.fragments, merged, key=_get_baseline)
