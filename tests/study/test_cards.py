"""Highlights and cards over HTTP: creation, review, new versions, erasure and export."""

import csv
import html
import io
import re

import pytest

from testkit.anki_import import import_packages
from testkit.courses import Course
from testkit.learner import Learner
from testkit.member import KB
from testkit.polling import wait_until
from testkit.samples.pdfs import create_text_pdf
from tests.study.disk_search import find_files_containing

FACT = "Worker bees live for six weeks in summer."
QUEEN = "A colony has one queen and many thousand workers."
DRONES = "Drones are expelled from the hive before the winter."
SIX_WEEKS = [{"start": 21, "end": 30}]


def list_cards(learner, **filters):
    return learner.get("/cards", **filters)["items"]


def list_due_texts(learner, **filters):
    cards = learner.get("/reviews/due", **filters)["cards"]
    return [(card["term"] or card["passageCard"])["text"] for card in cards]


def get_error_code(response):
    return response.status_code, response.json()["errorCode"]


def test_pdf_selection_gets_the_box_of_its_words_on_its_page(learner):
    pdf = create_text_pdf([[QUEEN, FACT], [DRONES, f"Remember this. {FACT}"]])
    file_id = learner.member.add_file("bees.pdf", pdf)
    words = learner.member.http.get(f"{KB}/files/{file_id}/pages/2/text").json()["words"]
    assert "".join(word["text"] for word in words) == f"{DRONES}\nRemember this. {FACT}"
    source = {"quote": FACT, "prefix": "Remember this. ", "page": 2}
    card = learner.create_card(file_id, FACT, "cloze", gaps=SIX_WEEKS, source=source)
    (locator,) = card["source"]["location"]["locators"]
    assert (card["source"]["path"], locator["page"], card["gaps"]) == ("bees.pdf", 2, SIX_WEEKS)
    first_word, last_word = words[-8]["bbox"], words[-1]["bbox"]
    assert locator["bbox"] == pytest.approx([*first_word[:2], *last_word[2:]], abs=0.01)
    assert learner.get(f"/cards/{card['id']}") == card
    assert learner.member.http.get(f"{KB}/files/{file_id}/pages/3/text").status_code == 404


def test_requests_are_validated_and_idempotent_and_cards_are_private(learner, bo):
    file_id = learner.member.add_file("bees.txt", FACT)
    source = {"fileId": file_id, "quote": FACT}
    body = {"requestId": "one", "kind": "highlight", "text": FACT, "source": source}
    card = learner.request_data("POST", "/cards", body)
    assert learner.request_data("POST", "/cards", body) == card
    for changes, expected in [
        ({"note": "Another"}, (409, "card_request_id_reused")),
        ({"kind": "question", "question": " "}, (400, "card_question_invalid")),
        ({"kind": "cloze"}, (400, "card_gaps_invalid")),
        ({"kind": "cloze", "gaps": [{"start": 0, "end": 99}]}, (400, "card_gaps_invalid")),
        ({"source": source | {"quote": "Wasps sting twice."}}, (400, "card_text_not_found")),
    ]:
        assert get_error_code(learner.send_request("POST", "/cards", body | changes)) == expected
    review = {"requestId": "one", "cardId": card["id"], "grade": 3}
    response = learner.send_request("POST", "/reviews", review)
    assert get_error_code(response) == (409, "card_not_under_review")

    other, path = Learner(bo), f"/cards/{card['id']}"
    for request in [
        ("POST", "/cards", body),
        ("GET", path),
        ("PUT", path, {"kind": "highlight"}),
        ("DELETE", path),
        ("POST", "/reviews", review),
    ]:
        assert other.send_request(*request).status_code == 404
    assert (list_cards(other), list_cards(learner)) == ([], [card])


def test_cards_share_the_queue_with_words_and_are_filtered_by_directory(learner):
    member = learner.member
    bees = member.add_file("bees.txt", f"{FACT} {QUEEN}", "biology/insects/bees.txt")
    drones = member.add_file("drones.txt", DRONES, "biology-old/drones.txt")
    card = learner.create_card(bees, FACT, "cloze", gaps=SIX_WEEKS)
    learner.save_term("heron")
    learner.create_card(drones, DRONES, "question", question="When?")
    highlight = learner.create_card(bees, QUEEN, note="100% sure")
    assert list_due_texts(learner, include="all") == [FACT, "heron", DRONES]
    assert list_due_texts(learner) == ["heron"]
    assert list_due_texts(learner, directory="biology") == [FACT]
    assert list_due_texts(learner, collectionId=member.id) == [FACT, DRONES]
    assert list_cards(learner, query="0% S") == [highlight]
    assert [
        (scope["directory"], scope["cardCount"], scope["dueCount"])
        for scope in learner.get("/card-scopes")["items"]
    ] == [("", 3, 2), ("biology", 2, 1), ("biology-old", 1, 1), ("biology/insects", 2, 1)]

    first, word, _ = learner.get("/reviews/due", include="all")["cards"]
    assert first["intervals"] == word["intervals"]
    review = {"requestId": "one", "cardId": card["id"], "grade": 4}
    reviewed = learner.request_data("POST", "/reviews", review)["card"]["passageCard"]
    assert learner.request_data("POST", "/reviews", review)["duplicate"]
    assert list_due_texts(learner, include="all") == ["heron", DRONES]
    progress = learner.get("/progress")
    assert (progress["reviews"], progress["due"]) == (1, 2)

    content = {"kind": "question", "question": "How long?"}
    assert (
        learner.request_data("PUT", f"/cards/{card['id']}", content)["dueAt"] == reviewed["dueAt"]
    )
    learner.request_data("PUT", f"/cards/{highlight['id']}", content)
    assert list_due_texts(learner, directory="biology/insects/") == [QUEEN]


def test_cards_follow_a_new_version(learner):
    member = learner.member
    first_id = member.add_file("bees.pdf", create_text_pdf([[QUEEN, FACT, DRONES]]))
    for text in (DRONES, FACT, QUEEN):
        learner.create_card(first_id, text, "question", question="What?")
    edited = FACT.replace("six", "eight")
    pdf = create_text_pdf([["Honey keeps for years."], [edited], [QUEEN]])
    second_id = member.add_file("bees.pdf", pdf, replace=True)

    def list_updated_sources():
        sources = [card["source"] for card in list_cards(learner)]
        is_updated = all(s["fileId"] == second_id and s["status"] != "pending" for s in sources)
        return is_updated and sources

    assert [
        (source["status"], location["anchor"]["quote"], [it["page"] for it in location["locators"]])
        for source in wait_until(list_updated_sources)
        for location in [source["location"]]
    ] == [("unchanged", QUEEN, [3]), ("changed", edited, [2]), ("missing", "", [])]
    assert list_due_texts(learner, include="cards") == [DRONES, FACT, QUEEN]
    assert learner.create_card(first_id, QUEEN)["source"]["fileId"] == second_id
    member.delete_file(second_id)
    wait_until(lambda: [card["text"] for card in list_cards(learner)] == ["", "", ""])


def test_deleting_a_file_erases_quoted_text_and_keeps_what_the_learner_wrote(server, learner):
    text = "The quibblewort flowers only once in every eleven years."
    file_id = learner.member.add_file("plants.txt", f"{text} Its zorbleroot is edible.")
    gaps = [{"start": 4, "end": 15}]
    learner.create_card(file_id, text)
    learner.create_card(file_id, text, "cloze", gaps=gaps)
    learner.create_card(file_id, text, "cloze", gaps=gaps, note=f"In the exam: {text}")
    unanswered = learner.create_card(file_id, text, "question", question="How often?", answer=text)
    learner.create_card(file_id, text, "question", question="Flowers once?", answer="Eleven years")
    learner.member.delete_file(file_id)
    wait_until(lambda: len(list_cards(learner)) == 3)
    assert [
        (card["kind"], card["question"], card["answer"], card["note"], bool(card["dueAt"]))
        for card in list_cards(learner)
    ] == [
        ("question", "Flowers once?", "Eleven years", "", True),
        ("question", "How often?", "", "", False),
        ("highlight", "", "", "In the exam: …", False),
    ]
    assert {(card["text"], card["source"]) for card in list_cards(learner)} == {("", None)}
    for word in ("quibblewort", "zorbleroot"):
        wait_until(lambda word=word: not find_files_containing(server, word))

    path = f"/cards/{unanswered['id']}"
    response = learner.send_request("PUT", path, {"kind": "highlight"})
    assert get_error_code(response) == (400, "card_empty")
    content = {"kind": "question", "question": "How often?", "answer": "Each snorfdecade"}
    assert learner.request_data("PUT", path, content)["dueAt"]
    learner.request_data("DELETE", path)
    assert find_files_containing(server, "snorfdecade") == []


def test_leaving_a_course_erases_only_that_members_quotations(learner, bo):
    course, student = Course(learner.member), Learner(bo)
    file_id = course.files.add_file("bees.txt", FACT)
    course.add_member(bo)
    for each in (learner, student):
        each.create_card(file_id, FACT, "question", question="How long?", answer="Six weeks")
    student.create_card(bo.add_file("drones.txt", DRONES), DRONES, "question", question="When?")
    assert list_due_texts(student, collectionId=course.id) == [FACT]
    scopes = {scope["collectionId"]: scope for scope in student.get("/card-scopes")["items"]}
    assert (scopes[course.id]["collectionKind"], scopes[course.id]["dueCount"]) == ("shared", 1)

    course.remove_member(bo)
    assert FACT not in student.send_request("GET", "/cards/export.csv").text
    assert FACT not in list_due_texts(student, include="all")
    wait_until(lambda: len(list_cards(student)) == 2)
    assert [(card["text"], card["answer"]) for card in list_cards(student)] == [
        (DRONES, ""),
        ("", "Six weeks"),
    ]
    assert [card["text"] for card in list_cards(learner)] == [FACT]
    learner.member.http.delete(course.url).raise_for_status()
    wait_until(lambda: [card["text"] for card in list_cards(learner)] == [""])


def convert_to_text(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def test_exports_keep_text_inert_and_anki_imports_the_deck(learner, tmp_path):
    code = "Call std::max({{a}}) <b>now</b> [sound:x.mp3] 两次"
    file_id = learner.member.add_file("notes.txt", f"{FACT}\n\n{code}\n")
    learner.create_card(file_id, FACT, "question", question="=1+1", note="@home")
    gaps = [{"start": 5, "end": 20}, {"start": 46, "end": 48}]
    learner.create_card(file_id, code, "cloze", gaps=gaps)
    learner.create_card(file_id, FACT, note="A note")

    exported = learner.send_request("GET", "/cards/export.csv").content.decode("utf-8-sig")
    cloze_front = "Call […] <b>now</b> [sound:x.mp3] […]"
    assert [row[:6] for row in csv.reader(io.StringIO(exported))] == [
        ["kind", "question", "answer", "note", "quote", "file"],
        ["question", "'=1+1", FACT, "'@home", FACT, "notes.txt"],
        ["cloze", cloze_front, "std::max({{a}}); 两次", "", code, "notes.txt"],
        ["highlight", "", "", "A note", FACT, "notes.txt"],
    ]

    packages = [learner.send_request("GET", "/cards/export.apkg").content for _ in range(2)]
    cards = import_packages(tmp_path, *packages)
    assert [(convert_to_text(card["front"]), convert_to_text(card["back"])) for card in cards] == [
        ("=1+1", f"=1+1 {FACT} @home notes.txt"),
        (cloze_front.replace("…", "..."), f"{code} notes.txt"),
    ]
    assert {(card["deck"], card["sound_count"]) for card in cards} == {("personal-kb cards", 0)}
