"""markdown-it rules that keep TeX formulas as written, since their signs are also Markdown."""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

_CODE_SPAN = re.compile(r"`[^`]*`")
_ENVIRONMENT = re.compile(r"\\begin\{([a-zA-Z]+\*?)\}")
_BLOCK_START = re.compile(r"```|~~~|#{1,6} ")
_MAX_BLOCK_LINES = 200
# As in Pandoc, a single dollar sign touches its formula, and a closing one precedes no digit.
_INLINE_FORMULA = re.compile(
    r"\$\$(?:[^$]|\$(?!\$)){1,20000}+\$\$"
    r"|\$(?![\s$])(?:[^$\\`]|\\.){1,1000}+(?<!\s)\$(?!\d)"
    r"|\\\((?:[^\\]|\\[^()]){1,1000}+\\\)",
    re.DOTALL,
)


def parse_display_formula(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse the lines of a formula as one paragraph, even if they look like a list or heading."""
    first_line = _get_line(state, start_line)
    if not (closer := _find_closer(first_line)) or state.is_code_block(start_line):
        return False
    # Only delimiters on lines of their own may enclose blank lines.
    allows_blank_lines = first_line in ("$$", "\\[") or closer.startswith("\\end")
    for last_line in range(start_line + 1, min(end_line, start_line + _MAX_BLOCK_LINES)):
        if closer in (line := _get_line(state, last_line)):
            break
        if _BLOCK_START.match(line) or not (line or allows_blank_lines):
            return False
    else:
        return False
    if not silent:
        state.line = last_line + 1
        token = state.push("inline" if closer == "$$" else "formula", "", 0)
        token.content = "\n".join(_get_line(state, n) for n in range(start_line, state.line))
        token.map, token.children = [start_line, state.line], []
    return True


def parse_inline_formula(state: StateInline, silent: bool) -> bool:
    if not (formula := _INLINE_FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("formula", "", 0).content = formula[0]
    state.pos = formula.end()
    return True


def _get_line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] : state.eMarks[number]].strip()


def _find_closer(line: str) -> str:
    """Return the delimiter that ends the formula that `line` leaves open, if any."""
    if "$$" in line:
        return "$$" * (_CODE_SPAN.sub("", line).count("$$") % 2)
    if line.startswith("\\[") and "]" not in line:
        return "\\]"
    environment = _ENVIRONMENT.match(line)
    return closer if environment and (closer := f"\\end{{{environment[1]}}}") not in line else ""
