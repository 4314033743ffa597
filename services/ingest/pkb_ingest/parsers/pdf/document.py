"""Opening a PDF, and rendering its pages."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pkb.errors import PkbError, Reason
from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.guard import create_corrupt_file_error, create_password_error
from pkb_ingest.parsers.common.layout.headings import normalize_title
from pkb_ingest.parsers.common.source import Source

if TYPE_CHECKING:
    from PIL.Image import Image

# 200 DPI, reduced for a page that would exceed MAX_OCR_PIXELS.
OCR_SCALE = 200 / 72
MAX_OCR_PIXELS = 12_000_000


@contextmanager
def open_pdf(source: Source) -> Iterator[pdfium.PdfDocument]:
    try:
        document = pdfium.PdfDocument(source.path)
    except pdfium.PdfiumError as error:
        raise _create_open_error(source.filename, error.err_code) from None
    with document:
        page_count, max_pages = len(document), source.options.max_pages
        if page_count > max_pages:
            raise PkbError(
                Reason.TOO_LARGE,
                "pdf_too_many_pages",
                t"{source.filename} has {page_count:,} pages, and the limit is {max_pages:,}. "
                t"Split it.",
            )
        if document.get_formtype() == raw.FORMTYPE_ACRO_FORM:
            document.init_forms()
        yield document


def _create_open_error(filename: str, pdfium_code: int | None) -> PkbError:
    if pdfium_code == raw.FPDF_ERR_PASSWORD:
        return create_password_error(filename)
    if pdfium_code == raw.FPDF_ERR_SECURITY:
        return PkbError(
            Reason.UNREADABLE,
            "file_drm_protected",
            t"{filename} is locked by a certificate or DRM. Upload an unprotected copy.",
        )
    return create_corrupt_file_error(filename)


def read_bookmarks(document: pdfium.PdfDocument) -> dict[int, list[tuple[int, str]]]:
    """Return the level and normalized title of the outline entries, by page number."""
    pages = defaultdict(list)
    for bookmark in document.get_toc():
        if (target := bookmark.get_dest()) and (index := target.get_index()) is not None:
            pages[index + 1].append((bookmark.level + 1, normalize_title(bookmark.get_title())))
    return pages


def convert_pdf_rect(left: float, bottom: float, right: float, top: float) -> Box:
    """Convert a rectangle from PDF coordinates, whose y axis points up."""
    return Box(min(left, right), -max(top, bottom), max(left, right), -min(top, bottom))


def render_for_ocr(document: pdfium.PdfDocument, page_number: int) -> Image:
    """Render the page with the 1-based `page_number` at the resolution for OCR."""
    with closing(document[page_number - 1]) as page:
        return render_page_image(page, OCR_SCALE, MAX_OCR_PIXELS)


def render_page_image(page: pdfium.PdfPage, scale: float, max_pixels: float = math.inf) -> Image:
    """Render `page` as displayed, at `scale` pixels per point, within `max_pixels`."""
    width, height = page.get_size()
    scale = min(scale, math.sqrt(max_pixels / (width * height)))
    image: Image = page.render(scale, rev_byteorder=True).to_pil()
    return image
