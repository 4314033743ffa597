"""Figure detection on a page, and captioning by the vision service."""

from collections.abc import Iterator, Sequence

import pypdfium2 as pdfium

from pkb_ingest.parsers.common.boxes import Box, compute_bounds
from pkb_ingest.parsers.common.layout.text_features import is_chinese
from pkb_ingest.parsers.common.layout.text_layer import PageTextLayer
from pkb_ingest.parsers.common.source import ParserOptions
from pkb_ingest.parsers.pdf.document import render_for_ocr
from pkb_ingest.parsers.pdf.page import Page
from pkb_ingest.parsers.remote import vision

# Fractions of the page area. A smaller image is a logo; a larger one is a background or a scan.
MIN_AREA_RATIO, MAX_AREA_RATIO = 0.03, 0.85
MAX_FIGURES_PER_PAGE = 4
# In points. Shapes within this distance belong to one drawing.
MAX_SHAPE_DISTANCE = 15
MIN_SHAPES_PER_DRAWING = 6


def caption_figures(
    document: pdfium.PdfDocument, page_number: int, page: Page, options: ParserOptions
) -> list[tuple[str, Sequence[float]]] | None:
    """Return each figure's caption and bbox, or None if the vision service is unavailable."""
    if not (figures := _find_figures(page)):
        return []
    image = render_for_ocr(document, page_number)
    prefer_chinese = is_chinese("".join(span.text for span in page.main_layer.spans))
    captions: list[tuple[str, Sequence[float]]] = []
    for bbox in map(page.normalize_bbox, figures):
        left, top, right, bottom = (min(1, max(0, edge)) for edge in bbox)
        width, height = image.size
        cropped = image.crop((left * width, top * height, right * width, bottom * height))
        if (text := vision.request_caption(cropped, options, prefer_chinese)) is None:
            return None
        captions.append((text, bbox))
    return captions


def _find_figures(page: Page) -> list[Box]:
    area = page.main_layer.page.width * page.main_layer.page.height
    drawings = _cluster_shapes(
        [box for box in page.shapes if box.width * box.height < MAX_AREA_RATIO * area]
    )
    # Shaded cells and panels are shapes too, but they are mostly covered by text.
    boxes = [
        *page.images,
        *(box for box in drawings if _compute_text_coverage(page.main_layer, box) < 0.15),
    ]
    boxes = [box for box in boxes if page.main_layer.page.contains(box.x, box.y)]
    boxes = [
        box for box in boxes if MIN_AREA_RATIO < box.width * box.height / area < MAX_AREA_RATIO
    ]
    largest = sorted(boxes, key=lambda box: -box.width * box.height)[:MAX_FIGURES_PER_PAGE]
    return sorted(largest, key=lambda box: box.top)


def _cluster_shapes(shapes: list[Box]) -> Iterator[Box]:
    groups: list[tuple[Box, int]] = []
    for shape in shapes[:2000]:
        neighbors = [group for group in groups if group[0].intersects(shape, MAX_SHAPE_DISTANCE)]
        groups = [group for group in groups if group not in neighbors]
        bounds = Box(*compute_bounds([shape, *(box for box, _ in neighbors)]))
        groups.append((bounds, 1 + sum(count for _, count in neighbors)))
    return (box for box, count in groups if count >= MIN_SHAPES_PER_DRAWING)


def _compute_text_coverage(layer: PageTextLayer, box: Box) -> float:
    box = box.rotate(layer.angle)
    text_area = sum(
        span.width * span.height for span in layer.spans if box.contains(span.x, span.y)
    )
    return text_area / (box.width * box.height)
