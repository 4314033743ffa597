"""Shared character classes and word lists for Chinese and English. It has no slow imports."""

import re

# For use inside a regular expression's character class.
HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Han, kana and hangul, in which each character is a token.
CJK = f"{HAN}\u3041-\u30fa\uac00-\ud7af"
CLOSING_PUNCTUATION = "”’\"'」』）)\\]】》"

STOP_WORDS = frozenset(
    """a about an and are as at be been but by can could did do does for from had has have how i
    if in into is it its me my of on or s should so such t than that the their then there these
    they this those to was we were what when where which who whom whose why will with would you
    your""".split()  # noqa: SIM905
)
# Question words and particles, in simplified script.
CHINESE_STOP_WORD = re.compile(
    "为什么|什么|怎么样?|怎样|如何|哪[些个里一]?|多少|是否|请问|[是吗呢谁]|(?<!目)的(?!确)|了(?!解)"
)

CJK_RUN = re.compile(f"[{CJK}]+")

_CHARACTERS_PER_CJK_WORD = 1.5
# Single letters are mostly variables and labels.
_ALPHABETIC_WORD = re.compile(rf"[^\W\d_{CJK}]{{2,}}")
_QUOTED_PHRASE = re.compile(r'"([^"]+)"|“([^“”]+)”|「([^「」]+)」')
_SENTENCE_END = re.compile(rf"[.!?。！？:：…][{CLOSING_PUNCTUATION}]*$")


def measure_cjk_share(text: str) -> float | None:
    """Return the share of the words of `text` that are in CJK script, or None if it has no word."""
    if text.isascii():
        return 0 if _ALPHABETIC_WORD.search(text) else None
    cjk_count = sum(map(len, CJK_RUN.findall(text))) / _CHARACTERS_PER_CJK_WORD
    word_count = cjk_count + len(_ALPHABETIC_WORD.findall(text))
    return cjk_count / word_count if word_count else None


def is_mostly_cjk(cjk_share: float) -> bool:
    return cjk_share >= 0.5


def find_quoted_phrases(text: str) -> list[str]:
    return ["".join(groups) for groups in _QUOTED_PHRASE.findall(text)]


def ends_sentence(text: str) -> bool:
    return _SENTENCE_END.search(text.rstrip()[-8:]) is not None
