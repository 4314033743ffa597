"""Distinguishes HTML tags in Markdown from text with angle brackets, as in `a<b and c>d`."""

import re

_START_TAG = re.compile(r"<([a-z][^\s<>/]*+)([^<>]*+)>", re.IGNORECASE)
_END_TAG = re.compile(r"</([a-z][^\s<>]*+)\s*>", re.IGNORECASE)
_FIRST_ATTRIBUTE = re.compile(
    r"\s+(?:[a-z][\w:-]*+\s*=(?!=)|(?:data|aria|v)-[a-z]|(?:allowfullscreen|alt|autoplay|border"
    r"|center|checked|class|controls|disabled|download|hidden|loop|markdown|muted|noshade|nowrap"
    r"|open|reversed|style)(?![^\s/]))",
    re.IGNORECASE | re.ASCII,
)
# Elements that are valid without attributes and without an end tag.
_STANDALONE_NAMES = frozenset(
    ("br", "hr", "wbr", "p", "li", "dd", "dt", "td", "th", "tr", "col", "colgroup")
) | {"thead", "tbody", "tfoot", "html", "body"}


def find_end_tag_names(markup: str) -> set[str]:
    return {name.lower() for name in _END_TAG.findall(markup)}


def is_start_tag(name: str, attributes: str, end_tag_names: set[str]) -> bool:
    """Return whether `<{name}{attributes}>` is a tag in a block that has `end_tag_names`."""
    if attributes.strip() == "/":
        return True
    if attributes.strip():
        return _FIRST_ATTRIBUTE.match(attributes) is not None
    # A single capital letter is a type parameter, as in `List<P>`.
    return name.lower() in end_tag_names or (name.lower() in _STANDALONE_NAMES and name != "P")


def escape_literal_brackets(markup: str) -> str:
    """Return `markup` with each `<` that starts no tag replaced by its character reference."""
    end_tag_names = find_end_tag_names(markup)

    def escape_bracket(match: re.Match[str]) -> str:
        text = _START_TAG.match(markup, match.start())
        return "<" if text and is_start_tag(text[1], text[2], end_tag_names) else "&lt;"

    return re.sub(r"<(?![!/])", escape_bracket, markup)
