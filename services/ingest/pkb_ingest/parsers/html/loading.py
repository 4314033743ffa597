"""Decodes and parses HTML. No linked file and no external entity is loaded."""

import email
import email.policy
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

import webencodings
from lxml import etree

from pkb_ingest.parsers.common.decoding import decode_text
from pkb_ingest.parsers.html.styles import StyleResolver

_MIME_HEADER = re.compile(rb"\s*[\w-]+:")
_DECLARED_CHARSET = re.compile(rb"<(?:meta[^<>]*charset|\?xml[^<>]*encoding)\s*=\W*([\w-]+)", re.I)
# In XHTML any element can close itself, but an HTML parser leaves `<title/>` open.
_SELF_CLOSING_TAG = re.compile(r"<(?!br\b)([a-z][\w:-]*+)((?:[^<>/]|/(?!>))*+)/>", re.IGNORECASE)

# libxml2 nests up to 2,048 elements, which unclosed tags reach. Each takes two frames to convert.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 7000))


def decode_pages(data: bytes) -> list[str]:
    """Return the text of a page, or of each page of an MHTML archive. Raise `UnicodeError`."""
    return list(map(decode_page, _split_web_archive(data)))


def _split_web_archive(data: bytes) -> list[bytes]:
    """Return the HTML parts of an MHTML archive, or `data` itself if it is a single page."""
    if not _MIME_HEADER.match(data):
        return [data]
    archive = email.message_from_bytes(data.lstrip(), policy=email.policy.default)
    parts = (part for part in archive.walk() if part.get_content_type() == "text/html")
    payloads = (part.get_payload(decode=True) for part in parts)
    return [payload for payload in payloads if isinstance(payload, bytes)] or [data]


def decode_page(data: bytes) -> str:
    """Return the text of a page, or raise `UnicodeError` if it has invalid bytes.

    A declared legacy charset decides, unless an editor has since saved the page as UTF-8.
    """
    declaration = _DECLARED_CHARSET.search(data, 0, 4096)
    encoding = webencodings.lookup(declaration[1].decode()) if declaration else None
    if encoding and not encoding.name.startswith("utf") and not _is_utf8(data):
        # Pages that declare GB2312 or GBK use all of GB18030.
        codec = "gb18030" if encoding.name == "gbk" else encoding.codec_info.name
        with suppress(UnicodeError, LookupError):
            return data.decode(codec)
    if (text := decode_text(data) if data else "") is None:
        raise UnicodeError("The page is not text in a known encoding.")
    return text


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def parse_tree(text: str) -> etree._Element | None:
    """Return the root of an HTML, XHTML or XML document, or None if it is empty."""
    if "<?xml" in text[:100] and not re.search("<html", text[:2000], re.IGNORECASE):
        xml_parser = etree.XMLParser(
            encoding="utf-8", resolve_entities=False, recover=True, huge_tree=True
        )
        return etree.fromstring(text.strip().encode(), xml_parser)
    if "/1999/xhtml" in text[:2000]:
        text = _SELF_CLOSING_TAG.sub(r"<\1\2></\1>", text)
    # libxml2 drops the content after these tags, which browsers show.
    text = re.sub(r"(?i)</(?:body|html)\s*>", "", text)
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True
    )
    root = etree.fromstring(text.encode(), parser)
    if errors := parser.error_log.filter_from_fatals():
        raise ValueError(f"The parser stopped early: {errors[0].message}")
    return root


def resolve_styles(
    root: etree._Element, read_style_sheet: Callable[[str], str] = lambda _: ""
) -> StyleResolver:
    """`read_style_sheet` returns the text of a linked style sheet by its URL."""

    def iter_style_sheets() -> Iterator[str]:
        for element in root.iter("style", "link"):
            if element.get("media") == "print" or element.xpath("ancestor::noscript"):
                continue
            if element.tag == "style":
                yield element.text or ""
            elif element.get("rel") == "stylesheet":
                yield read_style_sheet(element.get("href", ""))

    return StyleResolver(root, iter_style_sheets())
