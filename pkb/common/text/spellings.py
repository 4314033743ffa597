"""Other spellings of a query: of its dates, ordinals and numbered names, and of a mistyped word."""

import re
import string
from collections.abc import Iterator

from pkb.common.text.tokenization import compute_ascii_stems, fold_text, tokenize

_MONTHS = """january february march april may june july august september october november
    december""".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS, start=1)}
_MONTH = rf"(?<![a-z])(?P<month>{'|'.join([*_MONTHS, 'sept', *_MONTH_NUMBERS])})(?![a-z])\.?"
_YEAR = r"(?<!\d)(?P<year>[12]\d{3})(?!\d)"
_DAY = r"(?<!\d)(?P<day>3[01]|[12]\d|0?[1-9])(?!\d)"
_MONTH_NUMBER = r"(?<!\d)(?P<month>1[0-2]|0?[1-9])"
_DATES = [
    re.compile(rf"{_YEAR}[-/.]{_MONTH_NUMBER}[-/.]{_DAY}"),
    re.compile(rf"(?:{_YEAR} ?年 ?)?{_MONTH_NUMBER} ?月 ?{_DAY} ?[日号]?"),
    re.compile(rf"{_MONTH} {_DAY}(?:st|nd|rd|th)?(?:,? {_YEAR})?"),
    re.compile(rf"{_DAY}(?:st|nd|rd|th)? {_MONTH}(?:,? {_YEAR})?"),
]
# Each format with a year, and without. A bare `3-4` would match too much that is not a date.
_DATE_FORMATS = [
    ("{year}-{month:02}-{day:02}", "{month:02}-{day:02}"),
    ("{year}-{month}-{day}", "{month:02}-{day:02}"),
    ("{year}年{month}月{day}日", "{month}月{day}日"),
    ("{year}年{month:02}月{day:02}日", "{month}月{day}号"),
    ("{name} {day} {year}", "{name} {day}"),
    ("{day} {name} {year}", "{day} {name}"),
    ("{name:.3} {day} {year}", "{name:.3} {day}"),
    ("{day} {name:.3} {year}", "{day} {name:.3}"),
]
_CHINESE_DIGITS = "零一二三四五六七八九"
# Every other spelling rewrites a number.
_NUMERAL = re.compile(r"[\d第]")
_ORDINAL = re.compile(rf"(?<=第) ?(\d+|[{_CHINESE_DIGITS}十百]+)")
# The number in a name such as lec5, hw_05 or "week 5".
_NAME_NUMBER = re.compile(r"([a-z]{2}[ _-]?)(0?)([1-9])(?![.,]?\d)")
_PAGE_REFERENCE = re.compile(
    r"(?<![a-z])(?:page|slide|p\.) ?(\d{1,4})(?![\w.,]?\d)"
    rf"|第 ?(\d{{1,4}}|[{_CHINESE_DIGITS}十百]+) ?(?:页|张幻灯片)"
    r"|\b(?:on|in|at|from) the (?:first|cover|front|title) (?:page|slide)|封面上"
)
# A shorter word is one edit away from too many others.
_CORRECTABLE_WORD = re.compile("[a-z]{6,20}")


def _format_chinese_number(number: int) -> str:
    """Return `number`, from 1 to 999, in Chinese numerals."""
    digits = zip(f"{number:03}", ("百", "十", ""), strict=True)
    text = "".join(_CHINESE_DIGITS[int(d)] + (unit if d != "0" else "") for d, unit in digits)
    return re.sub("^一十", "十", text.strip("零"))


_CHINESE_NUMBERS = {str(number): _format_chinese_number(number) for number in range(1, 1000)}
_OTHER_NUMERALS = _CHINESE_NUMBERS | {chinese: n for n, chinese in _CHINESE_NUMBERS.items()}


def tokenize_spellings(text: str) -> list[list[str]]:
    """Return the tokens of `text`, followed by those of each other usual spelling."""
    text = fold_text(text)
    if not _NUMERAL.search(text):
        return [tokenize(text)]
    spellings = [
        text,
        _ORDINAL.sub(lambda match: _OTHER_NUMERALS.get(match[1], match[1]), text),
        _NAME_NUMBER.sub(lambda match: match[1] + ("" if match[2] else "0") + match[3], text),
        *_rewrite_dates(text),
    ]
    distinct = dict.fromkeys(tuple(tokenize(spelling)) for spelling in dict.fromkeys(spellings))
    return list(map(list, distinct))


def _rewrite_dates(text: str) -> Iterator[str]:
    for pattern in _DATES:
        if pattern.search(text):
            for formats in _DATE_FORMATS:
                yield _replace_dates(text, pattern, *formats)


def _replace_dates(text: str, pattern: re.Pattern[str], with_year: str, without_year: str) -> str:
    def format_date(match: re.Match[str]) -> str:
        month = _MONTH_NUMBERS.get(match["month"][:3]) or int(match["month"])
        date = (with_year if match["year"] else without_year).format(
            year=match["year"], month=month, name=_MONTHS[month - 1], day=int(match["day"])
        )
        return f" {date} "

    return pattern.sub(format_date, text)


def find_page_number(folded_text: str) -> int | None:
    """Return the page or slide that `folded_text` names, as in "on page 14" or 第三页."""
    if not (match := _PAGE_REFERENCE.search(folded_text)):
        return None
    number = match[1] or match[2] or "1"
    number = number if number.isdecimal() else _OTHER_NUMERALS.get(number)
    return int(number) if number else None


def is_correctable(token: str) -> bool:
    return _CORRECTABLE_WORD.fullmatch(token) is not None


def list_correction_stems(word: str) -> set[str]:
    """Return the stems of all strings that are one edit from `word` and share its first letter."""
    edits: set[str] = set()
    for index in range(1, len(word) + 1):
        head, tail = word[:index], word[index:]
        edits.update((head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]))
        for letter in string.ascii_lowercase:
            edits.update((head + letter + tail, head + letter + tail[1:]))
    return set(compute_ascii_stems(edits))
