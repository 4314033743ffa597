"""Lexes source code into lines, each with the nesting at which it starts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String, is_token_subtype

_BRACKET = re.compile(r"[(\[{]|([)\]}])")
_RETURN_TYPE = re.compile(r"[a-z][\w *&]*")


class Line(NamedTuple):
    number: int
    text: str
    # `text` without its comments, strings and surrounding whitespace.
    code: str
    # The number of open brackets and the width of the indentation.
    nesting: tuple[int, int]
    # Whether the line starts inside a string, or after the return type of a C function.
    is_continuation: bool


def iter_lines(text: str, language: str) -> Iterator[Line]:
    previous_code, is_in_function = "", False
    for line in _lex_lines(text, language):
        if language in ("c", "cpp") and _RETURN_TYPE.fullmatch(previous_code):
            line = line._replace(is_continuation=True)
        elif language == "matlab":
            # The body of a MATLAB function is often not indented.
            is_header = re.match(r"function\b", line.text) is not None
            if is_in_function and not is_header:
                line = line._replace(nesting=(line.nesting[0] + 1, line.nesting[1]))
            is_in_function |= is_header
        previous_code = line.code
        yield line


def _lex_lines(text: str, language: str) -> Iterator[Line]:
    lexer = get_lexer_by_name(language, stripnl=False)
    number, depth, start, offset, is_in_string = 1, 0, 0, 0, False
    code_parts: list[str] = []
    for token_type, value in lexer.get_tokens(text):
        is_string = is_token_subtype(token_type, String)
        is_code = not is_string and not is_token_subtype(token_type, Comment)
        *ended_parts, last_part = value.split("\n")
        for part in ended_parts:
            offset += len(part) + 1
            line = text[start : offset - 1].rstrip()
            code = "".join([*code_parts, part if is_code else ""]).strip()
            indentation = len(line[: len(line) - len(line.lstrip())].expandtabs())
            yield Line(number, line, code, (depth, indentation), is_in_string)
            for closing_bracket in _BRACKET.findall(code):
                depth = max(0, depth - 1) if closing_bracket else depth + 1
            number, start, code_parts, is_in_string = number + 1, offset, [], is_string
        offset += len(last_part)
        if is_code:
            code_parts.append(last_part)
        elif is_string and last_part and not is_in_string:
            code_parts.append('"')
