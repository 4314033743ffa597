"""Layout analysis: groups positioned text, from a PDF or from OCR, into paragraphs and tables."""

from collections.abc import Iterator
from itertools import groupby

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.layout.columns import split_regions
from pkb_ingest.parsers.common.layout.context import PageContext
from pkb_ingest.parsers.common.layout.figures import extract_figures
from pkb_ingest.parsers.common.layout.lines import group_lines
from pkb_ingest.parsers.common.layout.paragraphs import group_paragraphs
from pkb_ingest.parsers.common.layout.tables import extract_aligned_tables
from pkb_ingest.parsers.common.layout.tables.frames import extract_framed_tables
from pkb_ingest.parsers.common.layout.tables.grids import extract_ruled_tables
from pkb_ingest.parsers.common.layout.text_features import has_words
from pkb_ingest.parsers.common.layout.text_layer import (
    ClassifiedText,
    Element,
    PageTextLayer,
    Span,
    Table,
)


def analyze_layout(layer: PageTextLayer) -> Iterator[Element]:
    """Yield the paragraphs, tables and figure labels of `layer` in reading order."""
    context = PageContext(layer)
    figures, spans = extract_figures(layer, context)
    tables, spans = extract_ruled_tables(spans, context)
    framed_tables, lines = extract_framed_tables(group_lines(spans), context)
    items: list[Box] = [*lines, *tables, *framed_tables, *figures]
    for region in split_regions(items, context.rules.horizontal):
        column_right = max((item.right for item in region), default=0)
        for are_lines, group in groupby(
            _iter_elements(region, context), lambda element: isinstance(element, Span)
        ):
            if are_lines:
                lines = [element for element in group if isinstance(element, Span)]
                paragraphs = group_paragraphs(lines, column_right, context.joiner)
                yield from (paragraph for paragraph in paragraphs if has_words(paragraph.text))
            else:
                yield from group


def _iter_elements(region: list[Box], context: PageContext) -> Iterator[Element]:
    """Yield the lines, tables and figure labels of `region`, from top to bottom."""
    lines: list[Span] = []
    for item in sorted(region, key=lambda item: item.y):
        if isinstance(item, Span):
            lines.append(item)
        elif isinstance(item, Table | ClassifiedText):
            yield from extract_aligned_tables(lines, context)
            yield item
            lines = []
    yield from extract_aligned_tables(lines, context)
