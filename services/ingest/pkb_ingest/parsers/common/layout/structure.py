"""Conversion of paragraphs and tables into blocks, each with a role and a heading path."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pkb.common.text.language import HAN
from pkb.ingest.v1.artifacts_pb2 import Block
from pkb.passage.v1.passage_pb2 import Locator
from pkb_ingest.parsers.common.layout import analyze_layout
from pkb_ingest.parsers.common.layout.captions import CAPTION
from pkb_ingest.parsers.common.layout.contents import find_contents_indexes
from pkb_ingest.parsers.common.layout.heading_detection import HeadingDetector, join_title_lines
from pkb_ingest.parsers.common.layout.headings import (
    CONTENTS,
    REFERENCES,
    Heading,
    close_minor_sections,
    normalize_title,
    push_heading,
)
from pkb_ingest.parsers.common.layout.tables.headers import assign_headers
from pkb_ingest.parsers.common.layout.text_features import (
    HYPHENATED_FRAGMENT,
    LineJoiner,
)
from pkb_ingest.parsers.common.layout.text_layer import (
    ClassifiedText,
    PageTextLayer,
    Row,
    Span,
    Table,
    compute_median_size,
)
from pkb_ingest.parsers.common.tables.lines import join_cells

Locate = Callable[[Sequence[float]], Locator]

# In characters. Figure labels may lie between the parts of a hyphenated word; a paragraph may not.
MAX_LABEL_LENGTH = 80

_NOTE_NUMBER = r"[\d⁰¹²³⁴-⁹]{1,3}"
_FOOTNOTE = re.compile(rf"{_NOTE_NUMBER} ?(?:[A-Z{HAN}]|http)|[∗*†‡①-⑳]")
_ATTACHED_FOOTNOTE_NUMBER = re.compile(rf"^{_NOTE_NUMBER}(?=[A-Za-z])")
_FIRST_WORD = re.compile(r"[a-z]\S*\s+")


@dataclass
class BlockBuilder:
    """Builds blocks, and holds the state that carries over from one page to the next."""

    heading_path: list[Heading] = field(default_factory=list)
    # The header of the table that the previous page ended with.
    table_header: list[str] = field(default_factory=list)
    # Character count by font size, in tenths of a point.
    font_size_counts: Counter[int] = field(default_factory=Counter)

    def count_font_sizes(self, layer: PageTextLayer) -> None:
        for span in layer.spans:
            self.font_size_counts[round(10 * span.size)] += len(span.text)

    def build_blocks(
        self, layer: PageTextLayer, locate: Locate, bookmarks: Sequence[tuple[int, str]] = ()
    ) -> list[Block]:
        """Return the blocks of `layer`, which is the main text of a page."""
        body_size = self._estimate_body_size(layer)
        previous_header, self.table_header = self.table_header, []
        blocks: list[Block] = []
        footnotes: list[Span] = []
        elements = list(join_title_lines(analyze_layout(layer), body_size))
        detector = HeadingDetector(layer, elements, body_size, bookmarks)
        contents_indexes = find_contents_indexes(elements)
        for index, element in enumerate(elements):
            if isinstance(element, Table):
                rows = list(assign_headers(element, previous_header))
                self.table_header = rows[-1][0] if rows else []
                blocks += self._build_row_blocks(rows, layer, locate)
            elif isinstance(element, ClassifiedText):
                locator = locate(layer.normalize_bbox(element))
                blocks.append(self.create_block(element.text, element.role, locator))
            elif self._is_footnote(element, footnotes, layer, body_size):
                footnotes.append(element)
            else:
                self.table_header = []
                is_contents = index in contents_indexes
                heading = detector.detect_heading(index)
                if heading and detector.is_statement_title(index):
                    self.heading_path = close_minor_sections(self.heading_path, body_size)
                role = "contents" if is_contents else self._classify_paragraph(element, heading)
                block = self.create_block(element.text, role, locate(layer.normalize_bbox(element)))
                follows_body = (
                    blocks and blocks[-1].role == "body" and elements[index - 1] not in footnotes
                )
                if role == "heading" and follows_body and detector.is_kicker(index - 1):
                    blocks[-1].heading_path[:] = block.heading_path
                blocks.append(block)
            previous_header = []
        # Footnotes come last, so that a sentence can continue from the column above them.
        for note in footnotes:
            text = _ATTACHED_FOOTNOTE_NUMBER.sub(r"\g<0> ", note.text)
            blocks.append(self.create_block(text, "note", locate(layer.normalize_bbox(note))))
        return blocks

    def build_aside_blocks(
        self, layer: PageTextLayer, locate: Locate, role: str = "body"
    ) -> Iterator[Block]:
        """Yield the blocks of `layer`, which is outside the main text of a page."""
        for element in analyze_layout(layer):
            if isinstance(element, Table):
                yield from self._build_row_blocks(assign_headers(element, []), layer, locate)
            else:
                yield self.create_block(element.text, role, locate(layer.normalize_bbox(element)))

    def create_block(self, text: str, role: str, locator: Locator, header: str = "") -> Block:
        path = [heading.text for heading in self.heading_path]
        return Block(text=text, role=role, heading_path=path, locator=locator, table_header=header)

    def _estimate_body_size(self, layer: PageTextLayer) -> float:
        page_font_size = compute_median_size(layer.spans)
        if not self.font_size_counts:
            return page_font_size
        document_font_size = self.font_size_counts.most_common(1)[0][0] / 10 or page_font_size
        # A full page in a larger font than the other pages does not consist of headings.
        return (
            max(document_font_size, page_font_size)
            if sum(len(span.text) for span in layer.spans) > 200
            else document_font_size
        )

    def _classify_paragraph(self, paragraph: Span, heading: Heading | None) -> str:
        """Return the role of `paragraph`. If that is "heading", push `heading` onto the path."""
        text = paragraph.text
        if self._is_in_section(CONTENTS) and text[-1].isdigit():
            return "contents"
        if CAPTION.match(text):
            return "caption"
        if heading:
            self.heading_path = push_heading(self.heading_path, heading)
            return "heading"
        if self._is_in_section(REFERENCES):
            return "reference"
        return "code" if paragraph.monospaced else "body"

    def _is_in_section(self, section: re.Pattern[str]) -> bool:
        return bool(
            self.heading_path and section.fullmatch(normalize_title(self.heading_path[-1].text))
        )

    def _is_footnote(
        self, paragraph: Span, footnotes: list[Span], layer: PageTextLayer, body_size: float
    ) -> bool:
        if paragraph.size > 0.93 * body_size or self._is_in_section(REFERENCES):
            return False
        last = footnotes[-1] if footnotes else None
        if (
            last
            and last.left < paragraph.right
            and paragraph.y - last.y > 0
            and paragraph.top - last.bottom < last.size
        ):
            return True
        is_in_lower_half = paragraph.y > layer.page.rotate(layer.angle).y
        return (
            is_in_lower_half and len(paragraph.text) > 15 and bool(_FOOTNOTE.match(paragraph.text))
        )

    def _build_row_blocks(
        self, rows: Iterable[tuple[list[str], Row]], layer: PageTextLayer, locate: Locate
    ) -> Iterator[Block]:
        """Yield a block for each (header, row). A change of header starts another table."""
        previous_header = None
        for header, row in rows:
            cells = [cell.removesuffix(" …") for cell in row.cells]
            locator = locate(layer.normalize_bbox(row))
            texts = ["" if n in row.merged_columns else cell for n, cell in enumerate(cells)]
            block = self.create_block(_format_row(texts), "table", locator, _format_row(header))
            block.cells.extend(cells)
            if header != previous_header:
                block.header_cells.extend(header or [""] * len(cells))
            previous_header = header
            yield block


def _format_row(cells: list[str]) -> str:
    return join_cells(
        cells[: max((n for n, cell in enumerate(cells, 1) if cell), default=0)]
    ).strip()


def join_hyphenated_words(blocks: Sequence[Block]) -> None:
    """Move the rest of a word that is hyphenated across columns or pages into its first block."""
    hyphenated: Block | None = None
    for block in blocks:
        if block.role == "heading":
            hyphenated = None
        elif block.role in ("body", "reference"):
            if hyphenated and (rest := _FIRST_WORD.match(block.text)):
                hyphenated.text = LineJoiner([hyphenated.text, block.text]).join(
                    [hyphenated.text, rest[0]]
                )
                block.text, hyphenated = block.text[rest.end() :], None
            elif len(block.text) > MAX_LABEL_LENGTH:
                hyphenated = None
            if HYPHENATED_FRAGMENT.search(block.text[-41:]):
                hyphenated = block
