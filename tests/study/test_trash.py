"""A deleted term can be restored."""

from testkit.learner import Learner
from testkit.polling import wait_until
from tests.study.disk_search import find_files_containing


def test_restored_term_has_its_meaning_sentence_and_schedule(learner, bo):
    source = {"chapterId": learner.create_chapter("Two geese flew."), "offset": 4}
    term = learner.submit_review(learner.save_term("geese", meaning="鹅", source=source), 3)["term"]
    path = f"/terms/{term['id']}"
    learner.request_data("DELETE", path)
    assert learner.get_terms() == {}
    assert Learner(bo).send_request("POST", f"{path}/restore").status_code == 404
    for _ in range(2):
        assert learner.request_data("POST", f"{path}/restore") == term
    # A second "good" graduates the card only if the first one is remembered.
    assert learner.submit_review(term, 3)["intervals"][0] == 600


def test_restore_does_not_overwrite_a_term_that_was_saved_again(learner):
    path = f"/terms/{learner.save_term('heron', meaning='old')['id']}"
    learner.request_data("DELETE", path)
    learner.save_term("heron", meaning="new")
    assert learner.send_request("POST", f"{path}/restore").status_code == 409
    assert [term["meaning"] for term in learner.get_terms().values()] == ["new"]


def test_restore_omits_the_sentence_of_a_file_that_was_deleted_meanwhile(server, learner):
    file_id = learner.member.add_file("diary.txt", "The lodger hid a grimblewock upstairs.")
    source = {"chapterId": learner.create_book_from_file(file_id)["chapters"][0]["id"], "offset": 4}
    path = f"/terms/{learner.save_term('lodger', meaning='房客', source=source)['id']}"
    learner.request_data("DELETE", path)
    learner.member.delete_file(file_id)
    wait_until(lambda: not find_files_containing(server, "grimblewock"))
    term = learner.request_data("POST", f"{path}/restore")
    assert (term["meaning"], term["sentence"], term["chapterId"]) == ("房客", None, None)
