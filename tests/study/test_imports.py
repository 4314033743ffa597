import pytest

from testkit.learner import Learner


def get_meanings(learner):
    return {family: term["meaning"] for family, term in learner.get_terms().items()}


def test_preview_shows_the_parsed_columns_and_stores_nothing(learner):
    content = "词汇表\nabandon [əˈbændən] vt.丢弃；放弃\nabuse vt.&n.滥用\n"
    preview = learner.request_data("POST", "/vocabulary/import/preview", content=content)
    assert [(row["row"], row["word"], row["meaning"]) for row in preview["rows"]] == [
        (2, "abandon", "vt.丢弃；放弃"),
        (3, "abuse", "vt.&n.滥用"),
    ]
    assert (preview["rowCount"], preview["skippedRows"]) == (2, [1])
    assert learner.get_terms() == {}


def test_undo_restores_the_vocabulary_as_it_was_before_the_import(learner, bo):
    learner.save_term("geese", meaning="鹅群")
    learner.import_words("otter,水獭\n")
    before = learner.get_terms()
    result = learner.import_words("goose,鹅\notter,獭\nheron,鹭\n")
    assert get_meanings(learner) == {"geese": "鹅群", "goose": "鹅", "otter": "水獭", "heron": "鹭"}
    assert [item["termCount"] for item in learner.get("/vocabulary/imports")["items"]] == [2, 1]
    path = f"/vocabulary/imports/{result['importId']}/undo"
    assert Learner(bo).send_request("POST", path).status_code == 404
    assert learner.request_data("POST", path)["termCount"] == 2
    assert learner.get_terms() == before
    assert learner.send_request("POST", path).status_code == 404


def test_undo_keeps_terms_that_were_edited_or_reviewed(learner):
    result = learner.import_words("elm\nfir\noak\n")
    learner.save_term("elm", meaning="榆树")
    learner.submit_review(learner.get_terms()["fir"], 3)
    learner.request_data("POST", f"/vocabulary/imports/{result['importId']}/undo")
    assert get_meanings(learner) == {"elm": "榆树", "fir": ""}


def test_row_of_8_million_commas_is_rejected(learner):
    response = learner.send_request(
        "POST", "/vocabulary/import", content=b"word" + b"," * 8_000_000
    )
    assert response.status_code == 413
    assert "Line 1 has over 100,000 characters" in response.json()["msg"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_dictionary_preview_accepts_the_first_mib_of_a_file(server, learner, encoding):
    content = ("abandon [əˈbændən] vt.丢弃；放弃\n" * 40_000).encode(encoding)[: 2**20]
    assert learner.send_request("POST", "/dictionaries/preview", content="a,b").status_code == 403
    row = Learner(server.admin).request_data("POST", "/dictionaries/preview", content=content)[
        "rows"
    ][0]
    assert (row["word"], row["phonetic"], row["meaning"]) == (
        "abandon",
        "əˈbændən",
        "vt.丢弃；放弃",
    )


def test_undo_of_a_dictionary_import_restores_the_replaced_dictionary(server, learner):
    admin = Learner(server.admin)

    def import_dictionary(content):
        return admin.request_data("POST", "/dictionaries?name=Undo", content=content)

    def get_entries():
        entries = learner.get("/dictionary", word="zorilla")["entries"]
        return [(e["phonetic"], e["senses"][0]["definition"]) for e in entries]

    import_dictionary("zorilla,first\n")
    second = import_dictionary("zorilla /zəˈrɪlə/ n.艾鼬\n")
    third = import_dictionary("zorilla,third\n")
    assert third["hasPreviousVersion"]
    assert learner.send_request("POST", f"/dictionaries/{third['id']}/undo").status_code == 403
    admin.request_data("POST", f"/dictionaries/{third['id']}/undo")
    assert get_entries() == [("zəˈrɪlə", "n.艾鼬")]
    assert second | {"hasPreviousVersion": False} in admin.get("/dictionaries")["items"]
    admin.request_data("POST", f"/dictionaries/{second['id']}/undo")
    assert get_entries() == []
