"""Assigns each term its `family`: the key, unique for an owner, that tokens are matched by.

A term normally has the lemmas of its words as its key, so that it marks all their forms. When two
headwords share a lemma (`leave` and `left`), the inflected one has its own spelling as its key. A
token resolves to the first saved key among its exact spelling, its folded spelling and its lemma.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from pkb.errors import PkbError, Reason
from pkb_study.dictionaries import wordnet
from pkb_study.text import words


class Keys(NamedTuple):
    """The keys that a headword can have, most specific first."""

    exact: str
    folded: str
    lemmas: str

    @classmethod
    def from_text(cls, text: str) -> Self:
        tokens = words.tokenize(text)
        folded = " ".join(words.fold_text(token.text) for token in tokens)
        return cls(text, folded, " ".join(token.lemma for token in tokens))

    def select_headword_key(self) -> str:
        """`saw` is a headword and gets its own key; `geese` is only a form of `goose`."""
        is_headword = self.folded != self.lemmas and wordnet.has_entry(
            self.folded.replace(" ", "_")
        )
        return self.folded if is_headword else self.lemmas


@dataclass
class Entry:
    id: str
    text: str
    meaning: str
    family: str = ""


class KeyChange(NamedTuple):
    term_id: str
    old_family: str
    new_family: str


class KeyIndex:
    """One owner's terms by key. `load_entry` returns the stored term that has a key, if any."""

    def __init__(self, load_entry: Callable[[str], Entry | None]) -> None:
        self._load_entry = load_entry
        self._entries: dict[str, Entry | None] = {}
        # Applied in this order, no change violates the unique constraint on the key.
        self.changes: list[KeyChange] = []

    def _get_entry(self, key: str) -> Entry | None:
        if key not in self._entries:
            self._entries[key] = self._load_entry(key)
        return self._entries[key]

    def iter_entries(self, keys: Keys) -> Iterator[Entry]:
        """Yield the terms that match a token with `keys`, best match first."""
        return filter(None, map(self._get_entry, dict.fromkeys(keys)))

    def find_headword(self, keys: Keys, meaning: str) -> Entry | None:
        """Return the term with the same spelling. Letter case and punctuation distinguish two
        terms only if their meanings differ, as those of `March` and `march` do.
        """
        entries = sorted(self.iter_entries(keys), key=lambda entry: entry.text != keys.exact)
        for entry in entries:
            has_other_meaning = bool(meaning) and entry.meaning not in ("", meaning)
            if entry.text == keys.exact or (
                not has_other_meaning and Keys.from_text(entry.text).folded == keys.folded
            ):
                return entry
        return None

    def assign_key(self, entry: Entry, keys: Keys, preferred_key: str) -> None:
        """Set `entry.family`. A term whose key is `entry`'s own spelling moves to another key."""
        for key in dict.fromkeys((preferred_key, keys.folded, keys.exact)):
            if occupant := self._get_entry(key):
                other = Keys.from_text(occupant.text)
                if key == other.exact or not (
                    key == keys.exact or key == keys.folded != other.folded
                ):
                    continue
                self.assign_key(occupant, other, other.folded)
                self.changes.append(KeyChange(occupant.id, key, occupant.family))
            entry.family, self._entries[key] = key, entry
            return
        raise PkbError(Reason.CONFLICT, "term_already_saved", t"“{entry.text}” is saved already.")
