"""Narrows a passage's locators to one range of its text."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator

from pkb.errors import PkbError
from pkb.ingest.v1 import ingest_pb2 as pb
from pkb.passage.v1.passage_pb2 import Chunk, Evidence, Locator
from pkb_ingest.catalog import files
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.content.passages import PassageReader
from pkb_ingest.pipeline.parser_pool import ParserPool
from pkb_ingest.pipeline.parser_worker import locate_pdf_quote

_CELL_RANGE = re.compile(r"([A-Z]+)\d+:([A-Z]+)\d+")


class QuoteLocator:
    def __init__(self, catalog: Catalog, passages: PassageReader, parser_pool: ParserPool) -> None:
        self._catalog, self._passages, self._parser_pool = catalog, passages, parser_pool

    def locate_quote(self, request: pb.QuoteRequest) -> list[Locator]:
        neighbours = pb.NeighboursRequest(file=request.file, chunk_id=request.chunk_id)
        chunk = self._passages.read_neighbours(neighbours).passages[0].chunk
        locate_in_pdf = functools.partial(self._locate_in_pdf, request.file)
        return locate_range(chunk, request.start, request.end, locate_in_pdf)

    def _locate_in_pdf(
        self, ref: pb.FileRef, region: Locator, preceding_text: str, quote: str
    ) -> list[Locator]:
        """Return a locator for each printed line of `quote`, or else `region`, as for a scan."""
        with self._catalog.read() as db:
            file = files.get(db, ref.collection_id, ref.file_id)
        with contextlib.suppress(PkbError):
            return self._parser_pool.call(locate_pdf_quote, file, region, preceding_text, quote)
        return [region]


def locate_range(
    chunk: Chunk, start: int, end: int, locate_in_pdf: Callable[[Locator, str, str], list[Locator]]
) -> list[Locator]:
    """Return the locators of `chunk.content[start:end]`."""
    locators = []
    for evidence, offset in _iterate_evidence(chunk):
        text = evidence.evidence_text
        part_start, part_end = max(start, offset), min(end, offset + len(text))
        for locator in evidence.locators if part_start < part_end else ():
            if part_end - part_start == len(text):
                locators.append(locator)
            elif locator.kind == "pdf_region":
                preceding_text = text[: part_start - offset]
                quote = chunk.content[part_start:part_end]
                locators += locate_in_pdf(locator, preceding_text, quote)
            else:
                locators.append(_narrow_locator(locator, chunk, part_start, part_end))
    # A table's header is in no evidence.
    return locators or [it for evidence in chunk.evidence[:1] for it in evidence.locators]


def _iterate_evidence(chunk: Chunk) -> Iterator[tuple[Evidence, int]]:
    """Yield each evidence of `chunk`, with the offset of its text, which is whole lines."""
    content, offset = f"\n{chunk.content}\n", 0
    for evidence in chunk.evidence:
        if (start := content.find(f"\n{evidence.evidence_text}\n", offset)) >= 0:
            yield evidence, start
            offset = start + len(evidence.evidence_text) + 1


def _narrow_locator(locator: Locator, chunk: Chunk, start: int, end: int) -> Locator:
    """Return `locator`, limited to the lines or rows of `chunk.content[start:end]`."""
    first_index, last_index = (chunk.content.count("\n", 0, n) for n in (start, end - 1))
    numbers = list(chunk.line_numbers)
    # A line without a number belongs to the last one that has one.
    first, last = (
        next(filter(None, reversed(numbers[: index + 1])), 0) for index in (first_index, last_index)
    )
    if not first:
        return locator
    narrowed = Locator()
    narrowed.CopyFrom(locator)
    if locator.start_line:
        if not numbers[last_index]:
            last = next(filter(None, numbers[last_index:]), locator.end_line + 1) - 1
        narrowed.start_line, narrowed.end_line = first, max(first, last)
    elif locator.start_row:
        narrowed.start_row, narrowed.end_row = first, last
    elif columns := _CELL_RANGE.fullmatch(locator.cell_range):
        narrowed.cell_range = f"{columns[1]}{first}:{columns[2]}{last}"
    return narrowed
