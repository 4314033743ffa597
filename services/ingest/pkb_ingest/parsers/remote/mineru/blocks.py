"""Conversion of the pages of MinerU's middle JSON into blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pkb.ingest.v1.artifacts_pb2 import Block
from pkb.passage.v1.passage_pb2 import Locator
from pkb_ingest.parsers.common import document_model, locators
from pkb_ingest.parsers.common.layout.text_features import clean_text
from pkb_ingest.parsers.html import parser
from pkb_ingest.parsers.image.parser import ASSET_ID
from pkb_ingest.parsers.registry import FORMATS
from pkb_ingest.parsers.remote.mineru.result import FULL_PAGE_BBOX, Node

_IGNORED_TYPES = ("header", "footer", "page_number")
_GROUP_TYPES = ("list", "index", "image", "table", "chart", "code")
_ROLES = {
    "doc_title": "heading",
    "paragraph_title": "heading",
    "index": "contents",
    "ref_text": "reference",
    "page_footnote": "note",
    "code_body": "code",
    "algorithm_body": "code",
    **{f"{kind}_caption": "caption" for kind in ("image", "table", "chart", "code")},
}


@dataclass
class BlockConverter:
    """Converts pages in order. `heading_path` has the level and title of each open heading."""

    heading_path: list[tuple[int, str]] = field(default_factory=list)
    section_count: int = 0

    def convert_page(self, page: Node, page_number: int, format: str) -> Iterator[Block]:
        """Yield the blocks of `page`. `page_number` counts pages, slides or sheets from 1."""
        if FORMATS[format].parser.id in ("slides", "sheets"):
            self.heading_path = []
        for node, role, bbox in _iter_leaves(page["blocks"], "body", FULL_PAGE_BBOX):
            for block in _iter_node_blocks(node, role):
                if block.role == "heading":
                    level = node.get("level", 2)
                    self.heading_path = [
                        *(h for h in self.heading_path if h[0] < level),
                        (level, block.text[:200]),
                    ]
                    self.section_count += 1
                path = [title for _, title in self.heading_path]
                locator = self._create_locator(format, page_number, bbox, path)
                block.MergeFrom(Block(heading_path=path, locator=locator))
                yield block

    def _create_locator(
        self, format: str, page_number: int, bbox: tuple[float, ...], path: list[str]
    ) -> Locator:
        match FORMATS[format].parser.id:
            case "pdf":
                return locators.create_pdf_locator(page_number, bbox)
            case "picture":
                return locators.create_image_locator(ASSET_ID, bbox)
            case "slides":
                return locators.create_office_locator(
                    f"slide-{page_number}", path, slide=page_number
                )
            case "sheets":
                # In a workbook with several sheets, each sheet starts with its name as a title.
                sheet = path[0] if path else None
                return locators.create_office_locator(f"sheet-{page_number}", path, sheet=sheet)
        return locators.create_office_locator(f"section-{self.section_count}", path)


def _iter_leaves(
    nodes: list[Node], role: str, bbox: tuple[float, ...]
) -> Iterator[tuple[Node, str, tuple[float, ...]]]:
    """Yield the text nodes. A node without a role or bbox inherits that of its group."""
    for node in nodes:
        kind = node["type"]
        node_role = role if role == "contents" else _ROLES.get(kind, role)
        box = tuple(node.get("bbox") or bbox)
        if kind in _GROUP_TYPES:
            yield from _iter_leaves(node["content"], node_role, box)
        elif kind not in _IGNORED_TYPES:
            yield node, node_role, box


def _iter_node_blocks(node: Node, role: str) -> Iterator[Block]:
    """Yield the blocks in `node`, without heading path and locator."""
    text = _extract_text(node.get("content", ""))
    if node["type"] in ("table_body", "chart_body") and "<table" in text:
        for item in parser.parse_html_items(text):
            yield from document_model.iter_item_blocks(item)
    elif text := clean_text(text):
        yield Block(text=text, role=role)


def _extract_text(content: str | list[Node]) -> str:
    if isinstance(content, str):
        return content
    return "".join(
        f"${span['content']}$"
        if span["type"] == "equation_inline"
        else _extract_text(span["content"])
        for span in content
    )
