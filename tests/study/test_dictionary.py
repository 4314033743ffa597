import contextlib
import io
import sqlite3
import zipfile

import pytest

from pkb_study.vocabulary import frequency_list
from testkit.learner import Learner

ECDICT = (
    "word,phonetic,definition,translation,pos,collins,oxford,tag,bnc,frq,exchange,detail,audio\n"
    'otter,\'ɒtә,n. the fur of an otter,"n. 水獭, 水獭皮\\n[医] 獭",,1,,gre,8,9,s:otters,,\n'
    "Zyzzyva,,n. a weevil,,,,,,0,0,,,\n"
    "blank,,,,,,,,0,0,,,\n"
)


@pytest.fixture(scope="module")
def shared_learner(server):
    return Learner(server.create_member())


@pytest.mark.parametrize(
    ("word", "match", "headwords"),
    [
        ("Heron", "exact", ["heron"]),
        ("geese", "lemma", ["goose"]),
        ("saw", "exact", ["see", "saw"]),
        ("leaves", "lemma", ["leave", "leaf"]),
        ("heron’s", "lemma", ["heron"]),
        ("took  off", "lemma", ["take off"]),
        ("'hood", "exact", ["'hood"]),
        ("zyrian", "exact", ["zyrian"]),
        ("qwzx", "none", []),
        ("你好", "none", []),
        (" ", "none", []),
    ],
)
def test_lookup_distinguishes_exact_and_lemma_matches(shared_learner, word, match, headwords):
    result = shared_learner.get("/dictionary", word=word)
    assert (result["word"], result["match"]) == (word, match)
    assert list(dict.fromkeys(entry["headword"] for entry in result["entries"])) == headwords


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("he", "the man, boy or male animal already mentioned"),
        ("At", "gives a place or a point in time"),
        ("the", "points to a person or thing that is already known, or is the only one"),
        ("It’s", "it is"),
        ("couldn't", "could not"),
        ("won't", "will not"),
        ("café", "a small restaurant where drinks and snacks are sold"),
        ("cafe\u0301s", "a small restaurant where drinks and snacks are sold"),
        ("résumé", "short descriptive summary (of events)"),
        ("mothers-in-law", "the mother of your spouse"),
        ("rose", "move upward"),
        ("bear", "have"),
    ],
)
def test_first_sense_is_the_most_frequent(shared_learner, word, expected):
    assert (
        shared_learner.get("/dictionary", word=word)["entries"][0]["senses"][0]["definition"]
        == expected
    )


def test_function_word_lists_no_symbol_unless_written_as_an_acronym(shared_learner):
    for word, symbol in {
        "He": "helium",
        "at": "astatine",
        "It's": "information technology",
    }.items():
        assert symbol not in str(shared_learner.get("/dictionary", word=word))
    assert "information technology" in str(shared_learner.get("/dictionary", word="IT"))


def test_every_function_word_has_an_entry(shared_learner):
    for word in frequency_list._FUNCTION_WORDS.split():
        assert shared_learner.get("/dictionary", word=word)["match"] == "exact", word


def test_anki_card_has_the_meaning_of_the_saved_word(learner):
    for word in ("he", "saw", "watch"):
        learner.save_term(word)
    learner.save_term(
        "rose", source={"chapterId": learner.create_chapter("The sun rose."), "offset": 8}
    )
    package = zipfile.ZipFile(
        io.BytesIO(learner.send_request("GET", "/vocabulary/export.apkg").content)
    )
    with contextlib.closing(sqlite3.connect(":memory:")) as collection:
        collection.deserialize(package.read("collection.anki2"))
        notes = [fields.split("\x1f") for (fields,) in collection.execute("SELECT flds FROM notes")]
    meanings = {word: meaning.split("<br>")[1:] for word, _, meaning in notes}
    assert meanings["he"] == ["(pronoun) the man, boy or male animal already mentioned"]
    assert meanings["saw"][0] == "(verb) cut with a saw"
    assert meanings["rose"][0] == "(verb) move upward"
    assert meanings["watch"][::3] == [
        "(verb) look attentively",
        "(noun) a small portable timepiece",
    ]


def test_sense_has_definition_examples_and_synonyms(shared_learner):
    assert shared_learner.get("/dictionary", word="handy")["entries"][0]["senses"][0] == {
        "definition": "easy to reach",
        "examples": ["found a handy spot for the can opener"],
        "synonyms": ["ready to hand"],
    }


def test_admin_imports_replaces_and_deletes_bilingual_dictionary(server, shared_learner):
    admin = Learner(server.admin)
    path = "/dictionaries?name=ECDICT"

    def get_meanings(word):
        entries = shared_learner.get("/dictionary", word=word)["entries"]
        return [s["definition"] for e in entries if e["source"] == "ECDICT" for s in e["senses"]]

    assert shared_learner.send_request("POST", path, content=ECDICT).status_code == 403
    created = admin.request_data("POST", path, content=ECDICT)
    assert (created["entryCount"], created["skippedCount"]) == (2, 1)
    assert get_meanings("Otters") == ["n. 水獭, 水獭皮", "[医] 獭"]
    assert get_meanings("zyzzyva") == ["n. a weevil"]

    assert admin.send_request("POST", path, content='otter,獭\nseal,"海豹\n').status_code == 400
    assert admin.get("/dictionaries")["items"] == [created]

    replaced = admin.request_data("POST", path, content="otter\t水獭\n")
    assert (get_meanings("otter"), get_meanings("zyzzyva")) == (["水獭"], [])
    admin.request_data("DELETE", f"/dictionaries/{replaced['id']}")
    assert get_meanings("otter") == []
