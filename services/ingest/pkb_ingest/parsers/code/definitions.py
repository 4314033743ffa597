"""Finds the statements of source code by their nesting, and the names that they define."""

import re
from collections.abc import Iterable, Iterator

from pkb_ingest.parsers.code.lines import Line

# A line that continues the statement above it, although it is not indented.
_CONTINUATION = re.compile(
    r"[{)\]}.|&+:?,]|(?:end\w*|else|elif|elseif|except|finally|catch|rescue|ensure|fi|done|esac"
    r"|where|begin|contains|from(?!.* import ))\b(?!\s*[=(.]\s*\S)",
    re.IGNORECASE,
)
# A line that belongs to the statement below it: a decorator, attribute or template header.
_PREFIX = re.compile(r"@|#\[|\[[A-Z].*\]$|template\s*<[^(){}]*$")
_ACCESS_LABEL = re.compile(r"(?:public|private|protected)\s*:")
_NAME = r"([^\W\d][\w$]*(?:(?:\.|::?)~?[^\W\d]\w*)*[?!]?)"
_DEFINITIONS = [
    re.compile(pattern)
    for pattern in (
        r"(?i:create (?:or replace )?(?:table|view|function|procedure|trigger)"
        rf"(?: if not exists)?) {_NAME}",
        # MATLAB names a function's results before it.
        rf"function [\w\[\], ~]+= ?{_NAME}",
        r"(?:[\w()]+ )*?(?:def|fn|func|fun|function\*?|sub|(?i:subroutine|function))"
        rf" (?:\([^()]*\) |<[^<>]*> )?{_NAME}",
        rf"(?:\w+ )*{_NAME} ?(?:=|<-) ?(?:async )?(?:function\b|\([^()]*\)[^=()]*=>|\w+ ?=>)",
        # C, C++, Java and the like: a name with parameters, and then a body.
        rf"(?!(?:if|for|while|switch|with|return|else|do|try|catch|new|match|case|class)\b)"
        rf"[^=(){{}}]*?(?<![\w.:~])~?{_NAME}(?:<[^()]*>)? ?\([^;{{}}]*\)[^;=(){{}}]*\{{",
        r"(?:[\w()]+ )*?(?:class|struct|interface|enum|trait|module|namespace|object|record"
        rf"|protocol|extension|impl(?:<[^<>]*>)?(?: \S+ for)?|type)"
        rf"(?: class)? {_NAME}(?! \w+[;=\[])",
        r"\(define \(([^\s()]+)",
        # A signature in Haskell, and a function in OCaml.
        r"([a-z][\w']*) :: |let (?:rec )?([a-z][\w']*) [\w(][^=]*=",
    )
]
_MAX_HEADER_LINES = 8
_MAX_HEADER_LENGTH = 400
# A longer statement is cut, so that a slice never waits for the whole file.
_MAX_STATEMENT_LINES = 5000


def iter_statements(lines: Iterable[Line], nesting: tuple[int, int]) -> Iterator[list[Line]]:
    """Yield `lines` in groups that start at `nesting`, each with the comments directly above it."""
    group: list[Line] = []
    # The index of the comments and decorators that end `group`.
    prefix_index = 0
    has_code = False
    for line in lines:
        is_outer = line.nesting <= nesting and bool(line.text) and not line.is_continuation
        is_prefix = is_outer and (not line.code or _PREFIX.match(line.code))
        in_prefix = prefix_index < len(group)
        if is_outer and not is_prefix and (not _CONTINUATION.match(line.code) or not has_code):
            if prefix_index and (has_code or not group[prefix_index - 1].text):
                yield group[:prefix_index]
                group = group[prefix_index:]
            has_code, in_prefix = True, False
        elif len(group) >= _MAX_STATEMENT_LINES:
            yield group
            group, prefix_index = [], 0
        group.append(line)
        # The rest of a block comment or of a decorator's arguments is indented.
        continues_prefix = (
            in_prefix and line.text and (not line.code or line.nesting[0] > nesting[0])
        )
        if not (is_prefix or continues_prefix):
            prefix_index = len(group)
    if group:
        yield group


def find_inner_nesting(statement: list[Line], nesting: tuple[int, int]) -> tuple[int, int] | None:
    """Return the nesting of the statements in the body of `statement`, if it has one."""
    candidates = (
        line.nesting
        for line in statement
        if line.nesting > nesting
        and line.code
        and not (line.is_continuation or _CONTINUATION.match(line.code))
        and not _ACCESS_LABEL.match(line.code)
    )
    return min(candidates, default=None)


def find_defined_name(statement: list[Line], nesting: tuple[int, int]) -> str:
    """Return the name of the function or type that `statement` defines, or an empty string."""
    start = next(
        (
            index
            for index, line in enumerate(statement)
            if line.code and line.nesting <= nesting and not _PREFIX.match(line.code)
        ),
        None,
    )
    if start is None:
        return ""
    lines = statement[start : start + _MAX_HEADER_LINES]
    header = " ".join(" ".join(line.code[:_MAX_HEADER_LENGTH] for line in lines).split())
    for pattern in _DEFINITIONS:
        if match := pattern.match(header, 0, _MAX_HEADER_LENGTH):
            return next(filter(None, match.groups()))
    return ""
