"""A selection is found in the parsed text, and again after edits."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pkb.passage.v1.passage_pb2 import Chunk, Passage
from pkb.study.v1.cards_pb2 import CardContent, CreateCardRequest, Gap, TextAnchor
from pkb_study.cards import cloze
from pkb_study.cards.anchoring import MatchType, PassageWindow, fold_text

BEFORE = "A colony has one queen and many thousand workers. "
FACT = "Worker bees live for six weeks in summer."
AFTER = " Drones are expelled from the hive in autumn."


def find_match(contents, quote, prefix="", suffix=""):
    passages = [
        Passage(chunk_id=str(index), chunk=Chunk(content=content))
        for index, content in enumerate(contents)
    ]
    return PassageWindow(passages).find_match(TextAnchor(quote=quote, prefix=prefix, suffix=suffix))


@pytest.mark.parametrize(
    ("content", "selection", "expected"),
    [
        ("The efficient gradient step.", "eﬃcient gradi-\nent", "efficient gradient"),
        ("It is **very** fast (often).", "very fast (often).", "very** fast (often)."),
        ("It costs $5.20, or 4%.", "$5.20, or 4%", "$5.20, or 4%"),
        ("梯度下降是一种优化算法。它很常用。", "一种优化\n算法。", "一种优化算法。"),
        ("勾配降下法はよく使われる手法です。", "使われる手法です", "使われる手法です"),
        ("벌은 여름에 육 주를 산다.", "육 주를", "육 주를"),
        ("मधुमक्खी छह हफ़्ते जीती है।", "छह हफ़्ते", "छह हफ़्ते"),
        ("يعيش النحل ستة أسابيع.", "ستة أسابيع", "ستة أسابيع"),
        ("Die Straße ist lang.", "STRASSE", "Straße"),
    ],
)
def test_selection_is_found_verbatim_in_any_script(content, selection, expected):
    assert find_match([content], selection).anchor.quote == expected


def test_context_selects_the_occurrence_and_a_quote_can_cross_passages():
    contents = ["The queen lays eggs.", "A new queen hatches in spring.", "She flies out."]
    assert find_match(contents, "queen", "A new ", " hatches").spans == [("1", 6, 11)]
    assert find_match(contents, "in spring. She flies").spans == [("1", 20, 30), ("2", 0, 9)]


@pytest.mark.parametrize(
    "edited",
    [
        "Worker bees live for eight weeks in summer.",
        "Worker bees usually live for six weeks in the summer.",
        "Most worker bees live six weeks in summer.",
    ],
)
def test_edited_sentence_is_found_with_its_new_text(edited):
    match = find_match([BEFORE + edited + AFTER], FACT, BEFORE, AFTER)
    assert match.type == MatchType.APPROXIMATE
    assert match.anchor.quote in (edited, edited.removeprefix("Most "))


def test_short_quote_follows_its_context_and_not_another_occurrence():
    prefix, suffix = BEFORE + "Worker bees live for ", " in summer." + AFTER
    match = find_match(
        ["Six weeks of rain.", prefix + "two months" + suffix], "six weeks", prefix, suffix
    )
    assert (match.type, match.anchor.quote) == (MatchType.APPROXIMATE, "two months")
    assert (
        find_match(["Six weeks of rain."], "six weeks", prefix, suffix).type == MatchType.ISOLATED
    )


def test_removed_sentence_is_not_found():
    assert find_match([BEFORE + AFTER], FACT, BEFORE, AFTER) is None
    assert find_match(["Worker bees"], FACT) is None
    assert find_match([], FACT) is None
    assert find_match([FACT], "…") is None


@given(st.text(max_size=30), st.text(min_size=1, max_size=30), st.text(max_size=30))
def test_any_range_is_found_and_its_span_has_the_returned_quote(prefix, quote, suffix):
    assume(fold_text(quote))
    content = prefix + quote + suffix
    match = find_match([content], quote, prefix, suffix)
    ((_, start, end),) = match.spans
    assert match.type == MatchType.EXACT
    assert content[start:end] == match.anchor.quote
    assert fold_text(quote) in fold_text(match.anchor.quote)


@pytest.mark.parametrize("gaps", [[(1, 3)], [(3, 9)], [(4, 3)], [(3, 5), (4, 6)], [(2, 3)]])
def test_gaps_must_be_ordered_visible_whole_characters(gaps):
    assert cloze.split_at_gaps("🐝 bees", [(0, 2), (3, 7)]) == ["", "🐝", " ", "bees", ""]
    assert not cloze.are_valid_gaps("🐝 bees", gaps)


def test_gaps_move_to_the_parsed_text():
    content = CardContent(kind="cloze", gaps=[Gap(start=16, end=19)])
    request = CreateCardRequest(text="Six wellfed and six bees", content=content)
    cloze.adopt_quote(request, "Six well-fed and six bees")
    gaps = [(gap.start, gap.end) for gap in request.content.gaps]
    assert cloze.split_at_gaps(request.text, gaps) == ["Six well-fed and ", "six", " bees"]
