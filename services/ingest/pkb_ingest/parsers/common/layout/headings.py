"""The numbering and nesting of headings."""

import re
import unicodedata
from itertools import takewhile
from typing import NamedTuple

from pkb.common.text.language import HAN
from pkb_ingest.parsers.common.layout.text_layer import SIZE_TOLERANCE

MAX_DEPTH = 6

_NUMERAL = r"\s*[一二三四五六七八九十百零〇\d]+\s*"
# Numbering styles, from the highest rank to the lowest.
_NUMBERINGS = [
    re.compile(rf"第{_NUMERAL}(?:[篇编卷]|部分|单元)|(?i:part)\s+[\dIVX]+\b"),
    re.compile(rf"第{_NUMERAL}[章讲课]|(?i:chapter|appendix)\s+[\dA-Z]{{1,4}}\b|附\s*录"),
    re.compile(rf"第{_NUMERAL}节|§\s*\d|(?i:item)\s+\d{{1,2}}[A-C]?\."),
    re.compile(r"(?i:note)\s+\d{1,2}\s*[.:—–-]"),
    re.compile(r"[一二三四五六七八九十]+、"),
    re.compile(r"[(（][一二三四五六七八九十]+[)）]"),
]
_DECIMAL = re.compile(rf"(\d{{1,2}}|[A-Z](?=\.\d))((?:\.\d{{1,2}})*)\.?(?:\s+[A-Z]|\s*[{HAN}])")

REFERENCES = re.compile(
    r"[\d一二三四五六七八九十]*(?:references?|bibliography|workscited|literaturecited|(?:主要)?参考文献|參考文獻)"
)
CONTENTS = re.compile("(?:tableof)?contents|目[录錄次]")
# Top-level sections that have no number.
UNNUMBERED_SECTION = re.compile(
    rf"{REFERENCES.pattern}|{CONTENTS.pattern}|abstract|acknowledge?ments?|摘要|致谢"
)


class Heading(NamedTuple):
    text: str
    size: float
    # The depth in the PDF outline, and the depth by numbering style. 0 if unknown.
    level: int
    rank: int

    def is_ancestor_of(self, other: Heading) -> bool:
        if self.level and other.level:
            return self.level < other.level
        if UNNUMBERED_SECTION.fullmatch(normalize_title(self.text)) or (
            self.rank
            and not other.rank
            and UNNUMBERED_SECTION.fullmatch(normalize_title(other.text))
        ):
            return False
        numbered = self.rank and other.rank
        if numbered and (self.rank > len(_NUMBERINGS)) == (other.rank > len(_NUMBERINGS)):
            return self.rank < other.rank
        if max(self.size, other.size) > SIZE_TOLERANCE**0.5 * min(self.size, other.size):
            return self.size > other.size
        if numbered:
            return self.rank < other.rank
        return bool(self.level or self.rank) and not (other.level or other.rank)


def normalize_title(text: str) -> str:
    """Return only the case-folded letters and digits of `text`, to compare it with a bookmark."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def get_numbering_rank(text: str) -> int:
    if decimal := _DECIMAL.match(text):
        return len(_NUMBERINGS) + 1 + decimal[2].count(".")
    return next((n for n, pattern in enumerate(_NUMBERINGS, 1) if pattern.match(text)), 0)


def close_minor_sections(path: list[Heading], body_size: float) -> list[Heading]:
    """Return `path` up to its first heading that has no number, bookmark or large font."""
    return list(
        takewhile(
            lambda heading: heading.level or heading.rank or heading.size > 1.25 * body_size, path
        )
    )


def push_heading(path: list[Heading], heading: Heading) -> list[Heading]:
    """Return the ancestors of `heading` in `path`, followed by `heading`."""
    path = path[: MAX_DEPTH - 1]
    if 0 < heading.rank <= len(_NUMBERINGS) and not heading.level:
        # "Item 2" follows "Item 1", whatever the font sizes of the headings between them.
        path = list(takewhile(lambda other: other.rank != heading.rank, path))
    while path and not path[-1].is_ancestor_of(heading):
        path = path[:-1]
    return [*path, heading]
