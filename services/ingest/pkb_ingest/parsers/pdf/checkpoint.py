"""The state carried between pages, so that a resumed parse yields the same blocks."""

import json
from collections import Counter
from dataclasses import dataclass, field

from pkb.messages import Message
from pkb_ingest.parsers.common.layout.headings import Heading
from pkb_ingest.parsers.common.layout.structure import BlockBuilder
from pkb_ingest.parsers.pdf.page_warnings import describe_skipped_pages


@dataclass
class Checkpoint:
    parsed_page_count: int = 0
    builder: BlockBuilder = field(default_factory=BlockBuilder)
    # The signatures of the margin rows of each of the last few pages.
    margin_signatures: list[list[str]] = field(default_factory=list)
    # The `page_labels.Numbering` values of each of the last few pages.
    numberings: list[list[tuple[bool, int]]] = field(default_factory=list)
    # The signatures of the running headers and footers that have been emitted.
    running_signatures: list[str] = field(default_factory=list)
    # Whether the body of the previous page ended inside a sentence.
    is_sentence_open: bool = False
    partly_read_pages: list[int] = field(default_factory=list)
    corrupt_pages: list[int] = field(default_factory=list)
    pages_without_text: list[int] = field(default_factory=list)
    is_vision_unavailable: bool = False

    def serialize(self) -> bytes:
        return json.dumps(self, default=vars).encode()

    @classmethod
    def deserialize(cls, data: bytes) -> Checkpoint:
        if not data:
            return cls()
        fields = json.loads(data)
        builder = fields.pop("builder")
        path = [Heading(*heading) for heading in builder["heading_path"]]
        size_counts = Counter({int(size): n for size, n in builder["font_size_counts"].items()})
        return cls(builder=BlockBuilder(path, builder["table_header"], size_counts), **fields)

    def describe_warnings(self) -> list[Message]:
        return describe_skipped_pages(
            self.corrupt_pages, self.pages_without_text, self.partly_read_pages
        )
