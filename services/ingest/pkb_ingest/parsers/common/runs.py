"""Converts formatted runs to plain text, where the format changes the meaning."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from pkb_ingest.parsers.common.symbols import Script, decode_font_text, format_script

_STRIKETHROUGH = "~~"
# The lowest channel value of a color that cannot be told from white.
_MIN_WHITE_CHANNEL = 0xFA
_MIN_SHIFT_HALF_POINTS = 4
# A run in a smaller font needs less shift, if it is at most this long.
_MIN_SMALL_RUN_SHIFT_HALF_POINTS, _MAX_SMALL_RUN_LENGTH = 2, 12
_MAX_SMALL_FONT_RATIO = 0.92
_SHIFTED_SCRIPT = re.compile(r"[-−–+]?\d{1,3}[-−+]?|[-−+]|[a-z]([-−+]\d)?")
# In half points. Text of at most one point is not legible.
MAX_HIDDEN_FONT_SIZE = 2


class RunFormat(NamedTuple):
    # Only a symbol font affects the text.
    font: str = ""
    script: Script | None = None
    is_struck: bool = False
    is_hidden: bool = False
    # A shift from the baseline. It also serves to align ordinary text with an image.
    shift: Script | None = None


PLAIN = RunFormat()
Run = tuple[str, RunFormat]


def join_runs(runs: Iterable[Run]) -> str:
    """Return the visible text of `runs`, as in "2ⁿ μg is due on ~~12~~19 May"."""
    return "".join(render_runs(runs))


def render_runs(runs: Iterable[Run]) -> list[str]:
    """Return one text for each of `runs`. Adjacent runs of one script are merged into the first."""
    runs = list(runs)
    texts = [
        "" if run_format.is_hidden else decode_font_text(run_format.font, text)
        for text, run_format in runs
    ]
    visible_indexes = [index for index, text in enumerate(texts) if text]
    scripts = {index: runs[index][1].script for index in visible_indexes}
    for shift, group in groupby(visible_indexes, lambda index: runs[index][1].shift):
        indexes = list(group)
        is_partial = len(indexes) < len(visible_indexes)
        if (
            shift
            and is_partial
            and _SHIFTED_SCRIPT.fullmatch("".join(texts[i] for i in indexes).strip())
        ):
            scripts |= {index: scripts[index] or shift for index in indexes}
    for is_struck, group in groupby(visible_indexes, lambda index: runs[index][1].is_struck):
        indexes = list(group)
        for script, script_indexes in groupby(indexes, scripts.get):
            if script:
                first = _merge_texts(texts, script_indexes)
                texts[first] = format_script(texts[first], script)
        if is_struck:
            first = _merge_texts(texts, iter(indexes))
            texts[first] = mark_struck_text(texts[first])
    return texts


def _merge_texts(texts: list[str], indexes: Iterator[int]) -> int:
    """Move the `texts` at `indexes` to the first of them, and return its index."""
    first, parts = next(indexes), []
    for index in indexes:
        parts.append(texts[index])
        texts[index] = ""
    texts[first] += "".join(parts)
    return first


class ShiftClassifier:
    """Classifies the baseline shift of each run of one paragraph, in reading order."""

    def __init__(self) -> None:
        self._shift = self._font_size = self._preceding_font_size = 0

    def classify_run(self, shift: int, font_size: int, length: int) -> Script | None:
        """Return the script that a run may stand for. `shift` and `font_size` are half points."""
        if length and (shift, font_size) != (self._shift, self._font_size):
            # A superscript can directly follow a subscript of the same size.
            if font_size != self._font_size or not self._shift:
                self._preceding_font_size = self._font_size
            self._shift, self._font_size = shift, font_size
        is_small = (
            font_size <= _MAX_SMALL_FONT_RATIO * self._preceding_font_size
            and length <= _MAX_SMALL_RUN_LENGTH
        )
        if abs(shift) < (_MIN_SMALL_RUN_SHIFT_HALF_POINTS if is_small else _MIN_SHIFT_HALF_POINTS):
            return None
        return "superscript" if shift > 0 else "subscript"


def mark_struck_text(text: str) -> str:
    content = text.strip()
    return text.replace(content, _STRIKETHROUGH + content + _STRIKETHROUGH, 1) if content else text


def is_white(color: str) -> bool:
    """Return whether `color`, in hexadecimal RGB or ARGB, cannot be told from white."""
    try:
        return len(color) >= 6 and min(bytes.fromhex(color[-6:])) >= _MIN_WHITE_CHANNEL
    except ValueError:
        return False
