"""The terms by which a question and a sentence are compared."""

from itertools import pairwise

from pkb.common.text import language
from pkb.common.text.tokenization import fold_text, get_stem, is_cjk_token, tokenize


def extract_terms(text: str) -> set[str]:
    """Return the stems and numbers of `text`, its CJK characters and their adjacent pairs.

    Stop words are omitted.
    """
    text = language.CHINESE_STOP_WORD.sub(" ", fold_text(text))
    terms = {
        token if is_cjk_token(token) else get_stem(token)
        for token in tokenize(text)
        if token not in language.STOP_WORDS
    }
    return terms | {a + b for run in language.CJK_RUN.findall(text) for a, b in pairwise(run)}
