"""Applies Excel number formats: 0.625 becomes 62.5%, and 45730 becomes 2025-03-14."""

import math
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache, partial

# Built-in date formats depend on the locale, so they use the unambiguous ISO order here.
_BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"},
    **{12: "# ?/?", 13: "# ??/??", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy"},
    **{18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm"},
    **{45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "0.0E+0"},
    **dict.fromkeys((5, 6, 37, 38, 41, 42), "#,##0;(#,##0)"),
    **dict.fromkeys((7, 8, 39, 40, 43, 44), "#,##0.00;(#,##0.00)"),
    **dict.fromkeys((14, 30), "yyyy-mm-dd"),
    **dict.fromkeys((27, 36, 50, 52, 57), "yyyy年m月"),
    **dict.fromkeys((28, 29, 51, 53, 54, 58), "m月d日"),
    **dict.fromkeys((32, 34, 55), "h时mm分"),
    **dict.fromkeys((33, 35, 56), "h时mm分ss秒"),
    31: "yyyy年m月d日",
}
_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|G/通用格式|AM/PM|A/P|上午/下午|E[+-]0+'
    r"|y+|e+|m+|d+|h+|s+(?:\.0+)?|a{3,4}|.",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
# Without re.ASCII, "s" also matches the long s (U+017F), which is no date code.
_DATE_PART = re.compile(r"y+|e+|m+|d+|h+|s+(\.0+)?|a{3,4}|\[(h+|m+|s+)\]", re.I | re.ASCII)
_CONDITION = re.compile(r"\[([<>=]{1,2})(-?\d+\.?\d*)\]")
_FRACTION = re.compile(r"(?P<integer>[#0,]+ +)?[?#0]+/(?P<denominator>[?#0]+|\d+)")
_DIGIT_PLACEHOLDERS = ("0", "#", "?")
_MERIDIEM_LABELS = {"am/pm": ("AM", "PM"), "a/p": ("A", "P"), "上午/下午": ("上午", "下午")}
_DECIMAL_CONTEXT = Context(prec=400, rounding=ROUND_HALF_UP)

_Formatter = Callable[[float], str]


@lru_cache(maxsize=1024)
def create_formatter(format_id: int, format_code: str | None, uses_1904_epoch: bool) -> _Formatter:
    """Return a formatter for `format_code`, or for the built-in `format_id` if it has no code."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall((format_code or _BUILT_IN.get(format_id, "General"))[:255]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    # A last section with "@" formats text, so negative numbers and zero must not select it.
    if len(sections) > 1 and "@" in sections[-1]:
        sections.pop()
    if sections in ([["General"]], [["@"]]):
        return _format_general
    formatters = [_compile_section(tokens, uses_1904_epoch) for tokens in sections[:3]]
    conditions = [_CONDITION.search("".join(tokens)) for tokens in sections[:3]]

    def format_value(value: float) -> str:
        index = _select_section(value, conditions)
        # The second section has its own sign, such as parentheses.
        omits_sign = index == 1 and not conditions[0]
        try:
            # A value that its format hides should still be searchable.
            return formatters[index](
                abs(value) if omits_sign else value
            ).strip() or _format_general(value)
        except ArithmeticError, ValueError:
            return _format_general(value)

    return format_value


def _format_general(value: float) -> str:
    return f"{value:.0f}" if value % 1 == 0 and abs(value) < 1e20 else f"{value:.11g}"


def _select_section(value: float, conditions: list[re.Match[str] | None]) -> int:
    last = len(conditions) - 1
    if not conditions[0]:
        return min(1, last) if value < 0 else 2 if value == 0 and last == 2 else 0
    for index, condition in enumerate(conditions):
        bound = float(condition[2]) if condition else 0
        relation = "<" if value < bound else ">" if value > bound else "="
        if not condition or relation in condition[1]:
            return index
    return last


def _get_literal_text(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in '"\\':
        return token[1:-1] if token[0] == '"' else token[1]
    return "" if token[0] in "[_*" else token


def _compile_section(tokens: list[str], uses_1904_epoch: bool) -> _Formatter:
    if any(_DATE_PART.fullmatch(token) for token in tokens):
        return partial(_format_date, _parse_date_parts(tokens), uses_1904_epoch)
    placeholder_indexes = [
        index for index, token in enumerate(tokens) if token in _DIGIT_PLACEHOLDERS
    ]
    if not placeholder_indexes:
        parts = [
            None if token.lower() in ("general", "g/通用格式", "@") else _get_literal_text(token)
            for token in tokens
        ]
        return lambda value: "".join(
            _format_general(value) if part is None else part for part in parts
        )
    start, end = placeholder_indexes[0], placeholder_indexes[-1] + 1
    if start and tokens[start - 1] == ".":
        start -= 1
    prefix_tokens, number_tokens, suffix_tokens = tokens[:start], tokens[start:end], tokens[end:]
    if fraction := _FRACTION.fullmatch("".join(map(_get_literal_text, tokens)).strip()):
        return partial(_format_fraction, bool(fraction["integer"]), fraction["denominator"])
    integer_tokens = (
        number_tokens[: number_tokens.index(".")] if "." in number_tokens else number_tokens
    )
    decimal_tokens = [
        token for token in number_tokens[len(integer_tokens) :] if token in _DIGIT_PLACEHOLDERS
    ]
    if any(token[:2].upper() in ("E+", "E-") for token in suffix_tokens):
        return lambda value: f"{value:.{len(decimal_tokens)}E}"
    scale = 2 * tokens.count("%") - 3 * suffix_tokens.count(",")
    prefix, suffix = (
        "".join(_get_literal_text(token) for token in side if token != ",")
        for side in (prefix_tokens, suffix_tokens)
    )
    return partial(_format_number, prefix, integer_tokens, decimal_tokens, suffix, scale)


def _format_number(
    prefix: str,
    integer_tokens: list[str],
    decimal_tokens: list[str],
    suffix: str,
    scale: int,
    value: float,
) -> str:
    # Excel rounds the 15-digit decimal value, with halves away from zero.
    exact = Decimal(f"{abs(value):.15g}").scaleb(scale)
    rounded = exact.quantize(Decimal(1).scaleb(-len(decimal_tokens)), context=_DECIMAL_CONTEXT)
    digits, _, fraction = f"{rounded:f}".partition(".")
    digits = digits.lstrip("0").zfill(integer_tokens.count("0"))
    fraction = fraction.rstrip("0").ljust(decimal_tokens.count("0"), "0")
    if "," in integer_tokens:
        digits = f"{int(digits):,}" if digits else ""
    elif any(token not in _DIGIT_PLACEHOLDERS for token in integer_tokens):
        digits = _fill_placeholders(digits, integer_tokens)
    sign = "-" if value < 0 and rounded else ""
    return f"{sign}{prefix}{digits}{'.' if fraction else ''}{fraction}{suffix}"


def _fill_placeholders(digits: str, pattern: list[str]) -> str:
    """Insert `digits` into a `pattern` that also has literals, such as 000-0000."""
    text = ""
    for token in reversed(pattern):
        if token in _DIGIT_PLACEHOLDERS:
            digits, text = digits[:-1], digits[-1:] + text
        else:
            text = _get_literal_text(token) + text
    return digits + text


def _format_fraction(is_mixed: bool, denominator_pattern: str, value: float) -> str:
    integer_part = math.floor(abs(value)) if is_mixed else 0
    if denominator_pattern[0] in _DIGIT_PLACEHOLDERS:
        approximation = Fraction(abs(value) - integer_part).limit_denominator(
            10 ** len(denominator_pattern) - 1
        )
        numerator, denominator = approximation.numerator, approximation.denominator
    else:
        numerator, denominator = (
            round((abs(value) - integer_part) * int(denominator_pattern)),
            int(denominator_pattern),
        )
    if is_mixed and numerator in (0, denominator):
        return str(round(value))
    sign = "-" if value < 0 else ""
    integer_text = f"{integer_part} " if integer_part else ""
    return f"{sign}{integer_text}{numerator}/{denominator}"


def _parse_date_parts(tokens: list[str]) -> list[tuple[str, str]]:
    """Return a (code, literal) pair for each token, with one empty. Minutes get the code "n"."""
    code_flags = [
        bool(_DATE_PART.fullmatch(token)) or token.lower() in _MERIDIEM_LABELS for token in tokens
    ]
    codes = [
        token.lower()
        for token, is_date_code in zip(tokens, code_flags, strict=True)
        if is_date_code
    ]
    for index, code in enumerate(codes):
        follows_hour = index > 0 and codes[index - 1].lstrip("[")[0] == "h"
        if code in ("m", "mm") and (follows_hour or "".join(codes[index + 1 :]).startswith("s")):
            codes[index] = "n" * len(code)
    return [
        (codes.pop(0), "") if is_date_code else ("", _get_literal_text(token).replace("@", ""))
        for token, is_date_code in zip(tokens, code_flags, strict=True)
    ]


def _format_date(parts: list[tuple[str, str]], uses_1904_epoch: bool, value: float) -> str:
    if value < 0:
        return _format_general(value)
    # Excel treats 1900 as a leap year.
    epoch = (
        datetime(1904, 1, 1) if uses_1904_epoch else datetime(1899, 12, 30 if value >= 60 else 31)
    )
    has_subseconds = any("." in code for code, _ in parts)
    elapsed = timedelta(seconds=round(value * 86400, 3 if has_subseconds else 0))
    is_12_hour = any(code in _MERIDIEM_LABELS for code, _ in parts)
    timestamp = epoch + elapsed
    return "".join(
        _format_date_part(code, timestamp, elapsed, is_12_hour) if code else text
        for code, text in parts
    )


def _format_date_part(code: str, timestamp: datetime, elapsed: timedelta, is_12_hour: bool) -> str:
    if code in _MERIDIEM_LABELS:
        return _MERIDIEM_LABELS[code][timestamp.hour >= 12]
    letter, width = code[0], len(code)
    if letter == "[":
        seconds = {"h": 3600, "m": 60, "s": 1}[code[1]]
        return f"{int(elapsed.total_seconds() // seconds):0{width - 2}}"
    if letter == "a":
        return ("星期" if width == 4 else "") + "一二三四五六日"[timestamp.weekday()]
    if letter in "ye":  # An era year, as in Taiwan, becomes the Gregorian year.
        return f"{timestamp:%Y}" if width > 2 or letter == "e" else f"{timestamp:%y}"
    if letter == "s":
        seconds_code, point, decimals = code.partition(".")
        return f"{timestamp.second:0{len(seconds_code)}}{point}{f'{timestamp:%f}'[: len(decimals)]}"
    if letter in "md" and width > 2:
        return timestamp.strftime({"m": ("%b", "%B"), "d": ("%a", "%A")}[letter][width > 3])
    hour = (timestamp.hour % 12 or 12) if is_12_hour else timestamp.hour
    number = {"m": timestamp.month, "d": timestamp.day, "h": hour, "n": timestamp.minute}[letter]
    return f"{number:0{min(width, 2)}}"
