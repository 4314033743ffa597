"""The time from the upload of a long PDF to its first search hit, against the time until ready."""

import argparse
import sys
import tempfile
import time

from benchmarks.report import report_result
from testkit.member import Member
from testkit.polling import wait_until
from testkit.samples.pdfs import create_text_pdf
from testkit.server import Server
from testkit.texts import create_note, generate_prose

TARGET_PAGE_COUNT, MAX_TIME_RATIO = 1500, 0.25
_TIMEOUT_SECONDS = 7200
_LAST_PAGE_WORD = "zygomorphic"


def create_textbook(page_count: int) -> bytes:
    """Return a PDF with 440 words on each page. Only the last page has `_LAST_PAGE_WORD`."""
    pages = [generate_prose(page, 4).split("\n\n")[1::2] for page in range(page_count)]
    pages[-1].append(f"The flower is {_LAST_PAGE_WORD}.")
    return create_text_pdf(pages)


def measure_time_ratio(member: Member, page_count: int) -> float:
    content = create_textbook(page_count)
    start_time = time.monotonic()
    file_id = member.upload_file("textbook.pdf", content)

    def has_hit() -> bool:
        file = member.get_file(file_id)
        assert file["status"] != "failed", file["error"]
        # Searching any earlier would only take CPU time from the parser.
        return file["index_count"] > 0 and any(
            _LAST_PAGE_WORD in hit["content"] for hit in member.search(_LAST_PAGE_WORD)["results"]
        )

    wait_until(has_hit, _TIMEOUT_SECONDS)
    hit_seconds = time.monotonic() - start_time
    (file,) = member.wait_until_idle(_TIMEOUT_SECONDS)["files"]
    ready_seconds = time.monotonic() - start_time
    assert file["status"] == "ready", file["error"]
    label, ratio = f"A PDF of {page_count:,} pages", hit_seconds / ready_seconds
    report_result(f"{label}, first hit", hit_seconds, "s", f"{ratio:.2f} of the time until ready")
    report_result(f"{label}, until ready", ready_seconds, "s", f"{file['chunk_count']:,} chunks")
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs="+", default=[150, TARGET_PAGE_COUNT])
    page_counts = parser.parse_args().pages
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        server.create_member().add_file("warm-up.md", create_note("first"))
        ratios = {count: measure_time_ratio(server.create_member(), count) for count in page_counts}
    if ratios.get(TARGET_PAGE_COUNT, 0) > MAX_TIME_RATIO:
        sys.exit(f"The first hit took over {MAX_TIME_RATIO} of the time until ready.")


if __name__ == "__main__":
    main()
