"""Distinguishes a sentence quoted from a file, which is erased with it, from a learner's own."""

import difflib
from collections.abc import Mapping
from typing import Any

import regex

from pkb_study.text import words

# The values that detach a sentence from its file.
NO_SOURCE_FILE = {"file_id": None, "document_id": None, "collection_id": None, "quotation": None}

_MIN_SHARED_WORDS = 3
_WORD = regex.compile(r"\p{Han}|[^\W\p{Han}]+")


def is_quotation(sentence: str, original: str, term: str) -> bool:
    """Return whether `sentence` is `original`, possibly shortened, extended or corrected.

    It is if they share, in order, more than half of the shorter one's words and at least
    `_MIN_SHARED_WORDS`, or all of `original`'s. The words of `term` are in both, and do not count.
    """
    if sentence == original:
        return True
    term_words = set(_WORD.findall(words.fold_text(term)))
    new_words, old_words = (
        [word for word in _WORD.findall(words.fold_text(text)) if word not in term_words]
        for text in (sentence, original)
    )
    blocks = difflib.SequenceMatcher(a=new_words, b=old_words, autojunk=False).get_matching_blocks()
    shared_count = sum(block.size for block in blocks)
    if len(old_words) < _MIN_SHARED_WORDS:
        return words.fold_text(original) in words.fold_text(sentence)
    shorter_length = min(len(new_words), len(old_words))
    return shared_count >= _MIN_SHARED_WORDS and shared_count > shorter_length / 2


def collect_words(text: str) -> set[str]:
    return set(_WORD.findall(words.fold_text(text)))


def remove_quotation(sentence: str, quotation: str) -> str:
    """Return the parts of `sentence` that are not from `quotation`, joined by ellipses."""
    if quotation in sentence:
        parts = sentence.split(quotation)
    else:
        matches = list(_WORD.finditer(sentence))
        matcher = difflib.SequenceMatcher(
            a=[words.fold_text(match[0]) for match in matches],
            b=[words.fold_text(word) for word in _WORD.findall(quotation)],
            autojunk=False,
        )
        parts, offset = [], 0
        for index, _, size in matcher.get_matching_blocks()[:-1]:
            parts.append(sentence[offset : matches[index].start()])
            offset = matches[index + size - 1].end()
        parts.append(sentence[offset:])
    return " … ".join(part.lstrip(" .,;:!?").rstrip() for part in parts if _WORD.search(part))


def erase_quotation(row: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the `sentences` row `row` with only the learner's text, or None if it has none."""
    own_text = remove_quotation(row["sentence"], row["quotation"] or row["sentence"])
    return {**row, **NO_SOURCE_FILE, "sentence": own_text} if own_text else None
