"""Detection of numbered list items by the sequence of their labels."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache

from pkb_ingest.parsers.common.layout.text_layer import Span
from pkb_ingest.parsers.common.numbering import format_number

# A narrow tab leaves no space after the label.
_LABEL = re.compile(
    r"([(（\[]?)(\d{1,3}|[a-zA-Z]|[ivx]{2,5}|[IVX]{2,5}|[一二三四五六七八九十]{1,3})"
    r"([.)\]](?=\s|[^\x00-\x7f])|[.)](?=[A-Z][a-z])|[．、）])|[①-⑳]"
)
_NUMBER_FORMATS = ("lowerLetter", "upperLetter", "lowerRoman", "upperRoman", "chineseCounting")
_MAX_NUMBER = 26
# In ems. Right-aligned labels of different widths start at different offsets.
_MAX_LABEL_OFFSET = 1.2


def find_list_item_indexes(lines: Sequence[Span]) -> set[int]:
    """Return the indexes of the `lines` whose label precedes or follows an aligned one."""
    indexes: set[int] = set()
    # The number and line index of the last label of each style.
    last_labels: dict[str, tuple[int, int]] = {}
    for index, line in enumerate(lines):
        for style, number in _parse_label(line.text):
            last_number, last_index = last_labels.get(style, (-2, 0))
            offset = abs(line.left - lines[last_index].left)
            if number == last_number + 1 and offset < _MAX_LABEL_OFFSET * line.size:
                indexes |= {last_index, index}
            last_labels[style] = number, index
    return indexes


def has_list_label(text: str) -> bool:
    return any(_parse_label(text))


def _parse_label(text: str) -> Iterator[tuple[str, int]]:
    """Yield each style and number that the label of `text` can have: `i.` has two."""
    if not (label := _LABEL.match(text)):
        return
    prefix, numeral, suffix = label.groups()
    if not numeral:
        yield "circled", int(unicodedata.numeric(label[0]))
    elif numeral.isdecimal():
        yield f"{prefix}decimal{suffix}", int(numeral)
    else:
        for number_format in _NUMBER_FORMATS:
            if number := _get_numbers_by_numeral(number_format).get(numeral):
                yield f"{prefix}{number_format}{suffix}", number


@cache
def _get_numbers_by_numeral(number_format: str) -> dict[str, int]:
    return {format_number(number, number_format): number for number in range(1, _MAX_NUMBER + 1)}
