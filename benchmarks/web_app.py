"""Interaction latency of the web app in Chromium, from the input event to the next frame."""

import argparse
import random
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks.report import compute_percentile, report_result
from benchmarks.seeding import insert_file_rows, open_catalog
from pkb.common.ids import generate_id
from testkit.browser import BrowserSession, get_browser_skip_reason, launch_browser
from testkit.member import Member
from testkit.samples.pdfs import create_text_pdf
from testkit.server import Server
from testkit.texts import generate_prose

QUERY_COUNT, PAGE_COUNT, FILE_COUNT, PDF_COUNT = 15, 40, 1000, 5

# Measures from the next event of `type` until a new match of `selector` is painted.
_TIMER_SCRIPT = """([type, selector]) => {
    const old = new Set(document.querySelectorAll(selector));
    const hasNewMatch = () => [...document.querySelectorAll(selector)].some(each => !old.has(each));
    window.elapsedMs = new Promise(resolve => addEventListener(type, ({timeStamp}) => {
        const stop = () => resolve(performance.now() - timeStamp);
        const poll = () => hasNewMatch() ? setTimeout(stop) : requestAnimationFrame(poll);
        requestAnimationFrame(poll);
    }, {once: true, capture: true}));
}"""
_TRANSFER_SIZE_SCRIPT = """["navigation", "resource"]
    .flatMap(type => performance.getEntriesByType(type))
    .reduce((bytes, entry) => bytes + entry.transferSize, 0)"""
_SCROLL_FRAMES_SCRIPT = """async () => {
    const frames = [];
    for (let last = performance.now(); frames.length < 200; ) {
        scrollBy(0, 100);
        await new Promise(requestAnimationFrame);
        frames.push(performance.now() - last);
        last = performance.now();
    }
    return frames;
}"""


def measure_interaction_ms(
    page: Page, event: str, selector: str, interact: Callable[[], object]
) -> float:
    page.evaluate(_TIMER_SCRIPT, [event, selector])
    interact()
    return page.evaluate("elapsedMs")


def report_latency(label: str, times: list[float], note: str) -> None:
    report_result(
        f"Web app: {label}", statistics.median(times), "ms", f"{note}; worst {max(times):.0f} ms"
    )


def measure_first_load(browser: Browser, server: Server, member: Member) -> None:
    page = BrowserSession(browser).open(f"{server.url}/app/", member)
    page.get_by_role("searchbox").wait_for()
    page.wait_for_load_state("networkidle")
    size = page.evaluate(_TRANSFER_SIZE_SCRIPT) / 1000
    report_result("Web app: first load", size, "KB", "as sent, with fonts and headers")
    page.context.close()


def sample_queries(member: Member) -> list[str]:
    """Return prefixes of passages on different pages, so that no page comes from a cache."""
    rng, contents = random.Random(0), {}
    for file in member.get_state()["files"]:
        for result in member.search(file["filename"], file_ids=[file["id"]], top_k=20)["results"]:
            contents[file["id"], result["location"]["page"]] = result["content"]
    sample = rng.sample(sorted(contents.values()), min(QUERY_COUNT, len(contents)))
    return [content[:80].replace("\n", " ") for content in sample]


def measure_search(browser: Browser, server: Server, member: Member, note: str) -> None:
    search_times, open_times = [], []
    for number, query in enumerate(sample_queries(member)):
        if number % 5 == 0:  # A new profile has an empty cache.
            page = BrowserSession(browser).open(f"{server.url}/app/", member)
        page.get_by_role("searchbox").fill(query)
        search_times.append(
            measure_interaction_ms(
                page, "keydown", ".result", lambda p=page: p.keyboard.press("Enter")
            )
        )
        # The first result's page is prefetched; the third's only on hover.
        link = page.locator(".result a").nth(2)
        open_times.append(measure_interaction_ms(page, "click", ".box", link.click))
        page.get_by_role("link", name="Search").click()
    for context in browser.contexts:
        context.close()
    report_latency("Enter to results", search_times, note)
    report_latency("click to highlighted page", open_times, note)


def measure_large_collection(browser: Browser, server: Server) -> None:
    member = server.create_member()
    insert_file_rows(
        open_catalog(server), member.id, {generate_id(): "0" * 16 for _ in range(FILE_COUNT)}, 20
    )
    page = BrowserSession(browser).open(f"{server.url}/app/", member)
    open_times, filter_times, row = [], [], "li[data-index]"
    for digit in "12345":
        page.get_by_text(f"Searches {FILE_COUNT:,} files").wait_for()
        open_times.append(
            measure_interaction_ms(
                page, "click", row, page.get_by_role("link", name="Library").click
            )
        )
        box = page.get_by_role("searchbox")
        filter_times.append(
            measure_interaction_ms(page, "input", row, lambda b=box, d=digit: b.fill(f"{d}7"))
        )
        page.get_by_role("link", name="Search").click()
    page.get_by_role("link", name="Library").click()
    frames = page.evaluate(_SCROLL_FRAMES_SCRIPT)
    report_latency("open the library", open_times, f"{FILE_COUNT:,} files")
    report_latency("filter the library", filter_times, f"{FILE_COUNT:,} files")
    note = f"{FILE_COUNT:,} files; 95th percentile, and 16.7 ms is one frame at 60 Hz"
    report_result(
        "Web app: a frame while scrolling the library", compute_percentile(frames, 95), "ms", note
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=Path, help=f"search its {PDF_COUNT} first PDFs instead")
    directory = parser.parse_args().documents
    if reason := get_browser_skip_reason():
        print(f"The web app was not timed: {reason}.", file=sys.stderr)
        return
    pdfs = (
        {path.name: path.read_bytes() for path in sorted(directory.rglob("*.pdf"))[:PDF_COUNT]}
        if directory
        else {}
    )
    pages = [generate_prose(seed, 4).split("\n\n")[1::2] for seed in range(PAGE_COUNT)]
    with tempfile.TemporaryDirectory() as home, Server(home) as server, launch_browser() as browser:
        member = server.create_member()
        for name, content in (pdfs or {"notes.pdf": create_text_pdf(pages)}).items():
            member.upload_file(name, content)
        note = f"{member.wait_until_idle()['chunk_count']:,} passages"
        measure_first_load(browser, server, member)
        measure_search(browser, server, member, note)
        measure_large_collection(browser, server)


if __name__ == "__main__":
    main()
