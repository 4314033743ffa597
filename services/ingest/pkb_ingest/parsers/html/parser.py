"""Parses what web sites export as .doc or .xls: HTML, MHTML or Office 2003 XML."""

from collections.abc import Iterator

from pkb.ingest.v1.artifacts_pb2 import Slice
from pkb_ingest.parsers.common.decoding import create_encoding_error
from pkb_ingest.parsers.common.document_blocks import slice_document
from pkb_ingest.parsers.common.document_model import Item
from pkb_ingest.parsers.common.guard import guard_source
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.html import loading
from pkb_ingest.parsers.html.converter import HtmlConverter


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    with guard_source(source):
        try:
            items = parse_html_bytes(source.path.read_bytes())
        except UnicodeError:
            raise create_encoding_error(source) from None
    return slice_document(items, source, resume)


def parse_html_bytes(data: bytes) -> list[Item]:
    """Return the items of an HTML or XML file, or of every HTML part of an MHTML archive."""
    return [item for page in loading.decode_pages(data) for item in parse_html_items(page)]


def parse_html_items(text: str) -> list[Item]:
    if (root := loading.parse_tree(text)) is None:
        return []
    return list(HtmlConverter(loading.resolve_styles(root)).convert_document(root))
