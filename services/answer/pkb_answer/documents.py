"""Finds and reads the document of which a question asks for a summary."""

import copy
import math
from typing import NamedTuple

from pkb.common.results import SECTION_SEPARATOR, copy_passage
from pkb.common.text.matching import ParsedQuery
from pkb.ingest.v1.ingest_pb2 import FileRef, ScopeRequest
from pkb.retrieval.v1.retrieval_pb2 import Result, RetrieveRequest, RetrieveResponse
from pkb_answer.backends import Backends

_READ_TIMEOUT_SECONDS = 30


class SummaryTarget(NamedTuple):
    # Any passage of the file.
    result: Result
    # As `Result.section`. Empty for the whole file.
    section: str = ""


async def find_summary_target(
    backends: Backends, search: RetrieveRequest, sources: RetrieveResponse
) -> SummaryTarget | None:
    """Return the file or section of which `search.query` asks for a summary, and nothing else.

    The question names it, or the search has only one file. `sources` is that search's response.
    """
    query = ParsedQuery(search.query)
    if not (query.asks_for_overview and sources.results):
        return None
    if query.is_about_document(""):
        result = sources.results[0]
        scope = await backends.ingest.GetScope(
            ScopeRequest(
                collection_ids={result.collection_id, *search.collection_ids},
                file_ids=search.file_ids,
                folder=search.folder,
            )
        )
        return SummaryTarget(result) if (len(scope.file_ids) or scope.file_count) == 1 else None
    for result in sources.results:
        if query.is_about_document(result.source):
            return SummaryTarget(result)
        headings = result.section.split(SECTION_SEPARATOR)
        for depth, heading in enumerate(headings, start=1):
            if query.is_about_document(heading):
                return SummaryTarget(result, SECTION_SEPARATOR.join(headings[:depth]))
    return None


async def read_document(backends: Backends, target: SummaryTarget, max_count: int) -> list[Result]:
    """Return the passages of `target` in order: all, or an evenly spaced `max_count` of them.

    A result's `rank` is 0, and its `url` is that of `target.result`: it only marks a viewable file.
    """
    template = Result(
        collection_id=target.result.collection_id,
        collection_name=target.result.collection_name,
        url=target.result.url,
        score_type="fusion",
    )
    ref = FileRef(collection_id=target.result.collection_id, file_id=target.result.file_id)
    prefix = target.section and target.section + SECTION_SEPARATOR
    results: list[Result] = []
    step, count = 1, 0
    async for batch in backends.ingest.ReadPassages(ref, timeout=_READ_TIMEOUT_SECONDS):
        for passage in batch.passages:
            section = SECTION_SEPARATOR.join([*passage.chunk.section_path, ""])
            if not section.startswith(prefix):
                continue
            if count % step == 0:
                results.append(copy.copy(template))
                copy_passage(passage, results[-1])
            count += 1
            if len(results) > 2 * max_count:  # Thinning as they arrive bounds the memory.
                results, step = results[::2], 2 * step
    stride = max(len(results) / max_count, 1)
    return [results[math.floor(n * stride)] for n in range(min(len(results), max_count))]
