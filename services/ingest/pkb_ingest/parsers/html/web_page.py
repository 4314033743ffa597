"""Parses a web page into the sections of its content, without its navigation."""

import base64
from collections.abc import Iterator

from lxml import etree

from pkb.ingest.v1.artifacts_pb2 import Slice
from pkb_ingest.parsers.common.decoding import create_encoding_error
from pkb_ingest.parsers.common.document_model import Item, Text
from pkb_ingest.parsers.common.guard import guard_source
from pkb_ingest.parsers.common.heading_path import HeadingPath
from pkb_ingest.parsers.common.sections import iter_html_outputs
from pkb_ingest.parsers.common.slicing import Step, build_slices
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.html import loading
from pkb_ingest.parsers.html.converter import HtmlConverter
from pkb_ingest.parsers.html.navigation import remove_navigation

_PARAGRAPH_TAGS = ("p", "li", "tr", "pre", "h1", "h2", "h3", "h4", "h5", "h6")


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    with guard_source(source):
        try:
            pages = loading.decode_pages(source.path.read_bytes())
        except UnicodeError:
            raise create_encoding_error(source) from None
        roots = [root for page in pages if (root := loading.parse_tree(page)) is not None]
        # An estimate, because the items are converted one slice at a time.
        total = sum(1 for root in roots for _ in root.iter(*_PARAGRAPH_TAGS)) or 1
        yield from build_slices(_iter_steps(roots, source), total, "paragraphs", resume)


def _iter_steps(roots: list[etree._Element], source: Source) -> Iterator[Step]:
    path, done = HeadingPath(), 0
    for root in roots:
        for item in _iter_items(root):
            for output in iter_html_outputs(item, path, source):
                done += 1
                yield output, done


def _iter_items(root: etree._Element) -> Iterator[Item]:
    remove_navigation(root)
    converter = HtmlConverter(loading.resolve_styles(root), read_image=_decode_data_url)
    title = root.findtext("head/title", "") if root.find(".//h1") is None else ""
    for item in converter.convert_document(root):
        # A page that only a script fills has no text, so its title is not yielded alone.
        if title and not (isinstance(item, Text) and item.level and item.text == title.strip()):
            yield Text(title, "heading", 1)
        title = ""
        yield item


def _decode_data_url(url: str) -> bytes:
    """Return the image that `url` embeds, or nothing for a link."""
    header, _, payload = url.partition(";base64,")
    try:
        return base64.b64decode(payload) if header.startswith("data:image/") else b""
    except ValueError:
        return b""
