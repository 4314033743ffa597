"""Office files in which formatting carries meaning.

The files `legacy/formatted.*.gz` are LibreOffice's conversions of them.
"""

import io
import zipfile

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree
from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.util import Inches

from testkit.samples.documents import serialize_document
from testkit.samples.presentations import add_slide
from testkit.samples.workbooks import open_workbook_writer

# The runs of each line: a text, or a text and its format.
_LINES = [
    ["Add 40 ", ("m", "symbol"), "g of ", ("b", "symbol"), "-carotene."],
    ["It holds 2", ("n", "raised"), ("-1", "raised"), " nodes and 4×10", ("5", "raised"), "."],
    ["Water is H", ("2", "lowered"), "O, and x", ("0.5", "raised"), " is a root."],
    ["It is due on ", ("12", "struck"), "19 May."],
    ["The answer is", (" forty", "white"), " withheld."],
]
FORMATTED_LINES = [
    "Add 40 μg of β-carotene.",
    "It holds 2ⁿ⁻¹ nodes and 4×10⁵.",
    "Water is H₂O, and x^(0.5) is a root.",
    "It is due on ~~12~~19 May.",
    "The answer is withheld.",
]
_WORD_FORMATS = {
    "symbol": '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>',
    "raised": '<w:vertAlign w:val="superscript"/>',
    "lowered": '<w:vertAlign w:val="subscript"/>',
    "struck": "<w:strike/>",
    "white": '<w:color w:val="FFFFFF"/>',
}
_SLIDE_FORMATS = {
    "": "<a:rPr/>",
    "symbol": '<a:rPr><a:latin typeface="Symbol"/></a:rPr>',
    "raised": '<a:rPr baseline="30000"/>',
    "lowered": '<a:rPr baseline="-25000"/>',
    "struck": '<a:rPr strike="sngStrike"/>',
    "white": '<a:rPr><a:solidFill><a:srgbClr val="FFFFFF"/></a:solidFill></a:rPr>',
}
_CELL_FORMATS = {
    "": {},
    "symbol": {"font_name": "Symbol"},
    "raised": {"font_script": 1},
    "lowered": {"font_script": 2},
    "struck": {"font_strikeout": True},
    "white": {"font_color": "#FFFFFF"},
}
_WORD_NAMESPACES = (
    f'{nsdecls("w", "r")} xmlns:v="urn:schemas-microsoft-com:vml" '
    'xmlns:o="urn:schemas-microsoft-com:office:office"'
)
_DRAWING_NAMESPACE = 'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"'
# The number format and label of each level, by list definition.
_LISTS = {
    90: [("decimal", "%1."), ("upperLetter", "%2."), ("lowerRoman", "(%3)")],
    91: [("chineseCounting", "第%1条"), ("chineseCounting", "（%2）")],
}


def _split_run(run):
    return (run, "") if isinstance(run, str) else run


def format_run(text: str, properties: str = "") -> str:
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def format_paragraph(*runs: str, properties: str = "") -> str:
    content = "".join(run if run.startswith("<") else format_run(run) for run in runs)
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def format_field(code: str, form_data: str = "") -> str:
    return (
        f'<w:r><w:fldChar w:fldCharType="begin">{form_data}</w:fldChar></w:r>'
        f'<w:r><w:instrText xml:space="preserve"> {code} </w:instrText></w:r>'
        '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def _format_entry(text: str, list_id: int, level: int = 0) -> str:
    numbering = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>'
    return format_paragraph(text, properties=numbering)


def _format_row(*cells: str) -> str:
    contents = (cell if cell.startswith("<") else format_paragraph(cell) for cell in cells)
    return f"<w:tr>{''.join(f'<w:tc>{content}</w:tc>' for content in contents)}</w:tr>"


def _format_table(*rows: str) -> str:
    columns = '<w:gridCol w:w="3000"/>' * 2
    return f"<w:tbl><w:tblPr/><w:tblGrid>{columns}</w:tblGrid>{''.join(rows)}</w:tbl><w:p/>"


def _format_checkbox(is_checked: bool) -> str:
    state = f'<w:sizeAuto/><w:default w:val="0"/>{"<w:checked/>" * is_checked}'
    return format_field("FORMCHECKBOX", f"<w:ffData><w:checkBox>{state}</w:checkBox></w:ffData>")


def create_docx_from_xml(*blocks: str) -> bytes:
    """Return a document of `blocks`, with the lists 90 and 91, and 92, which restarts 90."""
    document = docx.Document()
    numbering = document.part.numbering_part.element
    for list_id, levels in _LISTS.items():
        content = "".join(
            f'<w:lvl w:ilvl="{index}"><w:start w:val="1"/><w:numFmt w:val="{number_format}"/>'
            f'<w:lvlText w:val="{label}"/></w:lvl>'
            for index, (number_format, label) in enumerate(levels)
        )
        definition = f'<w:abstractNum {nsdecls("w")} w:abstractNumId="{list_id}">{content}'
        numbering.insert(0, parse_xml(f"{definition}</w:abstractNum>"))
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    for list_id, definition_id, override in ((90, 90, ""), (91, 91, ""), (92, 90, restart)):
        content = f'<w:abstractNumId w:val="{definition_id}"/>{override}'
        numbering.append(parse_xml(f'<w:num {nsdecls("w")} w:numId="{list_id}">{content}</w:num>'))
    document.styles.add_style("Secret", docx.enum.style.WD_STYLE_TYPE.CHARACTER).font.hidden = True
    document.element.body[:0] = parse_xml(f"<w:body {_WORD_NAMESPACES}>{''.join(blocks)}</w:body>")
    return serialize_document(document)


def create_formatted_docx() -> bytes:
    """Include the formatted lines, hidden text, lists, form fields and nested tables."""
    entries = "".join(f'<w:listEntry w:val="{name}"/>' for name in ("Gate", "Slipway"))
    dropdown = f'<w:ffData><w:ddList><w:result w:val="1"/>{entries}</w:ddList></w:ffData>'
    weight = format_paragraph("60", format_run("7", _WORD_FORMATS["white"]))
    inner_table = _format_table(_format_row("Task", "Weight"), _format_row("Model", weight))
    return create_docx_from_xml(
        *(
            format_paragraph(
                *(
                    format_run(text, _WORD_FORMATS.get(name, ""))
                    for text, name in map(_split_run, line)
                )
            )
            for line in _LINES
        ),
        format_paragraph(
            "Only this",
            format_run(" direct", "<w:vanish/>"),
            format_run(" styled", '<w:rStyle w:val="Secret"/>'),
            " shows.",
        ),
        format_paragraph(
            format_run("White on navy.", _WORD_FORMATS["white"]),
            properties='<w:shd w:val="clear" w:color="auto" w:fill="000080"/>',
        ),
        format_paragraph("Peaks are in cm", format_run("-1", '<w:position w:val="8"/>'), "."),
        _format_entry("Which floats?", 90),
        _format_entry("Basalt.", 90, 1),
        _format_entry("Pumice.", 90, 1),
        _format_entry("Frothy.", 90, 2),
        format_paragraph("Use the lens."),
        _format_entry("Which fizzes?", 90),
        _format_entry("Chalk.", 90, 1),
        _format_entry("A new quiz.", 92),
        _format_entry("按时预约。", 91),
        _format_entry("不得迟到。", 91),
        _format_entry("十分钟。", 91, 1),
        format_paragraph("Meet at: ", format_field("FORMDROPDOWN", dropdown)),
        format_paragraph(_format_checkbox(False), " roll ", _format_checkbox(True), " wrap"),
        _format_table(
            _format_row("Item", "Detail"),
            _format_row("Notation", "P(A | B)"),
            _format_row("Assessment", inner_table),
        ),
    )


def create_controlled_rows_docx() -> bytes:
    """Return a table whose rows are in a repeating section, one of them with an empty control."""
    prompt = format_run("Click here to enter text.", '<w:rStyle w:val="PlaceholderText"/>')
    control = "<w:sdt><w:sdtPr>{}</w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>".format
    empty_cell = format_paragraph(control("<w:showingPlcHdr/>", prompt))
    rows = control("", _format_row("Monday", "Weeding")) + _format_row("Tuesday", empty_cell)
    return create_docx_from_xml(_format_table(_format_row("Day", "Task"), control("", rows)))


def _set_paragraphs(shape, paragraphs: list[str]) -> None:
    body = shape.text_frame._txBody
    body[-1:] = etree.fromstring(f"<body {_DRAWING_NAMESPACE}>{''.join(paragraphs)}</body>")


def _format_slide_paragraph(runs, level: int = 0, scheme: str = "", start: int = 1) -> str:
    bullet = f'<a:buAutoNum type="{scheme}" startAt="{start}"/>' if scheme else "<a:buNone/>"
    content = "".join(
        f"<a:r>{_SLIDE_FORMATS[name]}<a:t>{text}</a:t></a:r>"
        for text, name in map(_split_run, runs)
    )
    return f'<a:p><a:pPr lvl="{level}">{bullet}</a:pPr>{content}</a:p>'


def create_formatted_pptx() -> bytes:
    """Return slides with the formatted lines, with lists, and with white text on a dark shape."""
    presentation = Presentation()
    _set_paragraphs(
        add_slide(presentation, "Formats", "-").placeholders[1],
        [*map(_format_slide_paragraph, _LINES)],
    )
    entries = [
        ("Which floats?", 0, "arabicPeriod", 3),
        ("Basalt", 1, "alphaUcPeriod"),
        ("Pumice", 1, "alphaUcPeriod"),
        ("Which fizzes?", 0, "arabicPeriod", 3),
        ("Chalk", 1, "alphaUcPeriod"),
        ("Discuss",),
        ("Why?", 0, "romanLcParenBoth"),
    ]
    _set_paragraphs(
        add_slide(presentation, "Quiz", "-").placeholders[1],
        [_format_slide_paragraph([text], *numbering) for text, *numbering in entries],
    )
    shapes = add_slide(presentation, "Banner").shapes
    panel = shapes.add_shape(1, Inches(1), Inches(2), Inches(6), Inches(2))
    panel.fill.solid()
    panel.fill.fore_color.rgb = RGBColor(0, 0, 128)
    box = shapes.add_textbox(Inches(2), Inches(2.5), Inches(4), Inches(1))
    _set_paragraphs(box, [_format_slide_paragraph([("White on navy", "white")])])
    return serialize_document(presentation)


def create_formatted_xlsx() -> bytes:
    """Return a sheet with the formatted lines, and one with cell formats and a check box."""
    with open_workbook_writer(buffer := io.BytesIO()) as book:
        formats = {name: book.add_format(options) for name, options in _CELL_FORMATS.items()}
        sheet = book.add_worksheet()
        for row, line in enumerate(_LINES):
            parts = [part for text, name in map(_split_run, line) for part in (formats[name], text)]
            sheet.write_rich_string(row, 0, *parts)
        sheet = book.add_worksheet()
        banner = book.add_format({"font_color": "#FFFFFF", "bg_color": "#000080"})
        sheet.write_row("A1", ["Item", "Value"], banner)
        sheet.write_column("A2", ["Old price", "Answer", "Share", "Photo", "Packed"])
        sheet.write("B2", 12, formats["struck"])
        sheet.write("B3", 40, formats["white"])
        sheet.write("B4", 2.5, book.add_format({"num_format": "# ?/?"}))
        sheet.write_string("B5", '=DISPIMG("ID_5C1E",1)')
        sheet.insert_button("B6", {"caption": "Tent", "height": 19})
    with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            checkbox = b'ObjectType="Checkbox"><x:Checked>1</x:Checked>'
            archive.writestr(name, source.read(name).replace(b'ObjectType="Button">', checkbox))
    return output.getvalue()
