"""The words of a page with their boxes, from which the viewer builds a selectable text layer."""

import re
import unicodedata
from contextlib import closing

from pypdfium2 import PdfiumError

from pkb.document.v1.document_pb2 import PageText
from pkb_ingest.markdown.document import create_page_range_error
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.pdf.characters import INVALID_CHARACTER, JOINER, PageCharacters
from pkb_ingest.parsers.pdf.document import convert_pdf_rect, open_pdf
from pkb_ingest.parsers.pdf.quote_boxes import Bbox, is_same_line

_MAX_WORD_COUNT = 20_000
# Text without spaces is divided too, so that the viewer's font stays aligned with the page's.
_MAX_WORD_LENGTH = 12
_LIGATURE = re.compile("[\ufb00-\ufb06]")


def read_page_text(source: Source, page_number: int) -> PageText:
    """A page that is a scan, or that PDFium cannot load, has no words."""
    with open_pdf(source) as document:
        if not 1 <= page_number <= len(document):
            raise create_page_range_error(source.filename, len(document))
        try:
            with closing(document[page_number - 1]) as page:
                rotation = page.get_rotation()
                frame = convert_pdf_rect(*page.get_bbox()).rotate(rotation)
                characters = PageCharacters(page)
                characters.compose()
                builder = _WordBuilder()
                for index, item in enumerate(characters.items):
                    box = characters.get_loose_box(index).rotate(rotation)
                    left, right = ((x - frame.left) / frame.width for x in (box.left, box.right))
                    top, bottom = ((y - frame.top) / frame.height for y in (box.top, box.bottom))
                    builder.add_character(item, (left, top, right, bottom))
        except PdfiumError:
            return PageText()
    return builder.page_text


class _WordBuilder:
    def __init__(self) -> None:
        self.page_text = PageText()
        self._separator = ""

    def add_character(self, character: str, box: Bbox) -> None:
        words = self.page_text.words
        if character.isspace():
            self._separator = self._separator or ("" if character in "\r\n" else " ")
        elif text := _clean_character(character):
            previous = words[-1] if words else None
            is_on_line = previous is not None and is_same_line(previous.bbox, box, axis=1)
            if previous:
                previous.text += self._separator if is_on_line else "\n"
            if previous and is_on_line and not self._separator and _can_extend(previous, box):
                previous.text += text
                edges = list(zip(previous.bbox, box, strict=True))
                previous.bbox[:] = (*map(min, edges[:2]), *map(max, edges[2:]))
            elif len(words) < _MAX_WORD_COUNT:
                words.add(text=text, bbox=box)
            self._separator = ""


def _can_extend(word: PageText.Word, box: Bbox) -> bool:
    is_adjacent = abs(box[0] - word.bbox[2]) <= box[3] - box[1]
    return is_adjacent and len(word.text) < _MAX_WORD_LENGTH


def _clean_character(character: str) -> str:
    text = INVALID_CHARACTER.sub("", character).replace(JOINER, "")
    text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return text.encode(errors="ignore").decode()
