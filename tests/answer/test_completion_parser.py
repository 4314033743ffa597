import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkb_answer.generation import plain_text
from pkb_answer.generation.completion_parser import CompletionParser

CASES = [
    ("Bees fly [1]. Ants walk [2][3].", [("Bees fly.", [1]), ("Ants walk.", [2, 3])]),
    ("Bees fly. [1] Ants walk.[2, 4]", [("Bees fly.", [1]), ("Ants walk.", [2, 4])]),
    ("Bees fly [1], [3-4]. Ants walk.", [("Bees fly.", [1, 3, 4]), ("Ants walk.", [])]),
    ("蜜蜂会飞。【1】蚂蚁会爬[2]。", [("蜜蜂会飞。", [1]), ("蚂蚁会爬。", [2])]),
    ("Dr. Lee paid 3.5 euros [1].", [("Dr. Lee paid 3.5 euros.", [1])]),
    (
        "## Bees\n\n1. They **fly** [1]\n- They *sting*",
        [("Bees", []), ("They fly", [1]), ("They sting", [])],
    ),
    ("Use `row[2]` or a[1] in [0, 1] [3].", [("Use row[2] or a[1] in [0, 1].", [3])]),
    ("It is 2**3 or 2*3*4 [1].", [("It is 2**3 or 2*3*4.", [1])]),
    ("Bees fly![x](https://example.com/a?q=1) [1].", [("Bees fly.", [1])]),
    ("See [the page](https://example.com) [1](#a).", [("See the page.", [1])]),
    ('Bees<img src="https://example.com/a"> fly\x1b [1].', [("Bees fly.", [1])]),
    ("<think>No. Yes.\nMaybe [2].</think>\n\nBees fly [1].", [("Bees fly.", [1])]),
    ("NOT_FOUND", []),
    ("It emits <think> first [1]. Ok.", [("It emits <think> first.", [1]), ("Ok.", [])]),
    ("Use `<think>` and `</think>` [1].", [("Use <think> and </think>.", [1])]),
    ("It ends at </think> [1].", [("It ends at </think>.", [1])]),
    ("<think>On `</think>`.</think>It is </think> [1].", [("It is </think>.", [1])]),
    ("Maybe [2].\n</think>\nBees fly [1].", [("Bees fly.", [1])]),
    ("Scores lie in [1, 5] [2].", [("Scores lie in [1, 5].", [2])]),
    ("It has a [1, 5] scale, x = [3] [2].", [("It has a [1, 5] scale, x = [3].", [2])]),
    ("评分的取值范围是[1, 5][2]。", [("评分的取值范围是[1, 5]。", [2])]),
    ("It is in the normal range [1, 5].", [("It is in the normal range.", [1, 5])]),
    ("风险依然存在[1, 5]。", [("风险依然存在。", [1, 5])]),
    ("2、3月是花期[1]。", [("2、3月是花期。", [1])]),
    ("2、2024年开花[1]。", [("2024年开花。", [1])]),
]


def parse_chunks(chunks):
    """Return the drafts, and for each the provisional text that preceded it."""
    parser, streamed_texts = CompletionParser(), [""]
    parts = [part for chunk in chunks for part in parser.feed(chunk)]
    for part in [*parts, *parser.finish(is_truncated=False)]:
        if isinstance(part, str):
            streamed_texts[-1] += part
        else:
            streamed_texts.append("")
    return parser.drafts, streamed_texts[:-1]


@pytest.mark.parametrize(("completion", "expected"), CASES)
def test_completion_gives_plain_sentences_with_their_citations(completion, expected):
    assert parse_chunks([completion]) == (expected, [text for text, _ in expected])
    assert parse_chunks(completion)[0] == expected


def test_provisional_text_has_no_marks_or_link_targets():
    completion = "Bees **fly** [1]. See [it](https://example.com)![x](https://example.com) [2]."
    assert parse_chunks(completion)[1] == ["Bees fly.", "See it."]


@given(st.sampled_from(CASES), st.sets(st.integers(1, 60)))
def test_drafts_do_not_depend_on_chunk_boundaries(case, offsets):
    completion, expected = case
    starts = [0, *sorted(offsets)]
    chunks = [completion[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
    assert parse_chunks(chunks)[0] == expected


@given(
    st.lists(st.sampled_from(["![a]", "[1]", "(//b)", "**", "`", "<img ", "src=b>", "!", "[a]"]))
)
def test_no_combination_of_markup_leaves_a_link_or_image(fragments):
    for draft in parse_chunks(fragments)[0]:
        assert not any(markup in draft.text for markup in ("](", "![", "<img src=b>"))


def test_parsed_character_count_is_linear_in_the_line_length(monkeypatch):
    lengths, convert_line = [], plain_text.convert_line

    def record_length(line):
        lengths.append(len(line))
        return convert_line(line)

    monkeypatch.setattr(plain_text, "convert_line", record_length)
    completion = "Bees fly [1]. " * 300
    assert parse_chunks(completion)[0] == [("Bees fly.", [1])] * 300
    assert sum(lengths) < 40 * len(completion)
