"""Converts office-oxide's document tree to items. It has one section per slide."""

import base64
import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any, cast

import office_oxide
import orjson

from pkb_ingest.parsers.common import document_model
from pkb_ingest.parsers.common.document_model import EmbeddedImage, Item, Text
from pkb_ingest.parsers.common.unreadable_objects import get_placeholder

Node = dict[str, Any]

# The start of the description that the library gives an OLE object.
_OBJECT = re.compile(r"(Embedded|Linked) (?!video|sound)", re.IGNORECASE)
_HEADER_FOOTER_ROLES = ("footer", "slide_number", "date", "header", "ftr", "sldNum", "dt", "hdr")


def parse_sections(data: bytes, format_id: str) -> list[Node]:
    with closing(office_oxide.Document.from_bytes(data, cast(Any, format_id))) as document:
        return cast(list[Node], orjson.loads(document.to_ir_json())["sections"])


def iter_header_footer_texts(section: Node) -> Iterator[str]:
    for name, part in section.items():
        if name.endswith(("header", "footer")) and part:
            yield document_model.join_text(convert_elements(part["content"]))


def convert_elements(elements: list[Node]) -> Iterator[Item]:
    for element in elements:
        content = element.get("content", [])
        match element["type"]:
            case "heading":
                # The library also infers headings, and misreads an equation number "(2)" as one.
                title = join_run_texts(content)
                has_letters = any(map(str.isalpha, title))
                yield Text(title, "heading", element["level"]) if has_letters else Text(title)
            case "paragraph":
                if element.get("placeholder_role") not in _HEADER_FOOTER_ROLES:
                    bold = all(run.get("bold") for run in content if run.get("text", "").strip())
                    yield Text(join_run_texts(content), bold=bold)
            case "list":
                yield from _convert_list(element)
            case "table":
                yield from document_model.create_table_items(
                    [[*map(_convert_cell, row["cells"])] for row in element["rows"]]
                )
            case "image" if not element.get("data") and _OBJECT.match(
                element.get("alt_text") or ""
            ):
                yield Text(get_placeholder(element["alt_text"]))
            case "image":
                yield EmbeddedImage(base64.b64decode(element.get("data") or ""))
            case "code_block":
                yield Text(content, "code")
            case "footnote" | "endnote":
                yield Text(document_model.join_text(convert_elements(content)), "endnote")
            case _:
                yield from convert_elements(content)


def _convert_list(list_node: Node) -> Iterator[Item]:
    """Yield the entries of a list. Their numbers are already part of their text."""
    for entry in list_node["items"]:
        yield from convert_elements(entry["content"])
        if nested := entry.get("nested"):
            yield from _convert_list(nested)


def _convert_cell(cell: Node) -> tuple[list[Item], int, int]:
    return list(convert_elements(cell["content"])), cell["row_span"], cell["col_span"]


def join_run_texts(content: list[Node]) -> str:
    texts = ("\n" if run["type"] == "line_break" else run.get("text", "") for run in content)
    return "".join(texts).replace("\v", "\n").rstrip()
