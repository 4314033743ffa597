from testkit.learner import Learner, format_sentence
from testkit.polling import wait_until
from testkit.samples.pdfs import draw_paragraphs, draw_pdf
from tests.study.disk_search import find_files_containing

FIELD_NOTES = """# Field notes

## The marsh

A heron waded past the quillwort at noon. Two geese watched it.

## The cliff

Nothing nests here but one stubborn goose.
"""


def test_file_creates_one_book_with_a_chapter_per_heading(learner, bo):
    file_id = learner.member.add_file("notes.md", FIELD_NOTES)
    book = learner.create_book_from_file(file_id)
    assert [chapter["title"] for chapter in book["chapters"]] == ["The marsh", "The cliff"]
    text = learner.get(f"/chapters/{book['chapters'][1]['id']}")["originalText"]
    assert text.split("\n")[-1] == "Nothing nests here but one stubborn goose."
    assert learner.create_book_from_file(file_id)["id"] == book["id"]
    assert Learner(bo).send_request("POST", "/file-books", {"fileId": file_id}).status_code == 404


def test_pdf_book_has_unbroken_sentences_and_source_pages(learner):
    opening = "The survey went on for weeks. " * 8 + "At dusk the heron flew over the"

    def draw_first_page(canvas):
        draw_paragraphs(canvas, [opening])
        draw_paragraphs(canvas, ["1 Counted from the northern hide."], top=760, size=8)

    def draw_second_page(canvas):
        draw_paragraphs(canvas, ["Figure 1: The marsh in autumn."])
        draw_paragraphs(canvas, ["marsh and was gone. " + "Nothing else moved. " * 9], top=300)

    file_id = learner.member.add_file("marsh.pdf", draw_pdf(draw_first_page, draw_second_page))
    (chapter,) = learner.create_book_from_file(file_id)["chapters"]
    page = learner.get(f"/chapters/{chapter['id']}/page")
    assert "the heron flew over the marsh and was gone." in page["text"]
    assert page["fileId"] == file_id
    assert [(page["text"][s["start"] :][:8], s["page"]) for s in page["sourcePages"]] == [
        ("The surv", 1),
        ("marsh an", 2),
        ("1 Counte", 1),
        ("Figure 1", 2),
    ]


def test_book_job_fails_for_file_without_english(learner):
    job = learner.create_book_from_file(learner.member.add_file("笔记.txt", "今天天气很好。"))[
        "job"
    ]
    assert (job["status"], job["errorReason"]) == (
        "failed",
        "This file has no English text to read.",
    )


def test_sentence_search_matches_inflected_forms_in_own_files_only(learner, bo):
    file_id = learner.member.add_file("notes.md", FIELD_NOTES)
    matches = learner.get("/sentences", word="geese")["items"]
    assert sorted(map(format_sentence, matches)) == [
        "Nothing nests here but one stubborn [goose].",
        "Two [geese] watched it.",
    ]
    assert {(item["fileId"], item["source"]) for item in matches} == {(file_id, "notes.md")}
    assert Learner(bo).get("/sentences", word="geese")["items"] == []


def test_file_deletion_erases_book_and_sentences_but_retains_terms(server, learner):
    secret = "The lodger hid a sextant beneath flurboard nineteen."
    file_id = learner.member.add_file("diary.txt", secret)
    chapter = learner.create_book_from_file(file_id)["chapters"][0]["id"]
    in_file = {"fileId": file_id, "sentence": secret}
    learner.save_term("lodger", meaning="房客", source={"chapterId": chapter, "offset": 4})
    sextant = learner.save_term("sextant", source=in_file)
    learner.request_data("PATCH", f"/terms/{sextant['id']}", {"sentence": f"{secret} (Why?)"})
    learner.save_term(
        "kept", source={"chapterId": learner.create_chapter("This is kept."), "offset": 8}
    )
    assert find_files_containing(server, "flurboard")

    learner.member.delete_file(file_id)
    wait_until(lambda: not find_files_containing(server, "flurboard"))
    assert [book["title"] for book in learner.get("/books")["items"]] == ["A story"]
    assert {
        word: (t["meaning"], format_sentence(t)) for word, t in learner.get_terms().items()
    } == {
        "lodger": ("房客", None),
        "sextant": ("", "(Why?)[]"),
        "keep": ("", "This is [kept]."),
    }
    assert (
        learner.send_request("POST", "/terms", {"text": "hid", "source": in_file}).status_code
        == 404
    )
