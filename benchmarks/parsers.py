"""The parsers and the chunker: `python -m benchmarks.parsers [--markitdown VENV]`.

Each type is parsed at a typical size and at 10x that, in a warm process. Times are CPU seconds.
With `--markitdown`, a virtual environment that has `markitdown[pdf,docx,pptx,xlsx,xls]`, the peer
converts the same files. Files of Office 97-2003 are generated only where LibreOffice is installed.
"""

import argparse
import csv
import io
import itertools
import json
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import docx
from pptx import Presentation

from benchmarks.report import report_result
from pkb.errors import PkbError
from pkb_ingest.chunking import chunker
from pkb_ingest.parsers import runner
from testkit.samples import notebooks, packages
from testkit.samples.documents import serialize_document
from testkit.samples.images import create_text_image_file, render_text_image
from testkit.samples.pdfs import create_text_pdf
from testkit.samples.presentations import add_slide
from testkit.samples.sources import create_file_source
from testkit.samples.workbooks import create_xlsx

_WORDS = "the river carries sand down to a wide delta where salt marsh grows between slow tides"
_HTML_TEMPLATES = "<h2>%s</h2>", "<p><em>So</em>. %s</p>"
_HTML_PAGE = "<style>.note { display: none }</style><nav><a href='/'>Home</a></nav><main>%s</main>"
_LEGACY_TYPES = {"docx": "doc", "pptx": "ppt", "xlsx": "xls"}
_PEER_TYPES = ("pdf", "docx", "pptx", "xlsx", "xls")
# The first file of each type is converted once beforehand, so that no import is timed.
_PEER_SCRIPT = """
import json, sys, time
from markitdown import MarkItDown
convert, warm, seconds = MarkItDown().convert, set(), {}
for path in sys.argv[1:]:
    try:
        if (kind := path.rpartition(".")[2]) not in warm:
            warm.add(kind), convert(path)
        start_time = time.process_time()
        if convert(path).markdown.strip():
            seconds[path] = time.process_time() - start_time
    except Exception:
        pass
print(json.dumps(seconds))
"""


def _generate_prose(seed: int, sentences: int = 5) -> str:
    choose = random.Random(seed).choices
    return " ".join(
        " ".join(choose(_WORDS.split(), k=16)).capitalize() + "." for _ in range(sentences)
    )


def _generate_pages(count: int) -> list[list[str]]:
    return [[_generate_prose(6 * page + line) for line in range(6)] for page in range(count)]


def _generate_rows(count: int) -> list[list[object]]:
    rows = (
        [n, f"Plot {n}", "河口", n % 97 / 4, n % 7, _generate_prose(n, 1)[:40]]
        for n in range(count)
    )
    return [["Number", "Name", "Site", "Depth", "Visits", "Remark"], *rows]


def _generate_lines(count: int) -> list[str]:
    return [_generate_prose(number, 1) for number in range(count)]


def _create_docx(pages: int) -> bytes:
    document = docx.Document()
    heading = document.styles["Heading 1"]
    for number, page in enumerate(_generate_pages(pages), 1):
        document.add_paragraph(f"Part {number}", heading)
        for text in page:
            document.add_paragraph(text)
    return serialize_document(document)


def _create_pptx(slides: int) -> bytes:
    presentation = Presentation()
    for number in range(slides):
        add_slide(presentation, f"Step {number}", _generate_prose(number, 3).replace(". ", "\n"))
    return serialize_document(presentation)


def _create_csv(rows: int, delimiter: str = ",") -> bytes:
    csv.writer(buffer := io.StringIO(), delimiter=delimiter).writerows(_generate_rows(rows))
    return buffer.getvalue().encode()


def _create_json(entries: int) -> bytes:
    names, *rows = _generate_rows(entries)
    return json.dumps([dict(zip(names, row, strict=True)) for row in rows]).encode()


def _create_text(pages: int) -> bytes:
    parts = (
        f"## Part {n}\n\n" + "\n\n".join(page) for n, page in enumerate(_generate_pages(pages))
    )
    return "\n\n".join(parts).encode()


def _format_pages(count: int, heading: str, paragraph: str) -> list[str]:
    """Return the markup of each page. `heading` and `paragraph` are templates with one `%s`."""
    return [
        heading % f"Part {number}" + "".join(paragraph % text for text in page)
        for number, page in enumerate(_generate_pages(count))
    ]


def _create_markup(pages: int, heading: str, paragraph: str, document: str = "%s") -> bytes:
    return (document % "".join(_format_pages(pages, heading, paragraph))).encode()


def _create_epub(pages: int) -> bytes:
    chapters = itertools.batched(_format_pages(pages, *_HTML_TEMPLATES), 10, strict=False)
    return packages.create_epub(["".join(chapter) for chapter in chapters])


def _create_odt(pages: int) -> bytes:
    body = _format_pages(pages, "<text:h>%s</text:h>", "<text:p>%s</text:p>")
    return packages.create_opendocument("text", "".join(body))


def _create_odp(slides: int) -> bytes:
    pages = (
        packages.format_opendocument_slide(f"Step {n}", _generate_prose(n, 3))
        for n in range(slides)
    )
    return packages.create_opendocument("presentation", "".join(pages))


def _create_ods(rows: int) -> bytes:
    table = packages.format_opendocument_table("Plots", _generate_rows(rows))
    return packages.create_opendocument("spreadsheet", table)


def _create_json_lines(entries: int) -> bytes:
    return "\n".join(map(json.dumps, json.loads(_create_json(entries)))).encode()


def _generate_function(number: int) -> str:
    body = "".join(f"    total += values[{index}] * {number}\n" for index in range(7))
    return f'def step_{number}(values, total):\n    """{_generate_prose(number, 1)}"""\n{body}\n'


def _create_python(lines: int) -> bytes:
    return "".join(map(_generate_function, range(lines // 10))).encode()


def _create_notebook(cell_count: int) -> bytes:
    cells = (
        notebooks.create_code_cell(_generate_function(n), notebooks.create_stream_output("0.5\n"))
        if n % 2
        else notebooks.create_markdown_cell(f"## Step {n}\n\n{_generate_prose(n)}")
        for n in range(cell_count)
    )
    return notebooks.create_notebook(*cells)


def _create_subtitles(cues: int, header: str, decimal_mark: str) -> bytes:
    def format_time(seconds: int) -> str:
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimal_mark}000"

    text = "".join(
        f"{n + 1}\n{format_time(4 * n)} --> {format_time(4 * n + 3)}\n{line}\n\n"
        for n, line in enumerate(_generate_lines(cues))
    )
    return (header + text).encode()


# By extension: the generator, the typical size, and the unit of that size.
_SAMPLES: dict[str, tuple[Callable[[int], bytes], int, str]] = {
    "pdf": (lambda pages: create_text_pdf(_generate_pages(pages)), 10, "pages"),
    "docx": (_create_docx, 20, "pages"),
    "pptx": (_create_pptx, 20, "slides"),
    "xlsx": (lambda rows: create_xlsx(_generate_rows(rows)), 1000, "rows"),
    "csv": (_create_csv, 1000, "rows"),
    "json": (_create_json, 500, "entries"),
    "md": (_create_text, 20, "pages"),
    "txt": (_create_text, 20, "pages"),
    "png": (lambda lines: create_text_image_file(_generate_lines(lines), "png"), 4, "lines"),
    "epub": (_create_epub, 200, "pages"),
    "html": (lambda pages: _create_markup(pages, *_HTML_TEMPLATES, _HTML_PAGE), 20, "pages"),
    "ipynb": (_create_notebook, 60, "cells"),
    "tex": (
        lambda pages: _create_markup(pages, "\\section{%s}\n", "\\emph{So} $x^2$. %s\n\n"),
        20,
        "pages",
    ),
    "rst": (lambda pages: _create_markup(pages, "%s\n=========\n\n", "*So*. %s\n\n"), 20, "pages"),
    "rtf": (
        lambda pages: _create_markup(pages, r"{\b %s}\par ", r"%s\par ", r"{\rtf1\ansi %s}"),
        20,
        "pages",
    ),
    "odt": (_create_odt, 20, "pages"),
    "odp": (_create_odp, 20, "slides"),
    "ods": (_create_ods, 1000, "rows"),
    "tsv": (lambda rows: _create_csv(rows, "\t"), 1000, "rows"),
    "jsonl": (_create_json_lines, 500, "entries"),
    "srt": (lambda cues: _create_subtitles(cues, "", ","), 1000, "cues"),
    "vtt": (lambda cues: _create_subtitles(cues, "WEBVTT\n\n", "."), 1000, "cues"),
    "py": (_create_python, 500, "lines"),
}


def _measure_parse_seconds(path: Path, runs: int) -> float:
    """Return the median CPU time of `runs` runs, from type detection to the last chunk."""
    times = []
    for _ in range(runs):
        start_time = time.process_time()
        source = create_file_source(path, path.name)
        for _ in chunker.chunk_blocks(
            block for parsed_slice in runner.parse_source(source) for block in parsed_slice.blocks
        ):
            pass
        times.append(time.process_time() - start_time)
    return statistics.median_low(times)


def _measure_peer_seconds(venv: Path | None, paths: list[Path]) -> dict[Path, float]:
    """Return MarkItDown's CPU time for each of `paths` from which it extracts text."""
    if not venv:
        return {}
    supported_paths = [path for path in paths if path.suffix[1:].lower() in _PEER_TYPES]
    command = [venv / "bin/python", "-c", _PEER_SCRIPT, *supported_paths]
    output = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1]
    return {Path(path): seconds for path, seconds in json.loads(output).items()}


def _create_samples(directory: Path) -> None:
    for extension, (create_content, count, _) in _SAMPLES.items():
        (directory / f"typical.{extension}").write_bytes(create_content(count))
        (directory / f"large.{extension}").write_bytes(create_content(10 * count))
    if office := shutil.which("soffice"):
        profile = f"-env:UserInstallation={(directory / 'profile').as_uri()}"
        for modern_type, legacy_type in _LEGACY_TYPES.items():
            command = [
                office,
                profile,
                "--convert-to",
                legacy_type,
                f"typical.{modern_type}",
                f"large.{modern_type}",
            ]
            subprocess.run(command, cwd=directory, capture_output=True, check=True)


def _time_samples(directory: Path, venv: Path | None) -> None:
    peer = _measure_peer_seconds(venv, sorted(directory.glob("typical.*")))
    for modern_type, (_, count, unit) in _SAMPLES.items():
        for extension in filter(None, (modern_type, _LEGACY_TYPES.get(modern_type))):
            if not (path := directory / f"typical.{extension}").exists():
                continue
            base_seconds, large_seconds = (
                _measure_parse_seconds(path, 5),
                _measure_parse_seconds(path.with_stem("large"), 3),
            )
            note = f"ten times the size takes {large_seconds / base_seconds:.1f} times as long"
            if peer_seconds := peer.get(path):
                speedup = peer_seconds / base_seconds
                note += f"; MarkItDown {count / peer_seconds:,.0f}, so {speedup:.1f}x"
            report_result(
                f"Parse {extension}, {count:,} {unit}", count / base_seconds, f"{unit}/s", note
            )


def _time_scan(directory: Path) -> None:
    render_text_image(_generate_lines(40), size=24).save(
        path := directory / "scan.pdf", resolution=150
    )
    report_result(
        "Parse a scanned page of 40 lines", _measure_parse_seconds(path, 2), "s", "of CPU"
    )


def _time_documents(directory: Path, venv: Path) -> None:
    times = defaultdict(list)
    for path, peer_seconds in _measure_peer_seconds(venv, sorted(directory.rglob("*.*"))).items():
        try:
            times[path.suffix[1:].lower()].append((_measure_parse_seconds(path, 2), peer_seconds))
        except PkbError:
            continue
    for extension, pairs in sorted(times.items()):
        own_seconds, peer_seconds = map(sum, zip(*pairs, strict=True))
        median = statistics.median(peer / own for own, peer in pairs)
        note = f"MarkItDown {peer_seconds:.2f} s, so {peer_seconds / own_seconds:.1f}x; "
        note += f"the median file {median:.1f}x"
        report_result(
            f"Parse the documents' {len(pairs)} {extension} files", own_seconds, "s", note
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--markitdown", type=Path, metavar="VENV")
    parser.add_argument("--documents", type=Path, help="also compared, with --markitdown")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        _create_samples(Path(directory))
        _time_samples(Path(directory), arguments.markitdown)
        _time_scan(Path(directory))
    if arguments.documents and arguments.markitdown:
        _time_documents(arguments.documents, arguments.markitdown)


if __name__ == "__main__":
    main()
