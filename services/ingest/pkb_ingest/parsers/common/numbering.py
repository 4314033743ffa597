"""Computes the labels of automatically numbered paragraphs, which files do not store as text."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import NamedTuple

BULLET = "-"

_ROMAN_NUMERALS = {
    **{"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40},
    **{"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1},
}
_MAX_SPELLED_NUMBER = 3999
# The digits from zero, followed by the units from ten.
_CHINESE_NUMERALS = {
    **dict.fromkeys(
        (
            *("chineseCounting", "chineseCountingThousand", "japaneseCounting"),
            *("taiwaneseCounting", "taiwaneseCountingThousand"),
        ),
        "零一二三四五六七八九十百千",
    ),
    "chineseLegalSimplified": "零壹贰叁肆伍陆柒捌玖拾佰仟",
    "ideographLegalTraditional": "零壹貳參肆伍陸柒捌玖拾佰仟",
}
_DIGITS = {
    **dict.fromkeys(("ideographDigital", "taiwaneseDigital"), "〇一二三四五六七八九"),
    **dict.fromkeys(("decimalFullWidth", "decimalFullWidth2"), "０１２３４５６７８９"),
}
_CARDINAL_WORDS = "One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve"
_ORDINAL_WORDS = "First Second Third Fourth Fifth Sixth Seventh Eighth Ninth Tenth Eleventh Twelfth"
# The labels from 1. Higher numbers are written in digits.
_SEQUENCES = {
    **dict.fromkeys(
        ("decimalEnclosedCircle", "decimalEnclosedCircleChinese"), tuple("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳")
    ),
    "decimalEnclosedParen": tuple("⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇"),
    "decimalEnclosedFullstop": tuple("⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛"),
    "ideographEnclosedCircle": tuple("㈠㈡㈢㈣㈤㈥㈦㈧㈨㈩"),
    "ideographTraditional": tuple("甲乙丙丁戊己庚辛壬癸"),
    "ideographZodiac": tuple("子丑寅卯辰巳午未申酉戌亥"),
    "cardinalText": tuple(_CARDINAL_WORDS.split()),
    "ordinalText": tuple(_ORDINAL_WORDS.split()),
}
# The number formats by their code in doc and RTF files (MSONFC in [MS-OSHARED]).
NUMBER_FORMATS_BY_CODE = {
    **{0: "decimal", 1: "upperRoman", 2: "lowerRoman", 3: "upperLetter", 4: "lowerLetter"},
    **{5: "ordinal", 6: "cardinalText", 7: "ordinalText", 10: "ideographDigital"},
    **{11: "japaneseCounting", 14: "decimalFullWidth", 18: "decimalEnclosedCircle"},
    **{19: "decimalFullWidth2", 22: "decimalZero", 23: "bullet", 26: "decimalEnclosedFullstop"},
    **{27: "decimalEnclosedParen", 28: "decimalEnclosedCircleChinese"},
    **{29: "ideographEnclosedCircle", 30: "ideographTraditional", 31: "ideographZodiac"},
    **{33: "taiwaneseCounting", 34: "ideographLegalTraditional", 35: "taiwaneseCountingThousand"},
    **{36: "taiwaneseDigital", 37: "chineseCounting", 38: "chineseLegalSimplified"},
    **{39: "chineseCountingThousand", 255: "none"},
}
_LEVEL_REFERENCE = re.compile(r"%([1-9])")


def format_number(number: int, number_format: str) -> str:
    """Return `number` in `number_format`, a WordprocessingML name such as "upperLetter"."""
    if number_format in ("none", "bullet"):
        return ""
    if number_format == "decimalZero":
        return f"{number:02}"
    if not 0 < number <= _MAX_SPELLED_NUMBER:
        return str(number)
    if number_format.endswith(("Letter", "Roman")):
        label = _format_roman(number) if "Roman" in number_format else _format_letters(number)
        return label.upper() if number_format.startswith("upper") else label
    if number_format == "ordinal":
        suffixes = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
        return f"{number}{suffixes.get(number % 10, 'th')}"
    if numerals := _CHINESE_NUMERALS.get(number_format):
        return _format_chinese(number, numerals)
    if digits := _DIGITS.get(number_format):
        return "".join(digits[int(digit)] for digit in str(number))
    sequence = _SEQUENCES.get(number_format, ())
    return sequence[number - 1] if number <= len(sequence) else str(number)


def _format_letters(number: int) -> str:
    """Office continues after z with aa, bb and cc."""
    cycle, index = divmod(number - 1, len(ascii_lowercase))
    return ascii_lowercase[index] * (cycle + 1)


def _format_roman(number: int) -> str:
    label = ""
    for letters, value in _ROMAN_NUMERALS.items():
        count, number = divmod(number, value)
        label += letters * count
    return label


def _format_chinese(number: int, numerals: str) -> str:
    units = ["", *numerals[10:]]
    label = "".join(
        numerals[int(digit)] + (units[power] if digit != "0" else "")
        for power, digit in reversed(list(enumerate(reversed(str(number)))))
    )
    return re.sub("零+", "零", label).rstrip("零").removeprefix("一" if 10 <= number < 20 else "")


class ListLevel(NamedTuple):
    number_format: str = "decimal"
    # The label, with %1 to %9 for the numbers of the levels.
    template: str = ""
    start: int = 1
    # Whether all numbers in the label are decimal, as in "1.1" under "Article I".
    is_legal: bool = False
    # Only a paragraph whose level index is below this limit restarts the level.
    restart_limit: int = 9


@dataclass
class ListInstance:
    """A use of a list definition. Instances of one definition continue each other's numbers."""

    definition_id: Hashable
    levels: Mapping[int, ListLevel]
    # By level index, the number at which the instance's first paragraph restarts the list.
    start_overrides: dict[int, int] = field(default_factory=dict)


class ListCounter:
    """Numbers the list paragraphs of one Word document, in document order."""

    def __init__(self) -> None:
        self._numbers: defaultdict[Hashable, dict[int, int]] = defaultdict(dict)

    def generate_label(self, instance: ListInstance, level_index: int) -> str:
        """Count a paragraph and return its label or `BULLET`."""
        if (level := instance.levels.get(level_index)) is None:
            return ""
        numbers = self._numbers[instance.definition_id]
        next_number = numbers.get(level_index, level.start - 1) + 1
        numbers[level_index] = instance.start_overrides.pop(level_index, next_number)
        for index, other_level in instance.levels.items():
            if index < level_index:
                numbers.setdefault(index, other_level.start)
            elif level_index < min(index, other_level.restart_limit):
                numbers.pop(index, None)
        if level.number_format == "bullet":
            return BULLET

        def format_reference(reference: re.Match[str]) -> str:
            index = int(reference[1]) - 1
            referenced = instance.levels.get(index, ListLevel())
            is_decimal = level.is_legal and referenced.number_format != "decimalZero"
            number_format = "decimal" if is_decimal else referenced.number_format
            return format_number(numbers.get(index, referenced.start), number_format)

        return _LEVEL_REFERENCE.sub(format_reference, level.template).strip()
