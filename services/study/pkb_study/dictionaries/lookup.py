"""Looks up a word or phrase in the shared dictionaries, never in a learner's own meanings."""

import unicodedata
from collections.abc import Iterator

import regex
import sqlalchemy as sa

from pkb.study.v1.dictionary_pb2 import Entry, Lookup
from pkb_study.dictionaries import function_words, wordnet
from pkb_study.tables import dictionaries, entries
from pkb_study.text import compounds, words

_MAX_ENTRY_COUNT = 20
_SUMMARY_SENSE_COUNT = 3
# A lemma's use count covers all of its inflections, so only a share of it is the queried form's.
_LEMMA_WEIGHT = 0.1

_IMPORTED_ENTRIES_QUERY = (
    sa.select(entries)
    .where(entries.c.dictionary_id == sa.bindparam("id"), entries.c.folded == sa.bindparam("form"))
    .order_by(entries.c.row)
    .limit(_MAX_ENTRY_COUNT)
)
LIVE_DICTIONARIES_QUERY = (
    dictionaries.select().where(dictionaries.c.live).order_by(dictionaries.c.created_at)
)


def look_up_word(db: sa.Connection, word: str) -> Lookup:
    """Return the entries for `word`: imported dictionaries, then function words, then WordNet."""
    match_by_form = _list_forms(words.fold_text(word))
    results = [
        *_find_imported_entries(db, match_by_form),
        *_find_built_in_entries(word, match_by_form),
    ]
    best_match = min(
        (entry.match for entry in results), key=("exact", "lemma").index, default="none"
    )
    return Lookup(word=word, match=best_match, entries=results)


def summarize_meaning(db: sa.Connection, text: str, family: str) -> str:
    """Return a few senses of the term saved as `text` under `family`, below their source's name."""
    results = list(look_up_word(db, text).entries)
    if not results:
        return ""
    results = [entry for entry in results if entry.source == results[0].source]
    if results[0].source == wordnet.NAME and words.fold_text(text) == family:
        # The learner saved the headword itself: "saw" is then the tool, not a form of "see".
        results.sort(key=lambda entry: entry.match != "exact")
    lines = [f"{results[0].source}:"]
    for index, entry in enumerate(e for e in results if e.headword == results[0].headword):
        label = f"({entry.part_of_speech}) " if entry.part_of_speech else ""
        senses = entry.senses[: 1 if index else _SUMMARY_SENSE_COUNT]
        lines += [label + sense.definition for sense in senses]
    return "\n".join(lines)


def _list_forms(folded: str) -> dict[str, str]:
    """Map each spelling to look up for `folded` to its kind of match, exact ones first."""
    match_by_form: dict[str, str] = {}
    for match, forms in (("exact", [folded]), ("lemma", _iter_lemma_forms(folded))):
        for form in forms:
            for spelling in (form, _strip_accents(form)):
                for variant in compounds.list_spellings(spelling):
                    match_by_form.setdefault(variant, match)
    return match_by_form


def _strip_accents(text: str) -> str:
    return regex.sub(r"(?<=\p{Latin})\p{M}+", "", unicodedata.normalize("NFD", text))


def _find_imported_entries(db: sa.Connection, match_by_form: dict[str, str]) -> list[Entry]:
    return [
        Entry(
            source=dictionary.name,
            headword=row.headword,
            match=match,
            phonetic=row.phonetic,
            senses=[Entry.Sense(definition=line) for line in row.meaning.split("\n")],
        )
        for dictionary in db.execute(LIVE_DICTIONARIES_QUERY).all()
        for form, match in match_by_form.items()
        for row in db.execute(_IMPORTED_ENTRIES_QUERY, {"id": dictionary.id, "form": form})
    ]


def _find_built_in_entries(word: str, match_by_form: dict[str, str]) -> list[Entry]:
    folded = words.fold_text(word)
    has_accents = _strip_accents(folded) != folded
    is_acronym = word.isupper() and len(word) > 1
    function_entries: list[Entry] = []
    ranked: list[wordnet.RankedEntry] = []
    for form, match in match_by_form.items():
        own_entries = function_words.find_entries(form)
        # WordNet's nouns for a function word are symbols and units: "at" is astatine, or a coin.
        is_function_word = bool(own_entries) and not (is_acronym and form == folded)
        candidates = [
            candidate
            for candidate in wordnet.find_entries(form, include_capitalized=not is_function_word)
            if not is_function_word
            or candidate.entry.part_of_speech != "noun"
            or (candidate.use_count and len(form) > 2)
        ]
        for entry in (*own_entries, *(candidate.entry for candidate in candidates)):
            entry.match = match
        function_entries += own_entries
        ranked += candidates

    def get_sort_key(candidate: wordnet.RankedEntry) -> tuple[bool, float, bool]:
        entry = candidate.entry
        weight = 1 if entry.match == "exact" else _LEMMA_WEIGHT
        # WordNet has no accents, and the verbs "resume" and "expose" are not "résumé" and "exposé".
        is_other_word = has_accents and entry.part_of_speech == "verb"
        return is_other_word, -weight * candidate.use_count, candidate.is_capitalized

    return function_entries + [candidate.entry for candidate in sorted(ranked, key=get_sort_key)]


def _iter_lemma_forms(folded: str) -> Iterator[str]:
    """Yield `folded` with its first or last word lemmatized: "took place", "ice creams"."""
    tokens = words.tokenize(folded)
    for token in tokens[:1] + tokens[1:][-1:]:
        bases = [token.lemma, *wordnet.get_irregular_bases(token.text)]
        if token.lemma != token.text:  # "lives" has the lemma "life", but is also a verb.
            bases += (
                b for b in wordnet.iter_regular_bases(token.text) if wordnet.has_entry(b, "verb")
            )
        for base in bases:
            yield folded[: token.start] + base + folded[token.end :]
