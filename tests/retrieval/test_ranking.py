"""Ranking rules, tested on candidates with synthetic scores."""

import random

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pkb.common.text import tokenization
from pkb.common.text.matching import ParsedQuery
from pkb.index.v1.index_pb2 import Candidate, SearchResponse
from pkb.passage.v1.passage_pb2 import Chunk, Passage
from pkb_index.vector_store import bm25
from pkb_retrieval import fusion, ranking
from testkit.texts import generate_prose


def rank_sources(query, rows, count=5, roles=None):
    """Return the ranked file names. Each of `rows` is (file name, text, cosine, BM25 score).

    `roles` has the role of each file name whose passage is not body text.
    """
    passages = {
        name: Passage(chunk_id=name, source=name, path=name, chunk=Chunk(content=text, role="body"))
        for name, text, *_ in rows
    }
    for name, role in (roles or {}).items():
        passages[name].chunk.role = role
    candidates = [
        Candidate(chunk_id=n, dense=cosine, bm25_body=bm25_score)
        for n, _, cosine, bm25_score in rows
    ]
    response = SearchResponse(candidates=candidates, point_count=1000)
    hits = ranking.rank_passages(
        ParsedQuery(query), response, lambda ids: [passages[chunk_id] for chunk_id in ids], count
    )
    return [hit.passage.source for hit in hits]


def create_distractors(count, cosine, bm25_score):
    return [
        (f"other-{n:02}", generate_prose(n, 1, words=30), cosine, bm25_score) for n in range(count)
    ]


def test_quoted_phrase_ranks_first_despite_low_retriever_scores():
    rows = [
        *create_distractors(25, 0.9, 3.0),
        ("expected", "It is a Tin\nWhistle, he said.", 0.7, 1.0),
    ]
    assert rank_sources("who plays the “tin whistle” at the harbour market", rows)[0] == "expected"


def test_quoted_phrases_rank_their_section_first_and_the_table_of_contents_next():
    rows = [
        *create_distractors(10, 0.9, 1.0),
        ("contents", "Brakes … 3\nChanging the pads … 4\nBleeding the lines … 5", 0.86, 4.0),
        ("section", "Brakes\nChanging the pads\nRemove the wheel first.", 0.85, 2.0),
    ]
    query = 'In "Brakes", is "Changing the pads" before "Bleeding the lines"?'
    assert rank_sources(query, rows, 2, {"contents": "contents"}) == ["section", "contents"]


def test_exact_match_respects_token_boundaries():
    rows = [("longer", "Room B121 is free.", 0.9, 1.0), ("exact", "Room B12 is shut.", 0.8, 1.0)]
    assert rank_sources("B12", rows) == ["exact", "longer"]


def test_subject_in_named_document_ranks_above_passage_that_repeats_name():
    rows = [
        ("长江电力/封面", "长江电力股份有限公司的负债表总览", 0.87, 3.1),
        ("长江电力/数据", "总负债为三千亿元", 0.82, 3.4),
        ("其他/数据", "总负债为九百万元，较上年下降", 0.83, 3.4),
        *create_distractors(10, 0.78, 0),
    ]
    expected_sources = ["长江电力/数据", "长江电力/封面", "其他/数据"]
    assert rank_sources("长江电力的总负债是多少", rows, 3) == expected_sources


def test_passage_without_dense_vector_is_ranked_by_bm25():
    rows = [*create_distractors(10, 0.8, 0), ("new", "A quokka sleeps.", None, 5.0)]
    assert rank_sources("sleeping quokkas", rows)[0] == "new"


def fuse_candidates(query, **candidates):
    """Return the ranked ids. Each of `candidates` has the fields of a `Candidate`."""
    rows = [Candidate(chunk_id=chunk_id, **fields) for chunk_id, fields in candidates.items()]
    response = SearchResponse(candidates=rows, point_count=1000)
    return list(fusion.fuse_scores(response, ParsedQuery(query).cjk_share))


@pytest.mark.parametrize("background_count", [0, 12])
def test_other_script_ranks_between_strong_and_weak_keyword_matches(background_count):
    ranked_ids = fuse_candidates(
        "潮汐的成因",
        strong={"dense": 0.88, "bm25_body": 6, "cjk_share": 1},
        weak={"dense": 0.84, "bm25_body": 2, "cjk_share": 1},
        unrelated={"dense": 0.78, "cjk_share": 1},
        english={"dense": 0.86, "cjk_share": 0},
        annotated={"dense": 0.86, "cjk_share": 0.1},
        **{f"other{n}": {"dense": 0.78, "cjk_share": 0} for n in range(background_count)},
    )
    assert ranked_ids[:4] == ["strong", "english", "annotated", "weak"]


def test_one_page_does_not_fill_results():
    same_page = {f"a{n}": {"dense": 0.9 - n / 1000, "page": 1} for n in range(3)}
    ranked_ids = fuse_candidates("x", **same_page, b={"dense": 0.89, "page": 2}, c={"dense": 0.7})
    assert ranked_ids == ["a0", "b", "a1", "a2", "c"]


def test_ties_are_ordered_by_file_name():
    rows = create_distractors(12, 0.8, 1.0)
    assert rank_sources("quokka", rows[::-1]) == [name for name, *_ in rows[:5]]


@given(st.integers(), st.integers(1, 19))
def test_smaller_top_k_returns_prefix_of_larger(seed, count):
    rng = random.Random(seed)
    query = rng.choice(["quokka", "harbour", '"the old"'])
    texts = [generate_prose(rng.randrange(25), 1, words=30) for _ in range(40)]
    rows = [
        (f"{n:02}", text, rng.uniform(0.7, 0.9), rng.uniform(1, 2) * has_match)
        for n, text in enumerate(texts)
        for has_match in [
            any(word in tokenization.tokenize(text) for word in tokenization.tokenize(query))
        ]
    ]
    assert rank_sources(query, rows, count) == rank_sources(query, rows, 20)[:count]


@pytest.mark.parametrize(
    "spellings",
    [
        ("CS229", "cs 229", "CS-229", "ＣＳ２２９"),
        ("机器学习", "機器學習", "机器\n学习", "机\u200b器学习"),
        ("naïve cafés", "Naive cafe", "nai\u0308ve caf\u00ad\u00e9"),
        ("efficient flows", "e\ufb03ciently \ufb02owing"),
    ],
)
def test_spelling_variants_have_same_terms(spellings):
    assert len({tuple(terms) for terms, _ in bm25.encode_bodies(spellings)}) == 1


@given(st.text(st.characters(codec="utf-8")))
def test_text_fully_covers_itself_as_query(text):
    query = ParsedQuery(text)
    assume(not query.is_literal)
    terms, weights = bm25.encode_query(query)
    document_terms = set(bm25.encode_bodies([text])[0][0])
    coverage = sum(w for term, w in zip(terms, weights, strict=True) if term in document_terms)
    assert coverage == pytest.approx(1 if tokenization.tokenize(text) else 0)
    assert bool(terms) == bool(tokenization.tokenize(text))
    assert all(weight > 0 for weight in weights)


@given(st.lists(st.text("ab 1猫狗。", max_size=8), max_size=5))
def test_bm25_vector_is_independent_of_batch(texts):
    for encode in (bm25.encode_bodies, bm25.encode_headings):
        assert encode(texts) == [encode([text])[0] for text in texts]
