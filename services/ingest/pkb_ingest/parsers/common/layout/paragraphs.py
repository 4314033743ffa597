"""Grouping of lines into paragraphs."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pkb_ingest.parsers.common.boxes import compute_bounds
from pkb_ingest.parsers.common.layout.list_items import find_list_item_indexes, has_list_label
from pkb_ingest.parsers.common.layout.text_features import (
    BULLET,
    DOT_LEADER,
    LIST_MARKER,
    SECTION_NUMBER,
    UNSPACED_SCRIPT,
    LineJoiner,
    has_sentence_end,
    is_continuation,
)
from pkb_ingest.parsers.common.layout.text_layer import SIZE_TOLERANCE, Span, compute_median_size

_LOWER_CASE_WORD = re.compile(r"[a-z]{3}")


def group_paragraphs(lines: list[Span], column_right: float, joiner: LineJoiner) -> Iterator[Span]:
    """Yield the paragraphs of `lines`, which run down one column that ends at `column_right`."""
    line_spacing = _compute_line_spacing(lines)
    right_margin = sorted(line.right for line in lines)[len(lines) * 9 // 10]
    paragraph = lines[:1]
    item_indexes = find_list_item_indexes(lines)
    for index, line in enumerate(lines[1:], 1):
        if (
            (index in item_indexes and not line.monospaced)
            or _is_visually_separated(paragraph[-1], line, line_spacing)
            or _is_title_end(paragraph, line, column_right)
            or _is_paragraph_start(paragraph, line, right_margin)
        ):
            yield _build_paragraph(paragraph, joiner)
            paragraph = []
        paragraph.append(line)
    yield _build_paragraph(paragraph, joiner)


def _compute_line_spacing(lines: list[Span]) -> float:
    """Return the median line spacing within paragraphs, in ems."""
    spacings = sorted(
        (line.y - above.y) / max(line.size, above.size)
        for above, line in pairwise(lines)
        if above.width > 10 * above.size and not has_sentence_end(above.text)
    )
    return min(max(spacings[(len(spacings) - 1) // 2], 1.1), 2.6) if spacings else 1.3


def _is_visually_separated(above: Span, line: Span, line_spacing: float) -> bool:
    """Return whether spacing or a font change separates `line` from `above`."""
    min_size, em = sorted((above.size, line.size))
    if line.left > above.right or line.right < above.left:
        return True
    is_continued = is_continuation(above, line)
    if line.y - above.y > (line_spacing + (0.7 if is_continued else 0.35)) * em:
        return True
    if is_continued and em < 1.3 * min_size and above.monospaced == line.monospaced:
        return False
    return em > SIZE_TOLERANCE * min_size or (
        above.monospaced != line.monospaced and not is_continued
    )


def _is_title_end(paragraph: list[Span], line: Span, column_right: float) -> bool:
    """Return whether `paragraph` is a title, and `line` a remark, body text or another title."""
    above = paragraph[-1]
    if len(paragraph) > 4 or line.monospaced or UNSPACED_SCRIPT.match(line.text):
        return False
    is_bold = all(earlier.bold for earlier in paragraph)
    if line.text.startswith("(") and line.text.endswith(")"):
        return is_bold or above.text.isupper()
    if line.text[0].islower():
        return False
    is_short = column_right - above.right > max(above.width / 2, 12 * above.size)
    if is_bold and line.bold:
        if above.text.isupper() and " " in above.text and _LOWER_CASE_WORD.search(line.text):
            return True
        indent = line.left - above.left
        # No hanging indent is this deep, and the lines share neither their centre nor their end.
        is_unaligned = (
            indent > 12 * above.size
            and min(abs(line.x - above.x), abs(line.right - above.right)) > 2
        )
        return (
            is_short and (abs(indent) < 1 or is_unaligned) and not above.text.endswith((",", "-"))
        )
    is_distinct = above.color != line.color or (above.italic and not line.italic)
    return is_bold or (is_distinct and is_short and len(paragraph) == 1)


def _is_paragraph_start(paragraph: list[Span], line: Span, right_margin: float) -> bool:
    """Return whether the text and the margins show that `line` starts a new paragraph."""
    above, em = paragraph[-1], line.size
    if above.monospaced and line.monospaced and len(above.text) < 100:
        return (
            has_sentence_end(above.text)
            and line.left > above.left + em
            and _is_typewritten_prose(paragraph)
        )
    if BULLET.match(line.text) or DOT_LEADER.search(above.text[-40:]):
        return True
    if has_list_label(line.text) and right_margin - above.right > 6 * em:
        return True
    is_sentence_end = has_sentence_end(above.text)
    if line.text[0].islower() and not is_sentence_end and not LIST_MARKER.match(line.text):
        return False
    max_right = max(line.right, *(earlier.right for earlier in paragraph[-3:]))
    free_width = max_right - above.right
    if above.bold != line.bold and (
        is_sentence_end or free_width > em or right_margin - above.right > 4 * em
    ):
        return True
    if LIST_MARKER.match(line.text) or _is_numbered(line.text):
        return is_sentence_end or max(max_right, right_margin) - above.right > 2 * em
    indent = line.left - above.left
    if is_sentence_end:
        # A full first line continues, whether the second line is indented or outdented.
        is_indented = abs(indent) > 0.7 * em and (
            len(paragraph) > 1 or right_margin - above.right > 2 * em
        )
        return is_indented or free_width > _estimate_first_word_width(line) + em
    if abs(line.x - above.x) < em and abs(indent) > em:
        return False  # Centred, like a title.
    is_short = above.width < 7 * em or above.width < min(12 * em, right_margin - above.right)
    return is_short or free_width > max(
        _estimate_first_word_width(line) + 2 * em, 0.3 * (max_right - above.left)
    )


def _estimate_first_word_width(line: Span) -> float:
    """Return the approximate width of the first word of `line`."""
    if UNSPACED_SCRIPT.match(line.text):
        return line.size
    return line.width * (len(line.text.partition(" ")[0]) + 1) / len(line.text)


def _is_numbered(text: str) -> bool:
    number, _, rest = text.partition(" ")
    return bool(SECTION_NUMBER.fullmatch(number)) and not rest[:1].islower() and len(number) > 1


def _is_typewritten_prose(lines: list[Span]) -> bool:
    """Return whether the monospaced `lines` are typewritten prose rather than code."""
    text = "".join(line.text for line in lines[-5:])
    return (
        not any(symbol in text for symbol in "={}_<>#")
        and sum(map(str.islower, text)) > len(text) / 2
    )


def _build_paragraph(lines: list[Span], joiner: LineJoiner) -> Span:
    is_code = all(line.monospaced for line in lines) and not _is_typewritten_prose(lines)
    left, top, right, bottom = compute_bounds(lines)
    if is_code:
        indented = (" " * round((n.left - left) / (0.6 * n.size)) + n.text for n in lines)
        text = joiner.join(["\n".join(indented)])
    else:
        text = joiner.join(line.text for line in lines)
    bold = all(line.bold for line in lines)
    italic = all(line.italic for line in lines)
    color = max(lines, key=lambda line: line.width).color
    size = compute_median_size(lines)
    return Span(left, top, right, bottom, text, size, bold, is_code, italic, color)
