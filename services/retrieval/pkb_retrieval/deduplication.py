"""Detects near-duplicate passages."""

from functools import cached_property
from itertools import pairwise

from pkb.common.text.matching import ParsedQuery
from pkb_retrieval.passage_text import TokenizedPassage

# The minimum fraction of tokens, and of bigrams, that near-duplicate passages share.
_MIN_OVERLAP = 0.8


class Shingles:
    """The distinct tokens and bigrams of a passage."""

    def __init__(self, text: TokenizedPassage) -> None:
        self._passage, self._content = text.passage, text.content

    @property
    def _tokens(self) -> list[str]:
        return self._content.tokens

    def is_near_duplicate(self, other: Shingles, query: ParsedQuery) -> bool:
        if self._tokens == other._tokens:
            return True
        # In a table, a single differing value is significant.
        if self._passage.chunk.role == "table":
            return False
        return (
            _is_similar(self._vocabulary, other._vocabulary)
            and _is_similar(self._bigrams, other._bigrams)
            and (self._vocabulary - other._vocabulary).isdisjoint(query.tokens)
        )

    @cached_property
    def _vocabulary(self) -> set[str]:
        return set(self._tokens)

    @cached_property
    def _bigrams(self) -> set[str]:
        return set(map(" ".join, pairwise(self._tokens)))


def _is_similar(first: set[str], second: set[str]) -> bool:
    min_size, max_size = sorted((len(first), len(second)))
    return (
        min_size >= _MIN_OVERLAP * max_size > 0 and len(first & second) >= _MIN_OVERLAP * max_size
    )
