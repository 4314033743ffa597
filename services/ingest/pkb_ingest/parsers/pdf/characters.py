"""The characters of a PDF page as displayed: decoded, composed, and without hidden ones."""

import ctypes
import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.pdf import native
from pkb_ingest.parsers.pdf.document import convert_pdf_rect
from pkb_ingest.parsers.pdf.fonts import MAPS_TO_BAR, NEGATION, UNKNOWN, Font
from pkb_ingest.parsers.pdf.visibility import TextObject, read_text_objects

# For glyph codes, each font gets a block in Unicode's unassigned planes.
FIRST_GLYPH_CODE, GLYPHS_PER_FONT, MAX_FONTS = 0x40000, 2048, 320
# Replaces a removed character. Like PDFium's own line breaks, it is no space between words.
REMOVED = "\r"
# Replaces a glyph that continues the preceding character.
JOINER = "\u2060"
MAX_ACCENTS = 500
OBJECT_BLOCK_SIZE = 10
# A font with more distinct letters and digits on one page is a text font.
MAX_MATH_FONT_ALPHANUMERICS = 12
# No letter or digit has a lower ratio of height to width. The signs = and − do.
MIN_LETTER_ASPECT_RATIO = 0.42

INVALID_CHARACTER = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_NEEDS_DECODING = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\ufffe]")
_ASCII_ALPHANUMERICS = frozenset(string.ascii_letters + string.digits)
_ACCENTS = dict(
    zip(
        "´`¨ˆ˜ˇ˘˚¸¯˙\u20d7",
        "\u0301\u0300\u0308\u0302\u0303\u030c\u0306\u030a\u0327\u0304\u0307\u20d7",
        strict=True,
    )
)
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
# The ligatures of TeX's text encodings, which bitmap fonts do not map to Unicode.
_TEX_LIGATURES = dict(
    zip("\x0b\x0c\r\x0e\x0f\x1b\x1c\x1d\x1e\x1f", 2 * ["ff", "fi", "fl", "ffi", "ffl"], strict=True)
)
_ITEM_TEXT = re.compile(r"\s+[^\W\d]{2}")
_TEX_TEXT_FONT = re.compile(r"$|(?:cm|sf|ec)[a-z]+\d|[FT]\d", re.I)
# Symbols that TeX builds from two overlapping glyphs.
_COMPOSED_ARROWS = {MAPS_TO_BAR + "→": "↦", "=⇒": "⟹", "⇐=": "⟸", "⇐⇒": "⟺", "−→": "⟶", "←−": "⟵"}
_RELATION = "[=<>∈∋∃≡≤≥⊂⊃⊆⊇∼≈≃≅≺≻|∣∥⊢⊨→←↔⇒⇐⇔]"
_OVERLAY = re.compile(
    rf"([/{NEGATION}])\s*({_RELATION})|({_RELATION})\s*([/{NEGATION}])"
    rf"|([{MAPS_TO_BAR}=−⇐←])\s*([→⇒=−])"
)


class Run(NamedTuple):
    """Consecutive characters that one text object draws."""

    start: int
    end: int
    source: TextObject
    font: Font


class PageCharacters:
    def __init__(self, page: pdfium.PdfPage) -> None:
        objects = read_text_objects(page)
        self.textpage = page.get_textpage()
        handle = self._handle = self.textpage.raw
        count = self.textpage.count_chars()
        text: str = self.textpage.get_text_range(errors="surrogatepass")
        if len(text) != count:  # PDFium omits or pairs some characters.
            codes = (raw.FPDFText_GetUnicode(handle, index) for index in range(count))
            text = "".join(chr(code) if code < 0x110000 else UNKNOWN for code in codes)
        self._reported_text = text
        # By PDFium's character index. An item has several code points for a ligature or an accent.
        self.items = list(text)
        self.runs = list(self._iter_runs(objects))
        # By character index. It is None for some of the spaces that PDFium generates.
        self.run_at: list[Run | None] = [None] * count
        for run in self.runs:
            self.run_at[run.start : run.end] = [run] * (run.end - run.start)
        self._decode_fonts()
        self._mark_mismapped_fonts()
        self._remove_hidden_characters()

    def get_glyph_box(self, index: int) -> Box:
        return convert_pdf_rect(*self.textpage.get_charbox(index))

    def get_loose_box(self, index: int) -> Box:
        return convert_pdf_rect(*self.textpage.get_charbox(index, loose=True))

    def can_be_bullet(self, index: int) -> bool:
        """Return whether the unknown glyph at `index` is an icon, or starts a line of words."""
        text, run = self._reported_text, self.run_at[index]
        if "\ue000" <= text[index] < "\uf900" or (run and run.font.is_dingbat):
            return True
        return text[index - 1 : index] in ("", "\n") and bool(_ITEM_TEXT.match(text, index + 1))

    def _read_object_addresses(self) -> list[int]:
        """Return the address of the text object of each character."""
        get_object = partial(native.get_text_object, native.get_address(self._handle))
        addresses: list[int] = []
        # An object's characters are consecutive, so both ends of a block often settle all of it.
        for start in range(0, len(self.items), OBJECT_BLOCK_SIZE):
            block = range(start, min(start + OBJECT_BLOCK_SIZE, len(self.items)))
            if (first := get_object(start)) and first == get_object(block[-1]):
                addresses += [first] * len(block)
            else:
                addresses += [first, *map(get_object, block[1:])]
        return addresses

    def _iter_runs(self, objects: dict[int, TextObject]) -> Iterator[Run]:
        get_font = cache(lambda address: Font(ctypes.cast(address, raw.FPDF_FONT)))
        start = 0
        for address, group in groupby(self._read_object_addresses()):
            end = start + len(list(group))
            if source := objects.get(address):
                yield Run(start, end, source, get_font(native.get_font(address)))
            start = end

    def _is_generated(self, index: int) -> bool:
        return bool(raw.FPDFText_IsGenerated(self._handle, index) == 1)

    def _is_unmapped(self, index: int) -> bool:
        return bool(raw.FPDFText_HasUnicodeMapError(self._handle, index) == 1)

    def _decode_fonts(self) -> None:
        text = self._reported_text
        indexes_by_font: defaultdict[Font, list[int]] = defaultdict(list)
        for run in self.runs:
            if run.font.has_custom_encoding:
                indexes_by_font[run.font] += range(run.start, run.end)
        for match in _NEEDS_DECODING.finditer(text):
            if (owner := self.run_at[match.start()]) and not owner.font.has_custom_encoding:
                indexes_by_font[owner.font].append(match.start())
        for font, indexes in indexes_by_font.items():
            font_characters = {text[index] for index in indexes}
            for index in indexes:
                character = text[index]
                if character in "\x02\ufffe" and raw.FPDFText_IsHyphen(self._handle, index):
                    self.items[index] = "-"
                elif not (character in " \r\n" and self._is_generated(index)):
                    # PDFium reports the code 0 as U+FFFE.
                    character = character.replace("\ufffe", "\0")
                    self.items[index] = font.decode(
                        character, self._is_unmapped(index), font_characters
                    )

    def _mark_mismapped_fonts(self) -> None:
        """Replace the letters and digits of a font with UNKNOWN if one is drawn as an operator."""
        indexes_by_font: defaultdict[Font, list[int]] = defaultdict(list)
        for start, end, _, font in self.runs:
            if font.can_be_mismapped:
                indexes_by_font[font] += (
                    n for n in range(start, end) if self.items[n] in _ASCII_ALPHANUMERICS
                )
        for indexes in indexes_by_font.values():
            samples = {self.items[index]: index for index in indexes}.values()
            if len(samples) <= MAX_MATH_FONT_ALPHANUMERICS and any(map(self._is_flat, samples)):
                for index in indexes:
                    self.items[index] = UNKNOWN

    def _is_flat(self, index: int) -> bool:
        box = self.get_glyph_box(index)
        is_upright = raw.FPDFText_GetCharAngle(self._handle, index) == 0
        return is_upright and 0 < box.height < MIN_LETTER_ASPECT_RATIO * box.width

    def _remove_hidden_characters(self) -> None:
        for start, end, source, _ in self.runs:
            box, clip = source.box, source.clip
            if source.hidden_regions or (
                clip and not (clip.contains(box.left, box.y) and clip.contains(box.right, box.y))
            ):
                for index in range(start, end):
                    if not self.items[index].isspace():
                        glyph = self.get_glyph_box(index)
                        if not source.is_displayed_at(glyph.x, glyph.y):
                            self.items[index] = REMOVED

    def compute_unmapped_ratio(self) -> float:
        """Return the fraction of sampled characters that their font does not map to Unicode."""
        sample = [n for n in range(0, len(self.items), 7) if self.items[n] not in " \r\n"]
        unmapped_count = sum(
            self._is_unmapped(n) and not ((run := self.run_at[n]) and run.font.has_custom_encoding)
            for n in sample
        )
        return unmapped_count / max(1, len(sample))

    def assign_glyph_codes(self) -> None:
        """Replace each glyph of each font with a unique code, ignoring its mapping."""
        fonts: dict[Font, tuple[int, dict[str, str]]] = {}
        for start, end, _, font in self.runs:
            block, glyphs = fonts.setdefault(font, (len(fonts) % MAX_FONTS, {}))
            for index in range(start, end):
                character = self._reported_text[index]
                if self._is_generated(index) or self.items[index] == REMOVED != character:
                    continue
                code = FIRST_GLYPH_CODE + block * GLYPHS_PER_FONT + len(glyphs) % GLYPHS_PER_FONT
                is_blank = self._is_blank(index)
                self.items[index] = " " if is_blank else glyphs.setdefault(character, chr(code))

    def compose(self) -> None:
        """Merge the glyphs that form one character, and replace invalid codes with UNKNOWN."""
        # One code point per index, so that match offsets are character indexes.
        text = "".join(self.items)
        self._replace_invalid_codes(text)
        for match in list(_ACCENT.finditer(text))[:MAX_ACCENTS]:
            self._combine_accent(match.start())
        for match in _OVERLAY.finditer(text):
            self._combine_overlay(match.start(), match.end() - 1)

    def _is_blank(self, index: int) -> bool:
        box = self.get_glyph_box(index)
        return min(box.width, box.height) < 0.1

    def _replace_invalid_codes(self, text: str) -> None:
        unmapped_counts: defaultdict[Font, int] = defaultdict(int)
        for match in _NEEDS_DECODING.finditer(text):
            index = match.start()
            if not (run := self.run_at[index]):
                continue
            neighbors = text[max(run.start, index - 1) : min(run.end, index + 2)]
            is_ligature = match[0] in _TEX_LIGATURES and any(map(str.islower, neighbors))
            if is_ligature and _TEX_TEXT_FONT.match(run.font.name):
                self.items[index] = _TEX_LIGATURES[match[0]]
            elif self._is_blank(index):
                self.items[index] = " "
            else:
                self.items[index] = UNKNOWN
                unmapped_counts[run.font] += match[0] < " " and self._is_unmapped(index)
        # If many codes of a font are control codes, its printable codes are no characters either.
        for font in [font for font, count in unmapped_counts.items() if count > 3]:
            indexes = [
                index
                for run in self.runs
                if run.font is font
                for index in range(run.start, run.end)
                if self.items[index] not in " \r\n"
            ]
            if unmapped_counts[font] > len(indexes) / 4:
                for index in filter(self._is_unmapped, indexes):
                    self.items[index] = UNKNOWN

    def _combine_accent(self, index: int) -> None:
        """Merge an accent into its letter. TeX draws accents separately, possibly words later."""
        items, accent = self.items, self.get_glyph_box(index)
        if items[index] not in _ACCENTS:
            return
        for letter_index in reversed(range(max(0, index - 80), min(len(items), index + 4))):
            letter = items[letter_index]
            if not letter.isalpha() or letter in _ACCENTS:
                continue
            box = self.get_loose_box(letter_index)
            if box.left < accent.x < box.right and abs(accent.y - box.y) < 0.7 * box.height:
                combined = letter.replace("ı", "i") + _ACCENTS[items[index]]
                items[letter_index], items[index] = unicodedata.normalize("NFC", combined), REMOVED
                return

    def _combine_overlay(self, first: int, last: int) -> None:
        """Merge two overlapping glyphs into a negated relation or a long arrow."""
        pair = self.items[first] + self.items[last]
        overlap = self.get_glyph_box(first).measure_horizontal_overlap(self.get_glyph_box(last))
        if pair in _COMPOSED_ARROWS and overlap > 0:
            # The second glyph keeps its box, so that the arrow has its full width.
            self.items[first : last + 1] = [_COMPOSED_ARROWS[pair]] + [JOINER] * (last - first)
        elif NEGATION in pair or ("/" in pair and overlap > 0.5 * self.get_glyph_box(first).width):
            relation = last if pair[0] in ("/", NEGATION) else first
            negated = self.items[relation].replace("|", "∣") + NEGATION
            self.items[first : last + 1] = REMOVED * (last + 1 - first)
            self.items[relation] = unicodedata.normalize("NFC", negated)
