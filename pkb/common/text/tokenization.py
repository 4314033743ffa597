"""Splits text into the tokens of keyword search, which ignore width, script, case and spacing."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import accumulate

import Stemmer

from pkb.common.text.language import CJK
from pkb.common.text.normalization import INVISIBLE, normalize_text
from pkb.common.text.utf16 import count_utf16_units

_SUPERSCRIPTS = "⁰¹²³⁴-⁹⁺⁻"
# NFKC alone would turn 10³ into 103.
_EXPONENT_START = re.compile(rf"[{_SUPERSCRIPTS}](?<=\d.)")
# The name of a language such as C++ or C#, a number with thousands separators, any other number,
# and the operator of a numeric power with the exponent's sign.
_SYMBOLIC_TOKEN = (
    r"[a-z](?:\+\+|#)|\d(?<![\d.,]\d)\d{0,2}(?:,\d{3})+(?!,?\d)|\d+|\^(?<=\d.)(?:[{(]?[-−])?"
)
_TOKEN = re.compile(rf"([{CJK}]|[^\W\d_{CJK}]{{2,}}|{_SYMBOLIC_TOKEN}|[^\W_])")
_ASCII_TOKEN = re.compile(rf"([a-z]{{2,}}|{_SYMBOLIC_TOKEN}|[a-z])", re.ASCII)
_TOKEN_PUNCTUATION = str.maketrans("−", "-", ",{(")
_PUNCTUATED_TOKEN = re.compile(r"[,^](?<=\d.)[-−{(\d]")
_CJK_CHARACTER = re.compile(f"[{CJK}]")
_ACCENT = re.compile("[\u0300-\u036f]")
# Accents, hangul vowels and finals, and kana voicing marks compose with the preceding character.
_COMBINING = "\u0300-\u036f\u1161-\u11c2\u3099\u309a\uff9e\uff9f"
# The characters that `fold_text` converts together.
_CLUSTER = re.compile(rf"\d[{_SUPERSCRIPTS}]|.[{_COMBINING}]*", re.DOTALL)
# Without these, a folded text of unchanged length has unchanged offsets.
_CONTRACTING_CHARACTER = re.compile(f"[{_COMBINING}{INVISIBLE}]")
_STEM_CACHE_SIZE = 100_000

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def fold_text(text: str) -> str:
    """Return `text` normalized and case-folded, with `^` before a number's superscript."""
    if text.isascii():
        return text.lower()
    return normalize_text(_EXPONENT_START.sub(r"^\g<0>", text)).casefold()


def tokenize(text: str) -> list[str]:
    """Return the words, numbers and CJK characters of `text`."""
    folded = fold_text(text)
    return _remove_punctuation(_select_pattern(folded).findall(folded), folded)


class TokenizedText:
    """The tokens of a text, as `tokenize` returns them, and their positions."""

    def __init__(self, text: str) -> None:
        self._text, self._folded = text, fold_text(text)

    @cached_property
    def _parts(self) -> list[str]:
        """Separators and tokens alternate."""
        return _select_pattern(self._folded).split(self._folded)

    @cached_property
    def tokens(self) -> list[str]:
        return _remove_punctuation(self._parts[1::2], self._folded)

    @cached_property
    def delimited_tokens(self) -> str:
        """The tokens, with a space before and after each."""
        return f" {' '.join(self.tokens)} "

    def may_contain(self, tokens: Iterable[str], max_absent_count: int = 0) -> bool:
        """Whether all but `max_absent_count` alphabetic `tokens` are substrings of the text."""
        for token in tokens:
            if token not in self._folded and token.isalpha():
                max_absent_count -= 1
                if max_absent_count < 0:
                    return False
        return True

    def locate_tokens(self, indexes: list[int]) -> list[tuple[int, int]]:
        """Return the range of each token in the original text, in UTF-16 units.

        `indexes` is ascending. Tokens that touch, or have only a space between them, share a range.
        """
        offsets = list(accumulate(map(len, self._parts)))
        ranges: list[tuple[int, int]] = []
        for index in indexes:
            start, end = offsets[2 * index : 2 * index + 2]
            separator = self._parts[2 * index]
            if ranges and ranges[-1][1] == start - len(separator) and _is_joining(separator):
                start = ranges.pop()[0]
            ranges.append((start, end))
        text = self._text
        if not ranges or self._has_unchanged_offsets():
            return ranges
        # The range in `text` of each character of the folded text.
        sources, offset = [], 0
        for cluster in _CLUSTER.findall(text):
            folded_length, unit_count = _measure_cluster(cluster)
            sources += [(offset, offset + unit_count)] * folded_length
            offset += unit_count
        last = len(sources) - 1
        source_ranges: list[tuple[int, int]] = []
        for start, end in ranges:
            start, end = sources[min(start, last)][0], sources[min(end - 1, last)][1]
            # One character, such as ¼, may fold into several tokens.
            if source_ranges and start < source_ranges[-1][1]:
                start = source_ranges.pop()[0]
            source_ranges.append((start, end))
        return source_ranges

    def _has_unchanged_offsets(self) -> bool:
        text = self._text
        return text.isascii() or (
            len(self._folded) == len(text) == count_utf16_units(text)
            and not _CONTRACTING_CHARACTER.search(text)
        )


class _StemCache(dict[str, str]):
    """A dict hit is several times as fast as `lru_cache`."""

    def __missing__(self, token: str) -> str:
        if len(self) > _STEM_CACHE_SIZE:
            self.clear()
        stem = self[token] = compute_stem(token)
        return stem


get_stem = _StemCache().__getitem__


def compute_stem(token: str) -> str:
    """Return the English stem of `token`, without accents. `get_stem` caches it."""
    if not token.isascii():
        token = _ACCENT.sub("", unicodedata.normalize("NFD", token))
    with _stemmer_lock:
        return str(_stemmer.stemWord(token))


def compute_ascii_stems(words: Iterable[str]) -> list[str]:
    """Return what `compute_stem` does for each of the ASCII `words`, in one stemmer call."""
    with _stemmer_lock:
        return list(_stemmer.stemWords(words))


def is_cjk_token(token: str) -> bool:
    return _CJK_CHARACTER.match(token) is not None


def _select_pattern(folded: str) -> re.Pattern[str]:
    return _ASCII_TOKEN if folded.isascii() else _TOKEN


def _remove_punctuation(tokens: list[str], folded: str) -> list[str]:
    if not _PUNCTUATED_TOKEN.search(folded):
        return tokens
    return [token if token.isalnum() else token.translate(_TOKEN_PUNCTUATION) for token in tokens]


def _is_joining(separator: str) -> bool:
    """Whether `separator` is empty, a space, or the punctuation inside a date or a code."""
    return len(separator) <= 1 and separator in " -/.:_"


@lru_cache(10_000)
def _measure_cluster(cluster: str) -> tuple[int, int]:
    return len(fold_text(cluster)), count_utf16_units(cluster)
