"""Attaches superscripts and subscripts to their base, so that 10³ is not read as 103."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from pkb.common.text.language import HAN
from pkb_ingest.parsers.common.layout.lines import join_spans
from pkb_ingest.parsers.common.layout.text_features import BULLET
from pkb_ingest.parsers.common.symbols import Script, format_script
from pkb_ingest.parsers.pdf.fragments import Fragment

# In ems of the base. A script after a wider gap than MAX_ATTACHED_GAP follows a space.
MAX_GAP, MAX_ATTACHED_GAP = 0.45, 0.2
MAX_SCRIPT_LENGTH = 40

_PROSE = re.compile(rf"[^\W\d]{{3}} [^\W\d]{{3}}\w* [^\W\d]{{2}}|[{HAN}]{{5}}")
_WORD = re.compile(rf"[^\W\d]{{4}}|[{HAN}]")
_EXPONENT = re.compile(r"[-−+]?\d{1,3}")
# A raised circle stands for the degree sign.
_RAISED_SYMBOLS = {"◦": "°", "∘": "°", "o": "°", "∞": "^(∞)"}
_get_left = attrgetter("left")


def join_formula(fragments: Sequence[Fragment]) -> str:
    """Return the text of `fragments`, which are one row of a formula."""
    return join_spans(attach_scripts(fragments)).text


def format_scripts(subscripts: Sequence[Fragment], superscripts: Sequence[Fragment]) -> str:
    return _format_row(subscripts, "subscript") + _format_row(superscripts, "superscript")


def _format_row(fragments: Sequence[Fragment], script: Script) -> str:
    text = join_formula(fragments) if fragments else ""
    # Punctuation after a footnote number often has the number's format.
    content = text.rstrip(",;.")
    if script == "superscript" and content in _RAISED_SYMBOLS:
        return _RAISED_SYMBOLS[content] + text[len(content) :]
    return format_script(content, script) + text[len(content) :]


def attach_scripts(fragments: Sequence[Fragment]) -> list[Fragment]:
    """Return `fragments` from left to right, with each script merged into its base."""
    ordered = sorted(fragments, key=_get_left)
    lefts = [fragment.left for fragment in ordered]
    attached: set[int] = set()
    # The smallest bases come first, because a script may have scripts of its own.
    for base_index in sorted(range(len(ordered)), key=lambda index: ordered[index].size):
        base = ordered[base_index]
        if base_index in attached or not base.is_exact:
            continue
        # The subscript of an integral sign starts under the sign.
        overlap = 0.6 * base.width if base.is_large_symbol else 0.35 * base.size
        start = max(base_index + 1, bisect_left(lefts, base.right - overlap))
        scripts = _find_scripts(base, ordered, start, attached)
        if parts := [*scripts["subscript"], *scripts["superscript"]]:
            gap = min(part.left for part in parts) - base.right
            space = " " if gap > MAX_ATTACHED_GAP * base.size and not base.is_large_symbol else ""
            ordered[base_index] = replace(
                base,
                right=max(part.right for part in (base, *parts)),
                text=base.text + space + format_scripts(*scripts.values()),
                is_large_symbol=False,
            )
    return [fragment for index, fragment in enumerate(ordered) if index not in attached]


def _find_scripts(
    base: Fragment, ordered: list[Fragment], start: int, attached: set[int]
) -> dict[Script, list[Fragment]]:
    """Return the scripts of `base` in `ordered[start:]`, and add their indexes to `attached`."""
    scripts: dict[Script, list[Fragment]] = {"subscript": [], "superscript": []}
    max_gap, baseline = MAX_GAP * base.size, base.baseline
    right = base.right
    for index in range(start, len(ordered)):
        other = ordered[index]
        if other.left > right + max_gap:
            break
        if abs(other.bottom - baseline) > 2 * base.size or index in attached:
            continue
        if script := _classify_script(base, other):
            previous = scripts[script][-1] if scripts[script] else base
            is_spaced = other.left - right > MAX_ATTACHED_GAP * base.size
            is_word = is_spaced and previous is base and _WORD.search(other.text)
            if not is_word and not BULLET.fullmatch(base.text):
                scripts[script].append(other)
                attached.add(index)
                right = max(right, other.right)
        elif abs(other.baseline - baseline) < 0.2 * base.size:
            break
    return scripts


def _classify_script(base: Fragment, other: Fragment) -> Script | None:
    ratio, rise = other.size / base.size, (base.baseline - other.baseline) / base.size
    if not other.is_exact or len(other.text) > MAX_SCRIPT_LENGTH or ratio < 0.45:
        return None
    if ratio > 0.9:
        # Word can raise text without making it smaller.
        is_adjacent = abs(other.left - base.right) < 0.1 * base.size and base.text[-1].isalnum()
        is_raised = is_adjacent and ratio < 1.05 and 0.25 < rise < 0.55
        return "superscript" if is_raised and _EXPONENT.fullmatch(other.text) else None
    min_drop, max_drop, max_rise = 0.06, 0.55, 0.78
    if base.is_large_symbol:
        half_height = (base.ink_bottom - base.ink_top) / 2 / base.size
        min_drop, max_drop, max_rise = 0.2, max(max_drop, half_height), 0.4 + half_height
    if _PROSE.search(other.text):
        return None
    if 0.18 < rise < max_rise:
        return "superscript"
    return "subscript" if min_drop < -rise < max_drop else None


def convert_leading_scripts(fragments: list[Fragment]) -> None:
    """Convert the scripts that precede their base, as in ¹⁴C. `fragments` are sorted by `left`."""
    lefts = [fragment.left for fragment in fragments]
    for script in fragments:
        if not (script.is_exact and len(script.text) < 4 and script.text.isdecimal()):
            continue
        start = bisect_left(lefts, script.right - 0.2 * script.size)
        for base in fragments[start : bisect_left(lefts, script.right + 0.25 * script.size)]:
            if base.size > script.size and (kind := _classify_script(base, script)):
                script.text = format_script(script.text, kind)
                break
