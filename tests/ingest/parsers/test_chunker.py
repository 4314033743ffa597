from hypothesis import given
from hypothesis import strategies as st

from pkb.common.text.sentences import estimate_tokens, split_text
from pkb.ingest.v1.artifacts_pb2 import Block
from pkb_ingest.chunking.chunker import (
    MAX_CHUNK_TOKENS,
    MAX_CONTEXT_TOKENS,
    build_embedding_text,
    chunk_blocks,
    estimate_min_chunk_count,
)
from pkb_ingest.parsers.common import locators


def create_block(text, role="body", path=(), locator=None, header=""):
    locator = locator or locators.create_office_locator("section", path)
    return Block(text=text, role=role, heading_path=path, locator=locator, table_header=header)


def create_pdf_block(text, page):
    return create_block(text, locator=locators.create_pdf_locator(page, (0.1, 0.1, 0.9, 0.2)))


def get_chunk_contents(*blocks):
    return [chunk.content for chunk in chunk_blocks(blocks)]


def test_split_text_handles_abbreviations_and_chinese_punctuation():
    text = "Dr. Li paid 3.50, e.g. for tea. See Fig. 2! 他说：“好。”然后走了？对"
    assert [sentence.strip() for sentence in split_text(text, 100)] == [
        *("Dr. Li paid 3.50, e.g. for tea.", "See Fig. 2!"),
        *("他说：“好。”", "然后走了？", "对"),
    ]


def test_long_paragraph_is_split_at_sentences_without_overlap():
    sentences = [f"第{n}条河流，在春天涨水。" for n in range(80)]
    sentences += [f"River {n} rises in spring, and falls again. " for n in range(80)]
    chunk_contents = get_chunk_contents(create_block("".join(sentences)))
    assert len(chunk_contents) > 4
    assert all(
        sum(text.count(sentence.strip()) for text in chunk_contents) == 1 for sentence in sentences
    )


def test_heading_of_empty_section_is_kept():
    titles = ["Empty", "Full", "Last"]
    empty, full, last = (create_block(title, "heading", [title]) for title in titles)
    assert get_chunk_contents(empty, full, create_block("Words.", path=["Full"]), last) == [
        "Empty\nFull\nWords.",
        "Last",
    ]


def test_every_chunk_of_a_table_starts_with_its_header():
    rows = [
        create_block(
            f"beetle {n} | {n}",
            "table",
            locator=locators.create_csv_locator(n, n, ["a"]),
            header="Bug | No",
        )
        for n in range(2, 202)
    ]
    chunks = list(chunk_blocks(rows))
    assert len(chunks) > 3
    for chunk in chunks:
        [evidence] = chunk.evidence
        locator = evidence.locators[0]
        numbers = range(locator.start_row, locator.end_row + 1)
        assert chunk.content.split("\n") == ["Bug | No", *(f"beetle {n} | {n}" for n in numbers)]


def test_chunk_does_not_span_slides():
    slides = [
        create_block("Words", locator=locators.create_office_locator("s", [], slide=n))
        for n in (1, 2)
    ]
    assert get_chunk_contents(*slides) == ["Words", "Words"]


def test_each_pdf_paragraph_has_its_own_evidence():
    [chunk] = chunk_blocks([create_pdf_block("One.", 1), create_pdf_block("Two.", 1)])
    assert [evidence.evidence_text for evidence in chunk.evidence] == ["One.", "Two."]


def test_chunk_spans_pages_only_for_a_continued_sentence():
    pages = [
        create_pdf_block("The tide turns", 1),
        create_pdf_block("at noon.", 2),
        create_pdf_block("Birds follow.", 3),
    ]
    assert get_chunk_contents(*pages) == ["The tide turns\nat noon.", "Birds follow."]


def test_embedding_text_contains_each_heading_once():
    path = ["Birds", "Waders"]
    first, *_, last = chunk_blocks(
        [create_block("Waders", "heading", path), create_block("They wade. " * 300, path=path)]
    )
    assert build_embedding_text(first).startswith("Birds\nWaders\nThey wade.")
    assert build_embedding_text(last).startswith("Birds / Waders\nThey wade.")


def test_embedding_text_omits_numbers_duplicate_cells_and_url_paths():
    rows = ["Rye | 1,204.5 | stored | https://example.org/lots?id=7", "Oats | (88%) | stored"]
    [table] = chunk_blocks(
        [create_block(row, "table", header="Crop | Tons | State | Link") for row in rows]
    )
    assert table.content.split("\n")[1:] == rows
    assert build_embedding_text(table) == "Crop Tons State Link\nRye stored example.org\nOats"
    [numeric_chunk] = chunk_blocks([create_block("1 | 2", "table")])
    assert build_embedding_text(numeric_chunk) == "1 | 2"


def test_embedding_text_has_the_name_of_a_column_group_once():
    header = "Crop | Tons harvested 2025 | Tons harvested 2026"
    [table] = chunk_blocks([create_block("Rye | 12 | 15", "table", header=header)])
    assert build_embedding_text(table) == "Crop Tons harvested 2025 2026\nRye"


WORDS = st.sampled_from(
    ["tide ", "潮汐", "。", ". The ", "\n", "\n\n", "31415", "，", "😀", "x" * 90]
)
TEXTS = st.lists(st.tuples(WORDS, st.integers(1, 40)), max_size=12).map(
    lambda runs: "".join(word * count for word, count in runs)
)
ROLES = st.sampled_from(["body", "heading", "code", "table", "note"])


@given(st.lists(st.builds(create_block, TEXTS, ROLES, st.lists(TEXTS, max_size=2)), max_size=6))
def test_chunks_preserve_all_text_and_fit_the_token_limit(blocks):
    chunks = list(chunk_blocks(blocks))
    evidence_texts = [evidence.evidence_text for chunk in chunks for evidence in chunk.evidence]
    assert "".join("".join(evidence_texts).split()) == "".join(
        "".join(block.text for block in blocks).split()
    )
    assert estimate_min_chunk_count(blocks) <= len(chunks)
    for chunk in chunks:
        assert all(evidence.evidence_text in chunk.content for evidence in chunk.evidence)
        assert (
            estimate_tokens(build_embedding_text(chunk))
            <= MAX_CHUNK_TOKENS + MAX_CONTEXT_TOKENS + 1
        )


@given(TEXTS, TEXTS)
def test_header_and_row_fit_the_token_limit(header, row):
    chunks = list(chunk_blocks([create_block(row, "table", header=header)] * 2))
    assert all(estimate_tokens(chunk.content) <= MAX_CHUNK_TOKENS for chunk in chunks)


@given(TEXTS)
def test_locator_of_a_split_block_covers_exactly_its_lines(text):
    text = text.strip()
    lines = text.split("\n")
    for chunk in chunk_blocks(
        [create_block(text, locator=locators.create_text_locator(1, len(lines)))]
    ):
        [locator] = chunk.evidence[0].locators
        located_lines = lines[locator.start_line - 1 : locator.end_line]
        assert chunk.content in "\n".join(located_lines)
        assert len(located_lines) == chunk.content.count("\n") + 1


def test_rows_keep_their_numbers_across_a_blank_row():
    blocks = [
        create_block(
            f"{row} | wren", "table", (), locators.create_csv_locator(row, row, []), "a | b"
        )
        for row in (2, 3, 5)
    ]
    [chunk] = chunk_blocks(blocks)
    assert (chunk.line_numbers, chunk.header_lines) == ([0, 2, 3, 5], [0])


def test_lines_keep_their_numbers_across_a_blank_line():
    [chunk] = chunk_blocks(
        [
            create_block("One.\nTwo.", locator=locators.create_text_locator(1, 2)),
            create_block("Four.", locator=locators.create_text_locator(4, 4)),
        ]
    )
    assert (chunk.line_numbers, chunk.header_lines) == ([1, 2, 4], [])


def test_sheet_name_and_header_have_no_row_number():
    locator = locators.create_office_locator(
        "sheet-1", ["Birds"], sheet="Birds", cell_range="A7:B7"
    )
    [chunk] = chunk_blocks(
        [
            create_block("Birds", "heading", ["Birds"], locator),
            create_block("1 | wren", "table", ["Birds"], locator, "Ring | Species"),
        ]
    )
    assert (chunk.line_numbers, chunk.header_lines) == ([0, 0, 7], [1])
