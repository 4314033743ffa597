"""Detection of running headers, footers and page numbers, which repeat in the page margins."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from unicodedata import normalize

from pkb_ingest.parsers.common.layout.lines import group_lines, group_rows
from pkb_ingest.parsers.common.layout.text_features import clean_text, has_sentence_end
from pkb_ingest.parsers.common.layout.text_layer import (
    SIZE_TOLERANCE,
    PageTextLayer,
    Span,
    compute_median_size,
)

# Fractions of the page height. Body text rarely enters MARGIN; TeX headers need WIDE_MARGIN.
MARGIN = 0.075
WIDE_MARGIN = 0.17
MAX_ROWS = 3

_NUMBER = re.compile(r"\d{1,6}")
_PAGE_NUMBER = re.compile(
    r"[-–—·•\[(|]*(?:page|p\.|第)?(?:\d{1,5}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3}))页?"
    r"(?:(?:/|of|[,，/]?共)\d{1,5}页?)?[-–—·•\])|]*"
)
_NUMERAL = re.compile(r"\d{1,5}|[ivx]+")
# A number at either end of a running header, or after the word for page.
_EMBEDDED_PAGE_NUMBER = re.compile(
    r"(?:\bpage|第) ?(\d{1,4})(?: ?(?:/|of) ?\d+| ?页)?|^(\d{1,4})(?= )|(?<= )(\d{1,4})$", re.I
)
_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass
class MarginRow:
    spans: list[Span]
    # The row is a header or footer if a nearby page has a row with one of these signatures.
    signatures: set[str]
    is_page_number: bool = False
    # Small text at the page edge, which must not interrupt the body even if it is kept.
    is_aside: bool = False
    # The Arabic and lowercase Roman numerals that may be the printed page number.
    page_labels: list[str] = field(default_factory=list)
    # The row's text, without a page number that stands apart.
    text: str = ""

    def is_header_or_footer(self, nearby_signatures: Set[str]) -> bool:
        return self.is_page_number or not self.signatures.isdisjoint(nearby_signatures)


def find_margin_rows(layer: PageTextLayer, page_number: int) -> list[MarginRow]:
    """Return the top and bottom rows of `layer` that a gap separates from the body."""
    frame = layer.page.rotate(layer.angle)
    em = compute_median_size(layer.spans)
    rows = group_rows(layer.spans)
    candidates = []
    for side, edge, rows_from_edge in (
        ("head", frame.top, rows),
        ("foot", frame.bottom, rows[::-1]),
    ):
        for is_outermost, row in _iter_separated_rows(rows_from_edge, em):
            edge_distance = abs(row[0].y - edge) / frame.height
            lines = [line.text for line in group_lines(row)]
            cells = ["".join(normalize("NFKC", line).lower().split()) for line in lines]
            text, size = "".join(cells), compute_median_size(row)
            if edge_distance > WIDE_MARGIN:
                continue
            page_labels = [
                c for c in (cells[0], cells[-1]) if _PAGE_NUMBER.fullmatch(c) and is_outermost
            ]
            is_number = bool(
                is_outermost and _PAGE_NUMBER.fullmatch(text) and not _YEAR.match(text)
            )
            is_small = size < 0.95 * em and (is_outermost or not has_sentence_end(text))
            words = "".join(cell for cell in cells if cell not in page_labels)
            kept_lines = [n for n, c in zip(lines, cells, strict=True) if c not in page_labels]
            row_text = "" if is_number else clean_text(" ".join(kept_lines))
            labels = _find_page_labels([text] if is_number else page_labels, row_text)
            create_row = partial(MarginRow, row, page_labels=labels, text=row_text)
            if size > 1.15 * SIZE_TOLERANCE * em:
                # Large text may be a slide title, unless it has a page number on a portrait page.
                if page_labels and words and frame.height > frame.width:
                    candidates.append(create_row({f"{side} {words}"}, is_aside=side == "foot"))
            elif edge_distance < MARGIN or is_small or page_labels or is_number:
                signatures = {
                    signature
                    for part in (words, *page_labels)
                    if part
                    for signature in iter_signatures(part, page_number)
                }
                is_aside = edge_distance < MARGIN and (
                    bool(page_labels) or (is_small and side == "foot")
                )
                candidates.append(
                    create_row(
                        {f"{side} {signature}" for signature in signatures},
                        is_number,
                        is_aside,
                    )
                )
            elif is_outermost and len(rows) > 2 and len(text) < 80 and not has_sentence_end(text):
                # This could be "Question 3" on page 3, so only the exact text is matched.
                candidates.append(MarginRow(row, {f"{side} {text}"}, text=row_text))
    return candidates


def _find_page_labels(page_numbers: list[str], text: str) -> list[str]:
    """Return the numerals of `page_numbers`, such as "page3of9", then those embedded in `text`."""
    labels = [match[0] for number in page_numbers if (match := _NUMERAL.search(number))]
    return labels + ["".join(groups) for groups in _EMBEDDED_PAGE_NUMBER.findall(text)]


def _iter_separated_rows(rows: list[list[Span]], em: float) -> Iterator[tuple[bool, list[Span]]]:
    """Yield (is outermost, row) for each outer row that a clear gap separates from the rest."""
    count = 0
    for index, (row, inner) in enumerate(pairwise(rows[: MAX_ROWS + 1])):
        if abs(inner[0].y - row[0].y) - (inner[0].height + row[0].height) / 2 > 0.7 * em:
            count = index + 1
    for index, row in enumerate(rows[: count or int(len(rows) == 1)]):
        yield index == 0, row


def iter_signatures(text: str, page_number: int) -> Iterator[str]:
    """Yield `text`, then a variant for each number in it, replaced by its offset from the page."""
    if not _PAGE_NUMBER.fullmatch(text):
        yield text
    for match in list(_NUMBER.finditer(text))[:16]:
        yield f"{text[: match.start()]}<{int(match[0]) - page_number}>{text[match.end() :]}"
