"""Removes comments, sets verbatim text aside and expands the document's own macros.

Every step keeps the line numbers. A removed line leaves `%`, so that it ends no paragraph.
"""

import re
from collections.abc import Container
from typing import NamedTuple

# Stands for the entry of `verbatim_texts` at the index in its argument.
VERBATIM_MACRO = "pkbverbatim"

_LEXICAL_CONSTRUCT = re.compile(
    r"\\begin\{(?P<environment>[vV]erbatim\*?|lstlisting|minted|comment|filecontents\*?)\}"
    r"(?P<options>(?:(?<!verbatim\})(?:\[[^\]]{0,500}\]|\{[\w+#]*\}))*)"
    r"(?P<body>.*?)(?:\\end\{(?P=environment)\}|\Z)"
    r"|\\(?:verb\*?|lstinline(?:\[[^\]\n]*\])?)(?P<delimiter>[^\w\s{])(?P<code>[^\n]{0,500}?)"
    r"(?P=delimiter)"
    r"|\\(?:url|path|lstinline|mintinline\{\w+\})\{(?P<argument>[^{}\n]*)\}"
    r"|(?P<link>\\href\{[^{}\n]*\})"
    r"|(?<!\\let)(?P<disabled>^[ \t]*\\iffalse\b.*?(?:\\(?:fi|else)\b|\Z))"
    r"|\\[\\%]|(?P<comment>%[^\n]*)",
    re.DOTALL | re.MULTILINE,
)
_LANGUAGE_OPTION = re.compile(r"language=\{?([\w+#]+)|\{([\w+#]+)\}\s*$")
_CONTROL_SEQUENCE = re.compile(r"\\(?:([a-zA-Z]+)|.)", re.DOTALL)
_COMMAND_DEFINITION = re.compile(
    r"\*?\s*\{?\s*\\([a-zA-Z@]+)\s*\}?\s*(?:\[(\d)\]\s*(?:\[([^\]]*)\])?|((?:#\d)*))\s*(?=\{)"
)
_DEFINING_MACROS = {
    *("newcommand", "renewcommand", "providecommand", "DeclareRobustCommand", "def", "gdef"),
    "DeclareMathOperator",
}
_OPTIONAL_ARGUMENT = re.compile(r"\[([^\[\]]*)\]")
_ARGUMENT_START = re.compile(r"(?:\s|%\n)*+(\{|\\[a-zA-Z]+|[^\s}])")
_BRACE = re.compile(r"\\.|([{}])", re.DOTALL)
_LINE_END = re.compile(r"(?<!\\)%\n[ \t]*|(\n)")
_MAX_ARGUMENT_LENGTH = 20_000
_MAX_EXPANSION_DEPTH = 10
# Macros that call each other can expand exponentially. Past this budget they stay as written.
_BASE_EXPANSION_BUDGET = 200_000
_EXPANSION_BUDGET_RATIO = 10


class VerbatimText(NamedTuple):
    text: str
    # None for text inside a paragraph.
    language: str | None = None


class _Macro(NamedTuple):
    argument_count: int
    # The default of an optional first argument.
    default: str | None
    body: str


class Preprocessor:
    def __init__(self, reserved_macros: Container[str]) -> None:
        """Definitions of `reserved_macros` are ignored: they only change the appearance."""
        self.verbatim_texts: list[VerbatimText] = []
        self._reserved_macros = reserved_macros
        self._macros: dict[str, _Macro] = {}
        self._budget = _BASE_EXPANSION_BUDGET

    def preprocess_text(self, text: str) -> str:
        self._budget += _EXPANSION_BUDGET_RATIO * len(text)
        return self._expand_macros(_LEXICAL_CONSTRUCT.sub(self._replace_construct, text), 0)

    def _replace_construct(self, match: re.Match[str]) -> str:
        padding = "%\n" * match[0].count("\n")
        if match["comment"]:
            return "%"
        if match["link"]:
            return ""
        if match["disabled"] or (match["environment"] or "").startswith(("comment", "file")):
            return padding + "%" * match.string.startswith("\n", match.end())
        if match["environment"]:
            option = _LANGUAGE_OPTION.search(match["options"])
            language = (option[1] or option[2]).lower() if option else ""
            entry = VerbatimText(
                "\n" * match["options"].count("\n") + match["body"].rstrip(), language
            )
        elif (code := match["code"] or match["argument"]) is not None:
            entry = VerbatimText(code)
        else:
            return match[0]
        self.verbatim_texts.append(entry)
        return f"\\{VERBATIM_MACRO}{{{len(self.verbatim_texts) - 1}}}{padding}"

    def _expand_macros(self, text: str, depth: int) -> str:
        parts, offset, search_offset = [], 0, 0
        while match := _CONTROL_SEQUENCE.search(text, search_offset):
            name, search_offset = match[1], match.end()
            if name in _DEFINING_MACROS:
                replacement, end = "", self._read_definition(text, match.end(), name)
            elif name in self._macros and depth < _MAX_EXPANSION_DEPTH and self._budget > 0:
                body, end = self._substitute_arguments(text, match.end(), self._macros[name])
                replacement = self._expand_macros(body, depth + 1)
            else:
                continue
            preceding_text = text[offset : match.start()]
            if replacement[:1].isalpha() and re.search(r"\\[a-zA-Z]+\Z", preceding_text[-40:]):
                preceding_text += " "
            line_count = text.count("\n", match.start(), end)
            if replacement.count("\n") != line_count:
                replacement = _join_lines(replacement) + "%\n" * line_count
            parts += [preceding_text, replacement]
            offset = search_offset = end
        return "".join([*parts, text[offset:]])

    def _read_definition(self, text: str, offset: int, defining_macro: str) -> int:
        """Record the definition at `offset`, and return its end."""
        if not (header := _COMMAND_DEFINITION.match(text, offset)):
            return offset
        body, end = self._read_argument(text, header.end())
        if defining_macro == "DeclareMathOperator":
            body = f"\\operatorname{{{body}}}"
        if header[1] not in self._reserved_macros and not re.search(r"\\[a-zA-Z]*@\w", body):
            argument_count = int(header[2] or (header[4] or "").count("#"))
            self._macros[header[1]] = _Macro(argument_count, header[3], _join_lines(body).strip())
        return end

    def _substitute_arguments(self, text: str, offset: int, macro: _Macro) -> tuple[str, int]:
        arguments = []
        if macro.default is not None:
            optional = _OPTIONAL_ARGUMENT.match(text, offset)
            arguments.append(optional[1] if optional else macro.default)
            offset = optional.end() if optional else offset
        while len(arguments) < macro.argument_count:
            argument, offset = self._read_argument(text, offset)
            arguments.append(argument)
        parts = re.split(r"(?<!\\)#([1-9])", macro.body)
        parts[1::2] = ["".join(arguments[int(it) - 1 : int(it)]) for it in parts[1::2]]
        self._budget -= sum(map(len, parts)) + 20
        return "".join(parts if self._budget > 0 else arguments), offset

    def _read_argument(self, text: str, offset: int) -> tuple[str, int]:
        """Return the group or token at `offset` and its end, or nothing if it is not closed."""
        if not (start := _ARGUMENT_START.match(text, offset)):
            return "", offset
        if start[1] != "{":
            return start[1], start.end()
        depth = 1
        for brace in _BRACE.finditer(text, start.end(), start.end() + _MAX_ARGUMENT_LENGTH):
            depth += {"{": 1, "}": -1}.get(brace[1], 0)
            if not depth:
                return text[start.end() : brace.start()], brace.end()
        return "", offset


def _join_lines(text: str) -> str:
    return _LINE_END.sub(lambda line_end: " " if line_end[1] else "", text)
