"""Which words count as read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkb_study.text import words


def test_each_word_in_the_read_ranges_counts_once(learner):
    path = f"/chapters/{learner.create_chapter('tide ' * 100)}"
    for word_ranges, expected in [
        ([], 0),
        ([(90, 95)], 5),
        ([(0, 10), (92, 100), (50, 40)], 20),
        ([(5, 5000)], 100),
    ]:
        ranges = [{"start": 5 * start, "end": 5 * end} for start, end in word_ranges]
        learner.request_data("PUT", f"{path}/position", {"offset": 450, "readRanges": ranges})
        assert learner.get("/progress")["wordsRead"] == expected
    learner.request_data("POST", f"{path}/pages/1/finish", {})
    assert learner.get(path)["wordsRead"] == learner.get("/progress")["wordsRead"] == 100


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("my Mother-in-law’s hat", ["my", "mother-in-law", "hat"]),
        ("mothers-in-law, merry-go-rounds", ["mother-in-law", "merry-go-round"]),
        ("left\u2011handed ice-creams to-day", ["left-handed", "ice-cream", "to-day"]),
        ("salt-stained well--known well-", ["salt", "stain", "well", "know", "well"]),
    ],
)
def test_compound_in_the_dictionary_is_one_word(text, expected):
    assert [token.lemma for token in words.tokenize(text)] == expected


@given(st.lists(st.sampled_from(["mother", "in", "law", "well", "fed", "'s", "-", "-", " ", "7"])))
def test_word_counts_agree_with_tokens(parts):
    text = "".join(parts)
    tokens = words.tokenize(text)
    assert [text[token.start : token.end] for token in tokens] == [token.text for token in tokens]
    assert words.count_forms(text).total() == len(tokens)
