"""Classification of table cells, and repair of the cells that line grouping got wrong."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from pkb_ingest.parsers.common.layout.context import PageContext
from pkb_ingest.parsers.common.layout.lines import group_lines, join_spans
from pkb_ingest.parsers.common.layout.text_layer import Span

# In ems. Word spaces are narrower.
MIN_CELL_GAP = 0.45

# The lines on one baseline, from left to right.
TextRow = list[Span]
# The lines in each column of one table row.
Cells = list[list[Span]]

_CURRENCY = "[$¥￥€£]"
_NUMBER = re.compile(
    rf"(?:[-−–+(（<>≤≥~±]|{_CURRENCY}|\s)*\.?\d[\d\s.,:/%‰±×~～–()（）+−$-]*[KMBkx]?[*†‡⁰¹²³⁴-⁹]*"
)
_DATE = re.compile(
    r"(?:19|20)\d\d(?:[-/.–]\d{1,4}){0,2}(?: ?\(\d\))?[*⁰¹²³⁴-⁹]*"
    r"|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d"
)
_TRAILING_CURRENCY = re.compile(rf"(?:(.*[\d)%—–-])\s*)?({_CURRENCY})")
_SUFFIX = re.compile(r"\)? ?%|\)")


def is_amount(text: str) -> bool:
    """Return whether `text` is a number. Years and dates are not, because they can be headers."""
    return bool(_NUMBER.fullmatch(text)) and not (is_date(text) or text.endswith(","))


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def is_data_row(row: TextRow) -> bool:
    return any(is_amount(line.text) for line in row[1:])


def repair_cells(row: TextRow, context: PageContext) -> TextRow:
    """Separate the adjacent numbers in `row`, and attach currency and percent signs to theirs."""
    lines = [part for line in row for part in _split_numbers(line, context)]
    repaired: TextRow = []
    for line in lines:
        previous = repaired[-1] if repaired else None
        is_value = is_amount(line.text) or line.text in ("—", "–", "-")
        if previous and is_value and (match := _TRAILING_CURRENCY.fullmatch(previous.text)):
            left = previous.right - 0.5 * previous.size
            repaired.pop()
            if match[1]:
                repaired.append(replace(previous, right=left - 0.4 * previous.size, text=match[1]))
            repaired.append(replace(line, left=left, text=match[2] + line.text))
        elif previous and _SUFFIX.fullmatch(line.text) and is_amount(previous.text):
            repaired[-1] = replace(previous, text=previous.text + line.text)
        else:
            repaired.append(line)
    return repaired


def _split_numbers(line: Span, context: PageContext) -> TextRow:
    if " " not in line.text or not is_amount(line.text):
        return [line]
    return split_line(line, context, lambda left, _: left.text[-1] not in "±×~–-/(")


def split_line(
    line: Span, context: PageContext, is_boundary: Callable[[Span, Span], bool]
) -> TextRow:
    """Split `line` at each wide gap between two spans for which `is_boundary` is true."""
    spans = context.find_spans(line)
    groups = [spans[:1]]
    for previous, span in pairwise(spans):
        if span.left - previous.right > MIN_CELL_GAP * line.size and is_boundary(previous, span):
            groups.append([])
        groups[-1].append(span)
    if len(groups) == 1:
        return [line]
    parts = [join_spans(group_lines(group)) for group in groups]
    # The spans of overprinted text may belong to another line.
    is_lossless = "".join(part.text for part in parts).replace(" ", "") == line.text.replace(
        " ", ""
    )
    return parts if is_lossless else [line]
