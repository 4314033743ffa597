"""Loading of one PDF page: its text by writing direction, and whether it needs OCR."""

import re
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise

import pypdfium2 as pdfium

from pkb.common.text.language import HAN
from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.layout.headers_and_footers import MARGIN
from pkb_ingest.parsers.common.layout.line_numbers import remove_line_numbers
from pkb_ingest.parsers.common.layout.text_features import UNSPACED_SCRIPT
from pkb_ingest.parsers.common.layout.text_layer import PageTextLayer, Span, compute_median_size
from pkb_ingest.parsers.pdf.annotations import Annotation, read_annotations, read_strikeout_lines
from pkb_ingest.parsers.pdf.characters import INVALID_CHARACTER, PageCharacters
from pkb_ingest.parsers.pdf.document import convert_pdf_rect
from pkb_ingest.parsers.pdf.drawings import Drawings, read_drawings
from pkb_ingest.parsers.pdf.formulas import find_radical_ends, linearize_formulas
from pkb_ingest.parsers.pdf.fragments import Fragment
from pkb_ingest.parsers.pdf.inline_graphics import create_graphic_markers
from pkb_ingest.parsers.pdf.overlines import OVERLINE, iter_overlined_indexes
from pkb_ingest.parsers.pdf.strikethrough import iter_struck_indexes
from pkb_ingest.parsers.pdf.text import TextExtractor
from pkb_ingest.parsers.pdf.watermarks import remove_watermarks

# With a large image, fewer characters are a stamp or a caption, and the text is in the image.
MIN_TEXT_LENGTH = 200
# Fractions of the page area. An image below the first is a logo; one above the second is a scan
# with a typed label.
MIN_FIGURE_RATIO, MIN_SCAN_RATIO = 0.08, 0.6
# The writing directions with less text than this many others are analyzed without drawings.
MAX_FULL_LAYERS = 4

_LEGIBLE = re.compile(rf"[\da-z{HAN}]|[^\W\x00-\u024f]|[A-Z]{{2,}}")
_FILLER = re.compile(r"[\s._·…—–|=*─-╿-]+")
_ENGLISH = re.compile(r"\b(?:the|and|of|to|in|is|for|with|that)\b")


@dataclass
class Page:
    # The main text first, then one layer for each other writing direction.
    layers: list[PageTextLayer]
    # The boxes of the next three fields are in the coordinates of the displayed page.
    comments: list[Annotation]
    images: list[Box]
    shapes: list[Box]
    # Whether the spans hold glyph codes instead of characters, and whether OCR may find more text.
    is_garbled: bool
    needs_ocr: bool
    # The invisible spans of `main_layer`, if the page is a scan with a hidden text layer.
    ocr_layer_spans: list[Span]

    @property
    def main_layer(self) -> PageTextLayer:
        return self.layers[0]

    def normalize_bbox(self, box: Box) -> tuple[float, float, float, float]:
        return PageTextLayer(self.main_layer.page, 0, []).normalize_bbox(box)


def load_page(document: pdfium.PdfDocument, page_number: int) -> Page:
    with closing(document[page_number - 1]) as page:
        rotation = page.get_rotation()
        unrotated_box = convert_pdf_rect(*page.get_bbox())
        characters = PageCharacters(page)
        if is_garbled := _is_garbled(characters):
            characters.assign_glyph_codes()
        else:
            characters.compose()
        drawings = read_drawings(page)
        fragments = _extract_fragments(page, characters, is_garbled, drawings.rules)
        annotations = list(read_annotations(page))
    fragments = remove_watermarks(fragments, unrotated_box)
    angles = sorted(fragments, key=lambda a: -sum(len(f.text) for f in fragments[a])) or [rotation]
    page_box = unrotated_box.rotate(rotation)
    layers = [
        _create_layer(page_box, rotation, angle, fragments.get(angle, []), drawings)
        for angle in angles[:MAX_FULL_LAYERS]
    ]
    layers += [
        PageTextLayer(page_box, angle - rotation, [*fragments[angle]])
        for angle in angles[MAX_FULL_LAYERS:]
    ]
    for layer in [] if is_garbled else layers[1:MAX_FULL_LAYERS]:
        _move_rotated_cells(layer, layers[0])
    images = [box.rotate(rotation) for box in drawings.images]
    image_ratios = _measure_textless_images(layers[0], images)
    needs_ocr = max(image_ratios, default=0) > MIN_SCAN_RATIO or _has_graphical_text(
        layers, drawings
    )
    hidden_spans: list[Span] = [f for f in fragments.get(angles[0], []) if f.is_ocr_layer]
    em = compute_median_size(layers[0].spans) or 10
    layers[0].spans += [_create_field_span(a, angles[0], em) for a in annotations if a.is_field]
    return Page(
        layers,
        [a._replace(box=a.box.rotate(rotation)) for a in annotations if not a.is_field],
        images,
        [box.rotate(rotation) for box in drawings.shapes],
        is_garbled,
        needs_ocr,
        hidden_spans if 2 * len(hidden_spans) >= len(layers[0].spans) else [],
    )


def _extract_fragments(
    page: pdfium.PdfPage, characters: PageCharacters, is_garbled: bool, rules: list[Box]
) -> dict[int, list[Fragment]]:
    extractor = TextExtractor(page, characters, is_garbled)
    fragments_by_angle = extractor.extract_fragments(rules)
    if _is_vertical(fragments_by_angle.get(0, [])):
        # Vertical lines, ordered from right to left, become horizontal when the page is rotated.
        return extractor.extract_fragments(rules, vertical_angle=270)
    lines = [*rules, *read_strikeout_lines(page)]
    struck_indexes: list[int] = []
    overlined_indexes: set[int] = set()
    radical_ends: list[Box] = []
    for angle in [angle for angle in fragments_by_angle if angle % 90 == 0]:
        fragments, upright_lines = fragments_by_angle[angle], [n.rotate(angle) for n in lines]
        struck_indexes += iter_struck_indexes(characters, fragments, upright_lines, angle)
        overlined_indexes.update(
            iter_overlined_indexes(characters, fragments, upright_lines, angle)
        )
        radical_ends += (end.rotate(-angle) for end in find_radical_ends(fragments, upright_lines))
    if not (struck_indexes or overlined_indexes or radical_ends):
        return fragments_by_angle
    for index in overlined_indexes:
        characters.items[index] += OVERLINE
    # These lines can end in the middle of a fragment, so the fragments are read again.
    extractor.mark_struck(struck_indexes)
    return extractor.extract_fragments(rules + radical_ends)


def _is_vertical(fragments: list[Fragment]) -> bool:
    stacked_count = sum(
        len(first.text) == 1
        and UNSPACED_SCRIPT.match(first.text) is not None
        and abs(first.x - other.x) < first.size / 2
        and 0 < other.y - first.y < 1.4 * first.size
        for first, other in pairwise(fragments)
    )
    return stacked_count > max(5, 0.6 * sum(len(fragment.text) for fragment in fragments))


def _create_layer(
    page_box: Box, rotation: int, angle: int, fragments: list[Fragment], drawings: Drawings
) -> PageTextLayer:
    """Return the layer of the `fragments` that are upright when the page is rotated by `angle`."""

    def rotate(boxes: list[Box]) -> list[Box]:
        return [box.rotate(angle) for box in boxes]

    rules, curves = rotate(drawings.rules), rotate(drawings.curves)
    fragments, rules = linearize_formulas(remove_line_numbers(fragments), rules, curves)
    spans: list[Span] = [*fragments]
    spans += create_graphic_markers(spans, rotate(drawings.images), rotate(drawings.shapes))
    return PageTextLayer(page_box, angle - rotation, spans, rules, rotate(drawings.fills), curves)


def _move_rotated_cells(aside: PageTextLayer, main_layer: PageTextLayer) -> None:
    """Move rotated headers of narrow table columns from `aside` into `main_layer`."""
    vertical_rules = [rule for rule in main_layer.rules if rule.height > rule.width]
    if len(vertical_rules) * len(aside.spans) > 100_000:
        return
    kept, moved = [], []
    for span in aside.spans:
        box, em = span.rotate(main_layer.angle - aside.angle), span.size
        offsets = [w.x - box.x for w in vertical_rules if w.top < box.top and w.bottom > box.bottom]
        if any(-4 * em < gap < 0 for gap in offsets) and any(0 < gap < 4 * em for gap in offsets):
            moved.append(
                Span(box.left, box.bottom - em, box.right, box.bottom, span.text + " ", em)
            )
        else:
            kept.append(span)
    # Otherwise the whole table is rotated, and the rules enclose its header row.
    if len(kept) <= 3 * len(moved):
        main_layer.spans += moved
        aside.spans = kept


def _is_garbled(characters: PageCharacters) -> bool:
    """Return whether the fonts map their glyphs to the wrong characters."""
    page_text = "".join(characters.items)
    text = _FILLER.sub("", page_text[:3000])
    if len(INVALID_CHARACTER.findall(text)) > len(text) / 4:
        return True
    if len(text) > 50 and len(_LEGIBLE.sub("", text)) > 0.7 * len(text):
        return True
    # Old TeX files map no character, yet their codes are ASCII.
    return len(_ENGLISH.findall(page_text)) < 3 and characters.compute_unmapped_ratio() > 0.4


def _measure_textless_images(main_layer: PageTextLayer, images: list[Box]) -> list[float]:
    """Return the page area ratio of each large image that no visible or hidden text overlays."""
    page, ratios = main_layer.page, []
    for image in images:
        ratio = image.width * image.height / (page.width * page.height)
        if ratio > MIN_FIGURE_RATIO and page.contains(image.x, image.y):
            box = image.rotate(main_layer.angle)
            if (
                sum(len(span.text) for span in main_layer.spans if box.contains(span.x, span.y))
                < 20
            ):
                ratios.append(ratio)
    return ratios


def _has_graphical_text(layers: list[PageTextLayer], drawings: Drawings) -> bool:
    """Return whether the page's text may be in an image, or drawn as outlines."""
    page, main_layer = layers[0].page, layers[0]
    frame = page.rotate(main_layer.angle)
    body_half_height = frame.height * (0.5 - MARGIN)
    character_count = sum(
        len(span.text) for span in main_layer.spans if abs(span.y - frame.y) < body_half_height
    )
    if character_count >= MIN_TEXT_LENGTH:
        return False
    ratios = [box.width * box.height / (page.width * page.height) for box in drawings.images]
    if not character_count:
        return sum(ratios) > 0.01 or len(drawings.shapes) > (10 if main_layer.spans else 0)
    # Some scanners store a page in strips.
    is_mostly_image = max(ratios, default=0) > 0.2 or sum(ratios) > 0.6
    return is_mostly_image or len(drawings.shapes) > 100 + 10 * character_count


def _create_field_span(field: Annotation, angle: int, em: float) -> Span:
    """Return the value of `field` as a line at the start of the field's box."""
    box = field.box.rotate(angle)
    y = box.y if box.height < 3 * em else box.top + em
    right = min(box.right, box.left + em * len(field.text))
    return Span(
        box.left + 0.2 * em, y - em / 2, max(right, box.left + em), y + em / 2, field.text, em
    )
