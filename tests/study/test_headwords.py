import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkb_study.text import words
from pkb_study.vocabulary.headwords import Entry, KeyIndex, Keys
from testkit.learner import Learner

MEANINGS = {
    **{"leave": "离开", "left": "左边", "saw": "锯子", "see": "看见", "bare": "赤裸的"},
    **{"bear": "熊", "geese": "鹅（复数）", "goose": "鹅", "March": "三月", "march": "行军"},
}


def get_meanings(learner):
    return {term["text"]: term["meaning"] for term in learner.get_terms().values()}


@pytest.mark.parametrize("step", [1, -1])
def test_each_added_headword_keeps_its_meaning_and_survives_an_export(learner, bo, step):
    for text, meaning in list(MEANINGS.items())[::step]:
        learner.save_term(text, meaning=meaning)
    assert get_meanings(learner) == MEANINGS
    other = Learner(bo)
    exported = learner.send_request("GET", "/vocabulary/export.csv").content
    assert other.import_words(exported)["added"] == 10
    assert get_meanings(other) == MEANINGS
    assert other.import_words(exported)["alreadySaved"] == 10


def test_rows_that_repeat_a_headword_keep_all_meanings(learner):
    learner.import_words("bear,熊\nbear,忍受\nBear,\nbear,熊\n".encode())
    assert get_meanings(learner) == {"bear": "熊\n忍受"}


def test_meaning_saved_from_chapter_does_not_overwrite_another_form(learner):
    chapter_id = learner.create_chapter("Turn left and leave. She leaves.")
    source = {"chapterId": chapter_id, "offset": 5}
    learner.save_term("left", meaning="左边", source=source)
    learner.save_term("leave", meaning="离开", source=source)
    learner.save_term("leaves", status="known", source=source)
    marks = learner.get(f"/chapters/{chapter_id}/page")["marks"]
    assert {mark["family"]: (mark["meaning"], mark["status"]) for mark in marks} == {
        "left": ("左边", "learning"),
        "leave": ("离开", "known"),
    }


def test_headword_is_counted_separately_from_its_lemma(learner):
    book_id = learner.import_text("They see a saw and see it.")["bookId"]
    learner.save_term("saw", meaning="锯子")
    (chapter,) = learner.get(f"/books/{book_id}")["chapters"]
    assert chapter["learningCount"] == 1


@pytest.mark.parametrize("word", ["bare", "spade", "span", "opera", "weed", "seventh"])
def test_word_is_not_a_form_of_an_unrelated_word(word):
    assert words.lemmatize(word) == word


@settings(derandomize=True, deadline=None)
@given(st.permutations([*MEANINGS, "Left", "LEFT", "leaves", "Geese", "left!", "took off"]))
def test_every_headword_is_found_by_its_spelling_in_any_insertion_order(texts):
    index = KeyIndex(lambda key: None)
    for text in texts:
        keys = Keys.from_text(text)
        assert index.find_headword(keys, f"meaning of {text}") is None
        index.assign_key(Entry(text, text, f"meaning of {text}"), keys, keys.lemmas)
    entries = [index.find_headword(Keys.from_text(text), "") for text in texts]
    assert [entry.id for entry in entries] == texts
    assert len({entry.family for entry in entries}) == len(texts)
