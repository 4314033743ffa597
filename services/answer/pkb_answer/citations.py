"""Turns ranges of passages into citations."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pkb.answer.v1.answer_pb2 import Citation
from pkb.errors import PkbError
from pkb.ingest.v1.ingest_pb2 import FileRef, QuoteRequest
from pkb.passage.v1.passage_pb2 import Locator
from pkb.retrieval.v1.retrieval_pb2 import Result
from pkb_answer.backends import Backends

_LOCATE_TIMEOUT_SECONDS = 10


class Quote(NamedTuple):
    """The range `start:end` of `result.content`, in code points."""

    result: Result
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.result.content[self.start : self.end]


async def create_citations(backends: Backends, quotes: Sequence[Quote]) -> list[Citation]:
    """Return one citation for each of `quotes`."""
    # One at a time, so that one parser process serves them all.
    return [
        Citation(
            file_id=quote.result.file_id,
            collection_id=quote.result.collection_id,
            chunk_id=quote.result.chunk_id,
            source=quote.result.source,
            quote=quote.text,
            locators=await _locate_quote(backends, quote),
        )
        for quote in quotes
    ]


async def _locate_quote(backends: Backends, quote: Quote) -> Iterable[Locator]:
    """Return the locators of `quote`, or those of its passage if ingest is slow or fails."""
    result = quote.result
    request = QuoteRequest(
        file=FileRef(collection_id=result.collection_id, file_id=result.file_id),
        chunk_id=result.chunk_id,
        start=quote.start,
        end=quote.end,
    )
    try:
        location = await backends.ingest.LocateQuote(request, timeout=_LOCATE_TIMEOUT_SECONDS)
    except PkbError:
        return [locator for evidence in result.evidence for locator in evidence.locators]
    return location.locators
