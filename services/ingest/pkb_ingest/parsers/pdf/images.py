"""The images beside a page's text: their placeholders, and their recognition in the image pass."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pkb.ingest.v1.artifacts_pb2 import Block
from pkb.passage.v1.passage_pb2 import Locator
from pkb_ingest.parsers.common.boxes import Box, compute_bounds
from pkb_ingest.parsers.common.image_placeholders import compute_image_id, create_placeholder
from pkb_ingest.parsers.common.layout.headers_and_footers import MARGIN
from pkb_ingest.parsers.pdf.document import MAX_OCR_PIXELS, OCR_SCALE, convert_pdf_rect
from pkb_ingest.parsers.pdf.drawings import MAX_NESTING
from pkb_ingest.parsers.pdf.page import Page, load_page

if TYPE_CHECKING:
    from PIL.Image import Image

# Fractions of the page area. An image below the first is an icon or a logo. One above the second
# that has text on it is a background, or a scan with a text layer.
_MIN_AREA_RATIO, _MIN_BACKGROUND_RATIO = 0.015, 0.5
# The number of characters on an image from which it counts as having text on it.
_MIN_OVERLAY_LENGTH = 20
# In points. Strips that are aligned within this distance form one image.
_MAX_STRIP_GAP = 1
# A region is rendered with about `_TARGET_PIXELS`, at one to two times `OCR_SCALE`.
_TARGET_PIXELS = 1_500_000


class _Region(NamedTuple):
    # In the coordinates of the unrotated page.
    box: Box
    images: list[pdfium.PdfImage]


def insert_placeholders(
    blocks: list[Block],
    document: pdfium.PdfDocument,
    page_number: int,
    page: Page,
    heading_path: Sequence[str],
    locate: Callable[[Sequence[float]], Locator],
) -> None:
    """Add a placeholder to `blocks`, those of one page, for each image that may contain text.

    `heading_path` is the one in effect at the top of the page.
    """
    page_area = page.main_layer.page.width * page.main_layer.page.height
    if sum(box.width * box.height for box in page.images) < _MIN_AREA_RATIO * page_area:
        return
    with closing(document[page_number - 1]) as pdf_page:
        for region in _find_regions(pdf_page):
            box = region.box.rotate(pdf_page.get_rotation())
            if _may_contain_text(box, page):
                image_ids = (compute_image_id(memoryview(it.get_data())) for it in region.images)
                image_id = compute_image_id("".join(image_ids).encode())
                locator = locate(page.normalize_bbox(box))
                index = _find_insertion_index(blocks, Box(*locator.bbox))
                path = blocks[index - 1].heading_path if index else heading_path
                blocks.insert(index, create_placeholder(image_id, path, locator))


def _find_regions(pdf_page: pdfium.PdfPage) -> list[_Region]:
    """Return the images of `pdf_page`. Some producers store one image as horizontal strips."""
    regions: list[_Region] = []
    for image in pdf_page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], MAX_NESTING):
        bounds, container = image.get_bounds(), image.container
        while container:
            bounds, container = container.get_matrix().on_rect(*bounds), container.container
        box = convert_pdf_rect(*bounds)
        if regions and _are_adjacent_strips(regions[-1].box, box):
            previous = regions.pop()
            previous.images.append(image)
            regions.append(_Region(Box(*compute_bounds([previous.box, box])), previous.images))
        else:
            regions.append(_Region(box, [image]))
    return regions


def _are_adjacent_strips(first: Box, second: Box) -> bool:
    gap = min(abs(first.bottom - second.top), abs(second.bottom - first.top))
    offsets = (gap, abs(first.left - second.left), abs(first.right - second.right))
    return max(offsets) <= _MAX_STRIP_GAP


def _may_contain_text(box: Box, page: Page) -> bool:
    left, top, right, bottom = (min(1, max(0, edge)) for edge in page.normalize_bbox(box))
    area_ratio = (right - left) * (bottom - top)
    if area_ratio < _MIN_AREA_RATIO or bottom < MARGIN or top > 1 - MARGIN:
        return False
    overlay_length = sum(
        len(span.text)
        for layer in page.layers
        for span in layer.spans
        if box.contains((center := span.rotate(-layer.angle)).x, center.y)
    )
    return area_ratio < _MIN_BACKGROUND_RATIO or overlay_length < _MIN_OVERLAY_LENGTH


def _find_insertion_index(blocks: Sequence[Block], image: Box) -> int:
    """Return the index after the nearest block above `image`, preferably one in its column."""
    boxes = {
        index: Box(*block.locator.bbox)
        for index, block in enumerate(blocks)
        if block.locator.bbox and block.role != "note"
    }
    above = [index for index, box in boxes.items() if box.top < image.y]
    in_column = [
        index
        for index in above
        if boxes[index].left < image.right and boxes[index].right > image.left
    ]
    # At the top of a column, the image follows the text of the columns to its left.
    on_left = [index for index, box in boxes.items() if box.right <= image.left]
    index = max(in_column or above or on_left, default=-1) + 1
    while 0 < index < len(blocks) and blocks[index - 1].role == blocks[index].role == "table":
        index += 1
    return index


def render_region(document: pdfium.PdfDocument, locator: Locator) -> tuple[Image, list[Box]]:
    """Return the region of `locator`, and the pixel boxes of its page's own text."""
    page = load_page(document, locator.page)
    region = Box(*locator.bbox)
    with closing(document[locator.page - 1]) as pdf_page:
        width, height = pdf_page.get_size()
        area = region.width * width * region.height * height
        scale = min(max(OCR_SCALE, (_TARGET_PIXELS / area) ** 0.5), 2 * OCR_SCALE)
        scale = min(scale, (MAX_OCR_PIXELS / area) ** 0.5)
        crop = (
            region.left * width,
            (1 - region.bottom) * height,
            (1 - region.right) * width,
            region.top * height,
        )
        image: Image = pdf_page.render(scale, crop=crop, rev_byteorder=True).to_pil()
    return image.convert("RGB"), list(_iter_text_boxes(page, region, *image.size))


def _iter_text_boxes(page: Page, region: Box, width: int, height: int) -> Iterator[Box]:
    x_scale, y_scale = width / region.width, height / region.height
    for layer in page.layers:
        for left, top, right, bottom in map(layer.normalize_bbox, layer.spans):
            yield Box(
                (left - region.left) * x_scale,
                (top - region.top) * y_scale,
                (right - region.left) * x_scale,
                (bottom - region.top) * y_scale,
            )
