"""The most frequent word families, which a learner can mark as known in bulk."""

import functools
from collections import Counter

import sqlalchemy as sa

from pkb.study.v1.vocabulary_pb2 import FrequencyList
from pkb_study.dictionaries import wordnet
from pkb_study.tables import terms
from pkb_study.text import words
from pkb_study.vocabulary import term_store

_LEVELS = (500, 1000, 2000, 3000, 5000)
_SAMPLE_SIZE = 8

# WordNet's frequencies cover only nouns, verbs, adjectives and adverbs, and few numerals.
_FUNCTION_WORDS = """
    the a this that some any no each every either neither both all such another other much many
    more most few less least several enough i you he she it we they one my your his her its our
    their mine yours hers ours theirs myself yourself himself herself itself ourselves themselves
    who whom whose which what whatever whoever whichever someone anyone everyone somebody anybody
    everybody nobody something anything everything nothing none of in to for with on at by from
    about as into like through after over between out against during without before under around
    among across along above below behind beside besides beyond despite except inside outside near
    off onto per since toward towards until till up upon down within and or but nor so yet if
    because although though while whether unless than when whenever where wherever why how be have
    do will would shall should can could may might must ought not there here yes oh please mr mrs
    two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred
    thousand million
"""


@functools.cache
def _rank_families() -> list[tuple[str, str]]:
    """Return (family, its most frequent spelling) pairs, in descending order of frequency."""
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for word in _FUNCTION_WORDS.split():
        spellings.setdefault(words.lemmatize(word), word)
    function_families = list(spellings)
    for word, count in wordnet.load_word_counts().most_common():
        if word.isalpha() and len(word) > 1:
            spellings.setdefault(family := words.lemmatize(word), word)
            counts[family] += count
    families = dict.fromkeys([*function_families, *(family for family, _ in counts.most_common())])
    return [(family, spellings[family]) for family in families][: _LEVELS[-1]]


def get_frequency_list(db: sa.Connection, owner_id: str) -> FrequencyList:
    max_rank = db.scalar(sa.select(sa.func.max(terms.c.rank)).filter_by(owner_id=owner_id))
    levels = [
        FrequencyList.Level(
            count=count,
            sample=[word for _, word in _rank_families()[count - 1 :: -7][:_SAMPLE_SIZE]],
        )
        for count in _LEVELS
    ]
    count = next(level for level in _LEVELS if level >= max_rank) if max_rank else 0
    return FrequencyList(count=count, levels=levels)


def set_known_word_count(db: sa.Connection, owner_id: str, word_count: int) -> None:
    """Mark the top `word_count` families as known. Saved or edited terms are unchanged."""
    db.execute(terms.delete().where(terms.c.owner_id == owner_id, terms.c.rank > word_count))
    new_terms = (
        term_store.NewTerm(word, family, "known", rank=rank)
        for rank, (family, word) in enumerate(_rank_families()[:word_count], 1)
    )
    term_store.add_missing_terms(db, owner_id, new_terms)
