import csv
import io
import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor

from testkit.learner import Learner, format_sentence

STORY = "😀 Dr. Moss waited. The geese took off at dawn, as geese do. A goose takes off slowly."


def create_story_source(chapter, word):
    return {"chapterId": chapter, "offset": STORY.index(word) + 1}


def test_term_is_saved_once_per_family_with_its_sentence(learner):
    chapter = learner.create_chapter(STORY)
    saved = learner.save_term("geese", meaning="鹅", source=create_story_source(chapter, "geese"))
    assert format_sentence(saved) == "The [geese] took off at dawn, as geese do."
    resaved = learner.save_term(
        "Goose", status="known", source=create_story_source(chapter, "goose")
    )
    assert resaved == saved | {"status": "known", "dueAt": None}


def test_page_includes_only_terms_whose_words_it_contains(learner):
    for text in ("goose", "took off", "take care", "heron"):
        learner.save_term(text)
    marks = learner.get(f"/chapters/{learner.create_chapter(STORY)}/page")["marks"]
    assert sorted(mark["family"] for mark in marks) == ["goose", "take off"]


def test_terms_can_be_searched_filtered_and_edited(learner):
    goose = learner.save_term("geese", meaning="鹅 100%")
    learner.save_term("mongoose", status="known")
    assert list(learner.get_terms(query="Goose")) == ["goose", "mongoose"]
    assert list(learner.get_terms(query="%")) == list(learner.get_terms(query="鹅")) == ["goose"]
    assert list(learner.get_terms(status="known")) == ["mongoose"]
    assert list(learner.get_terms(order="alphabet", offset=1)) == ["mongoose"]
    edited = learner.request_data("PATCH", f"/terms/{goose['id']}", {"sentence": "Two geese flew."})
    assert (edited["meaning"], format_sentence(edited)) == ("鹅 100%", "Two [geese] flew.")
    learner.request_data("DELETE", f"/terms/{goose['id']}")
    assert list(learner.get_terms()) == ["mongoose"]
    assert learner.send_request("POST", "/terms", {"text": "你好 42"}).status_code == 400


def test_frequency_list_marks_words_known_reversibly(learner):
    learner.save_term("water")
    assert learner.request_data("PUT", "/vocabulary/commonest", {"count": 1000})["count"] == 1000
    assert learner.get("/progress")["known"] == 999
    chapter = learner.create_chapter("She didn't give the children their water, or any marmalade.")
    page = learner.get(f"/chapters/{chapter}/page")
    known = {mark["family"] for mark in page["marks"] if mark["status"] == "known"}
    assert set(page["tokens"]["lemmas"]) - known == {"water", "marmalade"}
    learner.save_term("child", status="known", meaning="孩子")
    learner.request_data("PUT", "/vocabulary/commonest", {"count": 0})
    assert sorted(learner.get_terms()) == ["child", "water"]


def test_20_concurrent_duplicate_reviews_count_once(learner):
    term = learner.save_term("heron")
    (card,) = learner.get("/reviews/due")["cards"]
    assert card["intervals"][:3] == [60, 330, 600]
    body = {"requestId": "one", "termId": term["id"], "grade": 3}
    with ThreadPoolExecutor(20) as pool:
        results = list(
            pool.map(lambda _: learner.request_data("POST", "/reviews", body), range(20))
        )
    assert sum(result["duplicate"] for result in results) == 19
    assert learner.send_request("POST", "/reviews", body | {"grade": 1}).status_code == 409
    due = learner.get("/reviews/due")
    assert {result["card"]["term"]["dueAt"] for result in results} == {due["nextDueAt"]}
    progress = learner.get("/progress", timeZone="Asia/Kathmandu")
    assert (due["total"], progress["reviews"], progress["streak"]) == (0, 1, 1)


def test_term_is_known_after_long_interval_and_learning_after_lapse(learner):
    term = learner.save_term("heron")
    assert [learner.submit_review(term, 4)["term"]["status"] for _ in range(4)][::3] == [
        "learning",
        "known",
    ]
    assert learner.submit_review(term, 1)["term"]["status"] == "learning"


def test_unknown_time_zone_is_rejected(learner):
    for zone in ("Mars/Olympus", "Asia", "", "../UTC", "\0"):
        assert (
            learner.send_request("GET", "/progress", params={"timeZone": zone}).status_code == 400
        )


def test_csv_export_escapes_formulas_and_round_trips(learner, bo):
    meanings = {"add": "=1+1", "at": "@sum", "less": "-er, 较小", "quote": "'=x", "two": 'a\n"b"'}
    for word, meaning in meanings.items():
        learner.save_term(word, meaning=meaning, status="known")
    exported = learner.send_request("GET", "/vocabulary/export.csv").content
    rows = csv.DictReader(io.StringIO(exported.decode("utf-8-sig")))
    assert [row["meaning"] for row in rows] == ["'=1+1", "'@sum", "'-er, 较小", "''=x", 'a\n"b"']
    other = Learner(bo)
    assert other.import_words(exported)["added"] == 5
    assert {word: t["meaning"] for word, t in other.get_terms(status="known").items()} == meanings


def test_import_reports_skipped_rows_and_overwrites_nothing(learner):
    learner.save_term("goose", meaning="mine")
    result = learner.import_words("goose,theirs\n\n你好,hello\nheron,鹭\n".encode(), status="known")
    assert result.pop("importId") == learner.get("/vocabulary/imports")["items"][0]["id"]
    assert result == {"added": 1, "alreadySaved": 1, "skipped": 1, "skippedRows": [3]}
    imported = {
        word: (term["meaning"], term["status"]) for word, term in learner.get_terms().items()
    }
    assert imported == {"goose": ("mine", "learning"), "heron": ("鹭", "known")}


def test_import_normalizes_status_labels(learner):
    learner.import_words("word,status\nelm,Known.\nfir,ＩＧＮＯＲＥＤ\noak,已认识\nyew,\n".encode())
    statuses = {word: term["status"] for word, term in learner.get_terms().items()}
    assert statuses == {"elm": "known", "fir": "ignored", "oak": "known", "yew": "learning"}


def test_anki_export_escapes_html_in_fields(learner):
    learner.save_term(
        "geese",
        meaning="<img src=x> 鹅",
        source=create_story_source(learner.create_chapter(STORY), "geese"),
    )
    learner.save_term("heron")
    package = zipfile.ZipFile(
        io.BytesIO(learner.send_request("GET", "/vocabulary/export.apkg").content)
    )
    collection = sqlite3.connect(":memory:")
    collection.deserialize(package.read("collection.anki2"))
    notes = collection.execute("SELECT flds FROM notes JOIN cards ON nid = notes.id")
    goose, heron = (fields.split("\x1f") for (fields,) in notes)
    assert goose[1:] == ["The <b>geese</b> took off at dawn, as geese do.", "&lt;img src=x&gt; 鹅"]
    assert "wading bird" in heron[2]
