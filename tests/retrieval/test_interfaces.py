"""HTTP, gRPC and MCP expose the same search."""

import asyncio
import json

import grpc
import httpx
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from mcp import MCPError

from testkit.member import KB
from testkit.search_clients import (
    call_tool,
    get_tool_result,
    open_channel,
    open_mcp_client,
    search_over_grpc,
)
from testkit.texts import create_note, generate_prose

QUESTION = "Where is the password of the saffron cupboard?"
SEARCH = "retrieve_personal_knowledge"


@pytest.fixture(scope="module")
def owner(server):
    member = server.create_member("owner")
    member.upload_file("saffron.md", create_note("saffron"))
    member.upload_file("long.md", generate_prose(1, 8, words=70), "books/long.md")
    member.wait_until_idle()
    return member


def create_api_token(member):
    response = member.http.post("/api/v1/tokens", json={"name": "agent"}).raise_for_status()
    return response.json()["data"]


def drop_empty_values(value):
    """Drop nulls and empty lists: protobuf's JSON omits the former and includes the latter."""
    if isinstance(value, dict):
        return {k: drop_empty_values(v) for k, v in value.items() if v not in (None, [])}
    return list(map(drop_empty_values, value)) if isinstance(value, list) else value


def post_json(server, token, path, body, **headers):
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    headers |= {"Content-Type": "application/json"}
    return httpx.post(
        server.url + path, content=body, headers=headers, trust_env=False, verify=False, timeout=120
    )


def test_all_interfaces_return_same_results_and_isolate_users(server, owner, bo):
    token = create_api_token(owner)
    http_result = owner.search(QUESTION, top_k=3)
    assert [r["source"] for r in http_result["results"]] == ["saffron.md", "long.md", "long.md"]
    assert get_tool_result(server, token["token"], SEARCH, query=QUESTION, top_k=3) == http_result
    grpc_result = search_over_grpc(server, token["token"], QUESTION, top_k=3)
    assert drop_empty_values(grpc_result) == drop_empty_values(http_result)

    arguments = {"query": QUESTION, "file_ids": [http_result["results"][0]["file_id"]]}
    bo.add_file("thyme.md", create_note("thyme"))
    assert bo.search_sources(QUESTION) == ["thyme.md"]
    assert bo.search(**arguments)["results"] == []
    assert search_over_grpc(server, bo.token, **arguments)["results"] == []
    assert get_tool_result(server, bo.token, SEARCH, **arguments)["results"] == []

    owner.http.delete(f"/api/v1/tokens/{token['id']}").raise_for_status()
    call = {"name": SEARCH, "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    for invalid_token in (token["token"], None):
        assert (
            post_json(server, invalid_token, f"{KB}/search", json.dumps(arguments)).status_code
            == 401
        )
        assert post_json(server, invalid_token, "/mcp", json.dumps(message)).status_code == 401
        with pytest.raises(grpc.RpcError) as error_info:
            search_over_grpc(server, invalid_token, QUESTION)
        assert error_info.value.code() == grpc.StatusCode.UNAUTHENTICATED
        with pytest.RaisesGroup(MCPError, flatten_subgroups=True, allow_unwrapped=True):
            call_tool(server, invalid_token, SEARCH, query=QUESTION)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"\xff\xfe\xfd",
        b'{"query": " "}',
        b'{"query": "\\ud800"}',
        b'{"query": "a", "folder": "\\ud800"}',
        b'{"query": "a", "top_k": 21}',
        b'{"query": "a", "roles": ["chapter"]}',
        b'{"query": "a", "user_id": "someone"}',
        json.dumps({"query": "a" * 2001}).encode(),
    ],
    ids=lambda body: ascii(body)[:44],
)
def test_http_authenticates_before_rejecting_invalid_body(server, owner, body):
    assert post_json(server, owner.token, f"{KB}/search", body).status_code in (400, 422)
    assert post_json(server, "pkb_wrong", f"{KB}/search", body).status_code == 401
    assert post_json(server, None, f"{KB}/search", body).status_code == 401


@pytest.mark.parametrize(
    "request_",
    [{"query": " "}, {"query": "a" * 2001}, {"top_k": 0}, {"top_k": 21}, {"roles": ["chapter"]}],
)
def test_grpc_authenticates_before_rejecting_invalid_request(server, owner, request_):
    for token, code in ((owner.token, "INVALID_ARGUMENT"), ("pkb_wrong", "UNAUTHENTICATED")):
        with pytest.raises(grpc.RpcError) as error_info:
            search_over_grpc(server, token, **{"query": "a"} | request_)
        assert error_info.value.code().name == code


def test_reflection_lists_only_public_services(server):
    with open_channel(server) as channel:
        services = ProtoReflectionDescriptorDatabase(channel).get_services()
    assert sorted(services) == ["grpc.health.v1.Health", "pkb.retrieval.v1.RetrievalService"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_mcp_lists_tools_without_user_arguments_in_both_protocol_modes(server, owner, mode):
    async def list_tools():
        async with open_mcp_client(server, owner.token, mode=mode) as client:
            return (await client.list_tools()).tools

    tools = asyncio.run(list_tools())
    assert [tool.name for tool in tools] == [
        SEARCH,
        "retrieve_knowledge",
        "get_knowledge_base_stats",
        "list_collections",
        "list_my_files",
        "read_passages",
        "read_document",
        "get_outline",
        "view_page",
    ]
    names = [name for tool in tools for name in tool.input_schema["properties"]]
    assert not [name for name in names if "user" in name or "owner" in name]
    assert all(tool.description and tool.annotations.read_only_hint for tool in tools)


def test_mcp_result_contains_each_passage_once(server, owner):
    result = call_tool(server, owner.token, SEARCH, query=QUESTION, top_k="1")
    assert result.content[0].text.count("inside the saffron lid") == 1
    assert json.loads(result.content[0].text)["results"][0]["location"]["start_line"] == 1


def test_mcp_lists_files_and_reads_adjacent_passages(server, owner, bo):
    (file,) = get_tool_result(server, owner.token, "list_my_files", containing="BOOKS/")["files"]
    assert (file["path"], file["status"], file["chunk_count"]) == ("books/long.md", "ready", 8)

    def read_passages(**arguments):
        return get_tool_result(
            server, owner.token, "read_passages", file_id=file["file_id"], **arguments
        )

    first_page = read_passages()["passages"]
    assert [passage["section"] for passage in first_page] == [f"Part {n}" for n in (1, 2, 3, 4)]
    next_page = read_passages(chunk_id=first_page[-1]["chunk_id"], before=0, after=20)["passages"]
    assert [passage["ordinal"] for passage in next_page] == [3, 4, 5, 6, 7]

    assert get_tool_result(server, bo.token, "list_my_files")["files"] == []
    for shared in (False, True):
        assert call_tool(
            server, bo.token, "read_passages", file_id=file["file_id"], shared=shared
        ).is_error


def test_invalid_mcp_argument_returns_descriptive_tool_error(server, owner):
    result = call_tool(server, owner.token, SEARCH, query="a", top_k=50)
    assert result.is_error
    assert result.content[0].text == "top_k: Input should be less than or equal to 20."


def test_mcp_rejects_foreign_host_and_origin(server, owner):
    ping = '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'
    assert post_json(server, owner.token, "/mcp", ping).status_code == 200
    assert post_json(server, owner.token, "/mcp", ping, Host="other.example").status_code == 421
    assert (
        post_json(server, owner.token, "/mcp", ping, Origin="http://other.example").status_code
        == 403
    )
