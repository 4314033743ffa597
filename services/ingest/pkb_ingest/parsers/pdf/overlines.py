"""Detection of a bar over symbols: a mean, a complement, a conjugate or a repeating decimal."""

import re
from collections.abc import Iterator

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.pdf.characters import PageCharacters
from pkb_ingest.parsers.pdf.fragments import BaselineIndex, Fragment

OVERLINE = "\u0305"
# In ems above the baseline.
MIN_LINE_OFFSET, MAX_LINE_OFFSET = 0.52, 0.95
# In points. A longer line is a table's rule.
MAX_LINE_WIDTH, MAX_FONT_SIZE = 60, 30

_DECIMAL_PREFIX = re.compile(r"\d\.\d*$")


def iter_overlined_indexes(
    characters: PageCharacters, fragments: list[Fragment], rules: list[Box], angle: int
) -> Iterator[int]:
    """Yield the index of each character that one of `rules` overlines.

    `angle` is the rotation from the unrotated page to the coordinates of `fragments` and `rules`.
    """
    index = BaselineIndex(fragment for fragment in fragments if fragment.is_exact)
    for rule in rules:
        if not 2 * rule.height < rule.width < MAX_LINE_WIDTH:
            continue
        y = rule.y
        nearby = [
            f
            for f in index.find(y - MAX_FONT_SIZE / 2, y + MAX_FONT_SIZE)
            if f.left < rule.right and rule.left < f.right + 1
        ]
        if _has_other_use(rule, nearby):
            continue
        for fragment in nearby:
            if MIN_LINE_OFFSET < (fragment.baseline - y) / fragment.size < MAX_LINE_OFFSET:
                yield from _select_overlined(characters, fragment, rule, angle)


def _has_other_use(rule: Box, nearby: list[Fragment]) -> bool:
    """Return whether `rule` is an underline, a radical's bar or a fraction bar."""
    if any(f.text == "√" or 0 < rule.y - f.baseline < 0.25 * f.size for f in nearby):
        return True
    offsets = [
        (rule.y - f.baseline) / f.size
        for f in nearby
        if rule.left - 1 < f.left and f.right < rule.right + 1
    ]
    return any(0 < offset < 0.8 for offset in offsets) and any(-1 < n < 0 for n in offsets)


def _select_overlined(
    characters: PageCharacters, fragment: Fragment, rule: Box, angle: int
) -> list[int]:
    items = characters.items
    boxes = {n: characters.get_loose_box(n).rotate(angle) for n in fragment.indexes}
    covered = [n for n in boxes if not items[n].isspace() and rule.left < boxes[n].x < rule.right]
    if not covered:
        return []
    overhang = max(boxes[covered[0]].left - rule.left, rule.right - boxes[covered[-1]].right)
    # A line over an amount marks a total. Over variables, it is an operator.
    is_decimal = all(items[n].isdecimal() for n in covered) and _DECIMAL_PREFIX.search(
        "".join(items[fragment.indexes.start : covered[0]])
    )
    is_variable = any(
        items[n].isalpha() and (run := characters.run_at[n]) and run.font.italic for n in covered
    )
    return covered if overhang < 0.25 * fragment.size and (is_decimal or is_variable) else []
