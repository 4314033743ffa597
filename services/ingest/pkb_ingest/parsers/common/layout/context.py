"""The page-wide data that the steps of layout analysis share."""

from pkb_ingest.parsers.common.layout.rules import Rules, select_by_y
from pkb_ingest.parsers.common.layout.text_features import LineJoiner
from pkb_ingest.parsers.common.layout.text_layer import PageTextLayer, Span, compute_median_size


class PageContext:
    def __init__(self, layer: PageTextLayer) -> None:
        self.em = compute_median_size(layer.spans)
        self.rules = Rules(layer, self.em)
        self.joiner = LineJoiner([span.text for span in layer.spans])
        self._spans = sorted(layer.spans, key=lambda span: span.y)

    def find_spans(self, line: Span) -> list[Span]:
        """Return the spans whose centre is inside `line`, from left to right."""
        spans = select_by_y(self._spans, line.top, line.bottom)
        return sorted((s for s in spans if line.left <= s.x <= line.right), key=lambda s: s.left)
