"""OCR: seconds for a scanned page, a long scan, a photo, and a page in a font without Unicode."""

import argparse
import resource
import sys
import tempfile
import textwrap
from pathlib import Path

from PIL import Image

from benchmarks.report import measure_seconds, report_result
from pkb.errors import PkbError
from pkb_ingest.parsers import runner
from testkit.samples.images import encode_image, render_text_image
from testkit.samples.pdfs import create_text_pdf, create_unmapped_font_pdf, rasterize_pdf
from testkit.samples.sources import create_file_source

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
MAX_IMAGE_COUNT = 10
PARAGRAPH = (
    "The keeper of the lighthouse winds the clock each night, trims the wicks and wipes the great"
    " lens, so that ships which round the cape in the dark can judge how far they are from the"
    " rocks. In the morning he writes the weather, the oil used and every passing vessel in a log."
)


def parse_file(path: Path) -> None:
    list(runner.parse_source(create_file_source(path)))


def measure_parse_seconds(directory: Path, name: str, content: bytes) -> float:
    (directory / name).write_bytes(content)
    return measure_seconds(lambda: parse_file(directory / name))


def measure_samples(directory: Path) -> None:
    page = [PARAGRAPH] * 8
    note = f"{len(''.join(page)):,} characters"
    one_page_pdf, ten_page_pdf = (
        rasterize_pdf(create_text_pdf([page] * count), 200) for count in (1, 10)
    )
    report_result(
        "OCR, a parser's first scanned page",
        measure_parse_seconds(directory, "a.pdf", one_page_pdf),
        "s",
        "loads the models",
    )
    one_page_seconds = measure_parse_seconds(directory, "a.pdf", one_page_pdf)
    report_result("OCR, a scanned page", one_page_seconds, "s", note)
    ten_page_seconds = measure_parse_seconds(directory, "a.pdf", ten_page_pdf)
    report_result(
        "OCR, 10 scanned pages",
        ten_page_seconds,
        "s",
        f"{ten_page_seconds / one_page_seconds:.1f} times one page",
    )
    lines = textwrap.wrap(" ".join(page), 90)
    report_result(
        "OCR, a page in a font without Unicode",
        measure_parse_seconds(directory, "a.pdf", create_unmapped_font_pdf(lines)),
        "s",
        note,
    )
    photo = Image.new("RGB", (8660, 5774), "white")
    photo.paste(render_text_image(lines, 140))
    report_result(
        "OCR, a 50-megapixel photo",
        measure_parse_seconds(directory, "a.jpg", encode_image(photo, "jpg")),
        "s",
        note,
    )


def measure_images(directory: Path) -> None:
    times = []
    paths = sorted(path for path in directory.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)
    for path in paths[:MAX_IMAGE_COUNT]:
        try:
            times.append(measure_seconds(lambda path=path: parse_file(path)))
        except PkbError:
            continue
    if times:
        report_result(
            "OCR, an image of the directory", sum(times) / len(times), "s", f"mean of {len(times)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=Path, help="a directory whose images are timed too")
    documents = parser.parse_args().documents
    with tempfile.TemporaryDirectory() as directory:
        measure_samples(Path(directory))
    if documents:
        measure_images(documents)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    mib = peak / (1 << (20 if sys.platform == "darwin" else 10))
    report_result("OCR, peak memory", mib, "MiB", "including the generated samples")


if __name__ == "__main__":
    main()
