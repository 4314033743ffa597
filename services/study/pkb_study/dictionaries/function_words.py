"""Definitions of function words and contractions, which WordNet omits.

Each line of `function_words.txt` is `headwords|part of speech|definition|example`, in the order
of use within a headword.
"""

import functools
import re
from collections import defaultdict
from pathlib import Path

from pkb.study.v1.dictionary_pb2 import Entry

NAME = "personal-kb"

_CONTRACTION = re.compile(r"([a-z]+?)(n't|'(?:s|m|d|re|ve|ll))")
_EXPANSIONS = {
    "n't": ["not"],
    "'s": ["is", "has"],
    "'m": ["am"],
    "'d": ["would", "had"],
    "'re": ["are"],
    "'ve": ["have"],
    "'ll": ["will"],
}
# After any other word, "'s" is usually the possessive.
_TAKES_CONTRACTED_IS = re.compile("he|she|it|that|t?here|who|what|where|when|why|how")

type _SensesByPart = dict[str, list[Entry.Sense]]


def find_entries(word: str) -> list[Entry]:
    """Return one entry for each part of speech of the folded `word`."""
    senses_by_part = _load_senses().get(word) or _expand_contraction(word)
    return [
        Entry(source=NAME, headword=_capitalize_i(word), part_of_speech=part, senses=senses)
        for part, senses in senses_by_part.items()
    ]


def _expand_contraction(word: str) -> _SensesByPart:
    match = _CONTRACTION.fullmatch(word)
    if not match or (match[2] == "'s" and not _TAKES_CONTRACTED_IS.fullmatch(match[1])):
        return {}
    expansions = (f"{_capitalize_i(match[1])} {verb}" for verb in _EXPANSIONS[match[2]])
    return {"contraction": [Entry.Sense(definition=expansion) for expansion in expansions]}


def _capitalize_i(word: str) -> str:
    return re.sub(r"^i\b", "I", word)


@functools.cache
def _load_senses() -> dict[str, _SensesByPart]:
    senses: dict[str, _SensesByPart] = defaultdict(dict)
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        headwords, part, definition, example = line.split("|")
        sense = Entry.Sense(definition=definition, examples=[example] if example else [])
        for headword in headwords.split(", "):
            senses[headword].setdefault(part, []).append(sense)
    return dict(senses)
