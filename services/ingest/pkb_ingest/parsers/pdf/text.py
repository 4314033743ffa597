"""Extraction of fragments from the characters of a PDF page."""

import ctypes
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.layout.text_features import UNSPACED_SCRIPT
from pkb_ingest.parsers.common.layout.text_layer import SIZE_TOLERANCE
from pkb_ingest.parsers.common.runs import mark_struck_text
from pkb_ingest.parsers.pdf import native
from pkb_ingest.parsers.pdf.characters import JOINER, PageCharacters, Run
from pkb_ingest.parsers.pdf.document import convert_pdf_rect
from pkb_ingest.parsers.pdf.fonts import UNKNOWN
from pkb_ingest.parsers.pdf.fragments import ASCENT, DESCENT, MATH_AXIS, UNREADABLE, Fragment

# In ems. Table cells can be this close, so layout analysis decides on wider gaps.
MAX_SPAN_GAP = 0.5
# In degrees. The hidden OCR text of a scan is as skewed as the scan.
MAX_SKEW = 8
# In points. Smaller text is metadata that is not meant to be seen.
MIN_LEGIBLE_SIZE = 0.8

_LARGE_SYMBOL = re.compile("[∑∏∐∫∬∭∮√⋀-⋃⨀-⨆⎛-⎭]")
_UNKNOWN_GLYPHS = re.compile(f"{UNKNOWN}(?: ?{UNKNOWN})*")
_SUPERSCRIPTS = dict(zip("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻", strict=True))
# Characters of different groups are never in one fragment. A large symbol's group is its index.
_STRUCK_GROUP, _FAINT_GROUP = -1, -2


class _TextStyle(NamedTuple):
    angle: int
    size: float
    bold: bool
    monospaced: bool
    italic: bool
    color: int


def _find_vertical_rules(rules: list[Box], angle: int) -> list[Box]:
    """Return the rules that are vertical at `angle` and may separate cells, from left to right."""
    rotated_rules = (rule.rotate(angle) for rule in rules) if angle % 90 == 0 else ()
    return sorted((rule for rule in rotated_rules if rule.height > 6), key=lambda rule: rule.left)


class TextExtractor:
    def __init__(self, page: pdfium.PdfPage, characters: PageCharacters, is_garbled: bool) -> None:
        self._page_box = convert_pdf_rect(*page.get_bbox())
        self._characters = characters
        self._items = characters.items
        self._handle = characters.textpage.raw
        self._address = native.get_address(self._handle)
        self._is_garbled = is_garbled
        self._matrix = raw.FS_MATRIX()
        self._origin = ctypes.c_double(), ctypes.c_double()
        self._styles: dict[int, _TextStyle] = {}
        self._groups: dict[int, int] = {}
        for run in characters.runs:
            if run.font.is_tex_extension and not is_garbled:
                self._groups |= {index: index for index in range(run.start, run.end)}
            elif run.source.is_faint:
                self._groups |= dict.fromkeys(range(run.start, run.end), _FAINT_GROUP)
        if symbols := set(_LARGE_SYMBOL.findall("".join(self._items))):
            self._groups |= {n: n for n, item in enumerate(self._items) if item in symbols}

    def mark_struck(self, indexes: Iterable[int]) -> None:
        self._groups |= dict.fromkeys(indexes, _STRUCK_GROUP)

    def extract_fragments(
        self, rules: list[Box], vertical_angle: int = 0
    ) -> dict[int, list[Fragment]]:
        """Return the fragments, by the rotation of the unrotated page that makes them upright.

        `vertical_angle` is that rotation for upright characters that are stacked vertically.
        """
        fragments_by_angle: defaultdict[int, list[Fragment]] = defaultdict(list)
        get_vertical_rules = cache(partial(_find_vertical_rules, rules))
        start = 0
        while start < len(self._items):
            run = self._characters.run_at[start]
            if run is None or self._items[start].isspace():
                start += 1
                continue
            style = self._get_style(run)
            angle = style.angle or (
                0 if vertical_angle and self._is_horizontal(start) else vertical_angle
            )
            fragment = self._read_fragment(start, run, angle, get_vertical_rules(angle))
            unrotated = fragment.rotate(-angle)
            is_legible = style.size and fragment.size >= MIN_LEGIBLE_SIZE
            if self._page_box.contains(unrotated.x, unrotated.y) and is_legible and fragment.text:
                fragments = fragments_by_angle[angle]
                if fragments and _is_drop_cap(fragments[-1], fragment):
                    drop_cap = fragments.pop()
                    is_word = " " in self._items[drop_cap.indexes.stop : start]
                    is_word = is_word and drop_cap.text in "AI" and fragment.text[0].islower()
                    fragment.text = drop_cap.text + " " * is_word + fragment.text
                    fragment.left = drop_cap.left
                fragments.append(fragment)
            start = fragment.indexes.stop
        return fragments_by_angle

    def _is_horizontal(self, start: int) -> bool:
        items = self._items
        next_index = next((n for n in range(start + 1, len(items)) if not items[n].isspace()), None)
        if next_index is None:
            return False
        first, other = map(self._characters.get_loose_box, (start, next_index))
        return other.x > first.right and first.is_on_same_row(other)

    def _read_fragment(
        self, start: int, first_run: Run, angle: int, vertical_rules: list[Box]
    ) -> Fragment:
        """Return the fragment of adjacent characters that begins at the index `start`."""
        items, run_at, get_group = self._items, self._characters.run_at, self._groups.get
        textpage, rect, get_char_box = self._address, raw.FS_RECTF(), native.get_loose_char_box
        rect_address = ctypes.addressof(rect)
        get_char_box(textpage, start, rect_address)
        first = convert_pdf_rect(rect.left, rect.bottom, rect.right, rect.top).rotate(angle)
        style, group, run = self._get_style(first_run), get_group(start), first_run
        # A Type 3 font's size may be meaningless. Math fonts have boxes that are several ems tall.
        has_size = 0.3 < style.size / (first.height or 1) < 4 or (
            style.size > 2 and bool(run.font.name) and style.size < first.height
        )
        size = style.size if has_size else first.height
        is_exact = (
            has_size and angle == style.angle and not (self._is_garbled or run.source.is_ocr_layer)
        )
        left, right, middle, last_left = first.left, first.right, first.y, first.left
        max_gap, max_drift, min_overlap = MAX_SPAN_GAP * size, 0.6 * size, 0.1 * size
        rules_ahead = vertical_rules[
            bisect_right(vertical_rules, first.x, key=lambda rule: rule.left) :
        ]
        border_x = next(
            (rule.x for rule in rules_ahead if rule.top < middle < rule.bottom), math.inf
        )
        parts, end, last_y = [items[start]], start + 1, middle
        for index in range(start + 1, len(items)):
            character = items[index]
            if character.isspace():
                continue
            get_char_box(textpage, index, rect_address)
            if angle:
                box = convert_pdf_rect(rect.left, rect.bottom, rect.right, rect.top).rotate(angle)
                char_left, char_right, y = box.left, box.right, box.y
            else:
                char_left, char_right, y = rect.left, rect.right, (rect.top + rect.bottom) / -2
            if (
                char_left - right > max_gap
                or char_left + char_right > 2 * border_x
                or get_group(index) != group
            ):
                break
            if index >= run.end:
                if (next_run := run_at[index]) is None:
                    break
                if is_exact and (next_run.font is not run.font or abs(y - last_y) > 0.01 * size):
                    if not self._is_same_line(end - 1, run, index, next_run):
                        break
                    middle += y - last_y  # The height of a loose box depends on the font.
                run = next_run
            if not -max_drift < y - middle < max_drift:
                break
            if char_left < last_left - max_drift:
                if not ("\u0590" <= character <= "\u08ff" and left - char_right < size):
                    break
                left = min(left, char_left)  # Hebrew and Arabic are right-to-left.
            if index > end:
                if self._is_space(end, index, (char_left - right) / size):
                    parts.append(" ")
            elif last_left < char_left < right - min_overlap and self._has_glyph_gap(
                index, angle, size
            ):
                parts.append(" ")
            # `attach_scripts` skips a fragment without a size, as in a Type 3 font.
            if not has_size and character in _SUPERSCRIPTS and not run.source.is_ocr_layer:
                rise = self._get_baseline(start, angle) - self._get_baseline(index, angle)
                # A much taller digit is on the baseline, and the fragment starts with a subscript.
                height = self._characters.get_loose_box(index).rotate(angle).height
                if rise > 0.3 * size and height < 1.25 * size:
                    character = _SUPERSCRIPTS[character]
            parts.append(character)
            last_left, last_y, end = char_left, y, index + 1
            if char_right > right:
                right = char_right
        box = Box(left, first.top, right, first.bottom)
        if parts[:2] in ([UNKNOWN], [UNKNOWN, " "]) and self._characters.can_be_bullet(start):
            parts[0] = "•"
        text = _finish_text("".join(parts), self._is_garbled)
        if group == _STRUCK_GROUP:
            text = mark_struck_text(text)
        return self._create_fragment(text, box, range(start, end), angle, has_size, is_exact)

    def _is_same_line(self, index: int, run: Run, next_index: int, next_run: Run) -> bool:
        """Return whether two characters share a baseline and have a similar size."""
        style, next_style = self._get_style(run), self._get_style(next_run)
        min_size, max_size = sorted((style.size, next_style.size))
        if style.angle != next_style.angle or max_size > 1.6 * min_size:
            return False
        offset = self._get_baseline(next_index, style.angle) - self._get_baseline(
            index, style.angle
        )
        return abs(offset) < (0.06 if max_size > SIZE_TOLERANCE * min_size else 0.2) * max_size

    def _is_space(self, start: int, end: int, gap: float) -> bool:
        """Return whether the items `start:end` are a real space. PDFium adds some inside words."""
        items = self._items
        if UNSPACED_SCRIPT.match(items[end]) or UNSPACED_SCRIPT.match(items[start - 1]):
            return gap > 0.2 and not raw.FPDFText_IsGenerated(self._handle, start)
        return gap > 0.15 or "\r" not in items[start:end]

    def _has_glyph_gap(self, index: int, angle: int, size: float) -> bool:
        """Return whether the glyph outlines show a word gap before `index`.

        Founder fonts report a square box for every letter, so the loose boxes show no gaps.
        """
        pair = self._items[index - 1] + self._items[index]
        if not (pair.isascii() and pair[1].isalnum()) or pair.isdigit() or pair[0] in ".-/(":
            return False
        first, other = map(self._characters.get_glyph_box, (index - 1, index))
        return other.rotate(angle).left - first.rotate(angle).right > 0.22 * size

    def _create_fragment(
        self, text: str, box: Box, indexes: range, angle: int, has_size: bool, is_exact: bool
    ) -> Fragment:
        # A fragment may start with a list number or a bold word, so its middle character has
        # priority.
        start, index = indexes[0], indexes[(len(indexes) - 1) // 2]
        while self._items[index].isspace():
            index -= 1
        runs = [run for n in (start, index, indexes[-1]) if (run := self._characters.run_at[n])]
        first, middle, last = map(self._get_style, runs)
        size = sorted((first.size, middle.size, last.size))[1] if has_size else box.height
        if not has_size and (len(text) < 5 or size >= MIN_LEGIBLE_SIZE):
            size = max(size, 1)
        baseline = self._get_baseline(index if middle.size == size else start, angle)
        if angle != first.angle:
            baseline = box.y + 0.35 * size
        ink_top, ink_bottom = baseline - 0.72 * size, baseline
        if is_large_symbol := self._groups.get(start) == start:
            glyph = self._characters.get_glyph_box(start).rotate(angle)
            ink_top, ink_bottom, baseline = glyph.top, glyph.bottom, glyph.y + MATH_AXIS * size
        return Fragment(
            box.left,
            baseline - ASCENT * size,
            box.right,
            baseline + DESCENT * size,
            text,
            size,
            first.bold and middle.bold and last.bold,
            first.monospaced and middle.monospaced and last.monospaced,
            first.italic and middle.italic and last.italic,
            middle.color,
            ink_top=ink_top,
            ink_bottom=ink_bottom,
            indexes=indexes,
            is_exact=is_exact,
            is_large_symbol=is_large_symbol,
            is_faint=runs[0].source.is_faint,
            is_ocr_layer=runs[0].source.is_ocr_layer,
        )

    def _get_baseline(self, index: int, angle: int) -> float:
        x, y = self._origin
        raw.FPDFText_GetCharOrigin(self._handle, index, x, y)
        return Box(x.value, -y.value, x.value, -y.value).rotate(angle).top if angle else -y.value

    def _get_style(self, run: Run) -> _TextStyle:
        if style := self._styles.get(run.start):
            return style
        matrix, font, source = self._matrix, run.font, run.source
        # A run may start with a generated space, which has no matrix.
        index = next((n for n in range(run.start, run.end) if not self._items[n].isspace()), 0)
        raw.FPDFText_GetMatrix(self._handle, index, matrix)
        size = raw.FPDFText_GetFontSize(self._handle, index)
        angle = math.degrees(math.atan2(matrix.b, matrix.a)) + (180 if size < 0 else 0)
        right_angle = 90 * round(angle / 90)
        angle = right_angle if abs(angle - right_angle) < MAX_SKEW else 5 * round(angle / 5)
        height = abs(matrix.a * matrix.d - matrix.b * matrix.c) / (
            math.hypot(matrix.a, matrix.b) or 1
        )
        style = self._styles[run.start] = _TextStyle(
            angle % 360,
            round(abs(size) * height, 2),
            # Word and WPS stroke the glyphs of a font that has no bold face.
            font.bold or source.render_mode == raw.FPDF_TEXTRENDERMODE_FILL_STROKE,
            font.monospaced,
            font.italic,
            int.from_bytes(source.color),
        )
        return style


def _is_drop_cap(letter: Fragment, line: Fragment) -> bool:
    return (
        len(letter.text) == 1
        and letter.text.isupper()
        and letter.size > 1.8 * line.size
        and line.text[:2].isalpha()
        and abs(line.left - letter.right) < line.size
        and letter.top < line.baseline < letter.bottom
    )


def _finish_text(text: str, is_garbled: bool) -> str:
    """Pair the surrogates in `text`, and mark its unknown glyphs."""
    if is_garbled or (text.isascii() and text.isprintable()):
        return text
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace(JOINER, "")
    return _UNKNOWN_GLYPHS.sub(UNREADABLE, text).strip()
