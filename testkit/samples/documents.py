"""Sample Word documents. The .doc files in `legacy/` are LibreOffice conversions of them."""

import io

import docx
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml

_NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:v="urn:schemas-microsoft-com:vml"'
)
_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_REVISION_ATTRIBUTES = 'w:id="9" w:author="Editor" w:date="2026-01-01T00:00:00Z"'


def serialize_document(document) -> bytes:
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def create_docx(*paragraphs: str) -> bytes:
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return serialize_document(document)


def create_field_guide_docx() -> bytes:
    """Include headings, a tracked change, a footnote, a comment, a text box and merged cells."""
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Running head"
    document.add_heading("Rock pools", 1)
    paragraph = document.add_paragraph("Turn each stone back ")
    _append_element(
        paragraph, "del", "<w:r><w:delText>carelessly</w:delText></w:r>", _REVISION_ATTRIBUTES
    )
    _append_element(paragraph, "ins", "<w:r><w:t>gently</w:t></w:r>", _REVISION_ATTRIBUTES)
    paragraph.add_run(" after looking.")
    _add_footnote(document, paragraph, "Hermit crabs dry out within minutes.")
    document.add_heading("潮间带", 2)
    paragraph = document.add_paragraph("退潮以后，藤壶会紧闭壳板保存水分。")
    document.add_comment(paragraph.runs, text="Check the tide table.", author="Editor")
    _add_text_box(document.add_paragraph(), "Never turn your back on the sea.")
    rows = [("Zone", "Animal"), ("Upper shore", "periwinkle"), ("", "limpet"), ("Reef", "urchin")]
    table = document.add_table(len(rows), 2)
    table.cell(1, 0).merge(table.cell(2, 0))
    for row, texts in enumerate(rows):
        for column, text in enumerate(texts):
            if text:
                table.cell(row, column).text = text
    return serialize_document(document)


def create_symbols_docx() -> bytes:
    """Include ruby text, an inserted symbol, a superscript and a fraction field."""
    document = docx.Document()
    ruby_text, base_text = "<w:r><w:t>chūn</w:t></w:r>", "<w:r><w:t>春</w:t></w:r>"
    ruby = (
        f"<w:ruby><w:rubyPr/><w:rt>{ruby_text}</w:rt><w:rubyBase>{base_text}</w:rubyBase></w:ruby>"
    )
    _append_element(document.add_paragraph(), "r", f"{ruby}<w:t>眠不觉晓。</w:t>")
    paragraph = document.add_paragraph("Keep 10")
    paragraph.add_run("3").font.superscript = True
    paragraph.add_run(" ")
    _append_element(paragraph, "r", '<w:sym w:font="Symbol" w:char="F06D"/>')
    _append_element(paragraph, "r", "<w:t>g non</w:t><w:noBreakHyphen/><w:t>stop.</w:t>")
    paragraph = document.add_paragraph("Add")
    _append_element(paragraph, "r", '<w:fldChar w:fldCharType="begin"/>')
    _append_element(paragraph, "r", r"<w:instrText>eq \f(1,2)</w:instrText>")
    _append_element(paragraph, "r", '<w:fldChar w:fldCharType="end"/>')
    paragraph.add_run(" cup.")
    return serialize_document(document)


def create_word_art_docx(text: str) -> bytes:
    document = docx.Document()
    shape = f'<w:pict><v:shape><v:textpath string="{text}"/></v:shape></w:pict>'
    _append_element(document.add_paragraph(), "r", shape)
    return serialize_document(document)


def create_alt_chunk_docx(name: str, content: bytes) -> bytes:
    """Return a document that only embeds `content` as an altChunk, as web sites export it."""
    document = docx.Document()
    part = Part(PackURI(f"/word/{name}"), "text/html", content, document.part.package)
    relationship_id = document.part.relate_to(part, f"{_RELATIONSHIPS}/aFChunk")
    chunk = f'<w:altChunk {_NAMESPACES} xmlns:r="{_RELATIONSHIPS}" r:id="{relationship_id}"/>'
    document.element.body.insert(0, parse_xml(chunk))
    return serialize_document(document)


def _append_element(paragraph, tag, inner_xml, attributes=""):
    paragraph._p.append(parse_xml(f"<w:{tag} {_NAMESPACES} {attributes}>{inner_xml}</w:{tag}>"))


def _format_paragraph_xml(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def _add_text_box(paragraph, text):
    box = f"<v:textbox><w:txbxContent>{_format_paragraph_xml(text)}</w:txbxContent></v:textbox>"
    style = "position:absolute;width:200pt;height:40pt"
    _append_element(paragraph, "r", f'<w:pict><v:rect style="{style}">{box}</v:rect></w:pict>')


def _add_footnote(document, paragraph, text):
    notes = (
        '<w:footnote w:type="separator" w:id="0"><w:p/></w:footnote>'
        '<w:footnote w:type="continuationSeparator" w:id="1"><w:p/></w:footnote>'
        f'<w:footnote w:id="2">{_format_paragraph_xml(text)}</w:footnote>'
    )
    part = Part(
        PackURI("/word/footnotes.xml"),
        "application/vnd.openxmlformats-officedocument.wordprocessingml.footnotes+xml",
        f"<w:footnotes {_NAMESPACES}>{notes}</w:footnotes>".encode(),
        document.part.package,
    )
    document.part.relate_to(part, f"{_RELATIONSHIPS}/footnotes")
    _append_element(paragraph, "r", '<w:footnoteReference w:id="2"/>')
