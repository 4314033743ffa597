"""Character-level features for layout analysis, and joining of the lines of a paragraph."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

from pkb.common.text.language import HAN
from pkb_ingest.parsers.common.layout.text_layer import Span

# Scripts that put no space between words, with their punctuation.
UNSPACED_SCRIPT = re.compile(f"[{HAN}\u2e80-\u30ff\uff00-\uffef]")

_BULLETS = "•◦▪▫■□●○◆◇►▶➢➤✓✔☐☑★·‣⁃"
_CHINESE_NUMERAL = "[一二三四五六七八九十百零〇]+"
BULLET = re.compile(rf"[{_BULLETS}]|[-–*](?=\s|$)")
LIST_MARKER = re.compile(
    rf"{BULLET.pattern}|[①-⑳]|\[\d{{1,3}}\]|[(（](?:\d{{1,3}}|[a-zA-Z]|[ivx]+|{_CHINESE_NUMERAL})[)）]"
    rf"|(?:\d{{1,3}}|{_CHINESE_NUMERAL})[、）]|\d{{1,3}}[.．)](?!\d)|[a-zA-H][.)](?=\s|$)"
    rf"|第{_CHINESE_NUMERAL}[章节条]|—{{2,}}"
)
SECTION_NUMBER = re.compile(r"(?:\d{1,2}|[A-Z])(?:\.\d{1,2})*\.?")
NUMERIC = re.compile(r"[-−–+(（<>≤≥~$¥€£]*\s?\d[\d\s.,:/%‰±×~～–-]*[)）*]*")
SENTENCE_END = re.compile(r"[.!?:;。！？：；…][\"'”’)）」』\]⁰¹²³⁴-⁹]*$")
# A dot leader before a page number.
DOT_LEADER = re.compile(
    r"(?:(?:[.·…．_] ?){4,}| … )\s*(?=[(（]?\s*(?:\d{1,4}|[ivxlIVXL]+)\s*[)）]?$)"
)
HYPHENATED_FRAGMENT = re.compile(r"([^\W\d_]{1,40})[-\u2010\xad]$")

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_URL_END = re.compile(r"(?:://|www\.|\.[a-z]{2,3}/)\S*$")
_HYPHENATED_PREFIXES = frozenset({"self", "well", "non", "cross", "half", "quasi"})
# Ligatures, and the CJK radicals that some fonts map in place of identical-looking characters.
_COMPATIBILITY_CHARACTERS = re.compile("[\ufb00-\ufb06\u2f00-\u2fd5\uf900-\ufaff]")
# The radicals of simplified script have no compatibility mapping.
_RADICALS = str.maketrans(
    "⺟⺠⻁⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰⻳",
    "母民虎西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙龟",
)
_DOTS = re.compile(r" ?(?:[.·…．] ?){7,}|(?<=[^.]) ?\.{4,} ?")
_LETTERSPACED = re.compile(rf"(?<![^\s])[{HAN}](?: [{HAN}])+(?![^\s：:])")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\ud800-\uf8ff\ufeff\ufffd-\uffff]")


def clean_text(text: str) -> str:
    """Normalize ligatures, radicals, letter spacing and dot leaders; drop unprintable codes."""
    if not text.isascii():
        text = _COMPATIBILITY_CHARACTERS.sub(
            lambda match: unicodedata.normalize("NFKC", match[0]), text
        )
        text = text.translate(_RADICALS)
        text = _LETTERSPACED.sub(lambda match: match[0].replace(" ", ""), text)
    return _DOTS.sub(" … ", _UNPRINTABLE.sub("", text)).strip()


def is_list_label(text: str) -> bool:
    """Return whether `text` is only a bullet, a list number or a section number."""
    return bool(LIST_MARKER.fullmatch(text) or SECTION_NUMBER.fullmatch(text))


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def is_continuation(line: Span, next_line: Span) -> bool:
    """Return whether a sentence clearly continues from `line` into `next_line`."""
    if has_sentence_end(line.text) or LIST_MARKER.match(next_line.text):
        return False
    if not UNSPACED_SCRIPT.match(next_line.text):
        return next_line.text[0].islower()
    is_full_width = line.width > 9 * line.size and line.right > next_line.right - line.size
    return is_full_width and "，" in line.text and next_line.left < line.left + line.size


def is_chinese(text: str) -> bool:
    return len(UNSPACED_SCRIPT.findall(text)) > len(text) / 5


def has_sentence_end(text: str) -> bool:
    return SENTENCE_END.search(text[-6:]) is not None


class LineJoiner:
    """Joins lines. Words in `page_texts` distinguish compound hyphens from line-break hyphens."""

    def __init__(self, page_texts: Iterable[str]) -> None:
        self._page_texts = page_texts

    @cached_property
    def _words(self) -> set[str]:
        return set(_WORD.findall(" ".join(self._page_texts).lower()))

    def join(self, lines: Iterable[str]) -> str:
        parts: list[str] = []
        for line in lines:
            if parts:
                parts[-1] = self._adjust_line_end(parts[-1], line)
            parts.append(line)
        return clean_text("".join(parts))

    def _adjust_line_end(self, line: str, next_line: str) -> str:
        last, first = line[-1:], next_line[:1]
        if last == "\xad" or UNSPACED_SCRIPT.match(last) or UNSPACED_SCRIPT.match(first):
            return line
        if last not in "-\u2010–—/" or line[-2:-1] in ("", " "):
            return line + " "
        if _URL_END.search(line[-200:]):
            return line
        stem, rest = HYPHENATED_FRAGMENT.search(line[-41:]), _WORD.match(next_line)
        return line[:-1] if stem and rest and self._is_one_word(stem[1], rest[0]) else line

    def _is_one_word(self, stem: str, rest: str) -> bool:
        if stem.isupper() != rest[0].isupper() and len(stem) > 1:
            return False
        stem, rest = stem.lower(), rest.lower()
        if stem + rest in self._words:
            return True
        is_compound = f"{stem}-{rest}" in self._words or rest.startswith(
            ("of-", "the-", "to-", "and-")
        )
        return not (is_compound or len(stem) == 1 or stem in _HYPHENATED_PREFIXES)
