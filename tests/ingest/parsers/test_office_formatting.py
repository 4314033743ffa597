"""Formats, labels and fields that change what an Office file says, in each of its formats."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pptx import Presentation
from pptx.enum.shapes import PROG_ID

from pkb_ingest.parsers.common.numbering import format_number
from pkb_ingest.parsers.common.runs import RunFormat, join_runs
from pkb_ingest.parsers.office.fields import convert_field
from testkit.samples import formatted
from testkit.samples.documents import serialize_document
from testkit.samples.formats import read_legacy_sample
from testkit.samples.formatted import (
    FORMATTED_LINES,
    create_docx_from_xml,
    format_field,
    format_paragraph,
    format_run,
)
from testkit.samples.presentations import SHAPE_BOUNDS, add_slide

GENERATORS = {
    "docx": formatted.create_formatted_docx,
    "pptx": formatted.create_formatted_pptx,
    "xlsx": formatted.create_formatted_xlsx,
}


@pytest.fixture
def parse_sample(parse_blocks):
    def parse(extension):
        name, generator = f"formatted.{extension}", GENERATORS.get(extension)
        return parse_blocks(name, generator() if generator else read_legacy_sample(name))

    return parse


@pytest.mark.parametrize("extension", ["docx", "doc", "rtf"])
def test_word_file_is_read_as_displayed(parse_sample, extension):
    blocks = parse_sample(extension)
    # LibreOffice stores no state for a check box in RTF.
    checked_box = "☐" if extension == "rtf" else "☑"
    assert [block.text for block in blocks if block.text] == [
        *FORMATTED_LINES,
        *("Only this shows.", "White on navy.", "Peaks are in cm⁻¹."),
        *("1. Which floats?", "A. Basalt.", "B. Pumice.", "(i) Frothy.", "Use the lens."),
        *("2. Which fizzes?", "A. Chalk.", "1. A new quiz."),
        *("第一条 按时预约。", "第二条 不得迟到。", "（一） 十分钟。"),
        *("Meet at: Slipway", f"☐ roll {checked_box} wrap"),
        *("Notation | P(A|B)", "Assessment | [table 1]", "[table 1] Assessment", "Model | 60"),
    ]
    assert [(block.header_cells, block.cells) for block in blocks if block.cells] == [
        (["Item", "Detail"], ["Notation", "P(A | B)"]),
        ([], ["Assessment", "[table 1]"]),
        (["Task", "Weight"], ["Model", "60"]),
    ]


@pytest.mark.parametrize("extension", ["pptx", "ppt"])
def test_slides_are_read_as_displayed(parse_sample, extension):
    # A ppt file cannot store strikethrough, so it displays none.
    lines = [line.replace("~~", "") if extension == "ppt" else line for line in FORMATTED_LINES]
    assert [block.text for block in parse_sample(extension)] == [
        *("Formats", *lines),
        *("Quiz", "3. Which floats?", "A. Basalt", "B. Pumice", "4. Which fizzes?", "A. Chalk"),
        *("Discuss", "(i) Why?", "Banner", "White on navy"),
    ]


@pytest.mark.parametrize("extension", ["xlsx", "xls"])
def test_worksheets_are_read_as_displayed(parse_sample, extension):
    blocks = parse_sample(extension)
    assert [block.text for block in blocks] == [
        *FORMATTED_LINES,
        *("Old price | ~~12~~", "Answer", "Share | 2 1/2", "Photo", "Packed | ☑ Tent"),
    ]
    assert blocks[-1].table_header == "Item | Value"


def test_rtf_check_box_has_its_state(parse_chunk_contents):
    box = r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres%d\ffdefres0}}}{\fldrslt}}"
    content = rf"{{\rtf1\ansi {box % 25} roll {box % 1} wrap\par}}"
    assert parse_chunk_contents("form.rtf", content) == ["☐ roll ☑ wrap"]


def test_cell_picture_warns(parse_warnings):
    assert parse_warnings("stock.xlsx", formatted.create_formatted_xlsx()) == [
        "Text inside the images on sheet Sheet2 cannot be searched."
    ]


def test_rows_in_content_control_are_kept_without_its_prompt(parse_chunk_contents):
    assert parse_chunk_contents("log.docx", formatted.create_controlled_rows_docx()) == [
        "Day | Task\nMonday | Weeding\nTuesday"
    ]


def test_watermark_is_omitted(parse_chunk_contents):
    shape = '<v:shape id="PowerPlusWaterMarkObject1"><v:textpath string="DRAFT"/></v:shape>'
    content = create_docx_from_xml(format_paragraph(f"<w:r><w:pict>{shape}</w:pict></w:r>", "Hi."))
    assert parse_chunk_contents("a.docx", content) == ["Hi."]


EQUATION_OBJECT = '<w:r><w:object><v:shape/><o:OLEObject ProgID="Equation.DSMT4"/></w:object></w:r>'
EQUATION_RTF = (
    rb"{\rtf1\ansi Solve {\object\objemb{\*\objclass Equation.3}{\*\objdata 0105}"
    rb"{\result{\pict\wmetafile8 0100}}} for x.\par}"
)


@pytest.mark.parametrize("extension", ["docx", "rtf"])
def test_equation_object_is_marked_and_warns(parse_chunk_contents, parse_warnings, extension):
    paragraph = format_paragraph("Solve ", EQUATION_OBJECT, " for x.")
    file = f"a.{extension}", EQUATION_RTF if extension == "rtf" else create_docx_from_xml(paragraph)
    assert parse_chunk_contents(*file) == ["Solve [unreadable formula] for x."]
    assert "1 image or object" in parse_warnings(*file)[0]


def test_slide_object_is_marked_and_hidden_shape_is_omitted(parse_chunk_contents, parse_warnings):
    presentation = Presentation()
    shapes = add_slide(presentation, "Costs").shapes
    shapes.add_ole_object(io.BytesIO(b"?"), PROG_ID.XLSX, *SHAPE_BOUNDS)
    box = shapes.add_textbox(*SHAPE_BOUNDS)
    box.text = "Answer: 40"
    box.element.nvSpPr.cNvPr.set("hidden", "1")
    file = "costs.pptx", serialize_document(presentation)
    assert parse_chunk_contents(*file) == ["Costs\n[unreadable object]"]
    assert "on slide 1 cannot be searched" in parse_warnings(*file)[0]


@pytest.mark.parametrize("extension", ["docx", "rtf"])
def test_fields_without_result_are_converted(parse_chunk_contents, extension):
    codes = (r"eq \f(a+b,2)", 'SYMBOL 109 \\f "Symbol"')
    if extension == "docx":
        content = create_docx_from_xml(format_paragraph("x =", *map(format_field, codes), "m"))
    else:
        escaped_codes = (code.replace("\\", "\\\\") for code in codes)
        fields = "".join(rf"{{\field{{\*\fldinst {code}}}{{\fldrslt}}}}" for code in escaped_codes)
        content = rf"{{\rtf1\ansi x ={fields}m\par}}"
    assert parse_chunk_contents(f"a.{extension}", content) == ["x = (a+b)/2μm"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (r"eq \f(\r(3),2)", " √3/2"),
        (r"eq \f(1,2(x+1))", " 1/(2(x+1))"),
        (r"EQ \r(3,x+1)", "³√(x+1)"),
        (r"eq 10\s\up6(-3)", "10⁻³"),
        (r"eq \b\lc\{\rc\ (\a\al\co1(x=1,y=2))", "{x=1, y=2"),
        (r"eq \i\su(i=1,n,i)", "∑ᵢ₌₁ⁿ i"),
        ("PAGE", None),
    ],
)
def test_eq_field_is_converted_to_linear_notation(code, expected):
    assert convert_field(code) == expected


@pytest.mark.parametrize(
    ("number_format", "expected"),
    [
        ("upperLetter", ["D", "N", "AA", "AAAAA"]),
        ("lowerRoman", ["iv", "xiv", "xxvii", "cv"]),
        ("chineseCounting", ["四", "十四", "二十七", "一百零五"]),
        ("decimalEnclosedCircle", ["④", "⑭", "27", "105"]),
        ("ordinal", ["4th", "14th", "27th", "105th"]),
    ],
)
def test_list_number_is_formatted(number_format, expected):
    assert [format_number(number, number_format) for number in (4, 14, 27, 105)] == expected


RUN_FORMATS = st.builds(
    RunFormat,
    font=st.sampled_from(["", "Symbol"]),
    script=st.sampled_from([None, "superscript", "subscript"]),
    is_struck=st.booleans(),
    is_hidden=st.booleans(),
    shift=st.sampled_from([None, "superscript"]),
)


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.tuples(st.text("n1-. q", max_size=4), RUN_FORMATS), max_size=5))
def test_text_is_independent_of_run_boundaries(runs):
    characters = [(character, run_format) for text, run_format in runs for character in text]
    assert join_runs(characters) == join_runs(runs)


@pytest.mark.parametrize("extension", ["docx", "rtf"])
@pytest.mark.parametrize(
    ("font_size", "expected"), [(16, "H₂O has 10⁵ uses."), (24, "H2O has 105 uses.")]
)
def test_one_point_shift_is_a_script_only_in_a_smaller_font(
    parse_chunk_contents, extension, font_size, expected
):
    if extension == "docx":
        lowered, raised = (
            format_run(text, f'<w:position w:val="{shift}"/><w:sz w:val="{font_size}"/>')
            for text, shift in (("2", -2), ("5", 2))
        )
        content = create_docx_from_xml(format_paragraph("H", lowered, "O has 10", raised, " uses."))
    else:
        content = rf"{{\rtf1 H{{\dn2\fs{font_size} 2}}O has 10{{\up2\fs{font_size} 5}} uses.\par}}"
    assert parse_chunk_contents(f"a.{extension}", content) == [expected]
