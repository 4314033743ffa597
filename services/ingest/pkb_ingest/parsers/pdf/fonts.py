"""The style of a PDF font, and the decoding of fonts whose codes are not their characters."""

import ctypes
import re
import string
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pypdfium2.raw as raw

from pkb_ingest.parsers.common.symbols import decode_symbol

# Stands for a glyph whose character is unknown.
UNKNOWN = "\ufffd"
NEGATION = "\u0338"
# The bar of TeX's ↦, which is drawn before an arrow.
MAPS_TO_BAR = "\u22a6"

_BOLD = re.compile(r"bold|black|heavy|demi|-medi$|cmbx|sfbx|simhei|\xba\xda\xcc\xe5", re.I)
_ITALIC = re.compile(r"ital|obli|-\w*it$|cmti|sfti|cmmi", re.I)
_MONOSPACED = re.compile(
    r"courier|mono(?!type)|monl|consol|menlo|cmtt|sftt|typewriter|lettergothic|sourcecode", re.I
)
_FORCE_BOLD_FLAG, _ITALIC_FLAG = 1 << 18, 1 << 6
_SUBSET_PREFIX = re.compile(r"^[A-Z]{6}\+")

_SYMBOL_FONT = re.compile(r"(?:Symbol ?(?:MT|PS|Std)?|StandardSym\w*)(?:[-,_+].*)?", re.I)
_DINGBAT_FONT = re.compile(r"(wingdings|webdings)[ -]?([23])?", re.I)
# The Symbol font has these characters, and also uses their Latin-1 codes for other glyphs.
_AMBIGUOUS_SYMBOLS = frozenset("×÷¬®©µ·")
# For a font of unknown family: the codes of the bullets and marks that Office inserts.
_COMMON_DINGBATS = dict(zip(b"\xa7\xb7\xfc\xfe", "••✓☑", strict=True))
_PRIVATE_USE_CODES = range(0xF020, 0xF100)

_CAPITALS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_TEX_EXTENSION_FONT = re.compile(r"cmex|lmex|LMMathExtension|[tp]xex(?!a)", re.I)
# TeX's math encodings, for glyphs that the file does not map to Unicode.
_TEX_EXTENSION = dict(
    enumerate(
        "()[]⌊⌋⌈⌉{}⟨⟩|‖/\\()()[]⌊⌋⌈⌉{}⟨⟩/\\()[]⌊⌋⌈⌉{}⟨⟩/\\/\\⎛⎞⎡⎤⎣⎦⎢⎥⎧⎫⎩⎭⎨⎬⎪⏐"
        "⎝⎠⎜⎟⟨⟩⨆⨆∮∮⨀⨀⨁⨁⨂⨂∑∏∫⋃⋂⨄⋀⋁∑∏∫⋃⋂⨄⋀⋁∐∐ˆˆˆ˜˜˜[]⌊⌋⌈⌉{}√√√√√  ‖↑↓    ⇑⇓"
    )
)
_TEX_SYMBOLS = dict(
    enumerate(
        "−·×∗÷⋄±∓⊕⊖⊗⊘⊙◯∘•≍≡⊆⊇≤≥⪯⪰∼≈⊂⊃≪≫≺≻←→↑↓↔↗↘≃⇐⇒⇑⇓⇔↖↙∝"
        f"′∞∈∋△▽{NEGATION}{MAPS_TO_BAR}∀∃¬∅ℜℑ⊤⊥ℵ{_CAPITALS}∪∩⊎∧∨"
        "⊢⊣⌊⌋⌈⌉{}⟨⟩|‖↕⇕\\≀√⨿∇∫⊔⊓⊑⊒§†‡¶♣♢♡♠"
    )
)
_TEX_MATH_ITALIC = dict(
    enumerate(
        "ΓΔΘΛΞΠΣΥΦΨΩαβγδϵζηθικλμνξπρστυϕχψωεϑϖϱςφ↼↽⇀⇁  ▷◁0123456789.,</>⋆"
        f"∂{_CAPITALS}♭♮♯⌣⌢ℓ{_CAPITALS.lower()}ıȷ℘\u20d7⁀"
    )
)
_TEX_ENCODINGS: list[tuple[re.Pattern[str], Mapping[int, str]]] = [
    (_TEX_EXTENSION_FONT, _TEX_EXTENSION),
    (re.compile(r"cmb?sy|lmb?sy|LMMathSymbols|[tp]xsy$|MTSYN?$", re.I), _TEX_SYMBOLS),
    (re.compile(r"cmmi|lmmi|LMMathItalic", re.I), _TEX_MATH_ITALIC),
    (re.compile("msam", re.I), dict(zip(b"\x03\x04,.&6>X|", "□■≜≲≳⩽⩾✓⊺", strict=True))),
    (re.compile("msbm", re.I), {ord(c): c for c in _CAPITALS} | {0x2D: "∤", 0x3F: "∅"}),
]
# Letters in the layout of the Symbol font.
_GREEK_LETTERS = {ord(c): decode_symbol("symbol", ord(c)) for c in string.ascii_letters}
# For a font that has only symbols, so that any other letter or digit is a wrong mapping.
_UNKNOWN_ALPHANUMERICS = dict.fromkeys(map(ord, string.ascii_letters + string.digits), UNKNOWN)
# Publishers' font families in which text and math fonts have equally opaque names.
_PUBLISHER_FONT = re.compile("Adv|MathematicalPi|Universal")


def _create_symbol_table(reported: str, displayed: str) -> dict[int, str]:
    return _UNKNOWN_ALPHANUMERICS | dict(zip(map(ord, reported), displayed, strict=True))


# Math fonts that map their glyphs to unrelated Latin characters.
_MISMAPPED_FONTS: list[tuple[re.Pattern[str], Mapping[int, str | int]]] = [
    (re.compile("AdvP4C4E74|AdvMathSymb|TeXCMMathsSymbols"), str.maketrans("¼þðÞ½", "=+()[")),
    (re.compile("AdvP4C4E51|AdvMathExt1|TeXCMMathsItalic"), str.maketrans(":;=", ".,/")),
    (re.compile("AdvP4C4E46"), str.maketrans("PXQYRZ", "∑∑∏∏∫∫")),
    (re.compile("AdvPS?44A44B"), _create_symbol_table("CKde", "+−—–")),
    (re.compile("AdvPS?3FDD77"), _create_symbol_table("Zw", "=∼")),
    (re.compile("AdvPS?4731B1"), _create_symbol_table("!ON", "<>∞")),
    (
        re.compile("MathematicalPi-One|Universal-GreekwithMathPi"),
        _create_symbol_table("123456", "+−×÷=±"),
    ),
    (re.compile("AdvPS?3F4C13"), _GREEK_LETTERS),
    # LibreOffice draws the Symbol font with OpenSymbol, and keeps the Latin letter as the text.
    (re.compile("OpenSymbol"), _GREEK_LETTERS),
]
_MT_EXTRA_FONT = re.compile("MT.?Extra", re.I)
_MT_EXTRA = dict(zip(b"KLMOhl", "…⋯⋮⋱ℏℓ", strict=True))
# Adobe's private-use codes for old-style digits, small capitals and parts of tall delimiters.
_ADOBE_CHARACTERS = {
    **{0xF700 + ord(c): c.upper() for c in "0123456789" + _CAPITALS.lower()},
    **dict(enumerate("⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪⎮⎞⎟⎠⎤⎥⎦⎫⎬⎭", 0xF8EB)),
    **dict(enumerate("‾⏐⎯®©™", 0xF8E5)),
    **dict(enumerate("©®™", 0xF6D9)),
}


class Font:
    def __init__(self, handle: Any) -> None:
        self._handle = handle
        buffer = ctypes.create_string_buffer(256)
        raw.FPDFFont_GetBaseFontName(handle, buffer, len(buffer))
        # Type 3 fonts have no name.
        self.name = name = _SUBSET_PREFIX.sub("", buffer.value.decode("latin-1"))
        flags = max(0, raw.FPDFFont_GetFlags(handle))
        self.bold = bool(_BOLD.search(name) or flags & _FORCE_BOLD_FLAG)
        self.italic = bool(_ITALIC.search(name) or flags & _ITALIC_FLAG)
        self.monospaced = bool(_MONOSPACED.search(name)) and "CJK" not in name
        # The glyphs of TeX's extension font hang below their baseline.
        self.is_tex_extension = bool(_TEX_EXTENSION_FONT.match(name))
        self._tex_encoding = next((e for font, e in _TEX_ENCODINGS if font.match(name)), None)
        self._corrections = next((c for font, c in _MISMAPPED_FONTS if font.match(name)), None)
        self._symbol_family = _find_symbol_family(name)
        self.is_dingbat = bool(_DINGBAT_FONT.match(name))
        self.can_be_mismapped = bool(_PUBLISHER_FONT.match(name)) and not self._corrections
        self.has_custom_encoding = bool(
            self._tex_encoding or self._corrections or self._symbol_family
        )

    def decode(self, character: str, is_unmapped: bool, font_characters: set[str]) -> str:
        """Return the character that is displayed where PDFium reports `character`, or UNKNOWN.

        `font_characters` are all that PDFium reports for this font on the page.
        """
        code = ord(character)
        if code in _ADOBE_CHARACTERS:
            return _ADOBE_CHARACTERS[code]
        if self._tex_encoding:
            is_raw_code = is_unmapped or code < 0x20
            if self.is_tex_extension and character.isascii() and character.isalnum():
                is_raw_code = True
            return self._tex_encoding.get(code, UNKNOWN) if is_raw_code else character
        if self._corrections and code in self._corrections:
            return character.translate(self._corrections)
        if code in _PRIVATE_USE_CODES:
            return _decode_symbol(self._symbol_family or self._embedded_family, code)
        if not self._symbol_family or not 0x20 < code < 0x100:
            return character
        if self._symbol_family == "symbol" and character in _AMBIGUOUS_SYMBOLS:
            has_raw_codes = any(c < "\u0100" and c.isalpha() for c in font_characters - {"µ"})
            if not has_raw_codes:
                return character
        return _decode_symbol(self._symbol_family, code)

    @cached_property
    def _embedded_family(self) -> str:
        """The symbol font that the font program names. Printer drivers rename fonts to "F1"."""
        size = ctypes.c_size_t()
        raw.FPDFFont_GetFontData(self._handle, None, 0, size)
        buffer = (ctypes.c_uint8 * size.value)()
        raw.FPDFFont_GetFontData(self._handle, buffer, size.value, size)
        # The names in a TrueType font may be in UTF-16.
        program = bytes(buffer).replace(b"\0", b"")
        match = re.search(rb"Wingdings(?: [23])?|SymbolMT", program)
        return _find_symbol_family(match[0].decode()) if match else ""


def _find_symbol_family(name: str) -> str:
    if match := _DINGBAT_FONT.match(name):
        return " ".join(filter(None, match.groups())).lower()
    if _MT_EXTRA_FONT.match(name):
        return "mt extra"
    return "symbol" if _SYMBOL_FONT.fullmatch(name) else ""


def _decode_symbol(family: str, code: int) -> str:
    if code & 0xFF == 0x20:
        return " "
    if not family:
        return _COMMON_DINGBATS.get(code & 0xFF, UNKNOWN)
    if family == "mt extra":
        return _MT_EXTRA.get(code & 0xFF, UNKNOWN)
    return decode_symbol(family, code).strip() or UNKNOWN
