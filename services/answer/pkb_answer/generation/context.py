"""Selects the passages that the chat model reads."""

import asyncio
import math
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from pkb.common.text.tokenization import fold_text, tokenize
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.ingest_pb2 import LocateFileRequest
from pkb.retrieval.v1.retrieval_pb2 import Result, RetrieveRequest, RetrieveResponse
from pkb_answer.backends import Backends
from pkb_answer.documents import SummaryTarget, find_summary_target, read_document
from pkb_answer.generation.prompt import count_passage_tokens

_SUMMARY_WORD = re.compile(r"(?<![a-z])summar(?:y|ies|i[sz]e)(?![a-z])|总结|概括|概述")
_COMPARISON_WORD = re.compile(
    r"(?<![a-z])(?:compar(?:e|ison)|differ(?:s|ences?)?|in common)(?![a-z])"
    r"|比较|对比|区别|异同|差异|不同之处|有[什何]么?不同"
)
_DOCUMENTS_WORD = re.compile(
    r"(?<![a-z])(?:documents|files|papers|reports|articles|versions)(?![a-z])|[两几三][份篇]|文[档件]"
)
_MAX_DOCUMENT_COUNT = 8
# A lower bound for a passage with its heading, which bounds how many of them a budget can hold.
_MIN_PASSAGE_TOKENS = 10


class Context(NamedTuple):
    passages: list[Result]
    # Whether documents were to be read whole, and did not fit.
    is_truncated: bool = False


async def select_context(
    backends: Backends, search: RetrieveRequest, sources: RetrieveResponse, max_tokens: int
) -> Context:
    """Return the results, or whole documents for a summary or comparison, within `max_tokens`."""
    targets = await _list_targets(backends, search, sources)
    max_count = max(max_tokens // _MIN_PASSAGE_TOKENS, 1)
    documents = await asyncio.gather(
        *(_read_live_document(backends, t, max_count) for t in targets)
    )
    if search.roles:
        documents = [[p for p in document if p.role in search.roles] for document in documents]
    if not any(documents):
        return Context(_take_prefix(sources.results, max_tokens))
    # Short documents come first, and leave what they do not need to the longer ones.
    hit_ids = {result.chunk_id for result in sources.results}
    sizes = [sum(map(count_passage_tokens, document)) for document in documents]
    is_truncated = sum(sizes) > max_tokens
    for position, index in enumerate(sorted(range(len(documents)), key=sizes.__getitem__)):
        share = max_tokens // (len(documents) - position)
        documents[index] = _sample_passages(documents[index], hit_ids, share)
        max_tokens -= sum(map(count_passage_tokens, documents[index]))
    passages = [passage for document in documents for passage in document]
    return Context(passages or list(sources.results[:1]), is_truncated)


async def _list_targets(
    backends: Backends, search: RetrieveRequest, sources: RetrieveResponse
) -> list[SummaryTarget]:
    """Return the files or the section to read whole. A question about a topic has none."""
    if target := await find_summary_target(backends, search, sources):
        return [target]
    question = fold_text(search.query)
    is_summary = _SUMMARY_WORD.search(question) is not None
    if not (sources.results and (is_summary or _COMPARISON_WORD.search(question))):
        return []
    files = list({result.file_id: result for result in sources.results}.values())
    words = f" {' '.join(tokenize(question))} "
    named = [r for r in files if f" {' '.join(tokenize(PurePosixPath(r.source).stem))} " in words]
    min_count = 1 if is_summary else 2
    if len(named) >= min_count:
        files = named
    elif len(search.file_ids) >= min_count and not search.folder:
        file_ids = dict.fromkeys(search.file_ids)
        if len(file_ids) > _MAX_DOCUMENT_COUNT:
            return []
        files = [await _find_selected_file(backends, search, sources, it) for it in file_ids]
    elif not _DOCUMENTS_WORD.search(question):
        return []
    return [SummaryTarget(r) for r in files] if len(files) <= _MAX_DOCUMENT_COUNT else []


async def _find_selected_file(
    backends: Backends, search: RetrieveRequest, sources: RetrieveResponse, file_id: str
) -> Result:
    """Return a result that names `file_id`, which need not be in `sources`, and its collection."""
    first = sources.results[0]
    collection_id = first.collection_id
    if len(search.collection_ids) > 1:
        location = await backends.ingest.LocateFile(LocateFileRequest(file_id=file_id))
        # The search authorized only `collection_ids`, so no other collection may be read.
        if location.collection_id in search.collection_ids:
            collection_id = location.collection_id
    names = {result.collection_id: result.collection_name for result in sources.results}
    return Result(
        file_id=file_id,
        collection_id=collection_id,
        collection_name=names.get(collection_id),
        url=first.url,
    )


async def _read_live_document(
    backends: Backends, target: SummaryTarget, max_count: int
) -> list[Result]:
    """As in a search, a file that is missing or not ready has no passages."""
    try:
        return await read_document(backends, target, max_count)
    except PkbError as error:
        if error.reason in (Reason.NOT_FOUND, Reason.CONFLICT):
            return []
        raise


def _take_prefix(passages: Sequence[Result], max_tokens: int) -> list[Result]:
    """Return the first passage, and as many of the following ones as fit with it."""
    for count, passage in enumerate(passages):
        max_tokens -= count_passage_tokens(passage)
        if max_tokens < 0:
            return list(passages[: max(count, 1)])
    return list(passages)


def _sample_passages(passages: list[Result], hit_ids: set[str], max_tokens: int) -> list[Result]:
    """Return in order the passages that fit: first those of `hit_ids`, then evenly spaced ones."""

    def get_priority(index: int) -> tuple[bool, float]:
        # The greatest power of two that divides `index`: each next one halves the spacing.
        return passages[index].chunk_id in hit_ids, index & -index or math.inf

    selected = []
    for index in sorted(range(len(passages)), key=get_priority, reverse=True):
        if (token_count := count_passage_tokens(passages[index])) <= max_tokens:
            selected.append(index)
            max_tokens -= token_count
    return [passages[index] for index in sorted(selected)]
