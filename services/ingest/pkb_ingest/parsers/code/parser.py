"""Parses source code into blocks that end between definitions, under the definitions' names."""

from collections.abc import Iterable, Iterator

from pkb.common.text.sentences import estimate_tokens
from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb_ingest.chunking.chunker import MAX_CHUNK_TOKENS, TARGET_CHUNK_TOKENS
from pkb_ingest.parsers.code import definitions
from pkb_ingest.parsers.code.languages import LANGUAGE_BY_EXTENSION
from pkb_ingest.parsers.code.lines import Line, iter_lines
from pkb_ingest.parsers.common import locators
from pkb_ingest.parsers.common.decoding import read_text
from pkb_ingest.parsers.common.slicing import Step, build_slices
from pkb_ingest.parsers.common.source import Source

_MAX_DEPTH = 4

# Consecutive lines, with the names of the definitions that enclose them.
type _Part = tuple[list[Line], list[str]]


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    text = read_text(source).removesuffix("\n")
    language = LANGUAGE_BY_EXTENSION.get(source.filename.rpartition(".")[2].lower(), "text")
    parts = _iter_parts(iter_lines(text, language), (0, 0), [], 0)
    return build_slices(_iter_steps(parts, language), text.count("\n") + 1, "lines", resume)


def _estimate_size(lines: list[Line]) -> float:
    return estimate_tokens("\n".join(line.text for line in lines))


def _iter_parts(
    lines: Iterable[Line], nesting: tuple[int, int], path: list[str], depth: int
) -> Iterator[_Part]:
    """Yield each statement at `nesting`, or its inner statements if it exceeds a chunk."""
    for statement in definitions.iter_statements(lines, nesting):
        name = definitions.find_defined_name(statement, nesting)
        # The first statement of a body is the header of the definition itself.
        statement_path = [*path, name] if name and not _is_header(statement, nesting) else path
        is_large = depth < _MAX_DEPTH and _estimate_size(statement) >= MAX_CHUNK_TOKENS - 1
        if is_large and (inner_nesting := definitions.find_inner_nesting(statement, nesting)):
            yield from _iter_parts(statement, inner_nesting, statement_path, depth + 1)
        else:
            yield statement, statement_path


def _is_header(statement: list[Line], nesting: tuple[int, int]) -> bool:
    return next(line for line in statement if line.code).nesting < nesting


def _iter_steps(parts: Iterator[_Part], language: str) -> Iterator[Step]:
    """Join the consecutive parts of one definition, as far as they fit in a chunk."""
    pending: list[Line] = []
    pending_path: list[str] = []
    pending_size = 0.0
    for lines, path in parts:
        size = _estimate_size(lines) + 1
        if path != pending_path or pending_size + size > TARGET_CHUNK_TOKENS:
            yield from _create_steps(pending, pending_path, language)
            pending, pending_path, pending_size = [], path, 0
        pending += lines
        pending_size += size
    yield from _create_steps(pending, pending_path, language)


def _create_steps(lines: list[Line], path: list[str], language: str) -> Iterator[Step]:
    if numbers := [line.number for line in lines if line.text]:
        block = Block(
            text="\n".join(line.text for line in lines).strip("\n"),
            role="code",
            heading_path=path,
            locator=locators.create_text_locator(numbers[0], numbers[-1]),
            language=language,
        )
        yield block, numbers[-1]
