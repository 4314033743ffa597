"""Parses a Jupyter notebook: its Markdown cells, its code cells and their text outputs."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb.passage.v1.passage_pb2 import Locator
from pkb_ingest.parsers.common import locators
from pkb_ingest.parsers.common.decoding import read_text, remove_surrogates
from pkb_ingest.parsers.common.document_model import Item, Text
from pkb_ingest.parsers.common.guard import guard_source
from pkb_ingest.parsers.common.heading_path import HeadingPath
from pkb_ingest.parsers.common.sections import Code, iter_section_blocks
from pkb_ingest.parsers.common.slicing import Step, build_slices
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.html.parser import parse_html_items
from pkb_ingest.parsers.text import markdown

type _Object = dict[str, Any]

_TERMINAL_ESCAPE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|[\x00\x08]")
# What a figure or widget gives as its text, such as `<Figure size 640x480 with 1 Axes>`.
_OBJECT_PLACEHOLDER = re.compile(
    r"\[?<(?:Figure|IPython\.|Axes|matplotlib\.|[\w. ]+ at 0x)[^\n]*>\]?"
)


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    text = read_text(source)
    with guard_source(source):
        notebook = json.loads(text, strict=False)
        # Format 3 groups the cells in worksheets.
        cells = [
            cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]
        ]
        steps = _iter_steps(cells, _get_language(notebook.get("metadata")))
        yield from build_slices(steps, len(cells), "entries", resume)


def _get_language(metadata: object) -> str:
    match metadata:
        case {"language_info": {"name": str(name)}} | {"kernelspec": {"language": str(name)}}:
            return re.sub(r"[^\w+#]", "", name.lower())[:30]
    return "python"


def _join_lines(value: str | list[str] | None) -> str:
    return remove_surrogates("".join(value or "")).replace("\r\n", "\n")


def _iter_steps(cells: list[_Object], language: str) -> Iterator[Step]:
    path = HeadingPath()
    for number, cell in enumerate(cells, 1):
        locator = locators.create_notebook_locator(number)
        yield from ((block, number) for block in _iter_cell_blocks(cell, language, path, locator))


def _iter_cell_blocks(
    cell: _Object, language: str, path: HeadingPath, locator: Locator
) -> Iterator[Block]:
    text = _join_lines(cell.get("source") or cell.get("input"))
    match cell.get("cell_type"):
        case "markdown":
            yield from _iter_markdown_blocks(text, path, locator)
        case "heading":
            yield from iter_section_blocks(Text(text, "heading", cell["level"]), path, locator)
        case "code":
            yield from iter_section_blocks(Code(text.rstrip(), language=language), path, locator)
        case _:
            yield from iter_section_blocks(Text(text), path, locator)
    for output in cell.get("outputs") or ():
        for item in _convert_output(output):
            if isinstance(item, Text) and item.level:
                item.role, item.level = "body", 0
            yield from iter_section_blocks(item, path, locator)


def _iter_markdown_blocks(text: str, path: HeadingPath, locator: Locator) -> Iterator[Block]:
    for output, _ in markdown.iter_steps(text, path):
        if isinstance(output, Block):
            output.locator.CopyFrom(locator)
            yield output


def _convert_output(output: _Object) -> list[Item]:
    """Return the richest text representation of `output`."""
    data = output.get("data") or {}
    if "text/latex" in data and "text/html" not in data:
        return [Text(_join_lines(data["text/latex"]))]
    if items := parse_html_items(_join_lines(data.get("text/html"))):
        return items
    if description := _join_lines(data.get("text/markdown")):
        return [Text(description)]
    text = _join_lines(data.get("text/plain") or output.get("text"))
    if "ename" in output:
        text = _join_lines(f"{output['ename']}: {output.get('evalue', '')}")
    # A progress bar overwrites its line after each carriage return.
    lines = _TERMINAL_ESCAPE.sub("", text).split("\n")
    text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines).rstrip()
    return [] if _OBJECT_PLACEHOLDER.fullmatch(text) else [Code(text, language="output")]
