"""Rewrites two-dimensional formulas as one line: limits, fractions, radicals and matrices."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from pkb.common.text.language import HAN
from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.layout.lines import group_rows, join_spans
from pkb_ingest.parsers.common.layout.text_layer import compute_median_size
from pkb_ingest.parsers.pdf.fragments import MATH_AXIS, BaselineIndex, Fragment
from pkb_ingest.parsers.pdf.scripts import (
    attach_scripts,
    convert_leading_scripts,
    format_scripts,
    join_formula,
)

# In points: the distance from a bar to the baseline of a part, and the size of a bar.
MAX_PART_DISTANCE = 32
MAX_BAR_WIDTH, MAX_BAR_THICKNESS = 450, 2.5
# In ems: the gap between a bar and a numerator or denominator.
MAX_BAR_GAP = 0.7
# A page with more bars or symbols is a drawing.
MAX_BARS, MAX_LARGE_SYMBOLS = 2000, 500

_OPERATORS = frozenset("∑∏∐∫∬∭∮⋀⋁⋂⋃⨀⨁⨂⨄⨆")
_NAMED_OPERATOR = re.compile(r"(?<![a-z])(?:lim|(?:arg ?)?(?:max|min)|sup|inf)$")
_DELIMITER_BY_PART = {
    part: delimiter
    for delimiter, parts in {
        "(": "⎛⎜⎝",
        ")": "⎞⎟⎠",
        "[": "⎡⎢⎣",
        "]": "⎤⎥⎦",
        "{": "⎧⎨⎩",
        "}": "⎫⎬⎭",
        "|": "|⏐",
        "‖": "‖",
        "": "⎪",
    }.items()
    for part in parts
}
_CLOSING_DELIMITERS = {"(": ")", "[": "]", "{": "}", "|": "|"}
# A number, or one symbol or word, with its scripts. Anything else needs parentheses.
_ATOM = re.compile(r"(?:\d[\d.,]*|[∂√]?[^\W\d]+!?)(?:[\^_]\([^()]*\)|[⁰-₟²³¹])*|√?\([^()]*\)")
_OPERAND = re.compile(r"[\w∂∞?□]")
_WORD = re.compile(rf"[A-Za-z]{{4}}|[{HAN}]")


def linearize_formulas(
    fragments: list[Fragment], rules: list[Box], curves: Sequence[Box] = ()
) -> tuple[list[Fragment], list[Box]]:
    """Return `fragments` with their formulas merged, and the `rules` that are in no formula."""
    index = BaselineIndex(fragment for fragment in fragments if fragment.is_exact)
    symbols = [f for f in index.fragments if f.is_large_symbol][:MAX_LARGE_SYMBOLS]
    _merge_delimiter_parts(index, symbols)
    for fragment in list(index.fragments):
        if fragment.text in _OPERATORS or _NAMED_OPERATOR.search(fragment.text[-8:]):
            _merge_limits(index, fragment)
    bars = [
        rule
        for rule in rules
        if rule.height < MAX_BAR_THICKNESS and 1.5 * rule.height < rule.width < MAX_BAR_WIDTH
    ]
    em = compute_median_size(fragments)
    strokes = [curve for curve in curves if 2 * curve.width < curve.height < 5 * em][:MAX_BARS]
    # The bar of an inner formula is shorter than the bar of the formula around it.
    used_bars = {
        bar
        for bar in sorted(bars, key=lambda bar: bar.width)[:MAX_BARS]
        if _merge_radical(index, bar, strokes) or _merge_fraction(index, bar, em)
    }
    openings = [f for f in index.fragments if f.is_large_symbol and f.text in _CLOSING_DELIMITERS]
    for opening in sorted(openings[:MAX_LARGE_SYMBOLS], key=_measure_ink_height):
        _merge_matrix(index, opening)
    merged = attach_scripts(index.fragments)
    convert_leading_scripts(merged)
    merged += [fragment for fragment in fragments if not fragment.is_exact]
    merged.sort(key=lambda fragment: fragment.indexes.start)
    return merged, [rule for rule in rules if rule not in used_bars]


def _measure_ink_height(fragment: Fragment) -> float:
    return fragment.ink_bottom - fragment.ink_top


def _merge(parts: Sequence[Fragment], text: str, baseline: float, size: float) -> Fragment:
    merged = replace(
        parts[0],
        left=min(part.left for part in parts),
        right=max(part.right for part in parts),
        text=text,
        size=size,
        ink_top=min(part.ink_top for part in parts),
        ink_bottom=max(part.ink_bottom for part in parts),
        is_large_symbol=False,
    )
    merged.set_baseline(baseline)
    return merged


def _parenthesize(text: str) -> str:
    return text if _ATOM.fullmatch(text) else f"({text})"


def _merge_delimiter_parts(index: BaselineIndex, symbols: list[Fragment]) -> None:
    """Merge the glyphs that are stacked to form a tall delimiter."""
    stacks: list[list[Fragment]] = []
    for part in sorted(symbols, key=lambda symbol: symbol.ink_top):
        if part.text not in _DELIMITER_BY_PART:
            continue
        for stack in stacks:
            if abs(stack[-1].left - part.left) < 1 and part.ink_top < stack[-1].ink_bottom + 1:
                stack.append(part)
                break
        else:
            stacks.append([part])
    for stack in stacks:
        text, size = _DELIMITER_BY_PART[stack[0].text] or "|", stack[0].size
        axis = (stack[0].ink_top + stack[-1].ink_bottom) / 2
        delimiter = _merge(stack, text, axis + MATH_AXIS * size, size)
        delimiter.is_large_symbol = True
        index.replace(stack, delimiter)


def _merge_limits(index: BaselineIndex, operator: Fragment) -> None:
    """Merge the limits that are centred below and above `operator` into it."""
    em = operator.size
    x = operator.x if operator.is_large_symbol else operator.right - 0.7 * em
    top, bottom = operator.ink_top, operator.ink_bottom
    lower = _find_limit(index.find(bottom + 0.3 * em, bottom + 0.9 * em), x, em)
    upper = []
    if operator.is_large_symbol:
        upper = _find_limit(index.find(top - 0.6 * em, top), x, em)
    if lower:
        parts = [operator, *lower, *upper]
        text = operator.text + format_scripts(lower, upper)
        index.replace(parts, _merge(parts, text, operator.baseline, em))


def _find_limit(row: list[Fragment], x: float, em: float) -> list[Fragment]:
    """Return the adjacent small fragments of `row` that are centred on `x`."""
    groups: list[list[Fragment]] = []
    for fragment in sorted(row, key=lambda fragment: fragment.left):
        if groups and fragment.left < max(f.right for f in groups[-1]) + 0.25 * em:
            groups[-1].append(fragment)
        else:
            groups.append([fragment])
    for group in groups:
        center = (group[0].left + max(fragment.right for fragment in group)) / 2
        if abs(center - x) < 0.4 * em and all(fragment.size < 0.86 * em for fragment in group):
            return group
    return []


def _is_within(fragment: Fragment, bar: Box) -> bool:
    margin = 0.3 * fragment.size
    return bar.left - margin < fragment.left and fragment.right < bar.right + margin


def _is_radical_bar(bar: Box, sign: Fragment) -> bool:
    return sign.text == "√" and max(abs(sign.right - bar.left), abs(sign.ink_top - bar.y)) < 2.5


def find_radical_ends(fragments: list[Fragment], rules: list[Box]) -> list[Box]:
    """Return a vertical line at the end of each radical's bar, where its fragments must end."""
    signs = [fragment for fragment in fragments if fragment.text == "√"][:MAX_LARGE_SYMBOLS]
    return [
        Box(bar.right, sign.ink_top, bar.right, max(sign.ink_bottom, sign.ink_top + sign.size))
        for sign in signs
        for bar in rules[:MAX_BARS]
        if _is_radical_bar(bar, sign)
    ]


def _merge_radical(index: BaselineIndex, bar: Box, strokes: list[Box]) -> bool:
    """Merge the fragments under `bar` with its radical sign. Return whether it has one.

    The sign is a glyph, or one of the steep `strokes`, as MathType draws it.
    """
    below = index.find(bar.y, bar.y + MAX_PART_DISTANCE)
    if signs := [f for f in below if _is_radical_bar(bar, f)][:1]:
        left, bottom = signs[0].left, signs[0].ink_bottom
    elif stroke := next(
        (s for s in strokes if abs(s.right - bar.left) < 2.5 and abs(s.top - bar.y) < 2), None
    ):
        left, bottom = stroke.left - 0.35 * stroke.height, stroke.bottom
    else:
        return False
    radicand = [
        f
        for f in below
        if f not in signs and _is_within(f, bar) and f.baseline < bottom + 0.15 * f.size
    ]
    if not radicand or bar.right - max(f.right for f in radicand) > radicand[0].size:
        return False
    main = max(radicand, key=lambda fragment: (fragment.size, fragment.width))
    parts, text = [*signs, *radicand], "√" + _parenthesize(join_formula(radicand))
    radical = _merge(parts, text, main.baseline, main.size)
    radical.left, radical.ink_top = left, bar.top
    index.replace(parts, radical)
    return True


def _merge_fraction(index: BaselineIndex, bar: Box, em: float) -> bool:
    """Merge the fragments above and below `bar`. Return whether they are a fraction."""
    y = bar.y
    above = [f for f in index.find(y - MAX_PART_DISTANCE, y) if _is_within(f, bar)]
    numerator = _select_nearest_row(above, lambda f: (y - f.ink_bottom) / f.size)
    if not _is_centred_part(numerator, bar):
        return False
    below = [f for f in index.find(y, y + MAX_PART_DISTANCE) if _is_within(f, bar)]
    denominator = _select_nearest_row(below, lambda f: (f.ink_top - y) / f.size)
    if not _is_centred_part(denominator, bar):
        return False
    parts = [*numerator, *denominator]
    size = max(part.size for part in parts)
    if bar.width - (max(f.right for f in parts) - min(f.left for f in parts)) > 0.9 * size:
        return False
    # An underline or a table rule also has text above and below it, but no text level with it.
    neighbors = [
        f
        for f in index.find(y, y + 2 * MATH_AXIS * max(em, 2 * size))
        if abs(f.baseline - MATH_AXIS * f.size - y) < 0.17 * f.size
        and -1.5 * f.size < f.measure_horizontal_overlap(bar) < 0.3 * f.size
        and f not in parts
    ]
    texts = join_formula(numerator), join_formula(denominator)
    if not all(map(_OPERAND.search, texts)):
        return False
    if not any(f.measure_horizontal_overlap(bar) > -0.6 * f.size for f in neighbors):
        is_underline = y - max(f.baseline for f in numerator) < 0.17 * size
        if is_underline or _WORD.search("".join(texts)) or _is_in_text_row(index, bar, numerator):
            return False
        # A fraction in a table cell is in smaller type than the cells beside it.
        size = em if 0.62 * em < size < em else size
    size = max((f.size for f in neighbors), default=size)
    fraction = _merge(parts, "/".join(map(_parenthesize, texts)), y + MATH_AXIS * size, size)
    # A space keeps the mixed number 2 1/2 from becoming 21/2, and 1/2 x from becoming 1/2x.
    fraction.left, fraction.right = min(bar.left, fraction.left), max(bar.right, fraction.right)
    for neighbor in neighbors:
        if neighbor.x < bar.left and neighbor.text[-1].isalnum():
            fraction.left = max(fraction.left, neighbor.right + 0.2 * size)
        elif neighbor.x > bar.right and neighbor.text[0].isalnum():
            fraction.right = min(fraction.right, neighbor.left - 0.2 * size)
    index.replace(parts, fraction)
    return True


def _select_nearest_row(
    candidates: list[Fragment], measure_distance: Callable[[Fragment], float]
) -> list[Fragment]:
    """Return the row of `candidates` that touches a bar, given their distance from it in ems."""
    row = sorted(candidates, key=measure_distance)[:1]
    if not row or measure_distance(row[0]) > MAX_BAR_GAP:
        return []
    # The nearest may be a subscript, which is level with its base but not with a superscript.
    for _ in range(2):
        row = [f for f in candidates if any(map(f.is_on_same_row, row))]
    return row


def _is_centred_part(part: list[Fragment], bar: Box) -> bool:
    if not part:
        return False
    ordered = sorted(part, key=lambda fragment: fragment.left)
    size = max(fragment.size for fragment in part)
    center = (ordered[0].left + max(fragment.right for fragment in part)) / 2
    return abs(center - bar.x) < 0.35 * size and all(
        other.left - first.right < 0.8 * size for first, other in pairwise(ordered)
    )


def _is_in_text_row(index: BaselineIndex, bar: Box, numerator: list[Fragment]) -> bool:
    """Return whether `numerator` shares its baseline with a label, as a table's subtotal does."""
    main = max(numerator, key=lambda fragment: fragment.size)
    row = index.find(main.baseline - 0.1 * main.size, main.baseline + 0.1 * main.size)
    is_on_axis = any(
        abs(f.baseline - MATH_AXIS * f.size - bar.y) < 0.1 * f.size and f.size > 1.2 * main.size
        for f in index.find(bar.y, bar.y + main.size)
    )
    return not is_on_axis and any(f not in numerator and _WORD.search(f.text) for f in row)


def _merge_matrix(index: BaselineIndex, opening: Fragment) -> None:
    """Merge the rows that `opening` encloses into the form (1, 2; 3, 4)."""
    em = opening.size
    level = index.find(opening.ink_top, opening.ink_bottom + 0.1 * em)
    if opening not in level:
        return
    following = sorted((f for f in level if f.left > opening.x), key=lambda f: f.left)
    content, closing, right = [], [], opening.right
    for fragment in following:
        is_equally_tall = abs(_measure_ink_height(fragment) - _measure_ink_height(opening)) < 1
        if fragment.is_large_symbol and is_equally_tall:
            closing = [fragment] if fragment.text == _CLOSING_DELIMITERS[opening.text] else []
            break
        if fragment.left > right + 2.2 * em:
            break
        content.append(fragment)
        right = max(right, fragment.right)
    # A definition by cases has no closing brace.
    if not closing and opening.text != "{":
        return
    rows = group_rows(attach_scripts(content))
    if len(rows) < 2:
        return
    row_texts = []
    for row in rows:
        cells = [[row[0]]]
        for previous, span in pairwise(row):
            if span.left - previous.right > 0.7 * em:
                cells.append([])
            cells[-1].append(span)
        row_texts.append(", ".join(join_spans(cell).text.rstrip(",") for cell in cells))
    text = opening.text + "; ".join(row_texts) + _CLOSING_DELIMITERS[opening.text]
    parts = [opening, *content, *closing]
    index.replace(parts, _merge(parts, text, opening.baseline, em))
