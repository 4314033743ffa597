"""Detects headings that an author formatted by hand instead of with a heading style."""

import re

from pkb.common.text.sentences import estimate_tokens
from pkb_ingest.parsers.common.document_model import Text

CAPTION = re.compile(r"(Figure|Fig\.|Table|图|圖|表) ?\d+([.-]\d+)*[.:：\s]")

_CHINESE_NUMBER = "[一二三四五六七八九十百]+"
# Heading numbers, from the highest level to the lowest.
_NUMBERINGS = (
    re.compile(rf"第(\d+|{_CHINESE_NUMBER})(章|部分|单元|篇)|(Chapter|Part|Unit) [\dIVX]+\b"),
    re.compile(rf"第(\d+|{_CHINESE_NUMBER})[节節课課]|{_CHINESE_NUMBER}、"),
    re.compile(rf"[（(]{_CHINESE_NUMBER}[）)]"),
)
_DOTTED_NUMBER = re.compile(r"\d{1,2}(\.\w{1,2})*\.? ")
_LOWEST_LEVEL = 9


def infer_heading(item: Text) -> Text:
    """Return `item` as a heading if it is a short numbered or bold line, otherwise unchanged."""
    text = item.text.strip()
    if (
        item.role != "body"
        or estimate_tokens(text) > 25
        or "\n" in text
        or text[-1] in ".,;。，；!！"
    ):
        return item
    level = next((level for level, pattern in enumerate(_NUMBERINGS, 2) if pattern.match(text)), 0)
    if not level and item.bold and not CAPTION.match(text) and any(map(str.isalpha, text)):
        number = _DOTTED_NUMBER.match(text)
        level = 1 + number[0].rstrip(". ").count(".") if number else _LOWEST_LEVEL
    return Text(text, "heading", level) if level else item
