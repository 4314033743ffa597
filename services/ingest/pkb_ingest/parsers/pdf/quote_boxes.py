"""Finds the boxes of a quote on a page, by aligning it with the characters of its region."""

import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import closing
from difflib import SequenceMatcher

from pypdfium2 import PdfiumError, PdfPage

from pkb.passage.v1.passage_pb2 import Locator
from pkb_ingest.parsers.common.locators import create_pdf_locator
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.pdf.characters import PageCharacters
from pkb_ingest.parsers.pdf.document import convert_pdf_rect, open_pdf

# Left, top, right, bottom in 0..1.
Bbox = tuple[float, ...]

# The parser rewrites formulas and scripts, so a quote may match only in part.
_MIN_MATCHED_SHARE = 0.6
_MIN_MATCH_LENGTH = 3
_REGION_MARGIN = 0.002


def locate_quote(source: Source, region: Locator, preceding_text: str, quote: str) -> list[Locator]:
    """Return a locator for each printed line of `quote`, or `region` if it is not found there.

    `preceding_text` is the region's text before `quote`.
    """
    preceding_text, quote = _fold_text(preceding_text), _fold_text(quote)
    readings = []
    try:
        with open_pdf(source) as document, closing(document[region.page - 1]) as page:
            rotation = page.get_rotation()
            # PDFium scrambles the order of text that is not upright in the page's rotation.
            for reading_rotation in dict.fromkeys((rotation, 0)):
                page.set_rotation(reading_rotation)
                characters = _read_characters(page, rotation, region.bbox)
                text = "".join(character for character, _ in characters)
                readings.append((text, [box for _, box in characters]))
    except PdfiumError:
        return [region]
    text, boxes = max(readings, key=lambda it: (preceding_text + quote in it[0], quote in it[0]))
    boxes = boxes[slice(*_align_quote(text, preceding_text, quote))]
    locators = []
    # Lines are horizontal or vertical, and the right direction gives fewer of them.
    for line in min(_merge_lines(boxes, axis=1), _merge_lines(boxes, axis=0), key=len):
        locators.append(locator := Locator())
        locator.CopyFrom(region)
        locator.bbox[:] = create_pdf_locator(region.page, line).bbox
    return locators or [region]


def _read_characters(
    page: PdfPage, rotation: int, region: Sequence[float]
) -> list[tuple[str, Bbox]]:
    """Return the folded characters whose centre is in `region`, in PDFium's order."""
    left, top, right, bottom = region
    characters, frame = PageCharacters(page), convert_pdf_rect(*page.get_bbox()).rotate(rotation)
    result: list[tuple[str, Bbox]] = []
    for index, item in enumerate(characters.items):
        if not (folded := _fold_text(item)):
            continue
        box = characters.get_loose_box(index).rotate(rotation)
        x0, x1 = ((x - frame.left) / frame.width for x in (box.left, box.right))
        y0, y1 = ((y - frame.top) / frame.height for y in (box.top, box.bottom))
        if (
            left - _REGION_MARGIN <= (x0 + x1) / 2 <= right + _REGION_MARGIN
            and top - _REGION_MARGIN <= (y0 + y1) / 2 <= bottom + _REGION_MARGIN
        ):
            result += [(character, (x0, y0, x1, y1)) for character in folded]
    return result


def _fold_text(text: str) -> str:
    """Remove what the parser may change: case, accents, spaces, hyphens and control characters."""
    return "".join(
        character
        for character in unicodedata.normalize("NFKD", text).casefold()
        if character != "-" and unicodedata.category(character)[0] not in "CMZ"
    )


def _align_quote(text: str, preceding_text: str, quote: str) -> tuple[int, int]:
    """Return the range of `quote` in `text`, which is empty if too little of it matches."""
    starts = [start for start in range(len(text)) if text.startswith(quote, start)]
    if starts:
        start = min(starts, key=lambda start: abs(start - len(preceding_text)))
        return start, start + len(quote)
    matcher = SequenceMatcher(None, quote, text, autojunk=False)
    anchor = matcher.find_longest_match()
    # A short match far from the longest one is a coincidence.
    matches = [
        match
        for match in matcher.get_matching_blocks()
        if match.size >= _MIN_MATCH_LENGTH
        and abs(match.b - match.a - (anchor.b - anchor.a)) <= len(quote) / 2
    ]
    if sum(match.size for match in matches) < _MIN_MATCHED_SHARE * len(quote):
        return 0, 0
    return matches[0].b, matches[-1].b + matches[-1].size


def _merge_lines(boxes: Iterable[Bbox], axis: int) -> list[Bbox]:
    """Merge consecutive `boxes` that overlap along `axis`: 0 is x, and 1 is y."""
    lines: list[Bbox] = []
    for box in boxes:
        if lines and is_same_line(lines[-1], box, axis):
            line = lines.pop()
            edges = list(zip(line, box, strict=True))
            box = (*map(min, edges[:2]), *map(max, edges[2:]))
        lines.append(box)
    return lines


def is_same_line(first: Sequence[float], second: Sequence[float], axis: int) -> bool:
    overlap = min(first[axis + 2], second[axis + 2]) - max(first[axis], second[axis])
    return overlap >= min(box[axis + 2] - box[axis] for box in (first, second)) / 2
