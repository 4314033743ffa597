"""A sample file of each supported type, with a phrase in it and that phrase's locator."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from testkit.samples import notebooks, packages
from testkit.samples.documents import create_field_guide_docx
from testkit.samples.images import create_text_image_file
from testkit.samples.pdfs import create_text_pdf
from testkit.samples.presentations import create_bees_pptx
from testkit.samples.workbooks import create_orchard_xlsx


@dataclass(frozen=True)
class Sample:
    filename: str
    content: Callable[[], bytes]
    phrase: str
    # The expected fields of the locator of the evidence that contains `phrase`.
    locator: dict[str, object]


def read_legacy_sample(name: str) -> bytes:
    return gzip.decompress((Path(__file__).parent / "legacy" / f"{name}.gz").read_bytes())


def _create_image_sample(extension: str, phrase: str) -> Sample:
    locator = {"kind": "image_region"}
    return Sample(
        f"sign.{extension}", lambda: create_text_image_file([phrase], extension), phrase, locator
    )


def _create_office_sample(
    filename: str, content: Callable[[], bytes], phrase: str, **locator
) -> Sample:
    return Sample(filename, content, phrase, {"kind": "mineru_section", **locator})


_SAMPLES = [
    Sample(
        "glaciers.pdf",
        lambda: create_text_pdf(
            [["Snow hardens into ice."], ["Moraines mark where the ice once ended."]]
        ),
        "Moraines mark where the ice once ended",
        {"kind": "pdf_region", "page": 2},
    ),
    _create_office_sample(
        "field-guide.doc",
        lambda: read_legacy_sample("field-guide.doc"),
        "Turn each stone back gently",
        section_path=["Rock pools"],
    ),
    _create_office_sample(
        "field-guide.docx",
        create_field_guide_docx,
        "藤壶会紧闭壳板",
        section_path=["Rock pools", "潮间带"],
    ),
    _create_office_sample(
        "bees.ppt", lambda: read_legacy_sample("bees.ppt"), "工蜂扇动翅膀", slide=3
    ),
    _create_office_sample(
        "bees.pptx", create_bees_pptx, "Pass the empty honeycomb around", slide=1
    ),
    _create_office_sample(
        "orchard.xls",
        lambda: read_legacy_sample("orchard.xls"),
        "长柄修枝剪",
        sheet="工具",
        cell_range="A2:B2",
    ),
    _create_office_sample(
        "orchard.xlsx", create_orchard_xlsx, "Russet", sheet="Harvest", cell_range="B2:E7"
    ),
    Sample(
        "借阅.csv",
        lambda: "书名;借阅人\n昆虫记;林小满\n".encode("gb18030"),
        "昆虫记",
        {"kind": "csv_rows", "start_row": 2, "end_row": 2, "columns": ["书名", "借阅人"]},
    ),
    Sample(
        "kiln.txt",
        lambda: "\r\n\r\nLet the kiln cool overnight\r\nbefore opening it.\r\n".encode("utf-16"),
        "Let the kiln cool overnight",
        {"kind": "text_lines", "start_line": 3, "end_line": 4},
    ),
    Sample(
        "knots.md",
        lambda: (
            b"# Knots\n\nPractise daily.\n\n## Bowline\n\nThe loop **never slips** under load.\n"
        ),
        "The loop never slips under load",
        {
            "kind": "markdown_section",
            "heading_path": ["Knots", "Bowline"],
            "start_line": 5,
            "end_line": 7,
        },
    ),
    Sample(
        "riddles.json",
        lambda: b'{"riddles": [{"q/a": "What has keys but opens no locks? A piano."}]}',
        "What has keys but opens no locks",
        {"kind": "json_pointer", "pointer": "/riddles/0/q~1a"},
    ),
    _create_image_sample("png", "Lanterns are lit at dusk"),
    _create_image_sample("jpg", "The ferry leaves at dawn"),
    _create_image_sample("jpeg", "Keep the meadow gate closed"),
    _create_image_sample("webp", "Fresh bread every morning"),
    Sample(
        "lighthouse.epub",
        lambda: packages.create_epub(
            [
                "<h1>Arrival</h1><p>The keeper rowed out in March.</p>",
                "<h1>The lamp</h1><p>He trimmed the wick every four hours.</p>",
            ],
            '<li><a href="text/1.xhtml">Arrival</a></li><li><a href="text/2.xhtml">Lamp</a></li>',
        ),
        "He trimmed the wick every four hours",
        {"kind": "html_section", "section_path": ["The lamp"], "chapter": 2},
    ),
    Sample(
        "compost.html",
        lambda: (
            b'<!doctype html><nav><a href="/">Home</a></nav><h1>Compost</h1><p>Start small.'
            b"<h2>Turning</h2><p>Fork the heap over <b>once a week</b>.<script>go()</script>"
        ),
        "Fork the heap over once a week",
        {"kind": "html_section", "section_path": ["Compost", "Turning"], "chapter": None},
    ),
    Sample(
        "茶叶.htm",
        lambda: '<meta charset="gb2312"><h1>绿茶</h1><p>杀青使茶叶停止发酵。</p>'.encode("gbk"),
        "杀青使茶叶停止发酵",
        {"kind": "html_section", "section_path": ["绿茶"]},
    ),
    Sample(
        "pendulum.ipynb",
        lambda: notebooks.create_notebook(
            notebooks.create_markdown_cell("# Pendulum\nTime twenty swings."),
            notebooks.create_code_cell(
                "report(swings)", notebooks.create_stream_output("Longer strings swing slower\n")
            ),
        ),
        "Longer strings swing slower",
        {"kind": "notebook_cell", "cell": 2},
    ),
    Sample(
        "primes.tex",
        lambda: (
            b"\\documentclass{article}\n\\begin{document}\n\\section{Primes}\n"
            b"No list of primes is \\emph{ever} complete.\n\\end{document}\n"
        ),
        "No list of primes is ever complete",
        {"kind": "text_lines", "start_line": 3, "end_line": 4},
    ),
    Sample(
        "telescope.rst",
        lambda: b"Setup\n=====\n\nLevel it.\n\nMirror\n------\n\nNever wipe the **silver** coat.\n",
        "Never wipe the silver coat",
        {"kind": "text_lines", "start_line": 6, "end_line": 9},
    ),
    Sample(
        "whales.srt",
        lambda: (
            b"1\r\n00:00:01,000 --> 00:00:03,000\r\nWelcome aboard.\r\n\r\n"
            b"2\r\n00:01:05,500 --> 00:01:09,250\r\nHumpbacks sing\r\n<i>for hours</i>.\r\n"
        ),
        "Humpbacks sing for hours",
        {"kind": "time_range", "start_seconds": 65.5, "end_seconds": 69.25},
    ),
    Sample(
        "comets.vtt",
        lambda: b"WEBVTT\n\n00:00.000 --> 00:04.000\nA comet's tail points away from the sun.\n",
        "tail points away from the sun",
        {"kind": "time_range", "start_seconds": 0, "end_seconds": 4},
    ),
    _create_office_sample(
        "violin.rtf",
        lambda: rb"{\rtf1\ansi Loosen the {\b bow} after playing.\par}",
        "Loosen the bow after playing",
    ),
    _create_office_sample(
        "canoe.odt",
        lambda: packages.create_opendocument(
            "text", "<text:h>Paddling</text:h><text:p>Kneel low in rough water.</text:p>"
        ),
        "Kneel low in rough water",
        section_path=["Paddling"],
    ),
    _create_office_sample(
        "owls.odp",
        lambda: packages.create_opendocument(
            "presentation",
            packages.format_opendocument_slide("Owls", "Hunters of the night")
            + packages.format_opendocument_slide("Flight", "Fringed feathers muffle the air"),
        ),
        "Fringed feathers muffle the air",
        slide=2,
    ),
    _create_office_sample(
        "minerals.ods",
        lambda: packages.create_opendocument(
            "spreadsheet",
            packages.format_opendocument_table("Mohs", [["Mineral", "Scale"], ["Fluorite", 4]]),
        ),
        "Fluorite",
        sheet="Mohs",
        cell_range="A2:B2",
    ),
    Sample(
        "spices.tsv",
        lambda: b"Spice\tUse\nCardamom\tbuns, tea, rice\n",
        "Cardamom",
        {"kind": "csv_rows", "start_row": 2, "end_row": 2, "columns": ["Spice", "Use"]},
    ),
    Sample(
        "proverbs.jsonl",
        lambda: b'{"text": "Haste makes waste"}\n{"text": "A watched kettle is slow to boil"}\n',
        "A watched kettle is slow to boil",
        {"kind": "json_pointer", "pointer": "/1/text"},
    ),
    Sample(
        "calendar.py",
        lambda: (
            b'import math\n\n\ndef is_leap(year):\n    """Centuries skip their extra day."""\n'
            b"    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)\n"
        ),
        "Centuries skip their extra day",
        {"kind": "text_lines", "start_line": 4, "end_line": 6},
    ),
]

SAMPLES = {sample.filename.rpartition(".")[2]: sample for sample in _SAMPLES}
