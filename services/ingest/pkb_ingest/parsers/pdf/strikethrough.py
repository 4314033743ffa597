"""Detection of struck-through text, which a PDF draws as text and an unrelated line."""

from collections.abc import Iterator

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.pdf.characters import PageCharacters
from pkb_ingest.parsers.pdf.fragments import BaselineIndex, Fragment

# In ems above the baseline. An underline is lower, and an overline is higher.
MIN_LINE_OFFSET, MAX_LINE_OFFSET = 0.16, 0.5
# In points.
MAX_FONT_SIZE = 40


def iter_struck_indexes(
    characters: PageCharacters, fragments: list[Fragment], rules: list[Box], angle: int
) -> Iterator[int]:
    """Yield the index of each character that one of `rules` strikes through.

    `angle` is the rotation from the unrotated page to the coordinates of `fragments` and `rules`.
    """
    index = BaselineIndex(f for f in fragments if f.is_exact and not f.is_large_symbol)
    for rule in rules:
        if rule.width < 2 * rule.height:
            continue
        y = rule.y
        crossed = [
            f
            for f in index.find(y, y + MAX_LINE_OFFSET * MAX_FONT_SIZE)
            if f.left < rule.right
            and rule.left < f.right
            and MIN_LINE_OFFSET < (f.baseline - y) / f.size < MAX_LINE_OFFSET
            and rule.height < 0.25 * f.size
        ]
        if not crossed:
            continue
        # A chart's grid line or a leader extends beyond the text that it crosses.
        em = max(f.size for f in crossed)
        covered_width = sum(f.measure_horizontal_overlap(rule) for f in crossed)
        overhang = max(
            min(f.left for f in crossed) - rule.left, rule.right - max(f.right for f in crossed)
        )
        if overhang > 0.7 * em or covered_width < 0.6 * rule.width:
            continue
        struck = [
            n
            for f in crossed
            for n in f.indexes
            if not characters.items[n].isspace()
            and rule.left < characters.get_loose_box(n).rotate(angle).x < rule.right
        ]
        if any(characters.items[n].isalnum() for n in struck):
            yield from struck
