"""Accounts through a real server."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx
import pytest

from pkb.common.ids import generate_id
from pkb.retrieval.v1 import retrieval_pb2, retrieval_pb2_grpc
from testkit.member import KB, PASSWORD, Member

V1 = "/api/v1"


@pytest.fixture
def anonymous_client(server):
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False, verify=False) as http:
        yield http


def create_auth_headers(token):
    return {"Authorization": f"Bearer {token}"}


def create_token(member, **options):
    response = member.http.post(f"{V1}/tokens", json={"name": "agent", **options})
    assert response.status_code == 201, response.text
    return response.json()["data"]


def is_token_accepted(server, token):
    """Return whether /api/v1, the knowledge base, MCP and gRPC accept `token`. They must agree."""
    call = {"name": "retrieve_personal_knowledge", "arguments": {"query": "entropy"}}
    headers = create_auth_headers(token) | {"Accept": "application/json, text/event-stream"}
    options = {"headers": headers, "timeout": 120, "trust_env": False, "verify": False}
    with httpx.Client(base_url=server.url, **options) as http:
        responses = [
            http.get(f"{V1}/me"),
            http.get(KB),
            http.post(f"{KB}/search", json={"query": "entropy"}),
            http.post(
                "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            ),
        ]
    with grpc.insecure_channel(
        server.get_address("retrieval"), [("grpc.enable_http_proxy", 0)]
    ) as channel:
        status = (
            retrieval_pb2_grpc.RetrievalServiceStub(channel)
            .RetrievePersonalKnowledge.future(
                retrieval_pb2.RetrieveRequest(query="entropy"),
                metadata=[("authorization", f"Bearer {token}")],
            )
            .code()
        )
    statuses = ({response.status_code for response in responses}, status.name)
    assert statuses in (({200}, "OK"), ({401}, "UNAUTHENTICATED")), responses
    return status.name == "OK"


def test_both_api_styles_log_in_to_the_same_account(anonymous_client, ada):
    login = {"username": ada.name.upper(), "password": PASSWORD}
    plain = anonymous_client.post("/api/auth/login", json=login).json()
    assert (plain["user_id"], plain["account_role"], plain["email"]) == (ada.id, "learner", None)
    response = anonymous_client.post(f"{V1}/login", json=login)
    user = {"id": ada.id, "username": ada.name, "role": "learner", "disabled": False}
    assert (response.json()["data"]["user"], response.headers["Cache-Control"]) == (
        user,
        "no-store",
    )
    me = anonymous_client.get(f"{V1}/me", headers=create_auth_headers(plain["session_id"]))
    assert me.json() == {"code": 200, "data": user}
    session = create_auth_headers(response.json()["data"]["token"])
    assert anonymous_client.post("/api/auth/logout", headers=session).status_code == 204
    assert anonymous_client.post(f"{V1}/logout", headers=session).status_code == 401


@pytest.mark.parametrize("action", ["logout", "revoke", "disable", "reset"])
def test_revoked_credential_is_rejected_immediately_on_every_interface(server, ada, action):
    token = create_token(ada)
    secret = ada.token if action == "logout" else token["token"]
    assert is_token_accepted(server, secret)
    account = f"{V1}/accounts/{ada.id}"
    {
        "logout": lambda: ada.http.post(f"{V1}/logout"),
        "revoke": lambda: ada.http.delete(f"{V1}/tokens/{token['id']}"),
        "disable": lambda: server.admin.http.patch(account, json={"disabled": True}),
        "reset": lambda: server.admin.http.patch(account, json={"password": "a new password"}),
    }[action]().raise_for_status()
    assert not is_token_accepted(server, secret)


def test_api_token_cannot_manage_tokens_or_change_passwords(server, anonymous_client):
    token = create_token(server.admin, readOnly=False)
    anonymous_client.headers.update(create_auth_headers(token["token"]))
    change = {"currentPassword": PASSWORD, "newPassword": "a new password"}
    responses = [
        anonymous_client.post(f"{V1}/tokens", json={"name": "another"}),
        anonymous_client.delete(f"{V1}/tokens/{token['id']}"),
        anonymous_client.post(f"{V1}/me/password", json=change),
        anonymous_client.patch(
            f"{V1}/accounts/{server.admin.id}", json={"password": "a new password"}
        ),
    ]
    assert [response.status_code for response in responses] == [403] * 4
    assert anonymous_client.post("/api/auth/logout").status_code == 204
    assert anonymous_client.get(f"{V1}/me").status_code == 401


def test_admin_token_manages_learners_unless_read_only(server, anonymous_client, ada):
    for read_only, expected in ((True, [403, 403]), (False, [201, 200])):
        anonymous_client.headers.update(
            create_auth_headers(create_token(server.admin, readOnly=read_only)["token"])
        )
        account = {"username": f"by-token-{ada.id[:8]}", "password": PASSWORD}
        responses = [
            anonymous_client.post(f"{V1}/accounts", json=account),
            anonymous_client.patch(f"{V1}/accounts/{ada.id}", json={"disabled": True}),
        ]
        assert [response.status_code for response in responses] == expected


def test_token_defaults_to_read_only_and_is_listed_only_to_its_owner_without_secret(
    server, anonymous_client, ada
):
    token = create_token(ada, name="<b>笔记</b>")
    anonymous_client.headers.update(create_auth_headers(token.pop("token")))
    assert ada.http.get(f"{V1}/tokens").json()["data"] == {"items": [token], "total": 1}
    assert (token["name"], token["readOnly"]) == ("<b>笔记</b>", True)
    assert (
        anonymous_client.post(f"{KB}/files", files={"files": ("a.txt", b"text")}).status_code == 403
    )
    assert anonymous_client.post(f"{V1}/logout").status_code == 403
    assert server.admin.http.delete(f"{V1}/tokens/{token['id']}").status_code == 404
    assert token["id"] not in server.admin.http.get(f"{V1}/tokens").text


def test_password_change_requires_the_current_password_and_keeps_the_session(anonymous_client, ada):
    def change_password(current, new):
        body = {"currentPassword": current, "newPassword": new}
        return ada.http.post(f"{V1}/me/password", json=body).status_code

    assert (change_password("wrong", "新的密码 2027"), change_password(PASSWORD, "short")) == (
        403,
        400,
    )
    assert change_password(PASSWORD, "新的密码 2027") == ada.http.get(f"{V1}/me").status_code == 200
    for password, status in ((PASSWORD, 401), ("新的密码 2027", 200)):
        login = {"username": ada.name, "password": password}
        assert anonymous_client.post(f"{V1}/login", json=login).status_code == status


def test_account_routes_require_an_admin_and_cannot_modify_admins(server, anonymous_client, ada):
    admin, account = server.admin.http, {"username": ada.name.upper(), "password": PASSWORD}
    for path in ("accounts", "audit/logins", "audit/operations", "overview"):
        statuses = [
            http.get(f"{V1}/{path}").status_code for http in (anonymous_client, ada.http, admin)
        ]
        assert statuses == [401, 403, 200]
    responses = [
        ada.http.post(f"{V1}/accounts", json=account),
        admin.post(f"{V1}/accounts", json=account),
        admin.post(f"{V1}/accounts", json=account | {"role": "admin"}),
        admin.patch(f"{V1}/accounts/{server.admin.id}", json={"disabled": True}),
        admin.patch(f"{V1}/accounts/%00", json={"disabled": True}),
        admin.patch(f"{V1}/accounts/{ada.id}", json={}),
        admin.get(f"{V1}/audit/logins", params={"page": 10**30}),
        admin.get(f"{V1}/audit/logins", params={"action": "token.create"}),
    ]
    assert [response.json()["code"] for response in responses] == [
        403,
        409,
        400,
        403,
        404,
        400,
        400,
        400,
    ]
    filters = {"username": ada.name, "result": "failure", "since": "2020-01-01T08:00:00+08:00"}
    (row,) = admin.get(f"{V1}/audit/operations", params=filters).json()["data"]["items"]
    assert (row["action"], row["actor"], row["reason"]) == ("account.create", ada.name, "forbidden")


def test_rate_limited_account_does_not_block_others_at_its_address(
    server, anonymous_client, ada, bo
):
    def try_password(number):
        login = {"username": ada.name, "password": f"guess {number}"}
        headers = {"X-Forwarded-For": f"192.0.2.{number}"}
        return anonymous_client.post("/api/auth/login", json=login, headers=headers)

    with ThreadPoolExecutor(12) as pool:
        responses = list(pool.map(try_password, range(12)))
        sessions = {m.token for m in pool.map(lambda _: Member(server.url, bo.name), range(12))}
    assert sorted(response.status_code for response in responses) == [401] * 8 + [429] * 4
    assert 0 < int(try_password(12).headers["Retry-After"]) <= 60
    assert len(sessions) == 12


def test_overview_has_health_and_totals_but_no_filenames(server, ada):
    name = f"{generate_id()}.txt"
    ada.upload_file(name, "Entropy measures surprise.")
    response = server.admin.http.get(f"{V1}/overview")
    overview = response.json()["data"]
    assert [service["ready"] for service in overview["services"]] == [True] * 7
    assert overview["totals"]["files"] >= 1
    assert name not in response.text
