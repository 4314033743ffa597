import pytest

from pkb.errors import PkbError
from testkit.samples import packages
from testkit.samples.formats import SAMPLES

STYLES = "".join(
    f'<style:style style:name="{name}" style:family="text"><style:text-properties {properties}/>'
    "</style:style>"
    for name, properties in {
        "sup": 'style:text-position="super 58%"',
        "sub": 'style:text-position="-33% 58%"',
        "struck": 'style:text-line-through-style="solid"',
        "hidden": 'text:display="none"',
        "white": 'fo:color="#ffffff"',
        "symbol": 'style:font-name="Symbol"',
    }.items()
)
LIST_STYLE = """<text:list-style style:name="L">
    <text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="."/>
    <text:list-level-style-number text:level="2" style:num-format="A" style:num-suffix=")"/>
    </text:list-style>"""


def format_span(style, text):
    return f'<text:span text:style-name="{style}">{text}</text:span>'


@pytest.fixture
def parse_texts(parse_blocks):
    def parse_body(body, **members):
        document = packages.create_opendocument("text", body, STYLES + LIST_STYLE, members)
        return [block.text for block in parse_blocks("a.odt", document)]

    return parse_body


@pytest.mark.parametrize(
    ("style", "text", "expected"),
    [
        ("sup", "n-1", "2ⁿ⁻¹0"),
        ("sub", "3", "2₃0"),
        ("struck", "1", "2~~1~~0"),
        ("hidden", "1", "20"),
        ("white", "1", "20"),
        ("symbol", "m", "2μ0"),
    ],
)
def test_text_keeps_the_meaning_of_its_format(parse_texts, style, text, expected):
    assert parse_texts(f"<text:p>2{format_span(style, text)}0</text:p>") == [expected]


def test_list_numbers_continue_after_a_paragraph(parse_texts):
    item = "<text:list-item><text:p>{}</text:p>{}</text:list-item>".format
    options = f"<text:list>{item('basalt', '')}{item('pumice', '')}</text:list>"
    body = f"""<text:list text:style-name="L">{item("Floats?", options)}</text:list>
        <text:p>Look.</text:p>
        <text:list text:style-name="L" text:continue-numbering="true">{item("Fizzes?", "")}
        </text:list>"""
    assert parse_texts(body) == ["1. Floats?", "A) basalt", "B) pumice", "Look.", "2. Fizzes?"]


def test_formulas_and_notes_are_read_and_deletions_are_not(parse_texts):
    body = """<text:tracked-changes><text:p>Deleted</text:p></text:tracked-changes>
        <text:p>Odds<text:note><text:note-citation>1</text:note-citation><text:note-body>
        <text:p>Fair dice.</text:p></text:note-body></text:note> are <draw:frame><draw:object
        xlink:href="./F"/></draw:frame></text:p>"""
    formula = {"F/content.xml": "<math><mfrac><mn>1</mn><mn>36</mn></mfrac></math>"}
    assert parse_texts(body, **formula) == [r"Odds are $\frac{1}{36}$", "Fair dice."]


def test_slide_starts_with_its_title_and_ends_with_its_notes(parse_blocks):
    slides = "<draw:page/>" + packages.format_opendocument_slide("Lava", "Runny", "Pour it")
    blocks = parse_blocks("a.odp", packages.create_opendocument("presentation", slides))
    assert [(block.locator.slide, block.role, block.text) for block in blocks] == [
        (2, "heading", "Lava"),
        (2, "body", "Runny"),
        (2, "note", "Pour it"),
    ]


def test_sheets_expand_repeated_and_merged_cells(parse_blocks):
    cell = "<table:table-cell {}><text:p>{}</text:p></table:table-cell>".format
    repeated, merged = 'table:number-columns-repeated="2"', 'table:number-rows-spanned="2"'
    rows = [
        cell("", "Site") + cell("", "May") + cell("", "June"),
        cell(merged, "Pond") + cell(repeated, f"10{format_span('sup', 5)}"),
        f"<table:covered-table-cell/>{cell('', '62.5%')}{cell('', '7')}",
    ]
    blank = """<table:table-row table:number-rows-repeated="{}">
        <table:table-cell table:number-columns-repeated="16384"/></table:table-row>""".format
    markup = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    sheets = f'<table:table table:name="Sheet1">{blank(4)}{markup}{blank(1048000)}</table:table>'
    sheets += packages.format_opendocument_table("Sheet2", [["Tool", "Count"], ["Net", 3]])
    blocks = parse_blocks("a.ods", packages.create_opendocument("spreadsheet", sheets, STYLES))
    assert [(it.locator.sheet, it.locator.cell_range, it.cells) for it in blocks] == [
        ("Sheet1", "A6:C6", ["Pond", "10⁵", "10⁵"]),
        ("Sheet1", "A7:C7", ["Pond", "62.5%", "7"]),
        ("Sheet2", "A2:B2", ["Net", "3"]),
    ]


def test_encrypted_document_asks_for_a_copy_without_password(parse_texts):
    with pytest.raises(PkbError, match="needs a password"):
        parse_texts("", **{"META-INF/manifest.xml": "<manifest><encryption-data/></manifest>"})


def test_external_entity_is_not_read(parse_blocks, tmp_path):
    (linked := tmp_path / "linked.txt").write_text("secret")
    content = f"""<!DOCTYPE d [<!ENTITY e SYSTEM "{linked.as_uri()}">]>
        <d xmlns:o="urn:oasis:names:tc:opendocument:xmlns:office:1.0"><o:body>
        <p xmlns="urn:oasis:names:tc:opendocument:xmlns:text:1.0">a&e;b</p></o:body></d>"""
    document = packages.create_opendocument("text", "", members={"content.xml": content})
    assert [block.text for block in parse_blocks("a.odt", document)] == ["ab"]


@pytest.mark.parametrize("extension", ["odt", "odp", "ods", "epub"])
def test_archive_limits_apply_and_truncation_is_reported(parse_blocks, extension):
    name, content = f"a.{extension}", SAMPLES[extension].content()
    with pytest.raises(PkbError, match="more than 1 parts"):
        parse_blocks(name, content, max_archive_members=1)
    with pytest.raises(PkbError, match="unpacks to more than"):
        parse_blocks(name, content, max_unpacked_bytes=100)
    with pytest.raises(PkbError, match="corrupt or incomplete"):
        parse_blocks(name, content[:200])
