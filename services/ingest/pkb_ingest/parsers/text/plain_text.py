"""Parses plain text into paragraphs that keep their line breaks, under chapter headings."""

import re
from collections.abc import Iterator

from pkb.common.text.language import ends_sentence
from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb_ingest.parsers.common import locators
from pkb_ingest.parsers.common.decoding import read_text
from pkb_ingest.parsers.common.slicing import Step, build_slices
from pkb_ingest.parsers.common.source import Source

# Text without blank lines is split after this many lines, at the next sentence end.
_TARGET_BLOCK_LINES = 200
# A longer line is not hard-wrapped, so if it ends a sentence it ends a paragraph.
_MAX_WRAPPED_LINE_LENGTH = 100
_CHAPTER = re.compile(
    r"\s*(第[\d〇零一二两三四五六七八九十百千]+[章回]|(Chapter|CHAPTER) [\dIVXLC]+\.?)"
    r"([\s:：](?! *[a-z])[^。，；|]{0,60}(?<![.,;]))?"
)


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    text = read_text(source)
    lines = text.removesuffix("\n").split("\n")
    return build_slices(_iter_steps(lines), len(lines), "lines", resume)


def _iter_steps(lines: list[str]) -> Iterator[Step]:
    def create_step(start: int, end: int, role: str = "body") -> Step:
        text = "\n".join(line.rstrip() for line in lines[start:end])
        locator = locators.create_text_locator(start + 1, end)
        return Block(text=text, role=role, heading_path=path, locator=locator), end

    path: list[str] = []
    start = 0
    for end, line in enumerate(lines, 1):
        if not line.strip():
            start = end
        elif _CHAPTER.fullmatch(line.rstrip()):
            if start < end - 1:
                yield create_step(start, end - 1)
            path, start = [" ".join(line.split())], end
            yield create_step(end - 1, end, "heading")
        elif end == len(lines) or not lines[end].strip() or _should_end_block(line, end - start):
            yield create_step(start, end)
            start = end


def _should_end_block(line: str, line_count: int) -> bool:
    return line_count >= 2 * _TARGET_BLOCK_LINES or (
        (line_count >= _TARGET_BLOCK_LINES or len(line) > _MAX_WRAPPED_LINE_LENGTH)
        and ends_sentence(line)
    )
