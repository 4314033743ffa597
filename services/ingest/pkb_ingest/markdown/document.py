"""Reads the pages and sections of a file's Markdown from its records."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from pkb.common.text.page_markers import format_page_marker
from pkb.document.v1.document_pb2 import Excerpt, Outline
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.markdown_pb2 import MarkdownDirectory, MarkdownSection, MarkdownSegment
from pkb_ingest.markdown.compaction import remove_blank_lines, remove_cell_padding
from pkb_ingest.markdown.segments import SECTION_ID_PREFIX

# In UTF-8 bytes, which approximate tokens in both English and Chinese: about 12,000 to 16,000.
MAX_EXCERPT_BYTES = 48_000

_PAGE_RANGE = re.compile(r"\s*(\d{1,9})\s*(?:([-–])\s*(\d{1,9})?\s*)?")
_SECTION_ID = re.compile(rf"{SECTION_ID_PREFIX}([1-9][0-9]{{0,8}})")
_SEGMENT_INDEX = re.compile(r"[0-9]{1,9}")


class MarkdownDocument:
    """`version` identifies the records, so that a cursor into an earlier version is rejected."""

    def __init__(
        self, filename: str, version: str, read_record: Callable[[int], bytes], record_count: int
    ) -> None:
        self._filename, self._version, self._read_record = filename, version, read_record
        self._directory = MarkdownDirectory.FromString(read_record(record_count - 1))
        self._segment_pages = list(self._directory.segment_pages)

    @property
    def page_count(self) -> int:
        return self._directory.page_count

    def read_outline(self, offset: int, limit: int) -> Outline:
        end = min(offset + limit, self._directory.section_count)
        return Outline(
            page_count=self.page_count or None,
            sections=[self._read_section(index).section for index in range(offset, end)],
            next_offset=end if end < self._directory.section_count else None,
        )

    def select_segments(self, pages: str, section_id: str) -> Sequence[int]:
        """Return the indexes of the segments in both `pages` and `section_id`, where given."""
        indexes = self._find_section(section_id) if section_id else range(len(self._segment_pages))
        if not pages.strip():
            return indexes
        page_numbers = self._parse_pages(pages)
        return [index for index in indexes if self._segment_pages[index] in page_numbers]

    def iter_text(self, indexes: Iterable[int], *, has_page_markers: bool = False) -> Iterator[str]:
        """Yield the text of each segment in `indexes`, and then the end of an open code fence."""
        previous_index, previous_page, suffix = None, 0, ""
        for index in indexes:
            segment = MarkdownSegment.FromString(self._read_record(index))
            page = self._segment_pages[index]
            marker = ""
            if has_page_markers and page != previous_page:
                marker = format_page_marker(page, self._directory.page_labels.get(page, "")) + "\n"
            if previous_index == index - 1 and not marker:
                yield segment.text
            else:
                separator = "" if previous_index is None else f"{suffix}\n"
                yield separator + marker + segment.prefix + segment.text.removeprefix("\n")
            previous_index, previous_page = index, page
            suffix = segment.suffix
            if suffix and not segment.text.endswith("\n"):
                suffix = f"\n{suffix}"
        yield suffix

    def read_excerpt(self, pages: str, section_id: str, cursor: str) -> Excerpt:
        start_index = self._parse_cursor(cursor) if cursor else 0
        excerpt = Excerpt(page_count=self.page_count or None)
        texts: list[str] = []
        byte_count = 0

        def iter_indexes() -> Iterator[int]:
            for index in self.select_segments(pages, section_id):
                if byte_count >= MAX_EXCERPT_BYTES:
                    excerpt.next_cursor = f"{self._version}-{index}"
                    return
                if index >= start_index:
                    yield index

        for text in self.iter_text(iter_indexes(), has_page_markers=True):
            texts.append(text)
            byte_count += len(text.encode())
        markdown = remove_cell_padding("".join(texts))
        excerpt.markdown = remove_blank_lines(markdown) if self.page_count else markdown
        return excerpt

    def validate_page(self, page_number: int) -> None:
        filename = self._filename
        if not self.page_count:
            raise PkbError(
                Reason.INVALID,
                "file_has_no_pages",
                t"{filename} is not divided into pages. Read all of it, or a section.",
            )
        if page_number > self.page_count:
            raise create_page_range_error(filename, self.page_count)

    def _read_section(self, index: int) -> MarkdownSection:
        return MarkdownSection.FromString(self._read_record(len(self._segment_pages) + index))

    def _find_section(self, section_id: str) -> range:
        match = _SECTION_ID.fullmatch(section_id)
        if not match or int(match[1]) > self._directory.section_count:
            filename = self._filename
            raise PkbError(
                Reason.NOT_FOUND,
                "file_section_not_found",
                t"{filename} has no such section. Its outline lists the section ids.",
            )
        section = self._read_section(int(match[1]) - 1)
        return range(section.start_index, section.end_index)

    def _parse_pages(self, pages: str) -> set[int]:
        """A range may end past the last page, but must not start there."""
        page_count = self.page_count
        page_numbers: set[int] = set()
        for part in pages.split(","):
            match = _PAGE_RANGE.fullmatch(part)
            if not match or not 1 <= int(match[1]) <= int(match[3] or match[1]):
                raise PkbError(
                    Reason.INVALID,
                    "page_range_invalid",
                    t"pages must be numbers from 1 or ascending ranges, such as 3, 3-5 or 1,4-6.",
                )
            self.validate_page(int(match[1]))
            last_page = int(match[3] or page_count) if match[2] else int(match[1])
            page_numbers.update(range(int(match[1]), min(last_page, page_count) + 1))
        return page_numbers

    def _parse_cursor(self, cursor: str) -> int:
        version, _, index = cursor.rpartition("-")
        if version != self._version or not _SEGMENT_INDEX.fullmatch(index):
            filename = self._filename
            raise PkbError(
                Reason.INVALID,
                "cursor_invalid",
                t"cursor does not belong to the current text of {filename}. Read without it.",
            )
        return int(index)


def create_page_range_error(filename: str, page_count: int) -> PkbError:
    return PkbError(
        Reason.NOT_FOUND, "file_page_out_of_range", t"{filename} ends at page {page_count}."
    )
