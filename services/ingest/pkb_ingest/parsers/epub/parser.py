"""Parses an EPUB in reading order. Its table of contents decides the chapters and their levels."""

import re
import zipfile
from collections.abc import Iterator

from pkb.errors import PkbError, Reason
from pkb.ingest.v1.artifacts_pb2 import Slice
from pkb.messages import create_message
from pkb_ingest.parsers.common.document_model import EmbeddedImage, Item, Text
from pkb_ingest.parsers.common.guard import guard_source
from pkb_ingest.parsers.common.heading_path import HeadingPath
from pkb_ingest.parsers.common.sections import iter_html_outputs
from pkb_ingest.parsers.common.slicing import Step, build_slices
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.epub.package import ContentsEntry, EpubPackage, resolve_url
from pkb_ingest.parsers.html import loading
from pkb_ingest.parsers.html.converter import AnchoredText, HtmlConverter

_CHAPTER_TITLE = re.compile(r"chapter\b|第.{1,8}[章回]", re.IGNORECASE)


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    with guard_source(source), zipfile.ZipFile(source.path) as archive:
        package = EpubPackage(archive)
        if package.is_encrypted():
            raise PkbError(
                Reason.UNREADABLE,
                "epub_drm_protected",
                t"{source.filename} is protected by DRM. Upload a copy without it.",
            )
        total = len(package.document_paths)
        yield from build_slices(_iter_steps(package, source), total, "entries", resume)


def _iter_steps(package: EpubPackage, source: Source) -> Iterator[Step]:
    path, outline = HeadingPath(), _Outline(has_contents=bool(package.contents))
    for done, document_path in enumerate(package.document_paths):
        if not package.has_member(document_path):
            warning = create_message(
                "epub_document_missing", t"The book's part {document_path} is missing."
            )
            yield warning, done
            continue
        entries = package.contents.get(document_path, {})
        items = _iter_items(package, document_path, entries)
        for item in outline.iter_document_items(items, entries):
            outputs = iter_html_outputs(item, path, source, max(outline.chapter, 1))
            yield from ((output, done) for output in outputs)


def _iter_items(
    package: EpubPackage, path: str, entries: dict[str, list[ContentsEntry]]
) -> Iterator[Item]:
    def read_resource(url: str) -> bytes:
        return package.read_member(resolve_url(path, url))

    if (root := loading.parse_tree(loading.decode_page(package.read_member(path)))) is None:
        return
    for navigation in list(root.iter("nav")):
        navigation.clear(keep_tail=True)
    styles = loading.resolve_styles(root, lambda url: read_resource(url).decode(errors="ignore"))
    yield from HtmlConverter(styles, entries, read_resource).convert_document(root)


class _Outline:
    """Counts chapters, and nests the documents' headings as the table of contents does."""

    def __init__(self, has_contents: bool) -> None:
        self.chapter = 0
        self._has_contents = has_contents
        self._chapter_depth = self._entry_depth = 1
        self._chapter_has_body = False
        # The HTML level of the heading that the last entry names, or 0 if it names none.
        self._entry_level = 0

    def iter_document_items(
        self, items: Iterator[Item], entries: dict[str, list[ContentsEntry]]
    ) -> Iterator[Item]:
        """Yield a document's `items`, with a heading for each of `entries` that has none."""
        is_first = True
        for item in items:
            if isinstance(item, EmbeddedImage):
                yield item
                continue
            anchors = [""] * is_first + list(item.anchors if isinstance(item, AnchoredText) else ())
            targeted = [entry for anchor in anchors for entry in entries.get(anchor, ())]
            heading = item if isinstance(item, Text) and item.level else None
            if targeted:
                title = _find_title(item, targeted[-1])
                for entry in targeted[: -1 if title else None]:
                    self._start_entry(entry, 0, is_first)
                    yield Text(entry.title, "heading", entry.depth)
                    is_first = False
                if title:
                    self._start_entry(targeted[-1], title.level, is_first)
                    title.role, title.level, heading = "heading", targeted[-1].depth, title
            elif is_first and not (
                self._has_contents and self.chapter and self._is_section(heading)
            ):
                # The table of contents omits this document, and it continues no chapter.
                entry = ContentsEntry("", self._chapter_depth)
                self._start_entry(entry, heading.level if heading else 0, True)
            if heading and not targeted and self._has_contents:
                heading.level = self._entry_depth + max(0, heading.level - self._entry_level)
            self._chapter_has_body |= heading is None
            is_first = False
            yield item

    def _is_section(self, heading: Text | None) -> bool:
        """Return whether a document that starts with `heading` is inside the current entry."""
        return heading is None or heading.level > self._entry_level > 0

    def _start_entry(self, entry: ContentsEntry, level: int, starts_document: bool) -> None:
        depth, is_chapter_title = entry.depth, _CHAPTER_TITLE.match(entry.title)
        # Inside a document, only its title tells a part's chapter from a chapter's section.
        if starts_document or depth <= self._chapter_depth or is_chapter_title:
            # The title page of a part joins the part's first chapter.
            self.chapter += self._chapter_has_body or not self.chapter
            self._chapter_depth, self._chapter_has_body = depth, False
        self._entry_depth, self._entry_level = depth, level


def _find_title(item: Item, entry: ContentsEntry) -> Text | None:
    """Return `item` if it is the heading of `entry`. Many books set titles as paragraphs."""
    if not isinstance(item, Text):
        return None
    is_same_text = item.text.casefold().split() == entry.title.casefold().split()
    return item if item.level or is_same_text else None
