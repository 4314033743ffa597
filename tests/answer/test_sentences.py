from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkb.retrieval.v1.retrieval_pb2 import Result
from pkb_answer.sentences import split_passage
from tests.answer.passages import parse_results


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.md",
            "# Bees\n\nDr. Ng came on Jan. 2, 2022. It cost $3.50!\n\n- One queen\n- Many drones",
            ["Dr. Ng came on Jan. 2, 2022.", "It cost $3.50!", "One queen", "Many drones"],
        ),
        (
            "wrapped.txt",
            "The colony that we moved last spring was inspected again by\nProfessor Ng. It lives.",
            [
                "The colony that we moved last spring was inspected again by\nProfessor Ng.",
                "It lives.",
            ],
        ),
        (
            "a.txt",
            "蜂王只有一只。他问：“工蜂呢？”很多。",
            ["蜂王只有一只。", "他问：“工蜂呢？”", "很多。"],
        ),
        ("a.csv", "Hive,Note\nA,Calm. Full.\nB,Weak\n", ["A | Calm. Full.", "B | Weak"]),
        ("heading.md", "# Only a title\n", ["Only a title"]),
    ],
)
def test_passage_is_split_into_sentences_and_rows(tmp_path, name, content, expected):
    (result,) = parse_results(tmp_path, name, content)
    assert [result.content[start:end] for start, end in split_passage(result)] == expected


@given(
    st.lists(st.sampled_from(["a", "Bee", "蜂", ". ", "。", "\n", " | ", "- ", " ", "😀" * 50])),
    st.sampled_from(["body", "table", "code"]),
)
def test_ranges_are_ordered_and_trimmed_and_omit_no_word(parts, role):
    content = "".join(parts)
    spans = split_passage(Result(content=content, role=role, location={"kind": "text_lines"}))
    texts = [content[start:end] for start, end in spans]
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))
    assert all(text and text == text.strip() for text in texts)
    assert list(filter(str.isalpha, "".join(texts))) == list(filter(str.isalpha, content))
