"""Converts the items of a marked-up document to blocks under its headings."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pkb.ingest.v1.artifacts_pb2 import Block
from pkb.messages import Message
from pkb.passage.v1.passage_pb2 import Locator
from pkb_ingest.parsers.common import locators
from pkb_ingest.parsers.common.document_blocks import iter_item_outputs
from pkb_ingest.parsers.common.document_model import (
    EmbeddedImage,
    Item,
    Text,
    iter_item_blocks,
    join_text,
)
from pkb_ingest.parsers.common.heading_path import HeadingPath
from pkb_ingest.parsers.common.slicing import ParserOutput, Step
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.common.unreadable_objects import UNREADABLE_OBJECT


@dataclass
class Code(Text):
    role: str = "code"
    language: str = ""


class LineItem(NamedTuple):
    """An item with the first and last line of its source text."""

    item: Item
    start_line: int
    end_line: int


def iter_section_blocks(item: Item, path: HeadingPath, locator: Locator) -> Iterator[Block]:
    """Yield the blocks of `item` at `locator`. A heading is pushed onto `path` first."""
    if isinstance(item, Text) and not item.text.strip():
        return
    if isinstance(item, Text) and item.level:
        item.text = " ".join(item.text.split())
        path.push_heading(item.level, item.text)
    for block in iter_item_blocks(item):
        block.heading_path.extend(path.titles)
        block.locator.CopyFrom(locator)
        if locator.kind == "html_section":
            block.locator.section_path.extend(path.titles)
        if isinstance(item, Code):
            block.language = item.language
        yield block


def iter_html_outputs(
    item: Item, path: HeadingPath, source: Source, chapter: int | None = None
) -> Iterator[ParserOutput]:
    """Yield the blocks of an item of a web page or book, or the placeholder of an image."""
    if not isinstance(item, EmbeddedImage):
        yield from iter_section_blocks(item, path, locators.create_html_locator([], chapter))
    elif item.is_ocr_candidate:
        locator = locators.create_html_locator(path.titles, chapter)
        yield from iter_item_outputs(item, locator, source, is_scan=False)


def iter_line_steps(
    items: Iterable[LineItem], create_warning: Callable[[int], Message]
) -> Iterator[Step]:
    """Yield the blocks of `items`. `create_warning` takes the first unreadable object's line."""
    path, done, unreadable_line = HeadingPath(), 0, 0
    for item, start_line, end_line in items:
        done = max(done, end_line)
        if not unreadable_line and UNREADABLE_OBJECT in join_text([item]):
            unreadable_line = start_line
        locator = locators.create_text_locator(start_line, end_line)
        yield from ((block, done) for block in iter_section_blocks(item, path, locator))
    if unreadable_line:
        yield create_warning(unreadable_line), done
