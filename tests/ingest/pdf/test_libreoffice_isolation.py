"""LibreOffice loads nothing that an upload links to, and inherits no secret."""

import io
import shutil
import subprocess

import docx
import pptx
import pypdfium2 as pdfium
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from PIL import Image

from pkb.errors import PkbError, Reason
from pkb_ingest.content import rendering
from testkit.samples import documents, images
from testkit.samples.workbooks import open_workbook_writer
from tests.ingest.pdf.mocks import RequestRecorder

requires_libreoffice = pytest.mark.skipif(
    not shutil.which("soffice"), reason="LibreOffice is not installed."
)
EMBEDDED_COLOR, LINKED_COLOR = (0, 0, 255), (255, 0, 0)
VISIBLE_TEXT, LINKED_TEXT = "Visible", "Confidential"


def create_png(color):
    return io.BytesIO(images.encode_image(Image.new("RGB", (200, 200), color), "png"))


def link_image(element, part, url):
    [blip] = element.iter(qn("a:blip"))
    del blip.attrib[qn("r:embed")]
    blip.set(qn("r:link"), part.relate_to(url, RELATIONSHIP_TYPE.IMAGE, is_external=True))


def create_docx(base_urls):
    document = docx.Document()
    document.add_paragraph(VISIBLE_TEXT)
    document.add_picture(create_png(EMBEDDED_COLOR), width=900_000)
    for base_url in base_urls:
        shape = document.add_picture(create_png(EMBEDDED_COLOR), width=900_000)
        link_image(shape._inline, document.part, f"{base_url}/linked.png")
        for instruction in (
            rf'INCLUDEPICTURE "{base_url}/linked.png" \d',
            f'INCLUDETEXT "{base_url}/linked.txt"',
        ):
            field = OxmlElement("w:fldSimple", {qn("w:instr"): instruction})
            document.add_paragraph()._p.append(field)
        link_id = document.part.relate_to(f"{base_url}/linked.png", RELATIONSHIP_TYPE.IMAGE, True)
        vml_image = (
            f'<w:pict {nsdecls("w", "r")} xmlns:v="urn:schemas-microsoft-com:vml">'
            f'<v:shape style="width:50pt;height:50pt"><v:imagedata r:id="{link_id}"/></v:shape>'
            "</w:pict>"
        )
        document.add_paragraph().add_run()._r.append(parse_xml(vml_image))
    return documents.serialize_document(document)


def create_pptx(base_urls):
    presentation = pptx.Presentation()
    slide = presentation.slides.add_slide(presentation.slide_layouts[5])
    slide.shapes.title.text = VISIBLE_TEXT
    slide.shapes.add_picture(create_png(EMBEDDED_COLOR), 0, 2_000_000)
    for index, base_url in enumerate(base_urls, 1):
        shape = slide.shapes.add_picture(create_png(EMBEDDED_COLOR), index * 3_000_000, 2_000_000)
        link_image(shape._element, slide.part, f"{base_url}/linked.png")
    return documents.serialize_document(presentation)


def create_xlsx(base_urls):
    with open_workbook_writer(output := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", VISIBLE_TEXT)
        sheet.insert_image("A10", "embedded.png", {"image_data": create_png(EMBEDDED_COLOR)})
        for row, base_url in enumerate(base_urls, 1):
            sheet.write_formula(2 * row, 0, f'=_xlfn.WEBSERVICE("{base_url}/linked.txt")')
            sheet.write_formula(2 * row + 1, 0, f"='{base_url}/linked.csv'#$Sheet1.A1")
    return output.getvalue()


def convert_document(content, extension, directory):
    """Return `content` in a legacy or OpenDocument format. Its links stay links."""
    input_extension = "pptx" if extension == "odp" else f"{extension}x"
    (directory / f"input.{input_extension}").write_bytes(content)
    profile = f"-env:UserInstallation={(directory / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", extension]
    command.append(f"input.{input_extension}")
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    return (directory / f"input.{extension}").read_bytes()


@requires_libreoffice
@pytest.mark.parametrize(
    ("filename", "create_content"),
    [
        ("a.docx", create_docx),
        ("a.pptx", create_pptx),
        ("a.xlsx", create_xlsx),
        ("a.doc", create_docx),
        ("a.ppt", create_pptx),
        ("a.xls", create_xlsx),
        ("a.odp", create_pptx),
    ],
)
def test_preview_loads_no_http_or_file_link(make_source, tmp_path, filename, create_content):
    with RequestRecorder() as recorder:
        content = create_content([recorder.url, tmp_path.as_uri()])
        if not filename.endswith("x"):
            content = convert_document(content, filename[-3:], tmp_path)
            recorder.routes.clear()
        (tmp_path / "linked.png").write_bytes(create_png(LINKED_COLOR).read())
        (tmp_path / "linked.txt").write_text(LINKED_TEXT)
        (tmp_path / "linked.csv").write_text(LINKED_TEXT)
        pdf = rendering.convert_office_to_pdf(
            make_source(filename, content, libreoffice_bin="soffice")
        )
    pages = list(pdfium.PdfDocument(pdf))
    text = "".join(page.get_textpage().get_text_range() for page in pages)
    colors = {
        tuple(255 * round(channel / 255) for channel in color)
        for page in pages
        for _, color in page.render(0.5).to_pil().convert("RGB").getcolors(1 << 20)
    }
    assert (recorder.routes, LINKED_COLOR in colors, LINKED_TEXT in text) == ([], False, False)
    assert VISIBLE_TEXT in text
    assert EMBEDDED_COLOR in colors


@requires_libreoffice
def test_slide_image_has_the_number_of_its_slide_after_a_hidden_slide(make_source):
    presentation = pptx.Presentation()
    slides = [presentation.slides.add_slide(presentation.slide_layouts[6]) for _ in range(3)]
    slides[0].element.set("show", "0")
    slides[1].shapes.add_picture(create_png(EMBEDDED_COLOR), 0, 0, *[presentation.slide_width] * 2)
    content = documents.serialize_document(presentation)
    source = make_source("a.pptx", content, libreoffice_bin="soffice")
    data, _, slide_count = rendering.render_slide(
        source, rendering.convert_office_to_pdf(source), 2
    )
    assert slide_count == 3
    assert Image.open(io.BytesIO(data)).getpixel((99, 99)) == pytest.approx(EMBEDDED_COLOR, abs=8)


@pytest.mark.parametrize("content", [r"{\rtf1 Text}", "<html><body>Text</body></html>"])
def test_rtf_and_html_are_not_passed_to_libreoffice(make_source, content):
    with pytest.raises(PkbError) as raised:
        rendering.convert_office_to_pdf(make_source("a.doc", content, libreoffice_bin="soffice"))
    assert raised.value.reason == Reason.UNSUPPORTED


def test_libreoffice_inherits_no_secret(make_source, tmp_path, monkeypatch):
    monkeypatch.setenv("PERSONAL_KB_SERVICE_KEY", "secret-value")
    monkeypatch.setenv("https_proxy", "http://user:secret-value@127.0.0.1")
    monkeypatch.setenv("LANG", "C.UTF-8")
    executable = tmp_path / "soffice"
    executable.write_text(f"#!/bin/sh\nenv > {tmp_path}/environment\n")
    executable.chmod(0o700)
    with pytest.raises(PkbError):
        rendering.convert_office_to_pdf(
            make_source("a.docx", create_docx([]), libreoffice_bin=executable)
        )
    environment = (tmp_path / "environment").read_text()
    assert "LANG=C.UTF-8" in environment
    assert "secret-value" not in environment
