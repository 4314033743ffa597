"""Reads numbers that are written in digits, English words or Chinese numerals."""

import re
from decimal import Decimal
from enum import Enum, auto

_SMALL_WORDS = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS_WORDS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_ORDINAL_WORDS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth
    twentieth""".split()  # noqa: SIM905
_VALUES = (
    {word: value for value, word in enumerate(_SMALL_WORDS)}
    | {word: 10 * value for value, word in enumerate(_TENS_WORDS, start=2)}
    | {word: value for value, word in enumerate(_ORDINAL_WORDS, start=1)}
    | {digit: value for value, digit in enumerate("零一二三四五六七八九")}
    | {"〇": 0, "两": 2, "both": 2, "twice": 2}
)
_SCALES = (
    {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
    | {"bn": 10**9}
    | {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}
)

_DIGITS = r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?"
_SCALE_WORD = "(?:hundred|thousand|million|billion|trillion|bn)"
_WORD = "|".join(sorted(filter(str.isascii, _VALUES), key=len, reverse=True))
_UNDER_100 = rf"(?:(?:{'|'.join(_TENS_WORDS)})[- ])?(?:{_WORD})(?![a-z])"
# 千克 and 千米 are units, and 百分之 means percent.
_CHINESE_SCALE = "(?:[十万亿]|百(?!分)|千(?![克米瓦卡]))"
# It has no capturing group. Compile it with re.IGNORECASE.
NUMBER_PATTERN = (
    rf"(?:{_DIGITS})(?:st|nd|rd|th|:00)?(?: ?{_SCALE_WORD}(?![a-z])| ?{_CHINESE_SCALE}+)?"
    rf"|(?<![a-z])(?:{_UNDER_100}|a(?= {_SCALE_WORD}))"
    rf"(?: {_SCALE_WORD}(?:(?: and)? {_UNDER_100})?)*"
    rf"|[零〇一二两三四五六七八九十](?:[零〇一二两三四五六七八九]|{_CHINESE_SCALE})*"
)
_NUMBER = re.compile(NUMBER_PATTERN, re.IGNORECASE)
_SCALE_NAME = re.compile(rf"(?<![a-z]){_SCALE_WORD}|{_CHINESE_SCALE}+", re.IGNORECASE)
_SCALE_SUFFIXES = {"k": 10**3, "m": 10**6, "b": 10**9}
_SCALE_SUFFIX = re.compile(r"[\d$€£] ?([kKbB]|[mM][nM]?)\b")
_PART = re.compile(rf"{_DIGITS}|[a-z]+|\w")

_CONTEXT_LENGTH = 32
_MINUS_SIGN = re.compile(
    r"(?:(?<![a-z\d%°)/-])[-−–][$€£¥]?"
    r"|(?<!or )\bminus |\bnegative |零下 ?|(?<![正胜])负(?:百分之)?)$",
    re.IGNORECASE,
)
# The dash after this is that of a range, as in "5 -9" or 5度-9度.
_RANGE_START = re.compile(r"\d(?: |[^\x00-\x7f为是至到和与约达，、：；。]{1,2})[-−–][$€£¥]?$")
_BELOW_ZERO = re.compile(r"(?: degrees?| ?°[CF]?)?(?: Celsius| Fahrenheit)? below zero")
_BEFORE_DECREASE = re.compile(
    r"(?:\b(?:f[ae]ll|fallen|drop|decreas|declin|reduc|loss|lost|deficit|down|shr[aiu]nk|contract)"
    r"[a-z]*(?: by| of| was)?(?: about)? [$€£]?|(?:下[降跌滑]|减少|降低|亏损|负增长) ?约? ?)$",
    re.IGNORECASE,
)
_AFTER_DECREASE = re.compile(r"(?:%| percent)? (?:decrease|decline|drop|fall|loss|lower)\b")
_BEFORE_START = re.compile(r"(?:\bfrom (?:about )?[$€£]?|[从由] ?)[-−]?$", re.IGNORECASE)
_BEFORE_END = re.compile(
    r"(?:(?<!up )(?<!compared )\bto (?:about )?[$€£]?"
    r"|(?:(?<![达得收截])[至到]|[改变降升]为) ?)[-−]?$",
    re.IGNORECASE,
)
_BEFORE_DIFFERENCE = re.compile(
    r"(?:\bby (?:about )?[$€£]?|(?:增[长加]|上[升涨]|提高|下[降跌]|减少|降低) ?)$", re.IGNORECASE
)


class Role(Enum):
    """What a number is in a change or a range."""

    START = auto()
    END = auto()
    DIFFERENCE = auto()


def _get_preceding_text(number: re.Match[str]) -> str:
    return number.string[max(number.start() - _CONTEXT_LENGTH, 0) : number.start()]


def parse_signed_number(number: re.Match[str]) -> Decimal:
    """As `parse_number`, with the sign that the text around `number` gives it."""
    before, value = _get_preceding_text(number), parse_number(number[0])
    has_sign = _MINUS_SIGN.search(before) and not _RANGE_START.search(before)
    return -value if has_sign or _BELOW_ZERO.match(number.string, number.end()) else value


def is_decrease(number: re.Match[str]) -> bool:
    """Whether words stand for the minus sign of `number`, as in "fell by 5%"."""
    before = _BEFORE_DECREASE.search(_get_preceding_text(number))
    return bool(before or _AFTER_DECREASE.match(number.string, number.end()))


def find_role(number: re.Match[str]) -> Role | None:
    before = _get_preceding_text(number)
    patterns = zip(Role, (_BEFORE_START, _BEFORE_END, _BEFORE_DIFFERENCE), strict=True)
    return next((role for role, pattern in patterns if pattern.search(before)), None)


def parse_number(text: str) -> Decimal:
    """Return the value of `text`, which matches `NUMBER_PATTERN`."""
    parts = _PART.findall(text.lower().replace(":00", ""))
    if not text.isascii() and all(part in _VALUES for part in parts):  # Such as 二〇二四.
        return Decimal("".join(str(_VALUES[part]) for part in parts))
    # The products that are complete so far, in descending order.
    addends: list[Decimal] = []
    for part in parts:
        if scale := _SCALES.get(part):
            factor = Decimal(0)
            while addends and (addends[-1] < scale or not factor):
                factor += addends.pop()
                if addends and addends[-1] >= scale:
                    break
            addends.append((factor or 1) * Decimal(scale))
        elif part in _VALUES:
            addends.append(Decimal(_VALUES[part]))
        elif part[0].isdecimal():
            addends.append(Decimal(part.replace(",", "")))
    return sum(addends, Decimal(0))


def find_scales(text: str, *, is_table: bool) -> set[Decimal]:
    """Return the scales that `text` names, such as 10**6 for "in millions" or `$40m`.

    A table that names none may have any, since its caption can be in another passage.
    """
    scales = {parse_number(name) for name in _SCALE_NAME.findall(text)}
    scales |= {Decimal(_SCALE_SUFFIXES[s[0].lower()]) for s in _SCALE_SUFFIX.findall(text)}
    return set(map(Decimal, _SCALES.values())) if is_table and not scales else scales


def list_unscaled_numbers(text: str) -> list[Decimal]:
    """Return the numbers of `text` that are digits without a scale of their own."""
    return [parse_signed_number(n) for n in _NUMBER.finditer(text) if re.fullmatch(_DIGITS, n[0])]
