import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkb_study.text.pagination import PAGE_LENGTH
from testkit.learner import Learner

MIB = 1 << 20


def slice_utf16(text, start, end):
    return text.encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le")


def test_original_text_and_sha256_round_trip(learner):
    text = "\ufeff  Cafe\u0301\r\n\r\n😀 don’t\0 <b>go</b>\t\n"
    chapter = learner.get(f"/chapters/{learner.create_chapter(text)}")
    assert chapter["originalText"] == text
    assert chapter["sha256"] == hashlib.sha256(text.encode()).hexdigest()
    assert learner.get(f"/chapters/{chapter['id']}/tokens")["tokens"][:2] == [
        {"text": "Cafe\u0301", "lemma": "café", "start": 3, "end": 8},
        {"text": "don’t", "lemma": "do", "start": 15, "end": 20},
    ]


def test_token_offsets_are_utf16_indices_into_original_text(learner):
    parts = st.sampled_from(["😀", "👩‍👩‍👧", "e\u0301", "\r\n", "isn’t", "it's", " ", "𝒜", "went"])

    @settings(max_examples=25)
    @given(st.lists(parts | st.text(max_size=4), max_size=40), st.booleans())
    def check_offsets(fragments, spans_pages):
        gap = " 😀" * (PAGE_LENGTH // 2) if spans_pages else " "
        text = gap.join(["".join(fragments), "".join(fragments) + " end"])
        tokens = learner.get(f"/chapters/{learner.create_chapter(text)}/tokens")["tokens"]
        assert tokens[-1]["text"] == "end"
        for token in tokens:
            assert slice_utf16(text, token["start"], token["end"]) == token["text"]

    check_offsets()


def test_20_concurrent_duplicate_requests_create_one_chapter(learner):
    book = learner.import_text("First.")["bookId"]
    for path, request_id in (("/books", "new"), (f"/books/{book}/chapters", "more")):
        body = {"requestId": request_id, "title": "Again", "text": "The same words."}
        with ThreadPoolExecutor(20) as pool:
            responses = list(
                pool.map(learner.send_request, ["POST"] * 20, [path] * 20, [body] * 20)
            )
        assert sorted(response.status_code for response in responses) == [200] * 19 + [201]
        results = [response.json()["data"] for response in responses]
        assert sum(result["duplicate"] for result in results) == 19
        assert len({(a["bookId"], a["chapterId"], a["jobId"]) for a in results}) == 1
        assert (
            learner.send_request("POST", path, body | {"text": "Other words."}).status_code == 409
        )
    assert sorted(book["chapterCount"] for book in learner.get("/books")["items"]) == [1, 2]


def test_chapters_are_appended_renamed_and_deleted_in_order(learner):
    first = learner.import_text("One.")
    book = first["bookId"]
    one = first["chapterId"]
    two, three = (
        learner.import_text("More.", title, book)["chapterId"] for title in ("Two", "Three")
    )
    learner.request_data("PATCH", f"/books/{book}", {"title": " Tales\n"})
    learner.request_data("PATCH", f"/chapters/{one}", {"title": "One"})
    learner.request_data("DELETE", f"/chapters/{two}")
    updated = learner.get(f"/books/{book}")
    assert (updated["title"], [c["title"] for c in updated["chapters"]]) == (
        "Tales",
        ["One", "Three"],
    )
    assert updated["chapterCounts"] == {"pending": 0, "processing": 0, "ready": 2, "failed": 0}
    last = learner.get(f"/chapters/{three}")
    assert (last["previousChapterId"], last["nextChapterId"]) == (one, None)
    assert learner.send_request("POST", f"/jobs/{first['jobId']}/retry").status_code == 409
    learner.request_data("DELETE", f"/books/{book}")
    for path in (f"/books/{book}", f"/chapters/{one}", f"/jobs/{first['jobId']}"):
        assert learner.send_request("GET", path).status_code == 404


def test_invalid_create_book_requests_are_rejected_without_side_effects(learner):
    book = learner.import_text("One.")["bookId"]
    body = {"requestId": "r", "title": "T", "text": "Words."}
    invalid_fields = [
        {"text": " \n"},
        {"title": " "},
        {"title": "a\0"},
        {"ownerId": "x"},
        {"language": "fr"},
    ]
    for override in [*invalid_fields, {"text": "\ud83d"}]:
        options = {
            "content": json.dumps(body | override),
            "headers": {"Content-Type": "application/json"},
        }
        assert learner.send_request("POST", "/books", **options).status_code == 400, override
    with_language = body | {"language": "en"}
    assert learner.send_request("POST", f"/books/{book}/chapters", with_language).status_code == 400
    assert learner.send_request("GET", "/books?ownerId=x").status_code == 400
    assert [book["chapterCount"] for book in learner.get("/books")["items"]] == [1]


def test_chapter_size_limit_counts_utf8_bytes_not_json_escapes(learner):
    text = "\x01" * (4 * MIB - 3) + "汉"
    assert learner.get(f"/chapters/{learner.create_chapter(text)}")["originalText"] == text
    response = learner.send_request(
        "POST", "/books", {"requestId": "r", "title": "T", "text": text + "a"}
    )
    assert (response.status_code, "4 MiB" in response.json()["msg"]) == (413, True)


def test_long_chapter_is_paginated_and_resumes_at_saved_position(learner):
    text = "The 😀 tide came in slowly.\n\n" * 3000
    path = f"/chapters/{learner.create_chapter(text)}"
    pages = [learner.get(f"{path}/page", number=number) for number in (1, 2, 3)]
    assert "".join(page["text"] for page in pages) == text
    assert learner.send_request("GET", f"{path}/page?number=4").status_code == 404
    start = pages[1]["start"]
    part = learner.get(f"{path}/tokens", start=start - 9, end=start + 8)["tokens"]
    assert [token["text"] for token in part] == ["slowly", "The", "tide"]

    for offset in (start + 29, start + 58, start + 29):
        learner.request_data("PUT", f"{path}/position", {"offset": offset})
    resumed = learner.get(f"{path}/page")
    assert (resumed["number"], resumed["position"]) == (2, start + 29)
    assert learner.get("/progress")["wordsRead"] == 10

    for number in (1, 2, 2, 3):
        assert learner.get(path)["finishedAt"] is None
        learner.request_data("POST", f"{path}/pages/{number}/finish", {})
    assert learner.get(path)["finishedAt"]
    assert learner.get("/progress")["wordsRead"] == 15_000


def test_chapter_reports_known_and_learning_word_counts(learner):
    created = learner.import_text("The cat saw the cats, and Zorbo ran.")
    for word, status in (("the", "known"), ("Zorbo", "ignored"), ("cat", "learning")):
        learner.save_term(word, status=status)

    def get_word_counts():
        (chapter,) = learner.get(f"/books/{created['bookId']}")["chapters"]
        return chapter["knownCount"], chapter["learningCount"], chapter["wordCount"]

    assert get_word_counts() == (3, 2, 8)
    learner.request_data(
        "POST", f"/chapters/{created['chapterId']}/pages/1/finish", {"knowTheRest": True}
    )
    assert get_word_counts() == (6, 2, 8)


@pytest.mark.parametrize("role", ["learner", "admin"])
def test_other_users_get_404_for_learners_resources(server, learner, bo, role):
    other = Learner(server.admin if role == "admin" else bo)
    created = learner.import_text("A private heron.")
    term = learner.save_term("heron", meaning="my own note")
    book, chapter = f"/books/{created['bookId']}", f"/chapters/{created['chapterId']}"
    source = {"chapterId": created["chapterId"], "offset": 0}
    for request in [
        ("GET", f"/spaces/{learner.get('/space')['id']}"),
        *(("GET", f"{chapter}{part}") for part in ("", "/tokens", "/page")),
        *((method, path) for method in ("GET", "DELETE") for path in (book, chapter)),
        *(("PATCH", path, {"title": "Mine"}) for path in (book, chapter)),
        ("POST", f"{book}/chapters", {"requestId": "r", "title": "T", "text": "Words."}),
        ("PUT", f"{chapter}/position", {"offset": 1}),
        ("POST", f"{chapter}/pages/1/finish", {}),
        ("GET", f"/jobs/{created['jobId']}"),
        ("POST", f"/jobs/{created['jobId']}/retry"),
        ("POST", "/terms", {"text": "heron", "source": source}),
        ("PATCH", f"/terms/{term['id']}", {"meaning": ""}),
        ("DELETE", f"/terms/{term['id']}"),
        ("POST", "/reviews", {"requestId": "r", "termId": term["id"], "grade": 3}),
    ]:
        assert other.send_request(*request).status_code == 404, request
    assert (other.get("/books")["items"], other.get_terms()) == ([], {})
    assert "my own note" not in other.send_request("GET", "/dictionary?word=heron").text
    assert learner.get_terms() == {"heron": term}
