"""The rules of the support check, which hold without the cross-encoder."""

import asyncio
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkb.errors import PkbError, Reason
from pkb.retrieval.v1.retrieval_pb2 import Result
from pkb_answer.support.checker import SupportChecker
from pkb_answer.support.terms import extract_terms
from testkit.samples.claim_variants import TRANSLATED_VARIANTS, VARIANTS
from testkit.samples.claims import TOPICS

TABLE = "Name | Score\nAlice | 85\nBob | 91"
PASSAGES = [
    *(Result(content=text, chunk_id=text) for topic in TOPICS for text in topic.passage),
    Result(content=TABLE, chunk_id=TABLE, role="table", header_lines=[0]),
]


class BackendsWithoutCrossEncoder:
    async def score_relevance(self, question, texts):
        raise PkbError(Reason.UNAVAILABLE, "cross_encoder_busy", t"The cross-encoder is busy.")


def find_quotes(claim, cited_numbers=(), passages=PASSAGES):
    checker = SupportChecker(BackendsWithoutCrossEncoder(), passages)
    return [quote.text for quote in asyncio.run(checker.find_quotes(claim, cited_numbers))]


@pytest.mark.parametrize(
    "claim",
    [
        claim
        for topic in TOPICS
        for kind, *claims in topic.claims
        for claim in claims
        if kind in ("number", "date", "negation", "opposite", "role", "invented")
    ]
    + [
        "Penicillin was discovered by Louis Pasteur in 1928.",
        "Worker bees live for six months in summer.",
        "Revenue rose by 12% to 3.5 billion euros in 2023.",
        "The landlord is not responsible for repairs to the heating.",
        "Alice has a score of 91.",
    ],
)
def test_altered_or_invented_claim_has_no_quote(claim):
    assert find_quotes(claim, range(1, len(PASSAGES) + 1)) == []


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("In summer, a worker bee lives for 6 weeks.", "Worker bees live for six weeks in summer."),
        ("The queen lays up to two thousand eggs a day.", "A colony has one queen, who lays"),
        ("The company opened a factory in Poland on 2024-03-14.", "The company opened a factory"),
        ("Penicillin has no effect on viruses.", "It has no effect on viruses."),
        ("蜂王每天最多產卵兩千枚。", "一个蜂群只有一只蜂王"),
        ("Bob has a score of 91.", "Bob | 91"),
    ],
)
@pytest.mark.parametrize("cited_numbers", [[], [9], [99]])
def test_missing_or_wrong_citation_is_repaired(claim, cited_numbers, expected):
    (quote,) = find_quotes(claim, cited_numbers)
    assert quote.startswith(expected)


def test_claim_from_two_passages_quotes_both():
    claim = "UDP has lower latency, and glaciers form where more snow falls than melts in summer."
    assert sorted(quote.split()[0] for quote in find_quotes(claim, [9, 13])) == ["Glaciers", "UDP"]


def test_unavailable_cross_encoder_is_reported():
    checker = SupportChecker(BackendsWithoutCrossEncoder(), PASSAGES[:1])
    assert asyncio.run(checker.find_quotes("工蜂在夏季的寿命为六周。", [1])) == []
    assert checker.degraded == ["cross_encoder_unavailable"]


@pytest.mark.parametrize(
    ("expected", "spellings"),
    [
        ("3500000", ["3.5 million", "3,500,000", "350万", "三百五十万"]),
        ("125", ["one hundred and twenty-five", "一百二十五", "125th", "125.0"]),
        ("120000000", ["1.2亿", "一亿二千万", "120 million"]),
        ("2024", ["二〇二四", "两千零二十四", "two thousand twenty-four"]),
        ("12", ["十二", "twelfth", "１２"]),
        ("month 3", ["March", "3月", "三月", "Mar."]),
    ],
)
def test_spellings_of_a_number_have_one_key(expected, spellings):
    assert {term.key for text in spellings for term in extract_terms(text)} == {expected}


@given(st.text("0123456789,.-/ 万亿十百千一两零月年日abnN'’。[]"), st.text("1 一月No.", max_size=9))
def test_quotes_are_verbatim_for_any_text(content, claim):
    assert all(quote in content for quote in find_quotes(claim, [1], [Result(content=content)]))


@pytest.mark.parametrize(
    ("content", "claim", "is_supported"),
    [
        ("The project cost 40 dollars.", "The project cost 40 million dollars.", False),
        ("项目总投资为350元。", "项目总投资为350万元。", False),
        ("项目总投资为350万元。", "项目总投资为350亿元。", False),
        ("Sales, in millions, were 40.", "Sales were 40 billion.", False),
        ("Sales, in millions, were 40.", "Sales were 40 million.", True),
        ("Sales were $40m.", "Sales were $40 million.", True),
        ("Sales | 40", "Sales were 40 million.", True),
        ("单位：百万元\n收入 | 40", "收入为4000万元。", True),
        ("A colony has two queens in summer.", "A colony has one queen in summer.", False),
        ("A colony has a queen in summer.", "A colony has one queen in summer.", True),
        ("每个蜂群有两只蜂王。", "每个蜂群有一只蜂王。", False),
        ("Alice finished first in the race.", "Alice finished second in the race.", False),
        ("The daily dose for adults is 5 mg.", "The daily dose for adults is 5 g.", False),
        ("The daily dose for adults is 5mg.", "The daily dose for adults is 5 milligrams.", True),
        ("成人每日剂量为5毫克。", "成人每日剂量为5克。", False),
        ("The old bridge spans 3 km.", "The old bridge spans 3 miles.", False),
        ("Each uploaded file may have 2 MB.", "Each uploaded file may have 2 GB.", False),
    ],
)
def test_quantity_must_have_the_value_and_unit_of_its_source(content, claim, is_supported):
    assert bool(find_quotes(claim, [1], [Result(content=content)])) == is_supported


def test_citation_below_the_threshold_is_repaired_by_a_slightly_better_passage():
    contents = [
        "Bees collect nectar and pollen. Water is scarce.",
        "Bees collect nectar, pollen and water.",
    ]
    passages = [Result(content=content, chunk_id=content) for content in contents]
    claim = "Bees collect nectar, pollen and water near the hive."
    assert find_quotes(claim, [1], passages) == contents[1:]


@pytest.mark.parametrize(("content", "supported", "unsupported"), VARIANTS)
def test_wrong_name_sign_or_role_is_rejected_and_paraphrase_accepted(
    content, supported, unsupported
):
    passages = [Result(content=content)]
    assert [c for c in supported + unsupported if find_quotes(c, [1], passages)] == supported


@pytest.mark.parametrize(("content", "supported", "unsupported"), TRANSLATED_VARIANTS)
def test_relevant_translation_must_keep_names_signs_and_roles(content, supported, unsupported):
    backends = mock.AsyncMock()
    backends.score_relevance.side_effect = lambda _question, texts: [9] * len(texts)
    checker = SupportChecker(backends, [Result(content=content)])
    claims = supported + unsupported
    assert [c for c in claims if asyncio.run(checker.find_quotes(c, [1]))] == supported
