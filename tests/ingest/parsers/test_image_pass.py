"""The image pass, run step by step in this process."""

import base64
import io

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pptx import Presentation

from pkb.common.filesystem import compute_sha256
from pkb.ingest.v1.artifacts_pb2 import Block
from pkb_ingest.artifacts.checkpoints import CheckpointStore
from pkb_ingest.artifacts.chunks import ChunkSetReader
from pkb_ingest.chunking.chunker import chunk_blocks
from pkb_ingest.chunking.image_chunks import chunk_blocks_and_images, get_last_page
from pkb_ingest.markdown.rendering import render_markdown
from pkb_ingest.parsers import runner
from pkb_ingest.parsers.common.locators import create_pdf_locator
from pkb_ingest.parsers.image import parser as image_parser
from pkb_ingest.pipeline.image_pass import recognize_images
from pkb_ingest.pipeline.parse_steps import run_parse_step
from testkit.samples.illustrated import PROSE, create_illustrated_pdf
from testkit.samples.images import create_text_image_file, render_text_image
from testkit.samples.packages import create_epub, create_opendocument
from testkit.samples.pdfs import draw_image, draw_paragraphs, draw_pdf


@pytest.fixture
def run_steps(tmp_path):
    """Return a function that yields the steps of one run of a job."""
    checkpoints = CheckpointStore(tmp_path / "artifacts", "fingerprint")
    checkpoints.directory.mkdir()

    def generate_steps(source, recognizes_images):
        sha256, step = compute_sha256(source.path), None
        while not (step and step.chunk_set_id):
            count = step.checkpoint_count if step else None
            yield (step := run_parse_step(source, sha256, checkpoints, count, recognizes_images))

    return generate_steps


@pytest.fixture
def run_pass(run_steps, tmp_path):
    """Return a function that returns a run's last step and its chunks."""

    def run_to_end(source, recognizes_images):
        *_, step = run_steps(source, recognizes_images)
        with ChunkSetReader(tmp_path / "artifacts", step.chunk_set_id, step.chunk_count) as chunks:
            return step, [chunks[ordinal] for ordinal in range(len(chunks))]

    return run_to_end


def create_image(text):
    return io.BytesIO(create_text_image_file([text], "png"))


def serialize_document(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def create_docx():
    document = docx.Document()
    for heading in ("Harbour", "Timetable", "Fares"):
        document.add_heading(heading, 1)
        document.add_paragraph(PROSE)
        if heading != "Harbour":
            document.add_picture(create_image("The ferry leaves at dawn"))
    return serialize_document(document)


def create_pptx():
    presentation = Presentation()
    for heading in ("Harbour", "Timetable", "Fares"):
        slide = presentation.slides.add_slide(presentation.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = heading, PROSE
        slide.shapes.add_picture(create_image("Acme Shipping"), 0, 0)
        if heading != "Harbour":
            slide.shapes.add_picture(create_image("The ferry leaves at dawn"), 0, 0)
    return serialize_document(presentation)


def create_pdf():
    text = "The ferry leaves at dawn"
    return create_illustrated_pdf({"Harbour": None, "Timetable": text, "Fares": text})


@pytest.mark.parametrize(
    ("name", "create_content", "page"),
    [("a.pdf", create_pdf, 2), ("a.docx", create_docx, 0), ("a.pptx", create_pptx, 2)],
)
def test_image_is_recognized_once_under_its_heading_and_changes_no_other_chunk(
    make_source, run_pass, name, create_content, page
):
    source = make_source(name, create_content())
    first_step, first_chunks = run_pass(source, False)
    assert (first_step.pending_image_count, first_step.warnings) == (1, [])
    step, chunks = run_pass(source, True)
    assert step.pending_image_count == 0
    image_chunk = chunks.pop(2)
    assert chunks == first_chunks
    assert (image_chunk.content, image_chunk.role) == ("The ferry leaves at dawn", "image")
    assert (list(image_chunk.section_path), get_last_page(image_chunk)) == (["Timetable"], page)


def test_interrupted_pass_repeats_neither_the_parser_nor_a_recognized_image(
    make_source, run_steps, run_pass, monkeypatch
):
    source = make_source("a.pdf", create_illustrated_pdf({"One": "a", "Two": "b", "Three": "c"}))
    assert run_pass(source, False)[0].pending_image_count == 3
    texts = iter(["first image", "second image", "third image"])
    monkeypatch.setattr(image_parser, "recognize_blocks", lambda *_: [Block(text=next(texts))])
    monkeypatch.delattr(runner, "parse_source")
    step = next(run_steps(source, True))
    assert (step.done, step.total, step.unit) == (1, 3, "images")
    _, chunks = run_pass(source, True)
    assert [(chunk.section_path[-1], chunk.content) for chunk in chunks[1::2]] == [
        ("One", "first image"),
        ("Two", "second image"),
        ("Three", "third image"),
    ]


def test_image_on_rotated_page_is_read_without_the_text_that_is_typed_on_it(make_source, run_pass):
    def draw_page(canvas):
        canvas.setPageRotation(180)
        draw_image(canvas, render_text_image(["The ferry leaves at dawn", " ", " "]), 72, 400, 400)
        draw_paragraphs(canvas, [PROSE])
        draw_paragraphs(canvas, ["Typed label"], left=100, top=480)

    _, chunks = run_pass(make_source("a.pdf", draw_pdf(draw_page)), True)
    assert [chunk.content for chunk in chunks if chunk.role == "image"] == [
        "The ferry leaves at dawn"
    ]


def recognize_rows(*_):
    header = {"table_header": "Port | Fare", "role": "table"}
    return [
        Block(text="Dover | 12", cells=["Dover", "12"], header_cells=["Port", "Fare"], **header),
        Block(text="Hull | 30", cells=["Hull", "30"], **header),
    ]


@pytest.mark.parametrize(
    ("name", "create_content"), [("a.docx", create_docx), ("a.pptx", create_pptx)]
)
def test_embedded_image_of_a_table_keeps_its_cells(make_source, monkeypatch, name, create_content):
    monkeypatch.setattr(image_parser, "recognize_blocks", recognize_rows)
    source = make_source(name, create_content())
    blocks = [block for current in runner.parse_source(source) for block in current.blocks]
    [result] = recognize_images(source, [block for block in blocks if block.image_id][-1:])
    assert [(block.role, block.heading_path, block.cells) for block in result.blocks] == [
        ("image", ["Fares"], ["Dover", "12"]),
        ("image", ["Fares"], ["Hull", "30"]),
    ]


def test_scanned_table_in_a_word_file_keeps_its_cells(parse_blocks, monkeypatch):
    monkeypatch.setattr(image_parser, "recognize_blocks", recognize_rows)
    document = docx.Document()
    document.add_picture(create_image("The ferry leaves at dawn"))
    assert render_markdown(parse_blocks("a.docx", serialize_document(document))) == (
        "| Port | Fare |\n|---|---|\n| Dover | 12 |\n| Hull | 30 |\n"
    )


def test_image_of_a_table_keeps_its_cells_and_shares_one_chunk(make_source, run_pass, monkeypatch):
    monkeypatch.setattr(image_parser, "recognize_blocks", recognize_rows)
    source = make_source("a.pdf", create_illustrated_pdf({"One": None, "Two": None, "Fares": "a"}))
    [chunk] = [chunk for chunk in run_pass(source, True)[1] if chunk.role == "image"]
    assert chunk.content == "Port | Fare\nDover | 12\nHull | 30"
    assert list(chunk.section_path) == ["Fares"]
    [result] = recognize_images(
        source, [Block(image_id="1", locator=chunk.evidence[0].locators[0])]
    )
    assert render_markdown(result.blocks) == (
        "| Port | Fare |\n|---|---|\n| Dover | 12 |\n| Hull | 30 |\n"
    )


def test_image_above_the_pixel_limit_gives_a_warning_and_no_chunk(make_source, run_pass):
    step, chunks = run_pass(make_source("a.docx", create_docx(), max_pixels=1000), True)
    assert [warning.code for warning in step.warnings] == ["embedded_image_too_large"]
    assert [chunk.role for chunk in chunks] == ["body"] * 3


def test_markdown_images_are_listed_with_their_sections(make_source, run_pass):
    markdown = (
        "![before](0.png)\n\n# A\n\n![](<img/1 a.png> 'title') `![](code.png)`\n\n## B\n\n"
        "![two][label] <img width=9 src='3.png'>\n\n<!-- <img src=comment.png> -->\n\n"
        "| x |\n|---|\n| ![](4.png) |\n\n# C\n\n![](4.png)\n\n[label]: 2.png\n"
    )
    assert run_pass(make_source("a.md", markdown), False)[0].image_links == {
        "img/1%20a.png": ["A"],
        **{url: ["A", "B"] for url in ("2.png", "3.png", "4.png")},
    }


@given(
    st.lists(
        st.tuples(st.sampled_from(["body", "heading", "image"]), st.booleans(), st.integers(1, 400))
    )
)
def test_image_chunks_keep_the_other_chunks_and_the_page_order(specifications):
    blocks, page, path = [], 1, []
    for index, (role, starts_page, word_count) in enumerate(specifications):
        page += starts_page
        path = [f"Heading {index}"] if role == "heading" else path
        text = path[0] if role == "heading" else "word " * word_count
        locator = create_pdf_locator(page, (0, 0, 1, 1))
        blocks.append(Block(text=text, role=role, heading_path=path, locator=locator))
    chunks = list(chunk_blocks_and_images(blocks))
    text_blocks = [block for block in blocks if block.role != "image"]
    assert [chunk for chunk in chunks if chunk.role != "image"] == list(chunk_blocks(text_blocks))
    assert list(map(get_last_page, chunks)) == sorted(map(get_last_page, chunks))
    assert sum(chunk.content.count("word") for chunk in chunks) == sum(
        block.text.count("word") for block in blocks
    )


def test_wiki_image_is_listed_and_loses_its_size(make_source, run_pass):
    step, chunks = run_pass(make_source("a.md", "# A\n\nSee ![[img/1 a.png|300]]"), False)
    assert step.image_links == {"img/1%20a.png": ["A"]}
    assert chunks[-1].content.endswith("See")


@pytest.mark.parametrize("extension", ["html", "epub", "odt"])
def test_image_in_a_page_book_or_opendocument_is_recognized(make_source, run_pass, extension):
    image = create_image("The ferry leaves at dawn").getvalue()
    body = f'<h1>Timetable</h1><p>{PROSE}</p><img src="{{}}"/>'
    content = {
        "html": body.format(f"data:image/png;base64,{base64.b64encode(image).decode()}"),
        "epub": create_epub([body.format("../1.png")], members={"book/1.png": image}),
        "odt": create_opendocument(
            "text",
            f'<text:h text:outline-level="1">Timetable</text:h><text:p>{PROSE}'
            '<draw:frame><draw:image xlink:href="Pictures/1.png"/></draw:frame></text:p>',
            members={"Pictures/1.png": image},
        ),
    }[extension]
    source = make_source(f"a.{extension}", content)
    assert run_pass(source, False)[0].pending_image_count == 1
    step, chunks = run_pass(source, True)
    [chunk] = [chunk for chunk in chunks if chunk.role == "image"]
    assert "ferry leaves at dawn" in chunk.content
    assert (list(chunk.section_path), step.pending_image_count) == (["Timetable"], 0)
