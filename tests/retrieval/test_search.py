"""Search quality and filters, tested against a running server."""

import pytest

from testkit.member import KB
from testkit.polling import wait_until
from testkit.texts import create_note, generate_prose

POLICY = (
    "Members may borrow the telescope for three nights. They sign the ledger, carry it in its "
    "case, keep the lens cap on in rain and return it to the dome before {} on the last day."
)
FILES = {
    "courses/cs229.md": "# Machine learning\n\nCS229 meets on Monday in the east hall.",
    "courses/cs230.md": "# Deep learning\n\nCS230 is a course on neural networks, with a project.",
    "courses/marks.csv": "name,id,mark\nOkafor,20231187,88\nLindqvist,20231178,61\n",
    "biology/cells.md": "# 细胞\n\n线粒体是有氧呼吸的主要场所，为细胞的活动提供能量。",
    "biology/whales.txt": "Humpback whales migrate to warm waters in winter to give birth.",
    "history/tang.md": "# 唐代長安\n\n長安實行坊市制，居民區與商業區分開，入夜即閉坊門。",
    "history/song.md": "# 宋代\n\n汴京临街开店，夜市通宵不绝，纸币交子也在四川出现。",
    "sayings/one.txt": "The fox said that the night watch the river keeps is a long one.",
    "sayings/two.txt": "Watch the night sky from the river: a night watch for rivers and skies.",
    "club/fees.txt": "To borrow the telescope costs five pounds, paid to the treasurer.",
    **{f"club/rules-{hour}.txt": POLICY.format(hour) for hour in ("noon", "dusk", "nine", "ten")},
}


@pytest.fixture(scope="module")
def searcher(server):
    member = server.create_member("reader")
    names = [path.rpartition("/")[2] for path in FILES]
    member.upload_files(dict(zip(names, FILES.values(), strict=True)), FILES).raise_for_status()
    assert member.wait_until_idle()["index_count"] == len(FILES)
    return member


@pytest.mark.parametrize(
    ("query", "expected_source"),
    [
        ("CS229", "cs229.md"),
        ("cs-229", "cs229.md"),
        ("ＣＳ２２９", "cs229.md"),
        ("What is the CS229 course?", "cs229.md"),
        ("Who has the number 20231187?", "marks.csv"),
        ("lindqvist", "marks.csv"),
        ('river skies "night watch the river"', "one.txt"),
        ("the night watch the river keeps", "one.txt"),
        ("交子", "song.md"),
        ("闭坊门", "tang.md"),
        ("線粒體", "cells.md"),
        ("migrating whale", "whales.txt"),
        ("Which part of a cell makes its energy?", "cells.md"),
        ("座头鲸冬天去哪里生产？", "whales.txt"),
    ],
)
def test_relevant_passage_ranks_first(searcher, query, expected_source):
    assert searcher.search_sources(query)[0] == expected_source


def test_result_preserves_traditional_script(searcher):
    assert "居民區與商業區" in searcher.search("居民区")["results"][0]["content"]


def test_result_has_highlights_in_original_script(searcher):
    response = searcher.search("居民区")
    result = response["results"][0]
    assert [result["content"][r["start"] : r["end"]] for r in result["highlights"]] == ["居民區"]
    assert response["notices"] == []


@pytest.mark.parametrize(
    ("query", "filters", "expected_notices"),
    [
        ('"the night watch"', {}, []),
        ('"watch the telescope"', {}, ["phrase_not_found"]),
        ("xylophone", {}, ["no_keyword_match"]),
        ("marks", {}, []),
        ("CS229", {"folder": "hist"}, ["filter_matched_no_file"]),
        ("CS229", {"file_ids": []}, ["filter_matched_no_file"]),
        ("CS229", {"folder": "history", "roles": ["table"]}, ["filter_matched_no_file"]),
    ],
)
def test_notices_report_what_was_not_found(searcher, query, filters, expected_notices):
    assert searcher.search(query, **filters)["notices"] == expected_notices


def test_near_duplicates_rank_below_other_relevant_passage(searcher):
    response = searcher.search_sources("How do members borrow the telescope?")
    assert response[0].startswith("rules-")
    assert response[1] == "fees.txt"


def test_near_duplicate_is_found_by_distinguishing_term(searcher):
    assert searcher.search_sources("return the telescope before dusk")[0] == "rules-dusk.txt"


def test_search_filters_by_file_folder_and_role(searcher):
    ids = {file["filename"]: file["id"] for file in searcher.get_state()["files"]}
    assert sorted(searcher.search_sources("CS229", folder="history")) == ["song.md", "tang.md"]
    assert searcher.search_sources("CS229", file_ids=[ids["fees.txt"]]) == ["fees.txt"]
    assert searcher.search_sources("CS229", roles=["table"]) == ["marks.csv"]
    assert searcher.search_sources("CS229", folder="history/", file_ids=[ids["tang.md"]]) == [
        "tang.md"
    ]
    assert searcher.search_sources("CS229", folder="history", roles=["table"]) == []
    assert searcher.search_sources("CS229", folder="hist") == []
    assert searcher.search_sources("CS229", file_ids=[]) == []


@pytest.mark.parametrize(
    "query", ["?!", "the", "😀", '""', "\0a", "长" * 2000], ids=lambda q: ascii(q[:3])
)
def test_query_without_terms_returns_dense_results(searcher, query):
    response = searcher.search(query, top_k=3)
    assert [result["rank"] for result in response["results"]] == [1, 2, 3]
    assert response["degraded"] == []


def test_other_users_uploads_do_not_affect_scores(server, searcher):
    bo = server.create_member(same_shard_as=searcher)
    queries = ["borrow the telescope", "What is CS229?", "夜市"]
    before = [searcher.search(query, top_k=20) for query in queries]
    bo.upload_file(
        "same.md", "\n\n".join(f"# CS229 {n}\n\nThe telescope. 夜市。" for n in range(30))
    )
    bo.upload_file("other.md", generate_prose(2, 3) + create_note("telescope"))
    bo.wait_until_idle()
    assert [searcher.search(query, top_k=20) for query in queries] == before


def test_directory_terms_follow_moved_file(ada):
    file_id = ada.add_file("notes.md", create_note("walnut"))
    ada.http.patch(f"{KB}/files/{file_id}", json={"path": "optics/notes.md"}).raise_for_status()
    assert wait_until(lambda: ada.search("optics")["rankings"]["bm25_body"])


def test_empty_collection_is_reported_as_degraded(ada):
    assert ada.search("anything") == {
        "query": "anything",
        "result_count": 0,
        "degraded": ["personal_knowledge_base_empty"],
        "notices": [],
        "results": [],
        "rankings": {"dense": [], "bm25_body": [], "bm25_heading": []},
    }
