"""Hyphenated compounds that the dictionary defines as one word, such as "mother-in-law"."""

from collections.abc import Callable

from pkb_study.dictionaries import wordnet


def list_spellings(word: str) -> list[str]:
    """Return the folded `word`, then its open and closed spellings if it has hyphens."""
    if "-" not in word:
        return [word]
    spellings = [word, word.replace("-", " ")]
    # After "re", the hyphen tells "re-sign" from "resign".
    if not word.startswith("re-") or word.startswith("re-e"):
        spellings.append(word.replace("-", ""))
    return spellings


def find_lemma(compound: str, lemmatize: Callable[[str], str]) -> str | None:
    """Return the lemma of the folded, hyphenated `compound`, or None if WordNet lacks it.

    `lemmatize` gives the lemma of one part. The last part or the first may be inflected:
    "merry-go-rounds", "mothers-in-law".
    """
    first, *middle, last = compound.split("-")
    candidates = (
        *wordnet.get_irregular_bases(compound),
        compound,
        "-".join([first, *middle, lemmatize(last)]),
        "-".join([lemmatize(first), *middle, last]),
    )
    return next(filter(_is_defined, candidates), None)


def _is_defined(compound: str) -> bool:
    return any(
        wordnet.has_entry(spelling.replace(" ", "_")) for spelling in list_spellings(compound)
    )
