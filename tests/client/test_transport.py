"""Conversion of HTTP error responses to `PkbError`, against a local stub server."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import urllib3

from pkb.client import Client, answers, transport
from pkb.errors import PkbError, Reason
from pkb_gateway.schemas import state as state_schemas

PARAMS = {"filename": "讲义.pdf", "max_bytes": 100}


def get_error(status, body, headers=()):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        with Client(url, "token") as client, pytest.raises(PkbError) as raised:
            client.state()
    return raised.value


@pytest.mark.parametrize(
    "fields",
    [
        {"detail": "Too large.", "error_code": "file_too_large"},
        {"code": 413, "msg": "Too large.", "errorCode": "file_too_large"},
    ],
    ids=["/api", "/api/v1"],
)
def test_error_has_code_and_params_of_response(fields):
    error = get_error(413, json.dumps(fields | {"params": PARAMS}))
    assert (error.reason, error.message) == (Reason.TOO_LARGE, "Too large.")
    assert (error.error_code, error.params) == ("file_too_large", PARAMS)


def test_response_without_error_code_keeps_message_and_retry_after():
    error = get_error(429, '{"detail": "Too many requests."}', [("Retry-After", "7")])
    assert (error.message, error.retry_after) == ("Too many requests.", 7)
    assert (error.error_code, error.params) == ("http_error", {})


@pytest.mark.parametrize("body", ["<h1>Bad Gateway</h1>", "[]", "{}", ""])
def test_error_page_of_proxy_is_reported_by_status(body):
    error = get_error(502, body)
    assert (error.reason, error.error_code) == (Reason.UNAVAILABLE, "http_error")
    assert error.message.endswith("responded with 502 Bad Gateway.")


@pytest.mark.parametrize("name", ["Translatable", "File", "Limits", "State", "Accepted"])
def test_response_type_has_fields_of_gateway_schema(name):
    expected = getattr(state_schemas, name).model_fields.keys()
    assert getattr(answers, name).__required_keys__ == set(expected)


def request_answer(final_event, keep_alive_count=0):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200 if self.headers["Accept"] == "text/event-stream" else 406)
            self.end_headers()
            self.wfile.write(b"event: sources\ndata: {}\n\n")
            for _ in range(keep_alive_count):
                time.sleep(0.05)
                self.wfile.write(b": keep-alive\n\n")
            self.wfile.write(final_event.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with Client(f"http://127.0.0.1:{server.server_port}", "token") as client:
            client.connection.retry_timeout = 0
            return client.answer_question("Why?")


def test_answer_may_take_longer_than_the_read_timeout(monkeypatch):
    monkeypatch.setattr(transport, "_TIMEOUT", urllib3.Timeout(connect=30, read=2))
    answer = request_answer('event: done\ndata: {"query": "蜂\u2028"}\n\n', keep_alive_count=45)
    assert answer == {"query": "蜂\u2028"}


@pytest.mark.parametrize(
    ("final_event", "expected_code"),
    [
        ('event: error\ndata: {"detail": "Busy.", "error_code": "busy"}\n\n', "busy"),
        ("", "server_unreachable"),
    ],
)
def test_answer_stream_without_a_done_event_is_an_error(final_event, expected_code):
    with pytest.raises(PkbError) as raised:
        request_answer(final_event)
    assert raised.value.error_code == expected_code
