"""Converts the Word fields that store no result: equations, symbols and form controls."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pkb_ingest.parsers.common.runs import PLAIN, Run, RunFormat
from pkb_ingest.parsers.common.symbols import decode_symbol, format_script

_EQUATION = re.compile(r"\s*eq\b(.*)", re.IGNORECASE | re.DOTALL)
_SYMBOL = re.compile(r"\s*symbol\s+(\d{1,5}|0x[\da-f]{1,4})\b", re.IGNORECASE)
_SYMBOL_FONT = re.compile(r'\\f\s*(?:"([^"]*)"|(\w+))')
_RUBY = re.compile(r"\\o(?:\\a[dclr])?\(\\s\\up ?\d+\([^()]*\)[,;]([^\\]*)\)\s*$", re.IGNORECASE)
# A switch with its options and opening parenthesis, an escaped character, or other text.
_TOKEN = re.compile(
    r"(?P<switch>(?:\\[lrb]c\\.|\\[a-z]++ ?-?\d*+ ?){1,12}+)\("
    r"|\\(?P<escaped>[,;()\\])|[^\\(),;]+|.",
    re.IGNORECASE | re.DOTALL,
)
_BRACKET_OPTION = re.compile(r"\\([lrb])c\\(.)")
_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_SIMPLE_TERM = re.compile(r"√?(\d+(\.\d+)?|[^\W\d])[⁰¹²³⁴-⁹₀-₉]*|\([^()]*\)")
_SYNTAX = re.compile(r"""(\b(?:eq|symbol\b.*)\b|\\[a-z]+ ?\d*|[\\(),;])""", re.IGNORECASE)
_MAX_DEPTH = 50


@dataclass
class _Call:
    # Empty for plain parentheses.
    switch: str
    arguments: list[list[str]] = field(default_factory=lambda: [[]])


def get_selected_entry(entries: Sequence[str], index: int) -> str:
    return entries[index] if 0 <= index < len(entries) else ""


def convert_field(code: str) -> str | None:
    """Return the text of an EQ or SYMBOL field, or None for any other `code`."""
    if equation := _EQUATION.match(code):
        # Word also uses an EQ field for pinyin.
        ruby = _RUBY.search(code) if "hps" in code else None
        return ruby[1] if ruby else _convert_equation(equation[1].strip())
    if symbol := _SYMBOL.match(code):
        font = _SYMBOL_FONT.search(code)
        number = int(symbol[1], 16 if "x" in symbol[1].lower() else 10)
        return decode_symbol((font[1] or font[2] or "") if font else "Symbol", number)
    return None


def _convert_equation(code: str) -> str:
    stack = [_Call("")]
    for token in _TOKEN.finditer(code):
        call = stack[-1]
        if (token["switch"] or token[0] == "(") and len(stack) < _MAX_DEPTH:
            stack.append(_Call((token["switch"] or "").lower()))
        elif token[0] == ")" and len(stack) > 1:
            stack.pop()
            stack[-1].arguments[-1].append(_format_call(call))
        elif token[0] in (",", ";") and call.switch:
            call.arguments.append([])
        else:
            call.arguments[-1].append(token["escaped"] or token[0])
    return "".join([*stack[0].arguments[0], *map(_format_call, stack[1:])])


def _format_call(call: _Call) -> str:
    arguments = ["".join(parts).strip() for parts in call.arguments]
    text = ", ".join(filter(None, arguments))
    match call.switch[1:2], arguments:
        case "", _:
            return f"({text})"
        case "f", [numerator, denominator]:
            # The space keeps the parts of a mixed number apart.
            return f" {_group_term(numerator)}/{_group_term(denominator)}"
        case "r", [*degree, radicand]:
            return f"{format_script(''.join(degree), 'superscript')}√{_group_term(radicand)}"
        case "s", [_] if "\\up" in call.switch or "\\do" in call.switch:
            return format_script(text, "superscript" if "\\up" in call.switch else "subscript")
        case "s", [upper, lower]:
            return format_script(lower, "subscript") + format_script(upper, "superscript")
        case "i", [lower, upper, operand]:
            operator = "∑" if "\\su" in call.switch else "∏" if "\\pr" in call.switch else "∫"
            limits = format_script(lower, "subscript") + format_script(upper, "superscript")
            return f"{operator}{limits} {operand}"
        case "b", _:
            brackets = dict(_BRACKET_OPTION.findall(call.switch)) or {"b": "("}
            left = brackets.get("l", brackets.get("b", ""))
            right = _CLOSING_BRACKETS.get(left, left) if "b" in brackets else brackets.get("r", "")
            return f"{left}{text}{right}".strip()
        case "x", _ if "\\to" in call.switch:
            return f"\\overline{{{text}}}"
        case "o", _:
            return "".join(arguments)
    return text


def _group_term(term: str) -> str:
    return term if _SIMPLE_TERM.fullmatch(term) else f"({term})"


def create_code_runs(text: str, run_format: RunFormat) -> list[Run]:
    """Return the runs of a part of a field code, in which only operands keep `run_format`."""
    operand_format = run_format._replace(is_hidden=False, is_struck=False)
    return [
        (part, PLAIN if index % 2 else operand_format)
        for index, part in enumerate(_SYNTAX.split(text))
    ]
