"""Short files whose few non-ASCII characters are outweighed by English."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkb.common.text.decoding import detect_encoding

MEANINGS = {"apple": "苹果", "book": "书", "mitochondria": "线粒体", "run": "跑", "cell": "细胞"}


@given(st.lists(st.sampled_from(sorted(MEANINGS)), min_size=1, unique=True))
def test_gbk_word_list_with_english_sentences_is_decoded(words):
    text = "".join(f"{w},{MEANINGS[w]},The {w} is what we studied here.\n" for w in words)
    data = text.encode("gbk")
    assert data.decode(detect_encoding(data)) == text


@pytest.mark.parametrize("word", ["größe", "ação", "café", "naïve", "“quoted”", "±5 °C"])
def test_windows_1252_word_in_english_text_is_decoded(word):
    text = f"The word {word} is what we studied here, and we will see it again.\n"
    data = text.encode("cp1252")
    assert data.decode(detect_encoding(data)) == text
