"""The Word, slide and HTML parsers, and the checks that Office formats share."""

import io
import zipfile
from email.message import EmailMessage

import docx
import pytest
from lxml import etree
from pptx import Presentation

from pkb.errors import PkbError, Reason
from pkb_ingest.parsers.detection import OLE_SIGNATURE
from testkit.samples.documents import (
    create_alt_chunk_docx,
    create_docx,
    create_field_guide_docx,
    create_symbols_docx,
    create_word_art_docx,
    serialize_document,
)
from testkit.samples.formats import SAMPLES, read_legacy_sample
from testkit.samples.images import create_text_image_file
from testkit.samples.presentations import SHAPE_BOUNDS, add_slide

OFFICE_EXTENSIONS = ["doc", "docx", "ppt", "pptx", "xls", "xlsx"]
HTML = """<html><head><style>p {}</style></head><body><h1>值日表</h1>Swept <b>daily</b><!-- no -->
<table><tr><th>Day<th>Job<tr><td rowspan=2>Monday<td>sweep<tr><td>dust</table></body></html>"""
HTML_TEXT = "值日表\nSwept daily\nDay | Job\nMonday | sweep\nMonday | dust"


def create_text_image():
    return io.BytesIO(create_text_image_file(["The ferry leaves at dawn"], "png"))


def create_docx_with_member(name, content):
    with zipfile.ZipFile(
        output := io.BytesIO(create_field_guide_docx()), "a", zipfile.ZIP_DEFLATED
    ) as archive:
        archive.writestr(name, content)
    return output.getvalue()


@pytest.mark.parametrize("extension", ["doc", "docx"])
def test_word_file_is_parsed_with_tracked_changes_accepted(parse_blocks, extension):
    blocks = parse_blocks(f"guide.{extension}", SAMPLES[extension].content())
    assert sorted((block.role, block.table_header, block.text) for block in blocks) == [
        ("body", "", "Never turn your back on the sea."),
        ("body", "", "Turn each stone back gently after looking."),
        ("body", "", "退潮以后，藤壶会紧闭壳板保存水分。"),
        ("heading", "", "Rock pools"),
        ("heading", "", "潮间带"),
        ("note", "", "Check the tide table."),
        ("note", "", "Hermit crabs dry out within minutes."),
        ("note", "", "Running head"),
        ("table", "Zone | Animal", "Reef | urchin"),
        ("table", "Zone | Animal", "Upper shore | limpet"),
        ("table", "Zone | Animal", "Upper shore | periwinkle"),
    ]


SYMBOLS_TEXT = "春眠不觉晓。\nKeep 10³ μg non-stop.\nAdd"


def test_symbols_ruby_text_and_superscripts_are_extracted(parse_chunk_contents):
    assert parse_chunk_contents("signs.docx", create_symbols_docx()) == [f"{SYMBOLS_TEXT} 1/2 cup."]
    # The conversion to .doc dropped the fraction.
    assert parse_chunk_contents("signs.doc", read_legacy_sample("signs.doc")) == [
        f"{SYMBOLS_TEXT} cup."
    ]


def test_doc_symbol_stored_in_character_format_is_extracted(parse_chunk_contents):
    content = read_legacy_sample("signs.doc")
    # LibreOffice stores the character with the Symbol font. Word stores "(", and puts the character
    # code in the run's format.
    for libreoffice_hex, word_hex in [
        ("6df06700", "28006700"),
        ("4f4a0100514a0100", "096a01006df00000"),
    ]:
        assert content.count(bytes.fromhex(libreoffice_hex)) == 1
        content = content.replace(bytes.fromhex(libreoffice_hex), bytes.fromhex(word_hex))
    assert parse_chunk_contents("signs.doc", content) == [f"{SYMBOLS_TEXT} cup."]


def test_word_art_text_is_extracted(parse_chunks):
    assert [
        chunk.content.strip() for chunk in parse_chunks("a.docx", create_word_art_docx("Open day"))
    ] == ["Open day"]


def test_embedded_html_is_parsed_and_other_embedded_file_warns(
    parse_chunk_contents, parse_warnings
):
    assert parse_chunk_contents(
        "export.docx", create_alt_chunk_docx("page.htm", HTML.encode())
    ) == [HTML_TEXT]
    assert (
        "1 image or object"
        in parse_warnings("export.docx", create_alt_chunk_docx("a.bin", b"?"))[0]
    )


def test_page_number_footer_is_omitted(parse_chunk_contents):
    document = docx.Document()
    document.sections[0].footer.paragraphs[0].text = "第 1 页，共 3 页"
    document.add_paragraph("Words.")
    assert parse_chunk_contents("a.docx", serialize_document(document)) == ["Words."]


def test_unstyled_numbered_headings_start_sections(parse_chunks):
    content = create_docx(
        "一、目的", "观察种子发芽。", "（一）材料", "绿豆和纱布。", "二、结论", "需要水。"
    )
    assert [chunk.section_path for chunk in parse_chunks("报告.docx", content)] == [
        ["一、目的"],
        ["一、目的", "（一）材料"],
        ["二、结论"],
    ]


def test_rtf_named_doc_is_parsed_with_tracked_changes_accepted(parse_chunk_contents):
    content = rb"{\rtf1\ansi\ansicpg936 \'c7\'eb\'bc\'d9 for {\b\deleted three }two days\par}"
    assert parse_chunk_contents("slip.doc", content) == ["请假 for two days"]


@pytest.mark.parametrize("name", ["export.doc", "export.xls"])
def test_html_with_office_extension_is_parsed(parse_chunk_contents, name):
    assert parse_chunk_contents(name, HTML.encode("gbk")) == [HTML_TEXT]


def test_mhtml_named_doc_is_parsed(parse_chunk_contents):
    archive = EmailMessage()
    archive["MIME-Version"] = "1.0"
    archive.add_related(HTML, subtype="html", cte="quoted-printable")
    assert parse_chunk_contents("wiki.doc", archive.as_bytes()) == [HTML_TEXT]


def test_xml_spreadsheet_or_tsv_named_xls_is_parsed(parse_chunk_contents):
    xml = """<?xml version="1.0"?><Workbook xmlns="urn:x" xmlns:ss="urn:x">
    <Worksheet ss:Name="Rota"><Table><Row><Cell><Data>Day</Data></Cell><Cell><Data>Who</Data></Cell>
    <Cell><Data>Job</Data></Cell></Row><Row><Cell><Data>Monday</Data></Cell>
    <Cell ss:Index="3"><Data>sweep</Data></Cell></Row></Table></Worksheet></Workbook>"""
    assert parse_chunk_contents("rota.xls", xml) == ["Rota\nDay | Who | Job\nMonday |  | sweep"]
    assert parse_chunk_contents("rota.xls", "Day\tJob\nMonday\tsweep\n") == [
        "Day | Job\nMonday | sweep"
    ]


@pytest.mark.parametrize("extension", ["ppt", "pptx"])
def test_slides_keep_their_numbers_notes_and_grouped_shapes(parse_chunks, extension):
    *chunks, table = parse_chunks(f"bees.{extension}", SAMPLES[extension].content())
    assert [
        (chunk.evidence[0].locators[0].slide, chunk.role, chunk.content) for chunk in chunks
    ] == [
        (1, "body", "Life in the hive\nForagers dance to show the way"),
        (1, "note", "Pass the empty honeycomb around."),
        (3, "body", "分工\n工蜂扇动翅膀给蜂巢降温"),
    ]
    assert table.content == "Lifespans\nCaste | Lives\nQueen | five years"


def test_slide_formula_is_converted_to_latex(parse_chunk_contents):
    presentation = Presentation()
    paragraph = add_slide(presentation, "Speed", "It is ").placeholders[1].text_frame.paragraphs[0]
    paragraph._p.append(
        etree.fromstring(
            '<a14:m xmlns:a14="http://schemas.microsoft.com/office/drawing/2010/main"><oMath xmlns='
            '"http://schemas.openxmlformats.org/officeDocument/2006/math"><f><num><r><t>s</t></r>'
            "</num><den><r><t>t</t></r></den></f></oMath></a14:m>"
        )
    )
    assert parse_chunk_contents("speed.pptx", serialize_document(presentation)) == [
        "Speed\nIt is $\\frac{s}{t}$"
    ]


def test_text_repeated_on_every_slide_is_kept_once(parse_chunk_contents):
    presentation = Presentation()
    for number in range(6):
        add_slide(presentation, f"Step {number}").shapes.add_textbox(
            *SHAPE_BOUNDS
        ).text = "Bee club"
    assert parse_chunk_contents("club.pptx", serialize_document(presentation))[:2] == [
        "Step 0\nBee club",
        "Step 1",
    ]


def test_image_only_slide_gets_ocr_and_image_with_text_gets_placeholder(parse_slices):
    presentation = Presentation()
    add_slide(presentation).shapes.add_picture(create_text_image(), 0, 0)
    add_slide(presentation, "Harbour", "Boats come and go").shapes.add_picture(
        create_text_image(), 0, 0
    )
    first, last = parse_slices("trip.pptx", serialize_document(presentation))
    assert [(block.text, block.locator.slide) for block in first.blocks] == [
        ("The ferry leaves at dawn", 1)
    ]
    assert [list(block.heading_path) for block in last.blocks if block.image_id] == [["Harbour"]]
    assert not last.warnings


def test_image_only_document_gets_ocr_and_image_with_text_gets_placeholder(
    parse_chunk_contents, parse_slices
):
    document = docx.Document()
    document.add_picture(create_text_image())
    assert parse_chunk_contents("scan.docx", serialize_document(document)) == [
        "The ferry leaves at dawn"
    ]
    document.add_paragraph("Boats come and go. " * 20)
    (result,) = parse_slices("essay.docx", serialize_document(document))
    assert [block.role for block in result.blocks] == ["image", "body"]
    assert not result.warnings


def test_embedded_image_above_pixel_limit_warns_with_its_slide(parse_warnings):
    presentation = Presentation()
    add_slide(presentation).shapes.add_picture(create_text_image(), 0, 0)
    assert parse_warnings("trip.pptx", serialize_document(presentation), max_pixels=1000) == [
        "An image on slide 1 has more than 1,000 pixels. Scale it down."
    ]


def test_corrupt_embedded_image_warns(parse_warnings):
    document = docx.Document()
    image = bytearray(create_text_image().read())
    pixel_offset = image.index(b"IDAT") + 4
    image[pixel_offset : pixel_offset + 100] = bytes(100)
    document.add_picture(io.BytesIO(image))
    assert parse_warnings("scan.docx", serialize_document(document)) == [
        "An image in the document is corrupt or incomplete."
    ]


@pytest.mark.parametrize("extension", OFFICE_EXTENSIONS)
def test_truncated_file_is_reported_as_corrupt(parse_blocks, extension):
    with pytest.raises(PkbError, match="corrupt or incomplete") as raised:
        parse_blocks(f"cut.{extension}", SAMPLES[extension].content()[:1500])
    assert raised.value.reason == Reason.UNREADABLE


@pytest.mark.parametrize("extension", ["docx", "pptx", "xlsx"])
def test_encrypted_file_is_reported_as_password_protected(parse_blocks, extension):
    content = OLE_SIGNATURE.ljust(1152, b"\0") + "EncryptedPackage".encode("utf-16-le")
    with pytest.raises(PkbError, match=f"marks.{extension} needs a password"):
        parse_blocks(f"marks.{extension}", content)


@pytest.mark.parametrize(
    ("padding", "options", "cause"),
    [
        (0, {"max_archive_members": 5}, "more than 5 parts"),
        (2 << 20, {"max_unpacked_bytes": 2 << 20}, "more than 2 MiB"),
        (40 << 20, {}, "more than 200 times its size"),
    ],
)
def test_archive_above_a_limit_is_rejected(parse_blocks, padding, options, cause):
    with pytest.raises(PkbError, match=cause) as raised:
        parse_blocks(
            "bomb.docx", create_docx_with_member("word/padding.xml", bytes(padding)), **options
        )
    assert raised.value.reason == Reason.TOO_LARGE
