"""Selection and summaries. The cross-encoder's logits are scripted."""

import asyncio
from unittest import mock

import pytest

from pkb.answer.v1.answer_pb2 import AnswerRequest
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.ingest_pb2 import Passages
from pkb.retrieval.v1.retrieval_pb2 import Result, RetrieveRequest, RetrieveResponse
from pkb_answer.documents import SummaryTarget, find_summary_target, read_document
from pkb_answer.quoting.answers import create_quoted_answer
from pkb_answer.quoting.selection import select_quotes
from pkb_answer.quoting.summary import select_key_sentences
from pkb_answer.quoting.terms import extract_terms
from tests.answer.passages import parse_results

QUESTION = "Who won the 2022 Harbour Regatta?"


def create_results(*contents, source="a.txt"):
    return [
        Result(chunk_id=str(index), content=content, source=source, role="body")
        for index, content in enumerate(contents)
    ]


def select_texts(question, results, logits_by_word):
    async def score_relevance(_question, texts):
        return [max((n for w, n in logits_by_word.items() if w in t), default=-9) for t in texts]

    return [quote.text for quote in asyncio.run(select_quotes(question, results, score_relevance))]


def test_near_miss_is_declined_unless_the_file_name_has_the_missing_year():
    contents = [f"{name} won the Harbour Regatta." for name in ("Ito", "Ng", "Okafor")]
    assert select_texts(QUESTION, create_results(*contents), {"Ito": 8}) == []
    results = create_results(*contents, source="results-2022.txt")
    assert select_texts(QUESTION, results, {"Ito": 8}) == [contents[0]]


def test_at_most_three_distinct_sentences_are_quoted_best_first():
    results = create_results("Ito won. Ng won. Okafor won. Li won.", "Ng won. It rained.")
    logits = {"Ito": 7, "Ng": 10, "Okafor": 8, "Li": 6}
    assert select_texts("Who won?", results, logits) == ["Ng won.", "Okafor won.", "Ito won."]


def test_row_is_scored_with_its_column_names(tmp_path):
    results = parse_results(tmp_path, "a.csv", "Hive,Yield\nAlder,31\nBirch,18\n")
    logits = {"Hive: Birch; Yield: 18": 5}
    assert select_texts("What is the yield of Birch?", results, logits) == ["Birch | 18"]


@pytest.mark.parametrize(
    ("question", "expected"),
    [(QUESTION, ["Ito won the 2022 Harbour Regatta."]), ("Why tides?", [])],
)
def test_answer_without_the_cross_encoder_is_marked_degraded(question, expected):
    error = PkbError(Reason.UNAVAILABLE, "cross_encoder_not_loaded", t"Not loaded.")
    backends = mock.AsyncMock(**{"score_relevance.side_effect": error})
    backends.ingest.LocateQuote.return_value.locators = []
    results = create_results("It rained. Ito won the 2022  Harbour Regatta.", "Bees dance.")
    sources = RetrieveResponse(query=question, results=results, degraded=["images_pending"])
    request = AnswerRequest(search={"query": question})
    answer = asyncio.run(create_quoted_answer(backends, request, sources))
    assert [sentence.text for sentence in answer.sentences] == expected
    assert list(answer.degraded) == ["images_pending", "cross_encoder_unavailable"]


@pytest.mark.parametrize(
    ("query", "file_count", "expected_section"),
    [
        ("Summarize this file", 1, ""),
        ("这篇文章讲了什么？", 1, ""),
        ("Summarize this file", 2, None),
        ("Summarize apiary.md", 2, ""),
        ("Give me a summary of swarming", 2, "Bees / Swarming"),
        ("What does it say about wax prices?", 1, None),
    ],
)
def test_summary_target_is_a_named_file_or_section_or_the_only_file(
    query, file_count, expected_section
):
    backends = mock.AsyncMock()
    backends.ingest.GetScope.return_value = mock.Mock(file_ids=[], file_count=file_count)
    sources = RetrieveResponse(
        results=[Result(source="apiary.md", section="Bees / Swarming / May")]
    )
    target = asyncio.run(find_summary_target(backends, RetrieveRequest(query=query), sources))
    assert (target.section if target else None) == expected_section


def test_long_section_is_sampled_from_its_start_to_its_end():
    async def read_passages(ref, timeout):
        for n in range(1500):
            chunk = {"content": str(n), "section_path": ["Bees" if n < 1000 else "Beeswax"]}
            yield Passages(passages=[{"chunk": chunk}])

    backends = mock.Mock(**{"ingest.ReadPassages": read_passages})
    results = asyncio.run(read_document(backends, SummaryTarget(Result(), "Bees"), 10))
    numbers = [int(result.content) for result in results]
    assert (len(numbers), numbers[0], sorted(set(numbers))) == (10, 0, numbers)
    assert 800 <= numbers[-1] < 1000


def test_key_sentences_are_about_recurring_terms_and_keep_their_order():
    key_sentences = [
        "Honey bee colonies survive the winter by forming a cluster.",
        "The cluster keeps the queen warm throughout the winter.",
        "Stored honey fuels the colonies until flowers return.",
        "Beekeepers therefore leave enough stored honey in autumn.",
        "When flowers return, beekeepers check that the queen is laying.",
    ]
    asides = [
        "My neighbour painted his garage door on Tuesday.",
        "Thanks go to our patient editor.",
    ]
    contents = [
        " ".join([asides[0], *key_sentences[:2]]),
        " ".join([*key_sentences[2:], asides[1]]),
    ]
    assert [
        quote.text for quote in select_key_sentences(create_results(*contents))
    ] == key_sentences


@pytest.mark.parametrize("has_cross_encoder", [True, False])
@pytest.mark.parametrize(
    ("earlier_questions", "question", "expected"),
    [
        (["Where do bees nest?"], "What do they eat?", ["Bees eat pollen."]),
        (["Where do bees nest?", "Do they sting?"], "What do they eat?", ["Bees eat pollen."]),
        (["Where do bees nest?"], "What about ants?", ["Ants nest in soil."]),
        (["Where do bees nest?"], "What do ants eat?", ["Ants eat seeds."]),
        (["Where do bees nest?"], "What is the capital of Peru?", []),
        (["Where do bees nest?"], "Who discovered them?", []),
    ],
)
def test_follow_up_takes_its_subject_from_the_history(
    earlier_questions, question, expected, has_cross_encoder
):
    async def score_relevance(query, texts):
        if not has_cross_encoder:
            raise PkbError(Reason.UNAVAILABLE, "cross_encoder_not_loaded", t"Not loaded.")
        return [9 * len(extract_terms(query) & extract_terms(text)) - 9 for text in texts]

    backends = mock.AsyncMock(score_relevance=score_relevance)
    backends.ingest.LocateQuote.return_value.locators = []
    results = create_results(
        "Ants eat seeds. Ants nest in soil. Bees nest in trees. Bees eat pollen."
    )
    history = [{"question": earlier} for earlier in earlier_questions]
    request = AnswerRequest(search={"query": question}, history=history)
    sources = RetrieveResponse(query=question, results=results)
    answer = asyncio.run(create_quoted_answer(backends, request, sources))
    assert [sentence.text for sentence in answer.sentences[:1]] == expected
