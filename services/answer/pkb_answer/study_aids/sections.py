"""Reads the passages of one section or page of a file."""

import contextlib
from collections.abc import AsyncGenerator
from typing import cast

from pkb.answer.v1.study_aids_pb2 import DraftCardsRequest
from pkb.document.v1.document_pb2 import Section
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.ingest_pb2 import FileRef, OutlineRequest, Passages
from pkb.passage.v1.passage_pb2 import Evidence, Passage
from pkb_answer.backends import Backends

_READ_TIMEOUT_SECONDS = 60
_SECTIONS_PER_CALL = 5000
_OMITTED_ROLES = ("contents", "reference")


async def stream_passages(
    backends: Backends, request: DraftCardsRequest
) -> AsyncGenerator[Passage]:
    """Yield the passages that match the filters of `request`, from its `offset`."""
    titles, first_page = [], 0
    if request.section:
        sections = await _find_section_path(backends, request.file, request.section)
        titles, first_page = [section.title for section in sections], sections[-1].location.page

    def is_selected(evidence: Evidence) -> bool:
        pages = [locator.slide or locator.page for locator in evidence.locators]
        return (
            evidence.section_path[: len(titles)] == titles
            and max(pages, default=0) >= first_page
            and (not request.page or request.page in pages)
        )

    call = backends.ingest.ReadPassages(request.file, timeout=_READ_TIMEOUT_SECONDS)
    batches = cast(AsyncGenerator[Passages], call)  # The channel wraps every stream in one.
    async with contextlib.aclosing(batches):
        async for batch in batches:
            for passage in batch.passages:
                if (
                    passage.ordinal >= request.offset
                    and passage.chunk.role not in _OMITTED_ROLES
                    and any(map(is_selected, passage.chunk.evidence))
                ):
                    yield passage


async def _find_section_path(backends: Backends, file: FileRef, section_id: str) -> list[Section]:
    """Return the ancestors of the section `section_id`, followed by that section."""
    path: list[Section] = []
    request = OutlineRequest(file=file, limit=_SECTIONS_PER_CALL)
    while True:
        outline = await backends.ingest.GetOutline(request)
        for section in outline.sections:
            path[section.level - 1 :] = [section]
            if section.id == section_id:
                return path
        if not outline.next_offset:
            raise PkbError(
                Reason.NOT_FOUND, "draft_section_not_found", t"The file has no such section."
            )
        request.offset = outline.next_offset
