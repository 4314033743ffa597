"""A book, its progress and its sentences, when its file is replaced."""

from hypothesis import given
from hypothesis import strategies as st

from pkb_study.books.versions.alignment import UNMATCHED, align_words
from testkit.learner import format_sentence
from testkit.polling import wait_until
from tests.study.disk_search import find_files_containing

MARSH = "## The marsh\n\nA heron waded past the marrowweed at noon. Two geese watched it.\n\n"
CLIFF = "## The cliff\n\nNothing nests here. One stubborn goose stays. The wind is cold.\n\n"
PREFACE = "## Preface\n\nThese notes were made in spring.\n\n"


def replace_file(learner, book, content, status="ready"):
    """Replace `notes.md`, and return `book` once its update has ended with `status`."""
    file_id = learner.member.add_file("notes.md", content, replace=True)

    def get_updated_book():
        updated = learner.get(f"/books/{book['id']}")
        return (updated["fileId"], updated["job"]["status"]) == (file_id, status) and updated

    return wait_until(get_updated_book)


def get_text(learner, chapter_id):
    return learner.get(f"/chapters/{chapter_id}")["originalText"]


def set_position(learner, chapter_id, phrase):
    offset = get_text(learner, chapter_id).index(phrase)
    learner.request_data("PUT", f"/chapters/{chapter_id}/position", {"offset": offset})


def get_text_at_position(learner, chapter_id):
    page = learner.get(f"/chapters/{chapter_id}/page")
    return page["text"][page["position"] - page["start"] :]


def finish_chapter(learner, chapter_id):
    assert learner.send_request("POST", f"/chapters/{chapter_id}/pages/1/finish", {}).is_success


def test_book_is_updated_while_the_trash_holds_a_sentence_without_a_document(learner):
    source = {"chapterId": learner.create_chapter("Two geese flew."), "offset": 4}
    learner.request_data("DELETE", f"/terms/{learner.save_term('geese', source=source)['id']}")
    book = learner.create_book_from_file(learner.member.add_file("notes.md", MARSH + CLIFF))
    assert len(replace_file(learner, book, PREFACE + MARSH + CLIFF)["chapters"]) == 3


def test_book_update_preserves_chapter_ids_positions_and_progress(server, learner):
    book = learner.create_book_from_file(learner.member.add_file("notes.md", MARSH + CLIFF))
    marsh_id, cliff_id = (chapter["id"] for chapter in book["chapters"])
    learner.request_data("PATCH", f"/chapters/{marsh_id}", {"title": "My favourite"})
    finish_chapter(learner, marsh_id)
    set_position(learner, cliff_id, "stubborn")
    offset = get_text(learner, cliff_id).index("goose")
    learner.save_term("goose", source={"chapterId": cliff_id, "offset": offset})
    words_read = learner.get(f"/books/{book['id']}")["wordsRead"]

    cliff = CLIFF.replace("The cliff\n\n", "The high cliff\n\nGulls 😀 circle above. ")
    updated = replace_file(learner, book, PREFACE + MARSH.replace("marrowweed", "reeds") + cliff)
    preface, marsh, cliff = updated["chapters"]
    assert (preface["title"], preface["wordsRead"]) == ("Preface", 0)
    assert (marsh["id"], marsh["title"], bool(marsh["finishedAt"])) == (
        marsh_id,
        "My favourite",
        True,
    )
    assert (cliff["id"], cliff["title"], cliff["finishedAt"]) == (cliff_id, "The high cliff", None)
    # Two read words were edited: one in the marsh, and the last of the heading.
    assert (updated["currentChapterId"], updated["wordsRead"]) == (cliff_id, words_read - 2)
    # The emoji is two UTF-16 units and one Python character.
    assert get_text_at_position(learner, cliff_id) == "tubborn goose stays. The wind is cold."
    term = learner.get_terms()["goose"]
    assert format_sentence(term) == "One stubborn [goose] stays."
    assert (term["chapterId"], term["offset"]) == (
        cliff_id,
        get_text(learner, cliff_id).index("goose") + 1,
    )
    assert learner.create_book_from_file(updated["fileId"])["id"] == book["id"]
    assert updated["job"]["id"] == book["job"]["id"]


def test_removing_current_chapter_moves_position_to_next_chapter(learner):
    book = learner.create_book_from_file(
        learner.member.add_file("notes.md", PREFACE + MARSH + CLIFF)
    )
    preface_id, marsh_id, cliff_id = (chapter["id"] for chapter in book["chapters"])
    set_position(learner, marsh_id, "geese")
    updated = replace_file(learner, book, PREFACE + CLIFF)
    assert [chapter["id"] for chapter in updated["chapters"]] == [preface_id, cliff_id]
    assert updated["currentChapterId"] == cliff_id


def test_unreadable_version_keeps_chapters_until_next_version(learner):
    book = learner.create_book_from_file(learner.member.add_file("notes.md", MARSH + CLIFF))
    cliff_id = book["chapters"][1]["id"]
    set_position(learner, cliff_id, "The wind")
    failed = replace_file(learner, book, "今天天气很好。", "failed")
    assert failed["job"]["errorReason"] == "This file has no English text to read."
    assert get_text_at_position(learner, cliff_id) == "The wind is cold."
    replace_file(learner, book, CLIFF.replace("Nothing", "Almost nothing") + MARSH)
    assert get_text_at_position(learner, cliff_id) == "The wind is cold."


def test_book_follows_edit_and_not_copy_of_old_version(learner):
    book = learner.create_book_from_file(learner.member.add_file("notes.md", MARSH + CLIFF))
    files = {"draft.md": MARSH + CLIFF, "notes.md": PREFACE + MARSH + CLIFF}
    copy, edit = learner.member.upload_files(files, replace=True).json()["accepted"]
    wait_until(lambda: learner.get(f"/books/{book['id']}")["chapterCount"] == 3)
    assert learner.get(f"/books/{book['id']}")["fileId"] == edit["id"]
    assert learner.create_book_from_file(copy["id"])["chapterCount"] == 2


def test_quotation_is_erased_with_its_document_and_not_with_copy_of_old_version(learner):
    book = learner.create_book_from_file(learner.member.add_file("notes.md", MARSH + CLIFF))
    marsh_id = book["chapters"][0]["id"]
    offset = get_text(learner, marsh_id).index("heron")
    learner.save_term("heron", source={"chapterId": marsh_id, "offset": offset})
    files = {"draft.md": MARSH + CLIFF, "notes.md": PREFACE + MARSH + CLIFF}
    copy, edit = learner.member.upload_files(files, replace=True).json()["accepted"]
    wait_until(lambda: learner.get(f"/books/{book['id']}")["chapterCount"] == 3)
    learner.create_book_from_file(copy["id"])

    learner.member.delete_file(copy["id"])
    wait_until(lambda: len(learner.get("/books")["items"]) == 1)
    assert (
        format_sentence(learner.get_terms()["heron"])
        == "A [heron] waded past the marrowweed at noon."
    )
    learner.member.delete_file(edit["id"])
    wait_until(lambda: learner.get_terms()["heron"]["sentence"] is None)


def test_deleting_document_erases_quotations_from_every_version(server, learner):
    secret = "The lodger hid a sextant beneath the quernplank."
    first_id = learner.member.add_file("notes.md", secret)
    book = learner.create_book_from_file(first_id)
    learner.save_term("lodger", source={"chapterId": book["chapters"][0]["id"], "offset": 4})
    updated = replace_file(learner, book, "The attic holds a zindlewick.")
    learner.save_term("sextant", source={"fileId": first_id, "sentence": secret})
    learner.save_term("attic", source={"chapterId": updated["chapters"][0]["id"], "offset": 4})
    assert format_sentence(learner.get_terms()["lodger"]) == secret.replace("lodger", "[lodger]")

    learner.member.delete_file(updated["fileId"])
    wait_until(
        lambda: (
            not find_files_containing(server, "quernplank")
            and not find_files_containing(server, "zindlewick")
        )
    )
    assert learner.get("/books")["items"] == []
    assert [format_sentence(term) for term in learner.get_terms().values()] == [None] * 3


def align_sentences(old_sentences, new_sentences):
    def flatten(sentences):
        starts = [sum(map(len, sentences[:index])) for index in range(len(sentences))]
        return [word for words in sentences for word in words], starts

    old, new = flatten(old_sentences), flatten(new_sentences)
    return old[0], new[0], list(align_words(*old, *new))


SENTENCES = st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=5), max_size=12)


@given(SENTENCES, SENTENCES)
def test_alignment_pairs_equal_words_at_most_once(old_sentences, new_sentences):
    old, new, mapping = align_sentences(old_sentences, new_sentences)
    pairs = [(index, target) for index, target in enumerate(mapping) if target != UNMATCHED]
    assert all(old[index] == new[target] for index, target in pairs)
    assert len({target for _, target in pairs}) == len(pairs)


@given(SENTENCES, SENTENCES, st.randoms())
def test_alignment_finds_every_word_after_insertions_and_moves(old_sentences, inserted, random):
    new_sentences = old_sentences + inserted
    random.shuffle(new_sentences)
    assert UNMATCHED not in align_sentences(old_sentences, new_sentences)[2]
