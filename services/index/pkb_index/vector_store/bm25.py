"""Encodes text as sparse vectors of BM25 term frequencies. Qdrant applies the IDF per tenant.

Tokens are Chinese characters, stemmed words and numbers. The terms of a text are its unigrams and
bigrams. Bigrams replace a Chinese word segmenter, so no word is out of vocabulary. They also match
phrases, and make CS229, CS-229 and "cs 229" equivalent.
"""

import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np
import numpy.typing as npt

from pkb.common.text import spellings, tokenization
from pkb.common.text.language import CHINESE_STOP_WORD, STOP_WORDS
from pkb.common.text.matching import ParsedQuery
from pkb_index.vector_store.collection import SparseVector

# Increment when the document vectors change.
VERSION = "6"

# Passages vary little in length, so length normalization is weaker than for whole documents.
K1, B = 0.9, 0.4
# In tokens. They are constants, so that the vector of a chunk depends on no other chunk.
AVERAGE_BODY_LENGTH, AVERAGE_HEADING_LENGTH = 150, 10
# Each term of a document's name counts this often in each of its passages, as in BM25F. Term
# frequency saturates, so the term selects the document and hardly the passage.
NAME_FREQUENCY = 3
# The query weight of a Chinese character. A word has weight 1, so that a name or code stands out in
# a Chinese query.
CHARACTER_WEIGHT = 1 / 3
# The weight of a bigram, relative to the lower weight of its two tokens.
BIGRAM_WEIGHT = 1 / 3
# The weight of a page that the query names, relative to all of its terms.
PAGE_WEIGHT = 0.5

_BIGRAM_HASH_MULTIPLIER = np.uint32(0x9E3779B1)
# Most bigrams occur once, and Qdrant's memory and load time grow with the number of distinct terms,
# so bigrams are hashed to this many bits. A given bigram then collides in about one passage in
# 1,000.
_BIGRAM_HASH_BITS = 18
# Set in every unigram's id, so that no bigram collides with it.
_UNIGRAM_FLAG = 1 << 31
# In the heading vector of each document's opening passage. The page markers follow it.
OPENING_MARKER = 1 << _BIGRAM_HASH_BITS
_TERM_CACHE_SIZE = 100_000

TermIds = npt.NDArray[np.uint32]


def _hash_stem(stem: str) -> int:
    return zlib.crc32(stem.encode()) | _UNIGRAM_FLAG


class _TermIdCache(dict[str, int]):
    """Caches the term id of each token. A dict hit is several times as fast as `lru_cache`."""

    def __missing__(self, token: str) -> int:
        if len(self) > _TERM_CACHE_SIZE:
            self.clear()
        term = self[token] = _hash_stem(tokenization.compute_stem(token))
        return term


get_term_id = _TermIdCache().__getitem__


def encode_bodies(texts: Sequence[str], names: Sequence[str] = ()) -> list[SparseVector]:
    """Encode `texts`. `names` is empty, or has the name of each text's document."""
    terms_by_name = {name: _compute_name_terms(name) for name in set(names)}
    return _encode_documents(texts, AVERAGE_BODY_LENGTH, [terms_by_name[name] for name in names])


def encode_headings(texts: Sequence[str]) -> list[SparseVector]:
    """Encode each distinct heading once, because adjacent passages usually share one."""
    distinct = list(set(texts))
    vectors = dict(zip(distinct, _encode_documents(distinct, AVERAGE_HEADING_LENGTH), strict=True))
    return [vectors[text] for text in texts]


def add_markers(vector: SparseVector, markers: Iterable[int]) -> SparseVector:
    """Return `vector` with the terms `markers`, which stand for no text."""
    index, sorted_markers = bisect_left(vector[0], OPENING_MARKER), sorted(markers)
    terms, weights = vector[0].copy(), vector[1].copy()
    terms[index:index], weights[index:index] = sorted_markers, [1] * len(sorted_markers)
    return terms, weights


def get_page_marker(page: int) -> int:
    return OPENING_MARKER + 1 + page


def encode_query(query: ParsedQuery, unknown_words: Iterable[str] = ()) -> SparseVector:
    """Encode `query` so that a score measures query coverage.

    The weights of its own terms sum to 1. Its other spellings, and the corrections of
    `unknown_words`, add terms that stand in for those.
    """
    weights: dict[int, float] = defaultdict(float)
    total_weight = 0.0
    for tokens in query.spellings:
        for term, weight in _weigh_query_terms(tokens, query):
            weights[term] = max(weights[term], weight)
        total_weight = total_weight or sum(weights.values())
    # Passages that have the words apart must not displace those that have the literal text.
    for tokens in chain.from_iterable(query.phrases if query.is_literal else ()):
        weights.update(dict.fromkeys(_compute_term_ids(tokens)[len(tokens) :].tolist(), 1))
    other_stems = chain(query.compounds, *map(spellings.list_correction_stems, unknown_words))
    weights.update(dict.fromkeys(map(_hash_stem, other_stems), 1))
    if query.asks_for_overview:
        weights[OPENING_MARKER] = 1
    if query.page is not None:
        weights[get_page_marker(query.page)] = PAGE_WEIGHT * total_weight
    indices = sorted(weights)
    return indices, [weights[term] / total_weight for term in indices]


def _weigh_query_terms(tokens: list[str], query: ParsedQuery) -> Iterator[tuple[int, float]]:
    weights = [CHARACTER_WEIGHT if tokenization.is_cjk_token(token) else 1 for token in tokens]
    # One character per token, so that a match's offsets are token indexes.
    characters = "".join(token[0] for token in tokens)
    if CHINESE_STOP_WORD.sub("", characters) and not query.quoted_phrases:
        for match in CHINESE_STOP_WORD.finditer(characters):
            weights[match.start() : match.end()] = [0] * len(match[0])
    bigram_weights = [BIGRAM_WEIGHT * min(pair) for pair in pairwise(weights)]
    content_weights = [0 if t in STOP_WORDS else w for t, w in zip(tokens, weights, strict=True)]
    if any(content_weights):
        weights = content_weights
    terms = zip(_compute_term_ids(tokens).tolist(), weights + bigram_weights, strict=True)
    return ((term, weight) for term, weight in terms if weight)


def _compute_name_terms(name: str) -> TermIds:
    """A single letter, as in `v2` or `part-a`, names a document only in a bigram."""
    tokens = tokenization.tokenize(name)
    terms = _compute_term_ids(tokens)
    letters = [i for i, t in enumerate(tokens) if len(t) == 1 and t.isascii() and t.isalpha()]
    return np.unique(np.delete(terms, letters))


def _encode_documents(
    texts: Sequence[str], average_length: int, name_terms: Sequence[TermIds] = ()
) -> list[SparseVector]:
    """Encode all `texts` in one batch, because per-call overhead dominates NumPy's cost."""
    tokens = list(map(tokenization.tokenize, texts))
    lengths = np.array(list(map(len, tokens)), np.int64)
    rows = np.repeat(np.arange(len(texts)), lengths)
    # The text index of each term; -1 marks a bigram that spans two texts.
    rows = np.concatenate((rows, np.where(rows[:-1] == rows[1:], rows[1:], -1)))
    keys = rows << 32 | _compute_term_ids(list(chain.from_iterable(tokens)))
    name_keys = [np.int64(row << 32) | terms for row, terms in enumerate(name_terms)]
    keys, counts = np.unique(np.concatenate((keys[rows >= 0], *name_keys)), return_counts=True)
    rows = keys >> 32
    is_name = np.zeros(len(keys), np.int64)
    if name_keys:
        is_name[np.searchsorted(keys, np.concatenate(name_keys))] = 1
    frequencies = (counts - is_name) / (1 - B + B * lengths[rows] / average_length)
    frequencies += NAME_FREQUENCY * is_name
    values = frequencies * (K1 + 1) / (frequencies + K1)
    terms, ends = keys.astype(np.uint32), np.searchsorted(rows, np.arange(len(texts) + 1))
    return [(terms[a:b].tolist(), values[a:b].tolist()) for a, b in pairwise(ends.tolist())]


def _compute_term_ids(tokens: list[str]) -> TermIds:
    """Return the term ids of the unigrams of `tokens`, followed by those of the bigrams."""
    unigrams = np.fromiter(map(get_term_id, tokens), np.uint32, len(tokens))
    bigrams = (
        unigrams[:-1] * _BIGRAM_HASH_MULTIPLIER + unigrams[1:]
    ) * _BIGRAM_HASH_MULTIPLIER >> np.uint32(32 - _BIGRAM_HASH_BITS)
    return np.concatenate((unigrams, bigrams))
