"""Converts symbol fonts, superscripts and subscripts to Unicode text."""

import re
from typing import Literal

Script = Literal["superscript", "subscript"]

# Ranges of the Symbol font, by first code.
_SYMBOL_FONT_RANGES = {
    0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾",
    0x61: "αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
    0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵",
    0xC0: "ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓",
    0xE0: "◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪",
    0xF1: "⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭",
}
_SYMBOL_FONT = {
    code: character
    for start, run in _SYMBOL_FONT_RANGES.items()
    for code, character in enumerate(run, start)
}
# By lowercase font name, then by code.
_SYMBOL_FONTS = {
    "symbol": _SYMBOL_FONT,
    "wingdings": dict(
        zip(
            b"JKLlnopqr\x9f\xa1\xa7\xa8\xab\xd8\xdf\xe0\xe1\xe2\xe7\xe8\xf0\xf3\xfb\xfc\xfd\xfex",
            "☺😐☹●■☐☐☐☐•○▪☐★➢←→↑↓←→⇨⇔✗✓☒☑☒",
            strict=True,
        )
    ),
    "wingdings 2": dict(zip(b"OPQRST\xa3", "✗✓☒☑☒☒☐", strict=True)),
}
# Files often store a symbol font's code at this offset in the Private Use Area.
_PRIVATE_USE_OFFSET = 0xF000
_CHARACTERS = {
    **{_PRIVATE_USE_OFFSET + code: character for code, character in _SYMBOL_FONT.items()},
    0x00AD: "",  # A soft hyphen
    0x2011: "-",  # A non-breaking hyphen
}
_SPECIAL_CHARACTER = re.compile("[\u00ad\u2011\uf020-\uf0ff]")
_SCRIPT_CHARACTERS: dict[Script, dict[int, int]] = {
    "superscript": str.maketrans(
        "0123456789+-−–=()abcdefghijklmnoprstuvwxyzT ",
        "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵀ ",
    ),
    "subscript": str.maketrans(
        "0123456789+-−–=()aehijklmnoprstuvx ", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ "
    ),
}
# Ordinal suffixes and marks mean the same on the baseline.
_BASELINE_EQUIVALENT = re.compile(r"st|nd|rd|th|er|ère|ème|TM|\[[\d,\s–-]+\]|[^\w+−–-]*")


def replace_special_characters(text: str) -> str:
    """Replace the Symbol font's private-use codes, soft hyphens and non-breaking hyphens."""
    return _SPECIAL_CHARACTER.sub(lambda match: _CHARACTERS.get(ord(match[0]), match[0]), text)


def is_symbol_font(font: str) -> bool:
    return font.lower().startswith(("wingdings", "webdings")) or font.lower() == "symbol"


def decode_symbol(font: str, code: int) -> str:
    """Return the character for `code` in `font`, or a space for an unknown dingbat."""
    if code >> 8 not in (0, _PRIVATE_USE_OFFSET >> 8):
        return chr(code) if code < 0xD800 else " "
    return _SYMBOL_FONTS.get(font.lower(), {}).get(code & 0xFF, " ")


def decode_font_text(font: str, text: str) -> str:
    """Return `text` as it is displayed in `font`: "m" in the Symbol font is "μ"."""
    if not is_symbol_font(font):
        return text
    return re.sub("[!-~\xa1-\xff\uf020-\uf0ff]", lambda m: decode_symbol(font, ord(m[0])), text)


def decode_private_use_text(font: str, text: str) -> str:
    """Return `text` with only its private-use characters read in `font`."""
    return re.sub("[\uf020-\uf0ff]+", lambda match: decode_font_text(font, match[0]), text)


def format_checkbox(is_checked: bool) -> str:
    return "☑" if is_checked else "☐"


def format_script(text: str, script: Script) -> str:
    """Return a whole superscript or subscript run as plain text, so that 10³ is not read as 103.

    The result is in Unicode's script characters if each character of `text` has one, as in 2ⁿ⁻¹.
    Otherwise it has the form `^(0.5)` or `_(cat)`. Join adjacent runs before the call.
    """
    content = replace_special_characters(text.strip())
    if _BASELINE_EQUIVALENT.fullmatch(content):
        return text
    characters = _SCRIPT_CHARACTERS[script]
    if all(ord(character) in characters for character in content):
        formatted = content.translate(characters)
    else:
        formatted = f"{'^' if script == 'superscript' else '_'}({content})"
    return text.replace(text.strip(), formatted, 1)
