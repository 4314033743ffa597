"""Parses a LaTeX file, one window of paragraphs at a time. No other file is read."""

import logging
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial

from pylatexenc.latexwalker import LatexWalker

from pkb.ingest.v1.artifacts_pb2 import Slice
from pkb.messages import Message, create_message
from pkb_ingest.parsers.common.decoding import read_text
from pkb_ingest.parsers.common.guard import guard_source
from pkb_ingest.parsers.common.sections import LineItem, iter_line_steps
from pkb_ingest.parsers.common.slicing import build_slices
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.latex import vocabulary
from pkb_ingest.parsers.latex.converter import LatexConverter
from pkb_ingest.parsers.latex.preprocessing import Preprocessor

# Markup that has no effect on the text, and that the parser would misread or read as one window.
_LAYOUT_MARKUP = re.compile(
    r"\\begin\{(?:CJK\*?|multicols\*?)\}(?:\{\w*\})*|\\end\{(?:CJK\*?|multicols\*?)\}"
    r"|(?<=\\cmidrule)\(\w*\)"
    # The overlay specification of a beamer macro.
    r"|\\(?:only|uncover|visible|onslide)<[\d+.,| -]+>|(?<=[a-z}])<[\d+.,]*-[\d,-]*>"
    r"|(?:(?<=\\item)|(?<=\\alert))<\d+>"
)
_TITLE_MACRO = re.compile(r"\\(?:title|subtitle|author|date|institute)\b\s*(?:\[[^\]]*\]\s*)?\{")
_STRUCTURE = re.compile(r"(\\begin\b|\{)|(\\end\b|\})|\\.|(\n[ \t]*\n|\n(?=\\(?:sub)*section\b))")
_WINDOW_LENGTH = 10_000
# Past this length, a window ends at a blank line even inside an environment that is never closed.
_MAX_WINDOW_LENGTH = 300_000

# It logs each syntax error that it tolerates, with the user's text.
logging.getLogger("pylatexenc").setLevel(logging.CRITICAL)


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    text = read_text(source).removesuffix("\n")
    steps = iter_line_steps(iter_latex_items(text), _create_drawing_warning)
    with guard_source(source):
        yield from build_slices(steps, text.count("\n") + 1, "lines", resume)


def _create_drawing_warning(line: int) -> Message:
    return create_message(
        "latex_drawings_not_searchable",
        t"Text inside drawings cannot be searched. The first starts on line {line}.",
    )


def iter_latex_items(source_text: str) -> Iterator[LineItem]:
    preprocessor = Preprocessor(vocabulary.STRUCTURAL_MACROS)
    text = _extract_body(_LAYOUT_MARKUP.sub("", preprocessor.preprocess_text(source_text)))
    converter = LatexConverter(preprocessor.verbatim_texts, _has_colored_background(source_text))
    context, first_line = vocabulary.create_parser_context(), 1
    for start, end in _iter_windows(text):
        window = text[start:end]
        line_ends = [line_end.start() for line_end in re.finditer("\n", window)]
        converter.get_line = partial(_get_line, line_ends, first_line)
        nodes = LatexWalker(window, context, tolerant_parsing=True).get_latex_nodes()[0]
        yield from converter.convert_window(nodes, is_last=end == len(text))
        first_line += len(line_ends)


def _get_line(line_ends: list[int], first_line: int, offset: int) -> int:
    return first_line + bisect_left(line_ends, offset)


def _has_colored_background(text: str) -> bool:
    return re.search(r"(?:row|cell|page)color|colorbox|\{beamer\}", text) is not None


def _extract_body(text: str) -> str:
    """Return the title's macros and the `document` environment, on their original lines."""
    preamble, separator, body = text.partition(r"\begin{document}")
    if not separator:
        return text
    parts, offset = [], 0
    while macro := _TITLE_MACRO.search(preamble, offset):
        end, depth = len(preamble), 1
        for brace in re.compile(r"\\.|([{}])").finditer(preamble, macro.end()):
            if not (depth := depth + {"{": 1, "}": -1}.get(brace[1], 0)):
                end = brace.end()
                break
        parts += ["\n" * preamble.count("\n", offset, macro.start()), preamble[macro.start() : end]]
        offset = end
    parts += ["\n" * preamble.count("\n", offset), body.partition(r"\end{document}")[0]]
    return "".join(parts)


def _iter_windows(text: str) -> Iterator[tuple[int, int]]:
    """Yield ranges of `text` that end between paragraphs, outside any group or environment."""
    start = depth = 0
    for match in _STRUCTURE.finditer(text):
        if match[1] or match[2]:
            depth = depth + 1 if match[1] else max(0, depth - 1)
        elif match[3] and match.start() - start > (_MAX_WINDOW_LENGTH if depth else _WINDOW_LENGTH):
            yield start, match.start()
            start, depth = match.start(), 0
    yield start, len(text)
