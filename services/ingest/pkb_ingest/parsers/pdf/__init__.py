"""PDF parser: uses each page's text layer, or OCR if the page has no usable one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import pypdfium2 as pdfium

from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb.passage.v1.passage_pb2 import Locator
from pkb_ingest.parsers.common.layout.headers_and_footers import MarginRow, find_margin_rows
from pkb_ingest.parsers.common.layout.line_numbers import remove_line_numbers
from pkb_ingest.parsers.common.layout.structure import Locate, join_hyphenated_words
from pkb_ingest.parsers.common.layout.text_features import has_sentence_end
from pkb_ingest.parsers.common.locators import create_pdf_locator
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.pdf.checkpoint import Checkpoint
from pkb_ingest.parsers.pdf.document import open_pdf, read_bookmarks, render_for_ocr
from pkb_ingest.parsers.pdf.fragments import UNREADABLE
from pkb_ingest.parsers.pdf.images import insert_placeholders
from pkb_ingest.parsers.pdf.margins import HEADER_SEARCH_DISTANCE, PageMargins
from pkb_ingest.parsers.pdf.page import Page, load_page

if TYPE_CHECKING:
    from PIL.Image import Image

PAGES_PER_SLICE = 32
# Verifying a hidden text layer takes a fraction of a second a page.
MAX_VERIFIED_PAGES_PER_SLICE = 4


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    with open_pdf(source) as document:
        yield from _PdfParser(source, document, Checkpoint.deserialize(resume)).iter_slices()


def _find_page_margin_rows(page: Page, page_number: int) -> list[MarginRow]:
    return [row for layer in page.layers for row in find_margin_rows(layer, page_number)]


def _create_locator(page_number: int, page_label: str | None, bbox: Sequence[float]) -> Locator:
    locator = create_pdf_locator(page_number, bbox)
    if page_label:
        locator.page_label = page_label
    return locator


class _PdfParser:
    def __init__(
        self, source: Source, document: pdfium.PdfDocument, checkpoint: Checkpoint
    ) -> None:
        self._options = source.options
        self._document = document
        self._page_count = len(document)
        self._checkpoint = checkpoint
        self._bookmarks = read_bookmarks(document)
        self._get_page = lru_cache(HEADER_SEARCH_DISTANCE + 1)(self._load_page)
        # The pages remaining in the current slice. Slow work (OCR, captions) sets it to 0.
        self._remaining_pages = 0

    def iter_slices(self) -> Iterator[Slice]:
        checkpoint = self._checkpoint
        if not checkpoint.parsed_page_count:
            # The first page may be a cover, which does not show the body's font size.
            for page_number in range(2, 2 + HEADER_SEARCH_DISTANCE):
                if loaded := self._get_page(page_number):
                    checkpoint.builder.count_font_sizes(loaded[0].main_layer)
        while checkpoint.parsed_page_count < self._page_count:
            blocks: list[Block] = []
            self._remaining_pages = PAGES_PER_SLICE
            while self._remaining_pages > 0 and checkpoint.parsed_page_count < self._page_count:
                checkpoint.parsed_page_count += 1
                self._remaining_pages -= 1
                blocks += self._parse_page(checkpoint.parsed_page_count)
            join_hyphenated_words(blocks)
            yield self._build_slice(blocks)

    def _build_slice(self, blocks: list[Block]) -> Slice:
        checkpoint = self._checkpoint
        result = Slice(
            blocks=blocks, done=checkpoint.parsed_page_count, total=self._page_count, unit="pages"
        )
        if checkpoint.parsed_page_count < self._page_count:
            result.resume = checkpoint.serialize()
            return result
        result.warnings.extend(checkpoint.describe_warnings())
        if checkpoint.is_vision_unavailable:
            from pkb_ingest.parsers.remote import vision

            vision.mark_unavailable(result)
        return result

    def _load_page(self, page_number: int) -> tuple[Page, list[MarginRow]] | None:
        try:
            page = load_page(self._document, page_number)
        except pdfium.PdfiumError:
            return None
        return page, _find_page_margin_rows(page, page_number)

    def _parse_page(self, page_number: int) -> list[Block]:
        loaded = self._get_page(page_number)
        if loaded is None:
            self._checkpoint.corrupt_pages.append(page_number)
            return []
        page, margins = loaded
        if recognized := self._replace_ocr_layer(page, page_number):
            page, margins = recognized, _find_page_margin_rows(recognized, page_number)
        elif page.is_garbled or page.needs_ocr:
            page = self._apply_ocr(page, page_number)
            margins = margins + _find_page_margin_rows(page, page_number)
        page_margins = PageMargins(
            page_number, margins, self._get_next_margins(page_number), self._checkpoint
        )
        declared_label = self._document.get_page_label(page_number - 1)
        page_label = page_margins.find_page_label(declared_label, self._page_count)
        builder, locate = (
            self._checkpoint.builder,
            partial(_create_locator, page_number, page_label),
        )
        builder.count_font_sizes(page.main_layer)
        dropped = {span for row in page_margins.running_rows for span in row.spans}
        margin_notes = {span for row in margins if row.is_aside for span in row.spans} - dropped
        body, *asides = (
            replace(
                layer, spans=[s for s in layer.spans if not (s in dropped or s in margin_notes)]
            )
            for layer in page.layers
        )
        heading_path = [heading.text for heading in builder.heading_path]
        running_blocks = list(page_margins.build_running_blocks(page, locate))
        blocks = builder.build_blocks(body, locate, self._bookmarks.get(page_number, ()))
        for layer in asides:
            blocks += builder.build_aside_blocks(layer, locate)
        for layer in page.layers if margin_notes else []:
            margin = replace(
                layer,
                spans=[s for s in layer.spans if s in margin_notes],
                rules=[],
                fills=[],
                curves=[],
            )
            blocks += builder.build_aside_blocks(margin, locate, "note")
        blocks += (
            builder.create_block(c.text, "note", locate(page.normalize_bbox(c.box)))
            for c in page.comments
        )
        # After one failure the service is skipped, or each figure would wait for a timeout.
        if self._options.vision_enabled and not self._checkpoint.is_vision_unavailable:
            blocks += self._build_caption_blocks(page, page_number, locate)
        if (page.needs_ocr or page.is_garbled) and not blocks:
            self._checkpoint.pages_without_text.append(page_number)
        if any(UNREADABLE in block.text for block in blocks):
            self._checkpoint.partly_read_pages.append(page_number)
        page_margins.update_checkpoint(
            any(block.role == "body" and not has_sentence_end(block.text) for block in blocks[-1:])
        )
        if not page.needs_ocr:
            insert_placeholders(blocks, self._document, page_number, page, heading_path, locate)
        return running_blocks + blocks

    def _get_next_margins(self, page_number: int) -> dict[int, list[MarginRow]]:
        """Return the margin rows of the next few pages, by page number."""
        numbers = range(page_number + 1, page_number + 1 + HEADER_SEARCH_DISTANCE)
        return {number: loaded[1] for number in numbers if (loaded := self._get_page(number))}

    def _replace_ocr_layer(self, page: Page, page_number: int) -> Page | None:
        """Return `page` with recognized text if its hidden text layer is unusable."""
        if page.is_garbled or not page.ocr_layer_spans:
            return None
        from pkb_ingest.parsers.pdf.ocr_layer import recognize_if_unusable

        self._remaining_pages = min(self._remaining_pages, MAX_VERIFIED_PAGES_PER_SLICE - 1)
        image = render_for_ocr(self._document, page_number)
        if recognized := recognize_if_unusable(page.main_layer, page.ocr_layer_spans, image):
            self._remaining_pages = 0
            recognized.spans = remove_line_numbers(recognized.spans)
            return replace(page, layers=[recognized], needs_ocr=True)
        return None

    def _apply_ocr(self, page: Page, page_number: int) -> Page:
        from pkb_ingest.parsers.pdf.glyph_mapping import decode_layers

        self._remaining_pages = 0
        image = render_for_ocr(self._document, page_number)
        if page.is_garbled and (layers := decode_layers(page.layers, image)):
            page = replace(page, layers=layers)
        elif page.is_garbled:
            page = replace(page, layers=[replace(page.main_layer, spans=[])], needs_ocr=True)
        return self._add_ocr_text(page, image) if page.needs_ocr else page

    def _add_ocr_text(self, page: Page, image: Image) -> Page:
        """Return `page` with the text that OCR finds outside its existing spans."""
        from pkb_ingest.parsers.image.ocr import recognize_page

        known_boxes = [span.rotate(-layer.angle) for layer in page.layers for span in layer.spans]
        recognized = recognize_page(image, page.main_layer.page, known_boxes)
        recognized.spans = remove_line_numbers(recognized.spans)
        if not recognized.spans:
            return page
        main_layer, *others = page.layers
        if abs((recognized.angle - main_layer.angle + 180) % 360 - 180) > 5:
            return replace(page, layers=[recognized, main_layer, *others])
        return replace(
            page, layers=[replace(recognized, spans=recognized.spans + main_layer.spans), *others]
        )

    def _build_caption_blocks(
        self, page: Page, page_number: int, locate: Locate
    ) -> Iterator[Block]:
        from pkb_ingest.parsers.pdf.figures import caption_figures

        checkpoint = self._checkpoint
        captions = caption_figures(self._document, page_number, page, self._options)
        checkpoint.is_vision_unavailable = captions is None
        for text, bbox in captions or []:
            self._remaining_pages = 0
            yield checkpoint.builder.create_block(text, "caption", locate(bbox))
