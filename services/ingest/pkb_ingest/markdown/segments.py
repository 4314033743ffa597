"""Divides a document's Markdown into segments and sections, so that a part is read by seeking."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from pkb.document.v1.document_pb2 import Section
from pkb.ingest.v1.artifacts_pb2 import Block
from pkb.ingest.v1.markdown_pb2 import MarkdownDirectory, MarkdownSection, MarkdownSegment
from pkb_ingest.markdown.rendering import Fragment, get_heading_level, iter_fragments

MAX_SEGMENT_LENGTH = 4000
SECTION_ID_PREFIX = "s"


def iter_markdown_records(blocks: Iterable[Block], page_count: int) -> Iterator[bytes]:
    """Yield the serialized messages of markdown.proto. `page_count` is 0 if it is unknown."""
    outline = _OutlineBuilder()
    pages: list[int] = []
    page_labels: dict[int, str] = {}
    fragments: list[Fragment] = []
    length = 0
    for whole_fragment in iter_fragments(blocks):
        block = whole_fragment.block
        previous_page = pages[-1] if pages else 0
        page = block.locator.page or block.locator.slide or previous_page
        if block.locator.page_label:
            page_labels[page] = block.locator.page_label
        is_boundary = outline.add_block(block, len(pages)) or page != previous_page
        for fragment in _split_fragment(whole_fragment):
            if is_boundary or not fragments or length + len(fragment.text) > MAX_SEGMENT_LENGTH:
                yield from _serialize_segment(fragments)
                fragments, length, is_boundary = [], 0, False
                pages.append(page)
            fragments.append(fragment)
            length += len(fragment.text)
    yield from _serialize_segment(fragments)
    outline.close_sections(0, len(pages))
    yield from (section.SerializeToString(deterministic=True) for section in outline.sections)
    yield MarkdownDirectory(
        segment_pages=pages,
        section_count=len(outline.sections),
        page_count=max([page_count, *pages]),
        page_labels=page_labels,
    ).SerializeToString(deterministic=True)


def _serialize_segment(fragments: list[Fragment]) -> Iterator[bytes]:
    if fragments:
        first, last = fragments[0], fragments[-1]
        yield MarkdownSegment(
            text="".join(fragment.text for fragment in fragments),
            prefix=first.prefix if first.continues_previous else "",
            suffix=last.suffix if last.continues_in_next else "",
        ).SerializeToString()


def _split_fragment(fragment: Fragment) -> Iterator[Fragment]:
    """Yield parts of at most MAX_SEGMENT_LENGTH, cut after a line or a word if possible."""
    text, start = fragment.text, 0
    while len(text) - start > MAX_SEGMENT_LENGTH:
        limit = start + MAX_SEGMENT_LENGTH
        ends = (text.rfind(boundary, start + 1000, limit - 100) + 1 for boundary in "\n。 ")
        end = next(filter(None, ends), limit - 100)
        yield fragment._replace(text=text[start:end], continues_in_next=True)
        fragment, start = fragment._replace(continues_previous=True), end
    yield fragment._replace(text=text[start:]) if start else fragment


class _OutlineBuilder:
    """Derives sections from heading paths, because source code and JSON have no heading blocks."""

    def __init__(self) -> None:
        self.sections: list[MarkdownSection] = []
        self._open_sections: list[MarkdownSection] = []
        # Whether the last block opened a section ahead of its heading, as a label above one does.
        self._is_heading_pending = False

    def add_block(self, block: Block, segment_index: int) -> bool:
        """Return whether a section starts or ends before `block`, which then starts a segment."""
        path = list(block.heading_path)
        titles = [entry.section.title for entry in self._open_sections]
        is_heading_pending, self._is_heading_pending = self._is_heading_pending, False
        if block.role == "heading":
            path = path[: get_heading_level(block)] or [block.text]
            if is_heading_pending and path == titles:
                return False
            titles = titles[: len(path) - 1]
        elif path == titles or (block.role == "note" and not path):
            return False
        pairs = zip(path, titles, strict=False)
        common_depth = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        self.close_sections(common_depth, segment_index)
        self._is_heading_pending = block.role != "heading" and common_depth < len(path)
        for level, title in enumerate(path[common_depth:], common_depth + 1):
            section_id = f"{SECTION_ID_PREFIX}{len(self.sections) + 1}"
            section = Section(id=section_id, title=title, level=level, location=block.locator)
            self.sections.append(MarkdownSection(section=section, start_index=segment_index))
            self._open_sections.append(self.sections[-1])
        return True

    def close_sections(self, depth: int, end_index: int) -> None:
        while len(self._open_sections) > depth:
            self._open_sections.pop().end_index = end_index
