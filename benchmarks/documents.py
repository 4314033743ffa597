"""Reading a PDF as Markdown over HTTP, and with the agent tools over MCP."""

import argparse
import asyncio
import statistics
import tempfile
import time

from benchmarks.report import measure_median_ms, report_result
from testkit.embedding_server import FakeEmbeddingServer
from testkit.member import KB, Member
from testkit.samples.pdfs import draw_paragraphs, draw_pdf, draw_text
from testkit.search_clients import open_mcp_client
from testkit.server import Server
from testkit.texts import generate_prose

CALL_COUNT = 11


def create_pdf_with_headings(page_count: int) -> bytes:
    def draw_page(canvas, number: int) -> None:
        draw_text(canvas, 72, 90, f"{number} Field study {'ABCDEFG'[number % 7]}", size=18)
        draw_paragraphs(canvas, generate_prose(number, 3).split("\n\n")[1::2], top=120)

    return draw_pdf(*(lambda it, n=n: draw_page(it, n) for n in range(1, page_count + 1)))


def measure_routes(member: Member, file_id: str, page_count: int) -> None:
    for route in ("markdown", f"markdown?pages={page_count}", "outline"):
        url = f"{KB}/files/{file_id}/{route}"
        duration = measure_median_ms(
            lambda url=url: member.http.get(url).raise_for_status(), CALL_COUNT
        )
        note = f"{len(member.http.get(url).content):,} bytes"
        report_result(f"HTTP: `{route}` of {page_count:,} pages", duration, "ms", note)


async def measure_tools(server: Server, member: Member, file_id: str, page_count: int) -> None:
    file = {"file_id": file_id}
    arguments_by_tool = {
        "list_my_files": [{}] * CALL_COUNT,
        "get_outline": [file] * CALL_COUNT,
        "read_document": [file] * CALL_COUNT,
        "view_page": [file | {"page": 1 + n % page_count} for n in range(CALL_COUNT)],
    }
    async with open_mcp_client(server, member.token) as client:
        for tool, calls in arguments_by_tool.items():
            times = []
            for arguments in calls:
                start_time = time.perf_counter()
                response = await client.call_tool(tool, arguments)
                times.append(1000 * (time.perf_counter() - start_time))
                assert not response.is_error, response.content
            note = f"the first call {times[0]:.0f} ms"
            label = f"MCP: `{tool}`, {page_count:,} pages"
            report_result(label, statistics.median(times), "ms", note)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs="+", default=[30, 300])
    page_counts = parser.parse_args().pages
    with (
        tempfile.TemporaryDirectory() as home,
        FakeEmbeddingServer() as remote,  # No measured request uses a vector.
        Server(home, embedding_url=remote.url) as server,
    ):
        for page_count in page_counts:
            member = server.create_member()
            file_id = member.add_file("book.pdf", create_pdf_with_headings(page_count))
            measure_routes(member, file_id, page_count)
            asyncio.run(measure_tools(server, member, file_id, page_count))


if __name__ == "__main__":
    main()
