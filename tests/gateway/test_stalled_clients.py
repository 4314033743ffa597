"""Per-user concurrency limits and the idle timeout."""

import asyncio
import contextlib
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from pkb.errors import PkbError, Reason
from pkb_gateway.http import concurrency
from testkit.member import KB
from testkit.polling import wait_until
from testkit.samples.pdfs import create_text_pdf
from testkit.server import Server
from testkit.stalled_clients import StalledClients, peek_statuses
from testkit.texts import create_note

QUEUE_LENGTH = 128


def add_large_file(user):
    """Return the download path of a file that exceeds every buffer between ingest and a client."""
    pdf = create_text_pdf([["One page of text."]])
    file_id = user.add_file("large.pdf", pdf + b"%" + b"x" * 20_000_000 + b"\n" + pdf)
    return f"{KB}/files/{file_id}/download"


def wait_for_statuses(connections, expected):
    wait_until(lambda: len(peek_statuses(connections)) >= sum(expected.values()), 45)
    assert Counter(peek_statuses(connections)) == expected


def assert_is_served(user):
    file_id = user.add_file("amber.md", create_note("amber"))
    assert user.http.get(f"{KB}/files/{file_id}/content").text == create_note("amber")
    assert user.search_sources("amber")[0] == "amber.md"


def is_open_on_server(server, connection):
    gateway = psutil.Process(server.read_run_file()["pids"]["gateway"])
    return connection.getsockname() in [entry.raddr for entry in gateway.net_connections()]


def test_540_unread_downloads_hold_8_slots_and_others_are_served(server, ada, bo):
    path = add_large_file(ada)
    ticket_path = ada.http.post(path.replace("/download", "/ticket")).json()["url"]
    paths = [path, ticket_path, path.replace("/download", "/content")] * 180
    with StalledClients(server, ada) as clients:
        connections = [clients.send_request("GET", path) for path in paths]
        wait_for_statuses(connections, {200: 8, 429: 540 - 8 - QUEUE_LENGTH})
        for suffix in ("/preview", "/pages/1"):
            response = ada.http.get(path.replace("/download", suffix))
            assert (response.status_code, response.headers["Retry-After"]) == (429, "5")
        assert_is_served(bo)
        assert ada.get_state()["file_count"] == 1
    wait_until(lambda: ada.http.head(path).status_code == 200)


def test_260_stalled_uploads_hold_8_slots_and_others_are_served(server, ada, bo):
    with StalledClients(server, ada) as clients:
        connections = [clients.start_upload() for _ in range(260)]
        wait_for_statuses(connections, {429: 260 - 8 - QUEUE_LENGTH})
        assert_is_served(bo)
        assert ada.get_state()["file_count"] == 0


@pytest.mark.parametrize("path", ["/api/v1/books", "/api/v1/vocabulary/import", "/mcp"])
def test_stalled_large_requests_hold_2_slots(server, ada, path):
    headers = {
        "Content-Type": "application/json",
        "Content-Length": 1_000_000,
        "Accept": "application/json, text/event-stream",
    }
    with StalledClients(server, ada) as clients:
        connections = [clients.send_request("POST", path, headers, b"{") for _ in range(140)]
        wait_for_statuses(connections, {429: 140 - 2 - QUEUE_LENGTH})
        assert ada.get_state()["file_count"] == 0


def test_40_parallel_uploads_and_downloads_all_succeed(ada):
    def upload_and_download(index):
        content = create_note(f"word{index}")
        file_id = ada.upload_file(f"{index}.md", content)
        return ada.http.get(f"{KB}/files/{file_id}/content").text == content

    with ThreadPoolExecutor(40) as pool:
        assert list(pool.map(upload_and_download, range(40))) == [True] * 40


def test_mcp_opens_no_event_stream(ada):
    assert ada.http.get("/mcp", headers={"Accept": "text/event-stream"}).status_code == 405


def test_oversized_headers_are_rejected(server, ada):
    with StalledClients(server, ada) as clients:
        connection = clients.connect(b"GET /healthz HTTP/1.1\r\nRange: ")
        connection.sendall(b"1" * (128 << 10))
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_queued_request_is_rejected_after_the_queue_timeout(monkeypatch):
    monkeypatch.setattr(concurrency, "QUEUE_TIMEOUT_SECONDS", 0.01)

    async def acquire_twice():
        slots = concurrency._Slots(concurrency.Limit("downloads", 1))
        async with slots.acquire(), slots.acquire():
            pass

    with pytest.raises(PkbError, match="1 downloads") as raised:
        asyncio.run(acquire_twice())
    assert raised.value.reason == Reason.RATE_LIMITED


@pytest.fixture(scope="module")
def short_timeout_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("idle"), http_idle_timeout_seconds=2) as server:
        yield server


def test_idle_timeout_closes_stalled_connections_and_frees_their_slots(short_timeout_server):
    server = short_timeout_server
    ada = server.create_member("ada")
    path = add_large_file(ada)
    with StalledClients(server, ada) as clients:
        connections = [
            clients.connect(b""),
            clients.connect(b"GET /healthz HTTP/1.1\r\nHo"),
            clients.send_request("POST", "/api/auth/login", {"Content-Length": 100}, b"{"),
            *(clients.start_upload() for _ in range(9)),
            *(clients.send_request("GET", path) for _ in range(9)),
        ]
        assert_is_served(ada)
        wait_until(lambda: not any(is_open_on_server(server, c) for c in connections))
    assert ada.get_state()["file_count"] == 2


def test_idle_timeout_spares_a_slow_upload_and_the_requests_queued_behind_it(short_timeout_server):
    ada = short_timeout_server.create_member("ada")
    with ThreadPoolExecutor(1) as pool, StalledClients(short_timeout_server, ada) as clients:
        with contextlib.ExitStack() as stack:
            connections = [stack.enter_context(clients.start_upload()) for _ in range(8)]
            queued_upload = pool.submit(ada.upload_file, "long.txt", "word " * 200_000)
            for _ in range(20):
                time.sleep(0.25)
                for connection in connections:
                    connection.sendall(b"x")
            assert all(is_open_on_server(short_timeout_server, c) for c in connections)
        assert ada.get_file(queued_upload.result())["size_bytes"] == 1_000_000
