"""Finds the names in a text, including Chinese ones, which have no capital letter."""

import re

from pkb.common.text.language import CJK_RUN
from pkb.common.text.normalization import normalize_text

# jieba's tags for persons, places and organizations.
_NAME_TAGS = ("nr", "nrt", "nrfg", "ns", "nt")
# Its tag for other proper nouns, which many technical terms have too.
_PROPER_NOUN_TAG = "nz"
_OPTIONAL_SUFFIX = re.compile("(?<=..)(?:[省市县区]|(?:有限)?公司|集团)$")


def list_chinese_names(text: str, *, include_proper_nouns: bool = False) -> list[str]:
    """Return the names in `text`, in simplified script. Some common words are among them."""
    if not CJK_RUN.search(text):
        return []
    # Its dictionary takes 40 MiB, which a server without Chinese text does not need.
    import rjieba

    return [
        _OPTIONAL_SUFFIX.sub("", word)
        for word, tag in rjieba.tag(normalize_text(text))
        if len(word) > 1
        and (tag in _NAME_TAGS or (include_proper_nouns and tag == _PROPER_NOUN_TAG))
    ]


def has_wrong_chinese_name(claim: str, sentence: str, passages: str) -> bool:
    """Whether `claim` has a name that `passages` lack. `sentence` is its best match in them.

    Many two-character words are tagged as names in error. So one counts only if `sentence` has a
    name that `claim` lacks.
    """
    if not (names := list_chinese_names(claim, include_proper_nouns=True)):
        return False
    passages, claim = "".join(normalize_text(passages).split()), normalize_text(claim)
    source_names = list_chinese_names(sentence, include_proper_nouns=True)
    new_names = {
        name
        for name in names
        if name not in passages and not any(_is_abbreviation(name, s) for s in source_names)
    }
    if any(len(name) > 2 for name in new_names.intersection(list_chinese_names(claim))):
        return True
    return bool(new_names) and any(name not in claim for name in source_names)


def _is_abbreviation(first: str, second: str) -> bool:
    """Whether one of the names abbreviates the other, as 北大 does 北京大学."""
    shorter, longer = sorted((first, second), key=len)
    return re.search(".*".join(map(re.escape, shorter)), longer) is not None
