"""Removes the whitespace that a model does not need from Markdown."""

import re

_CODE = r"(?P<code>^(?P<fence>`{3,}).*?^(?P=fence)$)"
_CODE_OR_TABLE_ROW = re.compile(rf"{_CODE}|^\|[^\n]*\|$", re.MULTILINE | re.DOTALL)
# A blank line beside a table is not matched, because it delimits the table.
_CODE_OR_BLANK_LINE = re.compile(rf"{_CODE}|(?<!\|\n)^\n(?!\|)", re.MULTILINE | re.DOTALL)
_PADDED_PIPE = re.compile(r"(?<!\\) ?\| ?")


def remove_cell_padding(markdown: str) -> str:
    return _CODE_OR_TABLE_ROW.sub(
        lambda match: match["code"] or _PADDED_PIPE.sub("|", match[0]), markdown
    )


def remove_blank_lines(markdown: str) -> str:
    """Use it only where each paragraph is one line, as on a PDF's page or a slide."""
    return _CODE_OR_BLANK_LINE.sub(r"\g<code>", markdown)
