"""Every error and warning that the server sends has a code and parameters."""

import http.client
import json

import pytest

from testkit.member import KB
from testkit.search_clients import call_tool
from testkit.stalled_clients import StalledClients

V1 = "/api/v1"
MCP_HEADERS = {"Accept": "application/json, text/event-stream"}
CSV_HEADERS = {"Content-Type": "text/csv"}
LOGIN = {"username": "no such user", "password": "wrong"}


def parse_error(response):
    """Return the status, error code and parameters, and check the API style's other fields."""
    body = response.json()
    if response.url.path.startswith(V1):
        assert body.keys() == {"code", "msg", "errorCode", "params"}
        assert body["code"] == response.status_code and body["msg"]
        return response.status_code, body["errorCode"], body["params"]
    assert body.keys() == {"detail", "error_code", "params"} and body["detail"]
    return response.status_code, body["error_code"], body["params"]


@pytest.mark.parametrize(("prefix", "invalid_status"), [("/api/auth", 422), (V1, 400)])
def test_errors_have_code_and_params_in_both_api_styles(ada, prefix, invalid_status):
    path, large_body = f"{prefix}/login", b" " * 70_000
    responses = [
        ada.http.get(f"{prefix}/unknown"),
        ada.http.get(path),
        ada.http.post(path, json={"username": "ada"}),
        ada.http.post(path, content=b"{", headers={"Content-Type": "application/json"}),
        ada.http.post(path, content=large_body),
        ada.http.post(path, content=iter([large_body])),  # Without Content-Length.
        ada.http.post(f"{prefix}/logout", headers={"Authorization": ""}),
        ada.http.post(path, json=LOGIN),
    ]
    assert [parse_error(response) for response in responses] == [
        (404, "route_not_found", {}),
        (405, "method_not_allowed", {}),
        (invalid_status, "field_missing", {"field": "password"}),
        (invalid_status, "invalid_json", {}),
        (413, "request_body_too_large", {"max_bytes": 65_536}),
        (413, "request_body_too_large", {"max_bytes": 65_536}),
        (401, "bearer_token_missing", {}),
        (401, "login_failed", {}),
    ]


@pytest.mark.parametrize(
    ("fields", "code", "params"),
    [
        ({"limit": 1}, "field_unknown", {"field": "limit"}),
        ({"query": ""}, "field_too_short", {"field": "query", "min_length": 1}),
        (
            {"query": " "},
            "field_pattern_mismatch",
            {"field": "query", "pattern": r"[^\s\x1c-\x1f]"},
        ),
        ({"query": 1}, "field_type_invalid", {"field": "query"}),
        ({"top_k": 0}, "field_below_minimum", {"field": "top_k", "minimum": 1}),
        ({"top_k": 21}, "field_above_maximum", {"field": "top_k", "maximum": 20}),
    ],
)
def test_invalid_search_field_has_its_limit_as_a_parameter(ada, fields, code, params):
    response = ada.http.post(f"{KB}/search", json={"query": "bees"} | fields)
    assert parse_error(response) == (422, code, params)


def test_invalid_v1_field_has_its_limit_as_a_parameter_and_keeps_the_english_text(ada):
    position = {"offset": 0, "readRanges": [{"start": 0, "end": 1}] * 10_001}
    responses = [
        ada.http.post(f"{V1}/terms", json={"text": "x" * 201}),
        ada.http.post(f"{V1}/terms", json={"text": "bee", "status": "new"}),
        ada.http.put(f"{V1}/chapters/any/position", json=position),
    ]
    choices = ["learning", "known", "ignored"]
    assert [parse_error(response) for response in responses] == [
        (400, "field_too_long", {"field": "text", "max_length": 200}),
        (400, "field_choice_invalid", {"field": "status", "choices": choices}),
        (400, "field_too_many_items", {"field": "readRanges", "max_count": 10_000}),
    ]
    assert responses[0].json()["msg"] == "text: String should have at most 200 characters."


def test_mcp_http_errors_have_code_and_params(ada):
    responses = [
        ada.http.get("/mcp"),
        ada.http.post("/mcp", json={}, headers={"Origin": "https://other.example"}),
        ada.http.post("/mcp", content=b"a,b", headers=MCP_HEADERS | CSV_HEADERS),
    ]
    assert [parse_error(response) for response in responses] == [
        (405, "mcp_post_required", {}),
        (403, "mcp_origin_not_allowed", {}),
        (400, "request_rejected", {"status": 400}),
    ]
    data = ada.http.post("/mcp", json=[], headers=MCP_HEADERS).json()["error"]["data"]
    assert (data["error_code"], data["params"]) == ("request_rejected", {"status": 400})


def test_mcp_tool_error_has_code_and_params(server, ada):
    result = call_tool(server, ada.token, "list_my_files", offset=-1)
    assert result.is_error
    assert result.structured_content["error_code"] == "field_below_minimum"
    assert result.structured_content["params"] == {"field": "offset", "minimum": 0}


def test_malformed_http_request_has_code_and_params(server, ada):
    with StalledClients(server, ada) as clients:
        connection = clients.connect(b"GET /api/v1/me HTTP/1.1\r\nno colon\r\n\r\n")
        with http.client.HTTPResponse(connection) as response:
            response.begin()
            body = json.load(response)
    assert (response.status, body["errorCode"], body["params"]) == (
        400,
        "http_request_malformed",
        {},
    )


def test_failed_file_and_warning_in_the_state_have_code_and_params(ada):
    failed_file = ada.wait_for_file(ada.upload_file("broken.pdf", b"%PDF-1.7\nnot a PDF"))
    assert failed_file["status"] == "failed" and "broken.pdf" in failed_file["error"]
    assert failed_file["error_code"] == "file_corrupt"
    assert failed_file["params"] == {"filename": "broken.pdf"}

    content = "值日安排".encode("gbk")
    file = ada.get_file(ada.add_file("bees.txt", content))
    assert file["warning_messages"] == [
        {
            "error_code": "encoding_assumed",
            "params": {"encoding": "GB18030"},
            "text": file["warnings"][0],
        }
    ]
