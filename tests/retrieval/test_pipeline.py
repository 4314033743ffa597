"""Ranking through the real points, index and fusion. Every passage has the same dense vector."""

import pytest

from pkb.common.text.matching import ParsedQuery
from pkb.index.v1.index_pb2 import SearchResponse
from pkb.passage.v1.passage_pb2 import Chunk, Passage
from pkb_ingest.indexing.points import generate_points
from pkb_retrieval import ranking
from testkit.index_service import create_point
from testkit.texts import generate_prose
from tests.index.local_index import X_AXIS, LocalIndex


def create_chunk(content, heading="", role="body", **locator):
    return Chunk(
        content=f"{heading}\n{content}".strip(),
        section_path=[heading] if heading else [],
        role=role,
        evidence=[{"locators": [locator]}],
    )


def create_prose(seed, **locator):
    return create_chunk(generate_prose(seed, 1, words=60), **locator)


class Library:
    def __init__(self, directory, files):
        self._index, self._passages = LocalIndex(directory), {}
        for path, chunks in files.items():
            points = list(generate_points(path, chunks))
            for ordinal, (point, chunk) in enumerate(zip(points, chunks, strict=True)):
                point.chunk_id = f"{path}#{ordinal}"
                point.vector = create_point("", "", X_AXIS).vector
                self._passages[point.chunk_id] = Passage(
                    chunk_id=point.chunk_id, file_id=path, path=path, ordinal=ordinal, chunk=chunk
                )
            self._index.add_file("ada", path, *points)

    def search(self, query, **filters):
        candidates = self._index.search("ada", query, limit=30, **filters).values()
        response = SearchResponse(candidates=candidates, point_count=len(self._passages))
        hits = ranking.rank_passages(
            ParsedQuery(query), response, lambda ids: map(self._passages.get, ids), 10
        )
        return [hit.passage.chunk_id for hit in hits]


NOTES = {
    "c": "Pointers in C are addresses, and C has no classes.",
    "cpp": "Templates are resolved early in C++, long before the program starts to run.",
    "csharp": "Properties replace most accessors in C#, which also has events and delegates.",
    "iso": "The deposit is due on 2026-03-04 at the office, before the doors close.",
    "chinese-date": "期中考试定于2027年5月6日在东楼举行，请带好证件。",
    "english-date": "The lease ends on July 8, 2028, and the keys go back to the owner.",
    "numbers": "2026 2027 2028: rooms 4, 3, 6, 5, 8 and 7; 500 or 12; 103 and 3 by 10.",
    "thousands": "The van cost 12,500 pounds, with its ladder and its roof rack.",
    "plain-number": "The hall seats 48000 people when the upper tier is open.",
    "chapter-three": "第三章讨论了线性方程组的几种解法及其稳定性。",
    "chapter-twelve": "第12章介绍特征值的数值计算方法及其误差。",
    "chapters": "3 章，第 2 节；十二个章节的第一部分。",
    "power": "A litre holds 10³ millilitres, which is easy to remember in the lab.",
    "dijkstra": "Dijkstra published the method for shortest routes in a short note.",
}
STEPS = ["Split the list in halves", "Sort each half by recursion", "Merge the sorted halves"]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    files = {f"n{n}.md": [create_chunk(text)] for n, text in enumerate(NOTES.values())}
    files["algo/lec05/slides.pptx"] = [
        create_chunk("Ordering things", slide=1),
        create_chunk("", "Mergesort", slide=2),
        *(
            create_chunk(
                "\n".join([*STEPS[:count], f"{2 + count} / 5"]), "Mergesort", slide=2 + count
            )
            for count in (1, 2, 3)
        ),
    ]
    files["algo/lec06/slides.pptx"] = [create_prose(n, slide=n) for n in (1, 2)]
    files["ZephyrWorks.pdf"] = [
        create_chunk("Zephyr Works: the yearly accounts of Zephyr Works", page=1),
        create_chunk(generate_prose(3, 1, words=80), "Abstract", page=2),
        create_chunk("Its headcount rose to ninety by the end of the year.", page=3),
        create_chunk("Stone. Quarrying granite. Quarrying marble.", role="reference", page=4),
        create_chunk("Quarrying granite takes wedges, hammers and a dry season.", page=5),
    ]
    files["other.pdf"] = [
        create_prose(4, page=1),
        create_chunk("The headcount fell, and so did the headcount of the depot.", page=2),
        *(create_prose(page, page=page, page_label=str(page + 100)) for page in range(5, 12)),
    ]
    return Library(tmp_path_factory.mktemp("library"), files)


@pytest.mark.parametrize(
    ("query", "expected_note"),
    [
        ("C++", "cpp"),
        ("what is C#", "csharp"),
        ("2026年3月4日", "iso"),
        ("2026/3/4", "iso"),
        ("4 March 2026", "iso"),
        ("2027-05-06", "chinese-date"),
        ("2028年7月8日", "english-date"),
        ("12500", "thousands"),
        ("48,000", "plain-number"),
        ("第3章", "chapter-three"),
        ("第十二章", "chapter-twelve"),
        ("10^3", "power"),
        ("Djikstra", "dijkstra"),
        ("Dijkstar", "dijkstra"),
        ("Dikstra", "dijkstra"),
    ],
)
def test_other_spelling_ranks_first(library, query, expected_note):
    assert library.search(query)[0] == f"n{list(NOTES).index(expected_note)}.md#0"


@pytest.mark.parametrize(
    ("query", "expected_chunk_id"),
    [
        ("What is the headcount of Zephyr Works?", "ZephyrWorks.pdf#2"),
        ("lec5", "algo/lec05/slides.pptx#0"),
        ("lec6 讲了什么", "algo/lec06/slides.pptx#0"),
        ("What is the Zephyr Works report about?", "ZephyrWorks.pdf#1"),
        ("quarrying granite", "ZephyrWorks.pdf#4"),
        ("mergesort", "algo/lec05/slides.pptx#4"),
        ("what is on page 9", "other.pdf#6"),
        ("第109页", "other.pdf#6"),
    ],
)
def test_document_structure_selects_passage(library, query, expected_chunk_id):
    assert library.search(query)[0] == expected_chunk_id


def test_overview_query_within_one_file_returns_abstract(library):
    assert (
        library.search("总结一下这篇文章", file_ids=["ZephyrWorks.pdf"])[0] == "ZephyrWorks.pdf#1"
    )


def test_quoted_phrase_is_found_despite_other_matching_words(tmp_path):
    distractors = [
        create_chunk(f"Dates of the kiln firing, {n}: to let, or be it.") for n in range(40)
    ]
    filler = [create_prose(n) for n in range(200)]
    files = {"a.md": distractors + filler, "b.md": [create_chunk("They said to let it be.")]}
    assert Library(tmp_path, files).search('kiln firing "let it be"')[0] == "b.md#0"


def test_only_last_step_of_animated_slide_is_returned(library):
    chunk_ids = library.search("split the list", file_ids=["algo/lec05/slides.pptx"])
    assert chunk_ids == ["algo/lec05/slides.pptx#4", "algo/lec05/slides.pptx#0"]


def test_search_returns_current_payload_after_point_is_overwritten(tmp_path):
    index, point = LocalIndex(tmp_path), create_point("chunk", "kiln", X_AXIS)
    for page in (1, 2):
        point.pages[:] = [page]
        index.add_file("ada", "file", point)
        assert index.search("ada", "kiln")["chunk"].page == page
