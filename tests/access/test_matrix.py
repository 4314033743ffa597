"""Every route, RPC and MCP tool, called by every kind of caller."""

import importlib
import json
import re
from pathlib import Path
from types import SimpleNamespace

import grpc
import httpx
import pytest
from fastapi.routing import iter_route_contexts

from pkb.common.settings import Settings
from pkb.retrieval.v1 import retrieval_pb2 as pb
from pkb.retrieval.v1.retrieval_pb2_grpc import RetrievalServiceStub
from pkb_gateway.app import create_app
from testkit.courses import Course
from testkit.learner import Learner
from testkit.member import KB
from testkit.samples.pdfs import create_text_pdf
from testkit.search_clients import create_auth_headers, open_channel
from tests.access.routes import KNOWLEDGE_BASE, ROUTES, Access, create_card_body

SECRET = "quillwort"
PROTO_DIRECTORY = Path(__file__).parents[2] / "protos"
# The owner comes last, since its requests delete resources. `limited` is a token of the owner's
# that is limited to the owner's personal collection.
OUTSIDERS = ("former_member", "outsider", "admin", "limited")
CALLERS = (*OUTSIDERS, "reader", "editor", "owner")
# By access, the status of each caller who is rejected.
REJECTIONS = {
    Access.READ: dict.fromkeys(OUTSIDERS, 404),
    Access.WRITE: dict.fromkeys(OUTSIDERS, 404) | {"reader": 403},
    Access.MANAGE: dict.fromkeys(OUTSIDERS, 404) | {"reader": 403, "editor": 403},
    Access.PRIVATE: dict.fromkeys(CALLERS[:-1], 404) | {"limited": 403},
    Access.ADMIN: dict.fromkeys(set(CALLERS) - {"admin"}, 403),
    Access.USER: {},
}


@pytest.fixture(scope="module")
def members(server):
    names = ("owner", "editor", "reader", "former_member", "outsider", "spare")
    return {name: server.create_member(name) for name in names} | {"admin": server.admin}


def create_world(members):
    """Create a collection with members, and one resource for each path parameter."""
    owner, course = Learner(members["owner"]), Course(members["owner"])
    pdf = create_text_pdf([[f"The heron hides under the {SECRET}."]])
    file_id = course.files.add_file("heron.pdf", pdf)
    for name in ("editor", "reader", "former_member", "spare"):
        course.add_member(members[name], "editor" if name == "editor" else "reader")
    # The former member's requests fill every cache before the removal.
    assert members["former_member"].search_sources("heron", collection_ids=[course.id])
    source = {"fileId": file_id, "sentence": f"The heron hides under the {SECRET}."}
    for learner in (Learner(members["former_member"]), owner):
        book, term = (
            learner.create_book_from_file(file_id),
            learner.save_term("heron", source=source),
        )
        card = learner.request_data("POST", "/cards", create_card_body(SECRET, file_id))
    course.remove_member(members["former_member"])
    word_list = owner.member.http.post(f"{course.url}/word-lists?name=a", content=SECRET)
    limited = {"name": "a", "readOnly": False, "collectionIds": [owner.member.id]}
    tokens = {name: member.token for name, member in members.items()}
    tokens["limited"] = owner.request_data("POST", "/tokens", limited)["token"]
    resources = {
        "collection_id": course.id,
        "file_id": file_id,
        "invitation_id": course.create_invitation()["id"],
        "list_id": word_list.json()["id"],
        "user_id": members["spare"].id,
        "account_id": members["spare"].id,
        "book_id": book["id"],
        "chapter_id": book["chapters"][0]["id"],
        "job_id": book["job"]["id"],
        "term_id": term["id"],
        "card_id": card["id"],
        "import_id": owner.import_words("egret")["importId"],
        "token_id": owner.request_data("POST", "/tokens", {"name": "a"})["id"],
        "space_id": owner.get("/space")["id"],
        **dict.fromkeys(("page", "number", "name", "filename", "dictionary_id"), "1"),
    }
    return SimpleNamespace(course=course, tokens=tokens, resources=resources)


@pytest.fixture(scope="module")
def world(members):
    return create_world(members)


@pytest.fixture(scope="module")
def http(server):
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False, verify=False) as client:
        yield client


def fill_placeholders(value, resources):
    text = re.sub(r"\{(\w+)\}", lambda match: resources[match[1]], json.dumps(value))
    return json.loads(text)


def send_request(http, world, route, caller, path=None):
    url, options = fill_placeholders([path or route.path, route.options], world.resources)
    if "files" in options:
        options["files"] = {name: tuple(file) for name, file in options["files"].items()}
    headers = create_auth_headers(world.tokens.get(caller))
    return http.request(route.method, url, headers=headers, **options)


def get_personal_path(route):
    return route.path.replace(KNOWLEDGE_BASE, KB) if route.path.startswith(KNOWLEDGE_BASE) else None


def iterate_violations(http, world, route):
    """Yield a description of each response to `route` that its `access` forbids."""
    anonymous = send_request(http, world, route, None)
    if route.access is Access.PUBLIC:
        if SECRET in anonymous.text:
            yield "anybody reads the file"
        return
    if anonymous.status_code != 401:
        yield f"{anonymous.status_code} without a token"
    for caller in CALLERS:
        expected = REJECTIONS[route.access].get(caller)
        if caller == "limited" and route.path.startswith("/api/v1") and expected:
            expected = 403
        # These would change the server or the caller's account, and name no collection.
        if not expected and route.access in (Access.USER, Access.ADMIN) and route.method != "GET":
            continue
        if route.path.endswith("/rebuild"):
            world.course.files.wait_until_idle()
        response = send_request(http, world, route, caller)
        if expected or route.status:
            is_expected = response.status_code == (expected or route.status)
        elif route.access is Access.USER:
            is_expected = response.is_success or caller == "limited" or route.path == "/mcp"
        else:
            is_expected = response.is_success
        if not is_expected:
            yield f"{response.status_code} for {caller}: {response.text[:200]}"
        if caller in OUTSIDERS and SECRET in response.text:
            yield f"{caller} reads the file"


def iterate_personal_violations(http, world, route, path):
    """No route of a personal collection reaches the shared file, whoever calls it."""
    if (status := send_request(http, world, route, None, path).status_code) != 401:
        yield f"{status} without a token on {path}"
    if "{file_id}" in path or route.access is Access.READ:
        for caller in CALLERS:
            response = send_request(http, world, route, caller, path)
            expected = 404 if "{file_id}" in path else 200
            if response.status_code != expected or SECRET in response.text:
                yield f"{response.status_code} for {caller} on {path}"


def test_every_route_is_listed():
    served = {
        f"{method} {route.path}"
        for route in iter_route_contexts(create_app(Settings()).routes)
        for method in route.methods
    } - {"HEAD /openapi.json"}
    listed = {
        f"{route.method} {path}"
        for route in ROUTES
        for path in (route.path, get_personal_path(route))
        if path
    }
    assert sorted(served - listed) == [], "add these routes to tests/access/routes.py"
    assert sorted(listed - served) == []


def test_every_route_admits_exactly_its_callers(http, members):
    world, violations = create_world(members), []
    for route in ROUTES:
        problems = []
        if path := get_personal_path(route):
            problems += iterate_personal_violations(http, world, route, path)
        problems += iterate_violations(http, world, route)
        violations += (f"{route.method} {route.path}: {problem}" for problem in problems)
    assert violations == []


def test_read_only_token_cannot_change_a_collection(http, members, world):
    token = Learner(members["owner"]).request_data("POST", "/tokens", {"name": "a"})["token"]
    caller = SimpleNamespace(tokens={"owner": token}, resources=world.resources)
    statuses = {
        f"{route.method} {route.path}": send_request(http, caller, route, "owner").status_code
        for route in ROUTES
        if route.access in (Access.WRITE, Access.MANAGE) and route.method != "GET"
    }
    assert statuses == dict.fromkeys(statuses, 403) != {}


# Each RPC's arguments, its MCP tool, and the text of a member's response that an outsider's lacks.
_SEARCH = {"query": "heron", "collection_ids": ["{collection_id}"]}
_FILE = {"file_id": "{file_id}"}
AGENT_CALLS = [
    ("RetrievePersonalKnowledge", "retrieve_personal_knowledge", _SEARCH, SECRET),
    ("RetrieveKnowledge", "retrieve_knowledge", _SEARCH, SECRET),
    ("ListFiles", "list_my_files", {"collection_id": "{collection_id}"}, "heron.pdf"),
    ("ReadDocument", "read_document", _FILE, SECRET),
    ("ReadDocument", "read_document", _FILE | {"collection_id": "{collection_id}"}, SECRET),
    ("GetOutline", "get_outline", _FILE, "1"),
    ("ViewPage", "view_page", _FILE | {"page": 1}, "image/"),
    (None, "read_passages", _FILE, SECRET),
]
# These succeed for every user. Only a member's response has the collection's id, if any has.
UNSCOPED_CALLS = [
    ("ListCollections", "list_collections", True),
    ("GetKnowledgeBaseStats", "get_knowledge_base_stats", False),
]


def call_rpc(channel, token, name, arguments):
    """Return the status code's name, and the response as text."""
    method = pb.DESCRIPTOR.services_by_name["RetrievalService"].methods_by_name[name]
    request = getattr(pb, method.input_type.name)(**arguments)
    call = getattr(RetrievalServiceStub(channel), name)
    try:
        return "OK", str(call(request, 60, create_auth_headers(token)))
    except grpc.RpcError as error:
        return error.code().name, error.details()


def call_mcp(http, token, method, **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    response = http.post("/mcp", json=message, headers=create_auth_headers(token))
    return response.raise_for_status().json()["result"]


def test_every_public_rpc_and_tool_is_listed(http, world):
    calls = [*AGENT_CALLS, *UNSCOPED_CALLS]
    methods = {
        m.name for service in pb.DESCRIPTOR.services_by_name.values() for m in service.methods
    }
    tools = {tool["name"] for tool in call_mcp(http, world.tokens["owner"], "tools/list")["tools"]}
    assert methods == {call[0] for call in calls} - {None}
    assert tools == {call[1] for call in calls}


@pytest.mark.parametrize("caller", CALLERS)
def test_rpcs_and_tools_serve_only_members(server, http, world, caller):
    token, is_member = world.tokens[caller], caller not in OUTSIDERS
    with open_channel(server) as channel:
        for rpc, tool, template, text in AGENT_CALLS:
            arguments = fill_placeholders(template, world.resources)
            result = call_mcp(http, token, "tools/call", name=tool, arguments=arguments)
            if is_member:
                assert not result["isError"] and text in str(result["content"]), tool
            else:
                assert result["structuredContent"]["error_code"].endswith("_not_found"), tool
            if rpc:
                code, response = call_rpc(channel, token, rpc, arguments)
                expected = ("OK", True) if is_member else ("NOT_FOUND", False)
                assert (code, text in response) == expected, rpc
                assert call_rpc(channel, None, rpc, arguments)[0] == "UNAUTHENTICATED"
        for rpc, tool, names_collection in UNSCOPED_CALLS:
            result = call_mcp(http, token, "tools/call", name=tool, arguments={})
            for response in (str(result), call_rpc(channel, token, rpc, {})[1]):
                assert (world.course.id in response) == (is_member and names_collection), rpc


def test_unreadable_file_is_reported_like_an_unknown_one(server, world):
    with open_channel(server) as channel:
        responses = [
            call_rpc(channel, world.tokens["outsider"], "ReadDocument", {"file_id": file_id})
            for file_id in (world.resources["file_id"], "0" * 32)
        ]
    assert responses == [("NOT_FOUND", "There is no such file.")] * 2


def iterate_internal_methods():
    """Yield the process and the path of each RPC that is not retrieval's."""
    for path in sorted(PROTO_DIRECTORY.glob("pkb/*/v1/*.proto")):
        package = path.parts[-3]
        module = importlib.import_module(f"pkb.{package}.v1.{path.stem}_pb2")
        for service in module.DESCRIPTOR.services_by_name.values():
            if package != "retrieval":
                process = "retrieval" if package == "node" else package
                yield from ((process, f"/{service.full_name}/{m.name}") for m in service.methods)


def test_every_internal_rpc_rejects_every_users_token(server, world):
    codes, options = {}, [("grpc.enable_http_proxy", 0)]
    for process, path in iterate_internal_methods():
        with grpc.insecure_channel(server.get_address(process), options) as channel:
            for caller in CALLERS:
                with pytest.raises(grpc.RpcError) as raised:
                    channel.unary_unary(path)(b"", 60, create_auth_headers(world.tokens[caller]))
                codes[path, caller] = raised.value.code().name
    assert ("/pkb.identity.v1.IdentityService/Authorize", "admin") in codes
    assert codes == dict.fromkeys(codes, "UNAUTHENTICATED")
