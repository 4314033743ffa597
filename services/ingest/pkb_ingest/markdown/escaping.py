"""Escapes a document's text, so that a Markdown renderer displays it as text.

Only characters that would start markup are escaped, because agents pay for each backslash. List
markers and TeX formulas between dollar signs are kept: parsers emit them on purpose.
"""

import re

_INLINE_MARKUP = re.compile(
    r"(?P<formula>\$\$[^$`]+\$\$|\$(?=\S)[^$`\n]+(?<=\S)\$(?!\d))"
    r"|(?P<delimiter>\*++(?=\S)|(?<!\w)_++(?=\S)|`++)"
    r"|(?P<tag><(?=\S))"
    r"|\\(?=[!-/:-@\[-`{-~\n])|(?<=\])\(|&(?=#?\w+;)"
)
# Most text has none of these, and this search is much faster than `_INLINE_MARKUP`.
_MARKUP_CHARACTER = re.compile(r"[*_`<\\\]&]")
_TAG_OR_LINK_IN_FORMULA = re.compile(r"<(?=[^\s=])|\](?=\()")
# Group 1 holds the indentation and the list markers that precede the markup.
_BLOCK_MARKUP = re.compile(
    r"^([ \t]*+(?:(?:[-+*]|\d{1,9}[.)])[ \t]++(?=[^-*]))*+)"
    r"(?=#{1,6}(?:\s|$)|>|<[A-Za-z/!?]|~~~|```|\[[^\[\]]*+\]:|[-=_*|:][-=_*|: \t]*+$)",
    re.MULTILINE,
)
_PARAGRAPH_INDENTATION = re.compile(r"\n[ \t]*+\n\s*")
_CLOSING_HASHES = re.compile(r"(?<!\S)#++$")


def escape_paragraph(text: str) -> str:
    text = _PARAGRAPH_INDENTATION.sub("\n\n", "\n".join(text.strip().splitlines()))
    return _BLOCK_MARKUP.sub(r"\1\\", _escape_inline(text))


def escape_heading(text: str) -> str:
    return _CLOSING_HASHES.sub(r"\\\g<0>", _escape_inline(" ".join(text.split())))


def escape_cell(text: str) -> str:
    return _escape_inline(" ".join(text.split())).replace("|", r"\|")


def _escape_inline(text: str) -> str:
    if not _MARKUP_CHARACTER.search(text):
        return text
    # An opening character is markup only if a closing one follows it.
    last_offsets = {character: text.rfind(character) for character in "*_>"}

    def escape_match(match: re.Match[str]) -> str:
        markup = match[0]
        precedes_tag_end = match.start() < last_offsets[">"]
        if match.lastgroup == "formula":
            # TeX ignores the inserted spaces, whereas a backslash would change the formula.
            has_markup = precedes_tag_end or "](" in markup
            return _TAG_OR_LINK_IN_FORMULA.sub(r"\g<0> ", markup) if has_markup else markup
        if match.lastgroup == "tag" and not precedes_tag_end:
            return markup
        if match.lastgroup == "delimiter" and match.end() > last_offsets.get(markup[0], len(text)):
            return markup
        return "".join(f"\\{character}" for character in markup)

    return _INLINE_MARKUP.sub(escape_match, text)
