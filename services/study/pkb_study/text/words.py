"""Tokenizes and lemmatizes English text."""

import bisect
import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import regex

from pkb_study.dictionaries import wordnet
from pkb_study.text import compounds

# Increment it when a text's lemmas change: stored terms then get new keys at the next start.
LEMMATIZER_VERSION = 1

# Latin letters with their accents, joined by apostrophes and soft hyphens. "3rd" is not a word.
_WORD = regex.compile(r"(?<![\p{Latin}\d])\p{Latin}(?:[\p{Latin}\p{M}\d]++|['’\xad]\p{Latin})*+")
_HYPHEN = re.compile("[-\u2010\u2011]")
_HYPHENATED_WORDS = regex.compile(f"{_WORD.pattern}(?:{_HYPHEN.pattern}{_WORD.pattern})*+")
_MAX_WORD_LENGTH = 64
_NON_BMP_CHARACTER = re.compile("[\U00010000-\U0010ffff]")

# simplemma takes "it's" for "its", and leaves "I'm" unchanged.
_CLITICS = re.compile(r"(?<=\w)(?:n't|'(?:s|m|d|re|ve|ll))+$")
_IRREGULAR = {"can't": "can", "cannot": "can", "won't": "will", "shan't": "shall", "ain't": "be"}
# Words that simplemma reduces to an unrelated one and that `_is_form_of` cannot rule out.
_UNINFLECTED = {"don", "wan", "weed", "shilling", "stranger"}


class Token(NamedTuple):
    text: str
    lemma: str
    start: int
    end: int


def tokenize(text: str, map_offset: Callable[[int], int] = int) -> list[Token]:
    """Return the words of `text`, with code point offsets converted by `map_offset`."""
    return [
        Token(
            word,
            lemmatize(word),
            map_offset(start := match.start() + offset),
            map_offset(start + len(word)),
        )
        for match in _HYPHENATED_WORDS.finditer(text)
        for offset, word in _split_words(match[0])
    ]


def count_forms(text: str) -> Counter[str]:
    """Count words by their keys, joined by a space: the folded spelling, then a different lemma."""
    counts: Counter[str] = Counter()
    for hyphenated, count in Counter(_HYPHENATED_WORDS.findall(text)).items():
        for _, word in _split_words(hyphenated):
            counts[" ".join(dict.fromkeys((fold_text(word), lemmatize(word))))] += count
    return counts


def _split_words(hyphenated: str) -> list[tuple[int, str]]:
    """Return the (offset, word) pairs of `hyphenated`. A dictionary's compound is one word."""
    if len(hyphenated) <= _MAX_WORD_LENGTH and (
        not _HYPHEN.search(hyphenated) or _find_compound_lemma(hyphenated)
    ):
        return [(0, hyphenated)]
    parts = _WORD.finditer(hyphenated)
    return [(part.start(), part[0]) for part in parts if len(part[0]) <= _MAX_WORD_LENGTH]


@functools.lru_cache(maxsize=10_000)
def _find_compound_lemma(hyphenated: str) -> str | None:
    return compounds.find_lemma(
        _HYPHEN.sub("-", _CLITICS.sub("", fold_text(hyphenated))), lemmatize
    )


def compute_family(text: str) -> str:
    """Return the lemmas of `text` joined by spaces, which all its inflected forms share."""
    return " ".join(token.lemma for token in tokenize(text))


def find_term_span(family: str, text: str) -> tuple[int, int] | None:
    """Return the start and end of the first form of `family` in `text`, or None."""
    expected, text_tokens = fold_text(family).split(), tokenize(text)
    lemmas = [token.lemma for token in text_tokens]
    spellings = [fold_text(token.text) for token in text_tokens]
    for start in range(len(text_tokens) if expected else 0):
        end = start + len(expected)
        if expected in (lemmas[start:end], spellings[start:end]):
            return text_tokens[start].start, text_tokens[end - 1].end
    return None


def fold_text(text: str) -> str:
    """Normalize Unicode form, letter case, apostrophes, soft hyphens and whitespace."""
    normalized = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("\xad", "")
    return " ".join(normalized.split())


@functools.lru_cache(maxsize=50_000)
def lemmatize(word: str) -> str:
    if _HYPHEN.search(word) and (compound_lemma := _find_compound_lemma(word)):
        return compound_lemma
    folded = fold_text(word)
    if folded in _IRREGULAR:
        return _IRREGULAR[folded]
    stem = _CLITICS.sub("", folded)
    lemma = _load_lemmatizer()(stem).lower().replace(" ", "-")
    if stem in _UNINFLECTED:
        return stem
    if len(stem) > 3 and lemma != stem and not _is_form_of(stem, lemma):
        lemma = stem
    return _select_most_frequent_base(
        stem, _replace_unattested_lemma(stem, lemma) if len(stem) > 3 else lemma
    )


def _is_form_of(form: str, lemma: str) -> bool:
    """simplemma has archaic inflections: `bare` of `bear`, `spade` of `spay`. For a `form` with a
    WordNet entry of its own, WordNet must list it as irregular or as a synonym of `lemma`.
    """
    if form.endswith(("s", "ed", "ing", "er", "est", "men")) or not wordnet.has_entry(form):
        return True
    senses = (sense for ranked in wordnet.find_entries(form) for sense in ranked.entry.senses)
    return bool(wordnet.get_irregular_bases(form)) or any(lemma in s.synonyms for s in senses)


def _replace_unattested_lemma(form: str, lemma: str) -> str:
    """Return a base of `form` that is in use, if `lemma` is not.

    simplemma has obsolete and invented bases: "playe" for "playing", "ree" for "reed".
    """
    counts = wordnet.load_word_counts()
    if counts[lemma] or (lemma == form and wordnet.has_entry(form)):
        return lemma
    base = max(wordnet.iter_regular_bases(form), key=counts.__getitem__, default=None)
    if wordnet.has_entry(lemma):
        return base if base and counts[base] else lemma
    return base or (form if wordnet.has_entry(form) else lemma)


def _select_most_frequent_base(form: str, lemma: str) -> str:
    """Return the most frequent of `lemma` and the other bases of `form`.

    simplemma takes "gone" for a form of "gan", "won" for the coin and "writing" for a noun. If
    `form` is its own lemma, another base must be over 4 times as frequent to replace it.
    """
    counts = wordnet.load_word_counts()
    candidates = {base: counts[base] for base in wordnet.get_irregular_bases(form)}
    if lemma == form and form.endswith("ing"):
        verbs = wordnet.load_word_counts(verbs_only=True)
        candidates = {
            base: verbs[base] for base in (*candidates, *wordnet.iter_regular_bases(form))
        }
    base = max(candidates, key=candidates.__getitem__, default=lemma)
    return base if candidates.get(base, 0) > counts[lemma] * (4 if lemma == form else 1) else lemma


@functools.cache
def _load_lemmatizer() -> Callable[[str], str]:
    from simplemma import Lemmatizer
    from simplemma.strategies import DefaultStrategy

    lemmatizer = Lemmatizer(0, lemmatization_strategy=DefaultStrategy(low_memory=True))
    return functools.partial(lemmatizer.lemmatize, lang="en")


def create_utf16_mapper(text: str, start: int = 0) -> Callable[[int], int]:
    """Return a function from code point offsets in `text` to UTF-16 offsets plus `start`."""
    non_bmp_offsets = [match.start() for match in _NON_BMP_CHARACTER.finditer(text)]
    if not non_bmp_offsets:
        return start.__add__
    return lambda offset: start + offset + bisect.bisect_left(non_bmp_offsets, offset)
