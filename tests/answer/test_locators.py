import functools
import io

import pypdfium2 as pdfium
import pytest
import xlsxwriter

from pkb_ingest.content.quotes import locate_range
from pkb_ingest.parsers.pdf.quote_boxes import locate_quote
from testkit.samples.pdfs import create_text_pdf
from tests.answer.passages import create_source, parse_passages

OPENING = "A colony has one queen, who lays up to two thousand eggs a day in early summer."
SENTENCE = "Worker bees live for six weeks, and spend the last third of that time foraging."
CLOSING = "Drones are driven out of the hive in autumn, when the flowers become scarce."


def locate_text(source, quote):
    chunk = next(p.chunk for p in parse_passages(source) if quote in p.chunk.content)
    start = chunk.content.rindex(quote)
    return locate_range(chunk, start, start + len(quote), functools.partial(locate_quote, source))


def sort_characters(text):
    return "".join(sorted("".join(text.split())))


def read_boxed_text(pdf, locators):
    """Return the characters whose centre is in one of `locators`, on the first page, sorted.

    PDFium's order depends on the page's rotation.
    """
    page = pdfium.PdfDocument(pdf)[0]
    textpage, text = page.get_textpage(), ""
    converter = pdfium.PdfPosConv(page, (0, 0, 10_000, 10_000, 0))
    for index in range(textpage.count_chars()):
        left, bottom, right, top = textpage.get_charbox(index)
        x, y = (n / 10_000 for n in converter.to_bitmap((left + right) / 2, (top + bottom) / 2))
        if any(b[0] <= x <= b[2] and b[1] <= y <= b[3] for b in (it.bbox for it in locators)):
            text += textpage.get_text_range(index, 1)
    return sort_characters(text)


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize(
    ("before", "quote", "after"),
    [
        (f"{OPENING} ", SENTENCE, f" {CLOSING}"),
        (f"{SENTENCE} ", SENTENCE, ""),
        (
            "一个蜂群只有一只蜂王，它在初夏每天最多能产下两千枚卵，寿命可达三到五年。",
            "工蜂在夏季只能活六周，其中最后三分之一的时间用于外出采集花蜜。",
            "雄蜂在秋天会被逐出蜂巢。",
        ),
    ],
)
def test_pdf_boxes_enclose_exactly_the_sentence(tmp_path, before, quote, after, rotation):
    document = pdfium.PdfDocument(create_text_pdf([[before + quote + after]]))
    document[0].set_cropbox(20, 300, 590, 830)
    document[0].set_rotation(rotation)
    document.save(buffer := io.BytesIO())
    locators = locate_text(create_source(tmp_path, "bees.pdf", buffer.getvalue()), quote)
    assert [(locator.kind, locator.page) for locator in locators] == [("pdf_region", 1)] * 2
    assert read_boxed_text(buffer.getvalue(), locators) == sort_characters(quote)


def test_pdf_quote_that_differs_from_the_page_is_aligned_or_keeps_its_region(tmp_path):
    pdf = create_text_pdf([[f"{OPENING} {SENTENCE} {CLOSING}"]])
    source = create_source(tmp_path, "bees.pdf", pdf)
    (region,) = parse_passages(source)[0].chunk.evidence[0].locators
    locators = locate_quote(source, region, OPENING, SENTENCE.replace("six", "2^{3}"))
    assert read_boxed_text(pdf, locators) == sort_characters(SENTENCE)
    assert locate_quote(source, region, "", "Recognized text of a scan.") == [region]


@pytest.mark.parametrize("name", ["bees.md", "bees.txt"])
def test_text_locator_has_the_lines_of_the_sentence(tmp_path, name):
    text = "Intro.\n\nOne queen.\nDrones leave. Workers live\nsix weeks.\nThey forage.\n\nEnd.\n"
    (locator,) = locate_text(create_source(tmp_path, name, text), "Workers live\nsix weeks.")
    assert (locator.start_line, locator.end_line) == (4, 5)


def test_row_locator_has_the_cells_of_the_row(tmp_path):
    rows = [["Hive", "Yield"], ["Alder", 31], ["Birch", 18], ["Cedar", 25]]
    csv = "".join(f"{name},{value}\n" for name, value in rows)
    (locator,) = locate_text(create_source(tmp_path, "a.csv", csv), "Birch | 18")
    assert (locator.start_row, locator.end_row, locator.columns) == (3, 3, rows[0])

    with xlsxwriter.Workbook(buffer := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet("Honey")
        for index, row in enumerate(rows):
            sheet.write_row(index + 1, 1, row)
    (locator,) = locate_text(create_source(tmp_path, "a.xlsx", buffer.getvalue()), "Birch | 18")
    assert (locator.sheet, locator.cell_range) == ("Honey", "B4:C4")
