"""Only text quoted from a file is erased with it."""

import pytest

from pkb_study.vocabulary.quotations import is_quotation
from testkit.learner import format_sentence
from testkit.polling import wait_until

ORIGINAL = "The lodger hid a sextant at the end of the garden."


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        (ORIGINAL, True),
        (f"{ORIGINAL} 房客把六分仪藏在花园尽头。", True),
        ("the LODGER hid a sextant", True),
        ("The lodger hid an old sextant at the far end of his garden!", True),
        ("The lodger smiled.", False),
        ("Our lodger pays his rent at the end of each month, in cash.", False),
        ("我的房客 (lodger) 很安静。", False),
    ],
)
def test_edited_sentence_is_a_quotation_while_it_shares_most_words(edited, expected):
    assert is_quotation(edited, ORIGINAL, "lodger") is expected


def test_sentence_written_by_the_learner_survives_the_deletion_of_the_file(learner):
    file_id = learner.member.add_file("diary.txt", ORIGINAL)
    source = {"chapterId": learner.create_book_from_file(file_id)["chapters"][0]["id"], "offset": 4}
    for word, text in {"lodger": "My lodger sings badly.", "sextant": f"{ORIGINAL} Why?"}.items():
        term = learner.save_term(word, source=source)
        learner.request_data("PATCH", f"/terms/{term['id']}", {"sentence": text})
    learner.member.delete_file(file_id)
    wait_until(lambda: learner.get_terms()["sextant"]["sentence"]["before"] == "Why?")
    assert format_sentence(learner.get_terms()["lodger"]) == "My [lodger] sings badly."
