"""Maps the words of a text to the words of its next version, in linear time.

This is Heckel's diff: sentences that occur once in each version are anchors, and each match is
extended to equal neighbours. Unlike a longest common subsequence, it follows text that has moved.
"""

from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence
from itertools import pairwise

UNMATCHED = -1


def align_words(
    old_words: Sequence[str],
    old_sentence_starts: Sequence[int],
    new_words: Sequence[str],
    new_sentence_starts: Sequence[int],
) -> Sequence[int]:
    """Return for each index of `old_words` its index in `new_words`, or `UNMATCHED`.

    A sentence start is the index of the sentence's first word.
    """
    old_sentences = _split_sentences(old_words, old_sentence_starts)
    new_sentences = _split_sentences(new_words, new_sentence_starts)
    mapping = array("i", [UNMATCHED]) * len(old_words)
    for old_index, new_index in enumerate(_align_sentences(old_sentences, new_sentences)):
        if new_index != UNMATCHED:
            source, target = old_sentence_starts[old_index], new_sentence_starts[new_index]
            length = len(old_sentences[old_index])
            mapping[source : source + length] = array("i", range(target, target + length))
    _extend_matches(old_words, new_words, mapping)
    return mapping


def _split_sentences(words: Sequence[str], starts: Sequence[int]) -> list[tuple[str, ...]]:
    return [tuple(words[start:end]) for start, end in pairwise([*starts, len(words)])]


def _align_sentences(old: Sequence[Hashable], new: Sequence[Hashable]) -> array[int]:
    old_counts, new_counts = Counter(old), Counter(new)
    anchors = {key: i for i, key in enumerate(new) if old_counts[key] == new_counts[key] == 1}
    mapping = array("i", (anchors.get(key, UNMATCHED) for key in old))
    _extend_matches(old, new, mapping)
    # Repeated sentences that touch no anchor are paired in order.
    matched = set(mapping)
    candidates: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index, key in enumerate(new):
        if index not in matched:
            candidates[key].append(index)
    for index, key in enumerate(old):
        if mapping[index] == UNMATCHED and candidates.get(key):
            mapping[index] = candidates[key].popleft()
    return mapping


def _extend_matches(old: Sequence[Hashable], new: Sequence[Hashable], mapping: array[int]) -> None:
    """Match equal items next to a match or to either end of the text, forwards then backwards."""
    is_matched = bytearray(len(new))
    for target in mapping:
        if target != UNMATCHED:
            is_matched[target] = True
    for step, first_target in ((1, 0), (-1, len(new) - 1)):
        candidate = first_target
        for index in range(len(old))[::step]:
            is_free = 0 <= candidate < len(new) and not is_matched[candidate]
            if mapping[index] == UNMATCHED and is_free and old[index] == new[candidate]:
                mapping[index], is_matched[candidate] = candidate, True
            candidate = UNMATCHED if mapping[index] == UNMATCHED else mapping[index] + step
