"""Reads WordNet 3.0 through mmap. Its sorted index files hold offsets into its data files."""

import functools
import mmap
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pkb.study.v1.dictionary_pb2 import Entry

NAME = "WordNet"

DATA_DIRECTORY = Path(__file__).parents[1] / "wordnet-3.0"
_PARTS_OF_SPEECH = {"noun": "noun", "verb": "verb", "adj": "adjective", "adv": "adverb"}
_PART_BY_SYNSET_TYPE = {"1": "noun", "2": "verb", "3": "adj", "4": "adv", "5": "adj"}
# An adjective's permitted position, as in "galore(ip)".
_SYNTACTIC_MARKER = re.compile(r"\(\w+\)$")
# (part of speech, regular suffix, the base form's replacement for that suffix)
_SUFFIX_RULES = [
    (part, re.compile(f"(?:{ending})$"), replacement)
    for parts, ending, replacements in [
        (("noun", "verb"), "(?<!s)s", [""]),
        (("noun", "verb"), "(?<=[hosxz])es", [""]),
        (("noun", "verb"), "ies", ["y"]),
        (("verb",), "ed|ing", ["e", ""]),
        (("adj",), "er|est", ["e", ""]),
    ]
    for part in parts
    for replacement in replacements
]


class RankedEntry(NamedTuple):
    entry: Entry
    use_count: int
    # True if every sense is a name, symbol or abbreviation, such as "He" for helium.
    is_capitalized: bool


def find_entries(word: str, *, include_capitalized: bool = True) -> Iterator[RankedEntry]:
    """Yield an entry for each part of speech of the folded `word`, with senses in order of use.

    `include_capitalized=False` omits the senses in which `word` is written with a capital.
    """
    for part, name in _PARTS_OF_SPEECH.items():
        if not (fields := _find_index_line(f"index.{part}", word.replace(" ", "_"))):
            continue
        sense_count = int(fields[2])
        tagged_count = int(fields[-sense_count - 1])
        senses = [_read_sense(part, int(offset), word) for offset in fields[-sense_count:]]
        # The index orders only the first `tagged_count` senses by use.
        senses[tagged_count:] = sorted(senses[tagged_count:], key=lambda s: s.is_capitalized)
        if senses := [s for s in senses if include_capitalized or not s.is_capitalized]:
            entry = Entry(source=NAME, headword=word, part_of_speech=name)
            entry.senses.extend(s.sense for s in senses)
            use_count = _load_use_counts()[word.replace(" ", "_"), part]
            yield RankedEntry(entry, use_count, all(s.is_capitalized for s in senses))


def has_entry(word: str, part: str | None = None) -> bool:
    return any(
        _find_index_line(f"index.{candidate}", word)
        for candidate in ([part] if part else _PARTS_OF_SPEECH)
    )


def iter_regular_bases(word: str) -> Iterator[str]:
    """Yield the bases that form `word` with a regular suffix.

    "hop" is not a base of "hoping", because it doubles its final consonant.
    """
    for part, ending, replacement in _SUFFIX_RULES:
        if match := ending.search(word):
            stem = word[: match.start()]
            doubles_consonant = stem in get_irregular_bases(stem + stem[-1:] + match[0])
            if (replacement or not doubles_consonant) and has_entry(stem + replacement, part):
                yield stem + replacement


def get_irregular_bases(word: str) -> list[str]:
    """Return the bases in WordNet's exception lists, such as "leaf" and "leave" for "leaves"."""
    return _load_irregular_forms().get(word, [])


@functools.cache
def _load_irregular_forms() -> dict[str, list[str]]:
    forms: dict[str, list[str]] = {}
    for part in _PARTS_OF_SPEECH:
        for form, *bases in map(
            str.split, (DATA_DIRECTORY / f"{part}.exc").read_text().splitlines()
        ):
            forms.setdefault(form, []).extend(
                base for base in bases if base.replace("-", "").isalpha()
            )
    return forms


@functools.cache
def load_word_counts(verbs_only: bool = False) -> Counter[str]:
    """Return each word's frequency in WordNet's sense-tagged corpus."""
    counts: Counter[str] = Counter()
    for (word, part), count in _load_use_counts().items():
        if not verbs_only or part == "verb":
            counts[word] += count
    return counts


@functools.cache
def _load_use_counts() -> Counter[tuple[str, str]]:
    """Return the number of tagged occurrences of each (word, part of speech)."""
    counts: Counter[tuple[str, str]] = Counter()
    for line in (DATA_DIRECTORY / "cntlist.rev").read_text().splitlines():
        word, _, sense_key = line.partition("%")
        counts[word, _PART_BY_SYNSET_TYPE[sense_key[0]]] += int(line.split()[-1])
    return counts


class _WordSense(NamedTuple):
    sense: Entry.Sense
    is_capitalized: bool


def _read_sense(part: str, offset: int, word: str) -> _WordSense:
    data = _map_file(f"data.{part}")
    head, _, gloss = data[offset : data.find(b"\n", offset)].decode().partition(" | ")
    fields = head.split()
    spellings = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
    names = [_SYNTACTIC_MARKER.sub("", name).replace("_", " ") for name in spellings]
    definition = re.split(r'[;:] *"', gloss, maxsplit=1)[0]
    sense = Entry.Sense(
        definition=definition.strip("; "),
        examples=re.findall(r'"([^"]+)"', gloss[len(definition) :]),
        synonyms=[name for name in names if name.lower() != word],
    )
    return _WordSense(sense, word not in names)


def _find_index_line(filename: str, key: str) -> list[str]:
    """Return the fields of the line that starts with `key`, found by binary search, or `[]`."""
    data, encoded_key = _map_file(filename), key.encode()
    low, high = 0, len(data)
    while encoded_key and low < high:
        start = data.rfind(b"\n", 0, (low + high) // 2) + 1
        end = data.find(b"\n", start)
        line = data[start:end]
        line_key = line.partition(b" ")[0]
        if line_key == encoded_key:
            return line.decode().split()
        low, high = (end + 1, high) if line_key < encoded_key else (low, start)
    return []


@functools.cache
def _map_file(filename: str) -> mmap.mmap:
    with (DATA_DIRECTORY / filename).open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
