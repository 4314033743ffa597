"""Builds a quoted answer from the results of a search."""

import asyncio
import re

from pkb.answer.v1 import answer_pb2 as pb
from pkb.common.text.language import CJK
from pkb.errors import PkbError
from pkb.retrieval.v1.retrieval_pb2 import RetrieveResponse
from pkb_answer.backends import Backends
from pkb_answer.citations import Quote, create_citations
from pkb_answer.documents import SummaryTarget, find_summary_target, read_document
from pkb_answer.history import build_question_context
from pkb_answer.quoting.selection import (
    select_follow_up_quotes,
    select_quotes,
    select_quotes_by_terms,
)
from pkb_answer.quoting.summary import select_key_sentences

# A longer document is sampled.
_MAX_SUMMARY_PASSAGES = 300
_CJK_LINE_BREAK = re.compile(rf"(?<=[{CJK}，、；：])\n(?=[{CJK}])")


async def create_quoted_answer(
    backends: Backends, request: pb.AnswerRequest, sources: RetrieveResponse
) -> pb.Answer:
    answer = pb.Answer(
        query=request.search.query,
        mode="quoted",
        degraded=sources.degraded,
        notices=sources.notices,
    )
    if target := await find_summary_target(backends, request.search, sources):
        quotes = await _summarize_document(backends, target)
        del answer.notices[:]  # They describe a search whose results are not used.
        answer.results.extend({q.result.chunk_id: q.result for q in quotes}.values())
        for rank, result in enumerate(answer.results, start=1):
            result.rank = rank
    else:
        answer.results.extend(sources.results)
        context = build_question_context(request)
        try:
            quotes = await _select_answer(backends, sources, context)
        except PkbError:
            answer.degraded.append("cross_encoder_unavailable")
            quotes = select_quotes_by_terms(sources.query, sources.results, context)
    for citation in await create_citations(backends, quotes):
        text = " ".join(_CJK_LINE_BREAK.sub("", citation.quote).split())
        answer.sentences.add(text=text, is_supported=True, citations=[citation])
    answer.status = "answered" if answer.sentences else "not_found"
    return answer


async def _select_answer(
    backends: Backends, sources: RetrieveResponse, context: str
) -> list[Quote]:
    question, results = sources.query, sources.results
    if context:
        return await select_follow_up_quotes(question, context, results, backends.score_relevance)
    return await select_quotes(question, results, backends.score_relevance)


async def _summarize_document(backends: Backends, target: SummaryTarget) -> list[Quote]:
    passages = await read_document(backends, target, _MAX_SUMMARY_PASSAGES)
    return await asyncio.to_thread(select_key_sentences, passages)
