"""A file's Markdown is stored with its chunks, and is read by page, section or cursor."""

import random

import pytest

from pkb.errors import PkbError
from pkb.ingest.v1.artifacts_pb2 import Block
from pkb.passage.v1.passage_pb2 import Locator
from pkb_ingest.artifacts.checksum import add_checksum
from pkb_ingest.artifacts.chunks import (
    ChunkSetReader,
    encode_record,
    read_valid_digests,
    write_chunks,
)
from pkb_ingest.chunking.chunker import chunk_blocks
from pkb_ingest.markdown.document import MAX_EXCERPT_BYTES, MarkdownDocument
from pkb_ingest.markdown.reconstruction import reconstruct_blocks
from pkb_ingest.markdown.rendering import render_markdown
from pkb_ingest.markdown.segments import iter_markdown_records
from pkb_ingest.markdown.storage import open_markdown


def create_block(page, path, text=None, role="body", **fields):
    locator = Locator(kind="pdf_region", page=page, bbox=[0, 0, 1, 1])
    text, role = (path[-1], "heading") if text is None else (text, role)
    return Block(text=text, role=role, heading_path=path, locator=locator, **fields)


def create_row(page, *cells, **fields):
    path, text = ["Bees", "Yield"], " | ".join(cells)
    return create_block(page, path, text, "table", cells=cells, table_header="Year | kg", **fields)


def create_code(start_line, path, text):
    end_line = start_line + text.count("\n")
    locator = Locator(kind="text_lines", start_line=start_line, end_line=end_line)
    return Block(text=text, role="code", language="python", heading_path=path, locator=locator)


BLOCKS = [
    create_block(1, ["Bees"]),
    create_block(1, ["Bees"], "Workers live six weeks."),
    create_block(1, ["Bees", "Yield"]),
    create_row(1, "2025", "31", header_cells=["Year", "kg"]),
    create_row(2, "2026", "28"),
    create_block(4, ["Wasps"]),
    create_block(4, ["Wasps"], "They make no honey."),
]


def open_document(blocks, page_count=0):
    records = list(iter_markdown_records(blocks, page_count))
    return MarkdownDocument("bees.pdf", "v1", records.__getitem__, len(records))


def read_part(document, pages="", section=""):
    return "".join(document.iter_text(document.select_segments(pages, section)))


def test_outline_lists_sections_with_levels_and_pages():
    outline = open_document(BLOCKS, page_count=5).read_outline(0, 10)
    assert outline.page_count == 5
    assert [(s.id, s.title, s.level, s.location.page) for s in outline.sections] == [
        ("s1", "Bees", 1, 1),
        ("s2", "Yield", 2, 1),
        ("s3", "Wasps", 1, 4),
    ]
    assert open_document(BLOCKS).read_outline(1, 1).next_offset == 2


def test_section_includes_its_subsections_and_page_repeats_the_table_header():
    document = open_document(BLOCKS, page_count=5)
    assert read_part(document) == render_markdown(BLOCKS)
    assert read_part(document, section="s1") == render_markdown(BLOCKS[:5])
    assert read_part(document, "2") == "| Year | kg |\n|---|---|\n| 2026 | 28 |\n"
    assert read_part(document, "3-99") == "# Wasps\n\nThey make no honey.\n"
    assert read_part(document, "1, 2,4-") == render_markdown(BLOCKS)
    assert read_part(document, "5") == ""


@pytest.mark.parametrize(
    ("pages", "section", "error_code"),
    [
        ("6", "", "file_page_out_of_range"),
        ("0", "", "page_range_invalid"),
        ("3-2", "", "page_range_invalid"),
        ("two", "", "page_range_invalid"),
        ("", "s4", "file_section_not_found"),
        ("", "Bees", "file_section_not_found"),
    ],
)
def test_invalid_part_is_rejected_with_its_cause(pages, section, error_code):
    with pytest.raises(PkbError) as raised:
        open_document(BLOCKS, page_count=5).select_segments(pages, section)
    assert raised.value.error_code == error_code


def test_source_file_is_one_fence_with_a_section_for_each_definition():
    blocks = [
        create_code(1, [], "import os"),
        create_code(4, ["Stack"], "class Stack:"),
        create_code(5, ["Stack", "push"], "    def push(self): ..."),
        create_code(7, [], "main()"),
    ]
    document = open_document(blocks)
    assert read_part(document) == (
        "```python\nimport os\n\n\nclass Stack:\n    def push(self): ...\n\nmain()\n```\n"
    )
    assert read_part(document, section="s2") == "```python\n    def push(self): ...\n\n```\n"


def test_excerpts_cover_a_long_document_once_and_mark_its_pages():
    generator = random.Random(0)
    words = iter(range(1_000_000))
    texts = [
        " ".join(f"w{next(words)}" for _ in range(generator.choice([5, 300, 9000])))
        for _ in range(12)
    ]
    document = open_document([create_block(n, [], text) for n, text in enumerate(texts, 1)])
    excerpts = [document.read_excerpt("", "", "")]
    while excerpts[-1].next_cursor:
        excerpts.append(document.read_excerpt("", "", excerpts[-1].next_cursor))
    assert len(excerpts) > 2
    assert all(excerpt.markdown.startswith("[p.") for excerpt in excerpts)
    assert max(len(excerpt.markdown) for excerpt in excerpts) < MAX_EXCERPT_BYTES + 4100
    actual_words = [word for e in excerpts for word in e.markdown.split() if word[0] == "w"]
    assert actual_words == " ".join(texts).split()
    with pytest.raises(PkbError, match="current text"):
        document.read_excerpt("", "", "v0-3")


def test_excerpt_of_pages_drops_optional_whitespace_except_in_code():
    blocks = [
        *BLOCKS,
        create_block(4, ["Wasps"], "a\n\n| b |", "code"),
        create_block(5, [], "End."),
    ]
    assert open_document(blocks).read_excerpt("", "", "").markdown == (
        "[p.1]\n# Bees\nWorkers live six weeks.\n## Yield\n\n"
        "|Year|kg|\n|---|---|\n|2025|31|\n\n"
        "[p.2]\n|Year|kg|\n|---|---|\n|2026|28|\n\n"
        "[p.4]\n# Wasps\nThey make no honey.\n```\na\n\n| b |\n```\n[p.5]\nEnd.\n"
    )


def test_page_is_read_without_the_records_of_other_pages():
    records = list(iter_markdown_records([create_block(n, [f"T{n}"]) for n in range(1, 501)], 500))
    read_indexes = []

    def read_record(index):
        read_indexes.append(index)
        return records[index]

    assert read_part(MarkdownDocument("a.pdf", "v1", read_record, len(records)), "9") == "# T9\n"
    assert read_indexes == [len(records) - 1, 8]


def test_chunks_without_markdown_give_the_same_headings_and_tables():
    blocks = [*BLOCKS[:4], create_row(1, "2026", "28"), *BLOCKS[5:]]
    assert render_markdown(reconstruct_blocks(chunk_blocks(blocks))) == render_markdown(blocks)


def test_chunk_set_without_markdown_is_served_by_page(tmp_path):
    records = [encode_record(chunk) for chunk in chunk_blocks(BLOCKS)]
    with ChunkSetReader(tmp_path, write_chunks(tmp_path, records), len(records)) as chunks:
        document = open_markdown("bees.pdf", "id", chunks)
        assert (document.page_count, read_part(document, "4")) == (4, render_markdown(BLOCKS[5:]))


def test_corrupt_or_truncated_markdown_invalidates_the_chunk_set(tmp_path):
    records = [encode_record(chunk) for chunk in chunk_blocks(BLOCKS)]
    chunk_set_id = write_chunks(tmp_path, records)
    markdown_records = [add_checksum(record) for record in iter_markdown_records(BLOCKS, 5)]
    assert write_chunks(tmp_path, records, markdown_records) == chunk_set_id
    assert read_valid_digests(tmp_path, chunk_set_id, len(records))
    (path,) = tmp_path.iterdir()
    data = path.read_bytes()
    for invalid_data in (
        data.replace(b"# Wasps", b"# Wisps"),
        data[: -sum(map(len, markdown_records))],
    ):
        path.write_bytes(invalid_data)
        assert read_valid_digests(tmp_path, chunk_set_id, len(records)) is None


def test_page_marker_names_the_printed_page_number():
    blocks = [create_block(page, [], "Text.") for page in (1, 2)]
    blocks[1].locator.page_label = "iv"
    records = list(iter_markdown_records(blocks, 2))
    document = MarkdownDocument("a.pdf", "1", records.__getitem__, len(records))
    assert document.read_excerpt("", "", "").markdown == "[p.1]\nText.\n[p.2, printed iv]\nText.\n"
