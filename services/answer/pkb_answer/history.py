"""Finds the subject of a follow-up question in the history, and searches with it."""

import asyncio
import re
from itertools import chain, zip_longest

from pkb.answer.v1.answer_pb2 import AnswerRequest
from pkb.common.search_limits import DEFAULT_TOP_K, MAX_QUERY_CHARACTERS
from pkb.retrieval.v1.retrieval_pb2 import RetrieveRequest, RetrieveResponse
from pkb_answer.backends import Backends

_MAX_SEARCHED_TURNS = 2
# A phrase that an earlier question quoted is not required of this one's results.
_WITHOUT_QUOTATION_MARKS = str.maketrans('"“”「」', "     ")
_REFERENCE = re.compile(
    r"\b(?:he|she|it|they|him|them|his|her|its|their|these|those)\b|^(?:and|(?:what|how) about)\b"
    r"|(?<![其吉])[他她它]们?|^那么?|呢(?=\W*$)",
    re.IGNORECASE,
)
_FRAGMENT = re.compile(
    r"(?:(?:\w+ )?(?:which|what) \w+|when|where|why|who|how(?: \w+)?|为什么|什么时候|在哪里?)\W*",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+")


def refers_to_history(question: str) -> bool:
    """Whether `question` has a pronoun, or is elliptical, as "And in winter?" is."""
    return _REFERENCE.search(question.strip()) is not None or is_fragment(question)


def is_fragment(question: str) -> bool:
    """Whether `question` has no subject or verb, as "In which season?" has not."""
    return _FRAGMENT.fullmatch(question.strip()) is not None


def remove_references(question: str) -> str:
    return _REFERENCE.sub(" ", question.strip())


def build_question_context(request: AnswerRequest) -> str:
    """Return the earlier questions, from the last one that names its subject, or "" if none."""
    questions: list[str] = []
    for turn in reversed(request.history[-_MAX_SEARCHED_TURNS:]):
        questions.insert(0, turn.question)
        if not refers_to_history(turn.question):
            break
    context = " ".join(questions)[-MAX_QUERY_CHARACTERS:]
    # "And in 2024?" replaces the year of the earlier question.
    return _NUMBER.sub("", context) if _NUMBER.search(request.search.query) else context


async def search_with_history(backends: Backends, request: AnswerRequest) -> RetrieveResponse:
    """Interleave the results for the question with those for it and the questions before it.

    The first serve a change of subject. A rewrite by the model would delay the first word.
    """
    if not request.history:
        return await backends.search(request.token, request.search)
    earlier_questions = " ".join(turn.question for turn in request.history[-_MAX_SEARCHED_TURNS:])
    query = f"{earlier_questions.translate(_WITHOUT_QUOTATION_MARKS)} {request.search.query}"
    expanded_request = RetrieveRequest()
    expanded_request.CopyFrom(request.search)
    expanded_request.query = query[-MAX_QUERY_CHARACTERS:]
    sources, expanded = await asyncio.gather(
        backends.search(request.token, request.search),
        backends.search(request.token, expanded_request),
    )
    interleaved = filter(None, chain.from_iterable(zip_longest(expanded.results, sources.results)))
    results = list({result.chunk_id: result for result in interleaved}.values())
    merged = RetrieveResponse(
        query=sources.query,
        degraded=dict.fromkeys([*sources.degraded, *expanded.degraded]),
        notices=[notice for notice in sources.notices if notice in expanded.notices],
        results=results[: request.search.top_k or DEFAULT_TOP_K],
        rankings=sources.rankings,
    )
    merged.result_count = len(merged.results)
    for rank, result in enumerate(merged.results, start=1):
        result.rank = rank
    return merged
