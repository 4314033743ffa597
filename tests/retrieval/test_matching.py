"""Tokens, spellings and highlights."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkb.common.text.matching import ParsedQuery, find_highlights
from pkb.common.text.tokenization import TokenizedText, tokenize


def extract_highlights(query, text):
    data = text.encode("utf-16-le")
    ranges = find_highlights(ParsedQuery(query), TokenizedText(text))
    return [data[2 * start : 2 * end].decode("utf-16-le") for start, end in ranges]


@pytest.mark.parametrize(
    ("text", "expected_tokens"),
    [
        ("C++11, C# or C", ["c++", "11", "c#", "or", "c"]),
        ("学Ｃ＋＋和page#2", ["学", "c++", "和", "page", "2"]),
        ("$1,212,500.75", ["1212500", "75"]),
        ("1,2,300 and 1234,567", ["1", "2", "300", "and", "1234", "567"]),
        ("10³ 10^3 10^{3}", ["10", "^", "3"] * 3),
        ("10⁻¹² 10^-12 10^{-12}", ["10", "^-", "12"] * 3),
        ("m² m^2", ["m", "2"] * 2),
    ],
)
def test_tokenize_keeps_meaningful_symbols(text, expected_tokens):
    assert tokenize(text) == expected_tokens


@pytest.mark.parametrize(
    ("query", "text", "expected_highlights"),
    [
        ("Where do the whales migrate?", "The whale is migrating.", ["whale", "migrating"]),
        ("居民区的人口是多少", "他的居民區是人口最多的。", ["居民區", "人口"]),
        ("猫", "一只猫。", ["猫"]),
        ('"to be or not"', "To be or not, is to ask.", ["To be or not"]),
        ("cafe flow", "😀 A cafe\u0301, e\ufb03cient \ufb02ows", ["cafe\u0301", "\ufb02ows"]),
        ("cells", "\ufb01ve cells di\u00advide", ["cells"]),
        ("cells", "10³ cells, cafe\u0301", ["cells"]),
        ("cells", "\u1112\u1161\u11ab cells divide", ["cells"]),
        ("12500", "𠮷 paid 12,500 of 500.", ["12,500"]),
        ("10^3", "About 10³ cells", ["10³"]),
        ("C++", "C, C# and C++.", ["C++"]),
        ("2026年3月4日", "Due 2026-03-04, in room 7.", ["2026-03-04"]),
        ("第3章", "见第三章。", ["第三章"]),
        ("quokka", "Nothing here.", []),
    ],
)
def test_highlights_cover_matching_text(query, text, expected_highlights):
    assert extract_highlights(query, text) == expected_highlights


@given(st.text("aBc+#^{-, 01³⁻é\u0301\u200bﬁß機器😀𠮷…\n") | st.text(st.characters(codec="utf-8")))
def test_highlights_are_ordered_and_inside_text(text):
    tokenized_text = TokenizedText(text)
    assert tokenized_text.tokens == tokenize(text)
    ranges = find_highlights(ParsedQuery(text), tokenized_text)
    offsets = [0, *(offset for span in ranges for offset in span), len(text.encode("utf-16")) // 2]
    assert offsets == sorted(offsets)
    assert all(start < end for start, end in ranges)


@pytest.mark.parametrize(
    ("query", "name", "expected_subject"),
    [
        ("长江电力的总负债是多少", "长江电力2024年报", "总 负 债"),
        ("What is the cost of sales of Zephyr?", "reports/Zephyr", "cost of sales"),
        ("告示的内容", "年度报告", ""),
        ("cost of the van", "History of the world", ""),
        ("Zephyr", "reports/Zephyr", ""),
        ("summarize Zephyr", "reports/Zephyr", ""),
    ],
)
def test_subject_excludes_document_name_and_stop_words(query, name, expected_subject):
    assert ParsedQuery(query).extract_subject(name) == expected_subject.split()


def test_repeated_quoted_phrase_is_matched_once():
    assert len(ParsedQuery('"3月4日" ' * 200).phrases) == 1
