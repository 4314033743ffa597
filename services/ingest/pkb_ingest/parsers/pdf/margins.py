"""Running headers, footers and printed page numbers, which only nearby pages can confirm."""

from collections.abc import Iterator

from pkb.ingest.v1.artifacts_pb2 import Block
from pkb_ingest.parsers.common.boxes import Box, compute_bounds
from pkb_ingest.parsers.common.layout.headers_and_footers import MarginRow, iter_signatures
from pkb_ingest.parsers.common.layout.structure import Locate
from pkb_ingest.parsers.pdf.checkpoint import Checkpoint
from pkb_ingest.parsers.pdf.page import Page
from pkb_ingest.parsers.pdf.page_labels import find_numberings, select_page_label

# Odd and even pages have different headers, so a header is matched up to this many pages away.
HEADER_SEARCH_DISTANCE = 2


class PageMargins:
    """The margin rows of one page, compared with those of the pages around it."""

    def __init__(
        self,
        page_number: int,
        rows: list[MarginRow],
        next_rows: dict[int, list[MarginRow]],
        checkpoint: Checkpoint,
    ) -> None:
        """`next_rows` are by page number. `checkpoint` holds what the previous pages had."""
        self._page_number = page_number
        self._rows = rows
        self._next_rows = next_rows
        self._checkpoint = checkpoint
        self._numberings = find_numberings(rows, page_number)
        self._next_signatures = {
            signature for rows in next_rows.values() for row in rows for signature in row.signatures
        }
        nearby_signatures = self._next_signatures.union(*checkpoint.margin_signatures)
        self.running_rows = [row for row in rows if row.is_header_or_footer(nearby_signatures)]

    def find_page_label(self, declared_label: str, page_count: int) -> str | None:
        next_numberings = {
            numbering
            for number, rows in self._next_rows.items()
            for numbering in find_numberings(rows, number)
        }
        if page_count == 1:
            # No other page can confirm a number, so it must stand alone in its row.
            next_numberings = set(find_numberings([r for r in self._rows if r.is_page_number], 1))
        previous_numberings = {
            (is_roman, offset) for page in self._checkpoint.numberings for is_roman, offset in page
        }
        return select_page_label(
            self._page_number,
            declared_label,
            self._numberings,
            previous_numberings,
            next_numberings,
        )

    def build_running_blocks(self, page: Page, locate: Locate) -> Iterator[Block]:
        """Yield a note for each running header or footer that has had none yet."""
        checkpoint = self._checkpoint
        headings = {_normalize(heading.text) for heading in checkpoint.builder.heading_path}
        for row in self.running_rows:
            text = _normalize(row.text)
            signatures = set(iter_signatures(text, self._page_number))
            is_known = text in headings or not signatures.isdisjoint(checkpoint.running_signatures)
            if is_known or sum(map(str.isalpha, text)) < 2:
                continue
            # A note would separate the parts of a sentence, so it is deferred to a later page.
            if checkpoint.is_sentence_open and row.signatures & self._next_signatures:
                continue
            checkpoint.running_signatures += sorted(signatures)
            layer = next((n for n in page.layers if row.spans[0] in n.spans), page.main_layer)
            bbox = layer.normalize_bbox(Box(*compute_bounds(row.spans)))
            yield checkpoint.builder.create_block(row.text, "note", locate(bbox))

    def update_checkpoint(self, is_sentence_open: bool) -> None:
        checkpoint = self._checkpoint
        signatures = sorted({signature for row in self._rows for signature in row.signatures})
        checkpoint.margin_signatures.append(signatures)
        del checkpoint.margin_signatures[: -2 * HEADER_SEARCH_DISTANCE]
        checkpoint.numberings.append(list(self._numberings))
        del checkpoint.numberings[:-HEADER_SEARCH_DISTANCE]
        checkpoint.is_sentence_open = is_sentence_open


def _normalize(text: str) -> str:
    return "".join(text.lower().split())
