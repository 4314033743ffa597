"""Two gateways and two retrieval processes on one store. The last test stops them."""

import contextlib
import json
import socket

import grpc
import pytest
import trustme
from google.protobuf.empty_pb2 import Empty

from pkb.common.rpc.client import Peers
from pkb.common.settings import Settings
from pkb.errors import PkbError
from pkb.node.v1.node_pb2_grpc import NodeServiceStub
from pkb.retrieval.v1.retrieval_pb2 import RetrieveRequest
from pkb.retrieval.v1.retrieval_pb2_grpc import RetrievalServiceStub
from pkb.supervisor import standalone
from pkb.supervisor.lockfile import lock_root
from testkit.member import KB
from testkit.polling import wait_until
from testkit.texts import create_note
from tests.common.services import REPLICA_COUNTS, Services
from tests.support.search_results import search_with_relative_urls


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    home = tmp_path_factory.mktemp("standalone")
    services = Services(home, searches_per_minute=40, uploads_per_minute=2)
    try:
        services.start_all()
        yield services
    finally:
        services.kill_all()


def create_node_stub(services, address, **overrides):
    settings = services.store.settings | overrides
    peers = Peers({"peer": address}, settings["service_key"], settings["tls_authority"])
    return NodeServiceStub(peers.open_channel("peer"))


def get_search_status(member):
    return member.http.post(f"{KB}/search", json={"query": "walnut"}).status_code


def test_files_logouts_and_rate_limits_hold_across_gateways(services):
    first_client, second_client = services.create_members("ada")
    first_client.add_file("walnut.md", create_note("walnut"))
    second_client.add_file("cedar.md", create_note("cedar"))
    assert [
        m.upload_files({"third.md": create_note("oak")}).status_code
        for m in (first_client, second_client)
    ] == [429, 429]
    assert (
        search_with_relative_urls(first_client, "walnut")
        == search_with_relative_urls(second_client, "walnut")
        != []
    )
    assert [get_search_status(member) for member in (first_client, second_client) * 20] == [
        200
    ] * 38 + [429] * 2
    for address in services.addresses["retrieval"]:
        metrics = create_node_stub(services, address).GetMetrics(Empty()).text
        assert 'pkb_search_seconds_count{library="personal"}' in metrics

    second_client.http.headers["Authorization"] = f"Bearer {first_client.token}"
    assert second_client.http.get(KB).status_code == 200
    first_client.http.post("/api/auth/logout").raise_for_status()
    assert second_client.http.get(KB).status_code == 401

    for client in (first_client, second_client):
        client.http.cookies.clear()  # A device cookie would give each a rate limit of its own.
    wrong_credentials = {"username": "ada", "password": "a guess"}
    statuses = [
        m.http.post("/api/auth/login", json=wrong_credentials).status_code
        for m in (first_client, second_client) * 5
    ]
    assert statuses == [401] * 8 + [429] * 2


def test_peers_without_the_answer_service_give_503_for_an_answer(services):
    client, _ = services.create_members("cy")
    response = client.http.post(f"{KB}/answer", json={"query": "walnut"})
    assert (response.status_code, response.json()["error_code"]) == (503, "answer_service_missing")


def test_tls_rejects_plaintext_an_unknown_authority_and_a_hostname_mismatch(services, tmp_path):
    (address,) = services.addresses["identity"]
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    assert create_node_stub(services, address).GetReadiness(Empty()).not_ready_reason == ""
    with pytest.raises(PkbError, match="not running"):
        create_node_stub(services, address, tls_authority=None).GetReadiness(Empty())
    with pytest.raises(PkbError, match="TLS handshake"):
        create_node_stub(services, address, tls_authority=tmp_path / "other.pem").GetReadiness(
            Empty()
        )
    with pytest.raises(PkbError, match=r"TLS handshake|not running"):  # It may try ::1 last.
        create_node_stub(services, address.replace("127.0.0.1", "localhost")).GetReadiness(Empty())


def test_root_rejects_a_second_ingest_and_a_server(services):
    second = services.store.run_command("service", "ingest", check=False)
    assert (second.returncode, "ingest already runs on this root" in second.stderr) == (1, True)
    assert "PEERS is for `pkb service`" in services.store.run_command("serve", check=False).stderr
    with (
        pytest.raises(PkbError, match="runs identity, index, ingest, study on this root"),
        lock_root(services.store.root),
    ):
        pass


def test_search_survives_losing_a_retrieval_replica_and_shutdown_removes_temp_files(services):
    first_client, second_client = services.create_members("bo")
    first_client.add_file("walnut.md", create_note("walnut"))
    credentials = grpc.ssl_channel_credentials(
        services.store.settings["tls_authority"].read_bytes()
    )
    options = [("grpc.enable_http_proxy", 0)]
    with grpc.secure_channel(services.addresses["retrieval"][1], credentials, options) as channel:
        result = RetrievalServiceStub(channel).RetrievePersonalKnowledge(
            RetrieveRequest(query="walnut"),
            metadata=[("authorization", f"Bearer {first_client.token}")],
        )
    assert [result.source for result in result.results] == ["walnut.md"]

    assert services.stop("retrieval", 0) == 0
    wait_until(lambda: get_search_status(first_client) == get_search_status(second_client) == 200)
    assert [member.search_sources("walnut") for member in (first_client, second_client) * 4] == [
        ["walnut.md"]
    ] * 8
    status = json.loads(services.store.run_command("status", "--json", check=False).stdout)
    unhealthy = [
        name for name, result in status["services"].items() if result["health"] != "SERVING"
    ]
    assert (len(status["services"]), unhealthy, status["url"]) == (
        8,
        ["retrieval"],
        services.urls[0],
    )

    assert [services.stop(name) for name in ("gateway", "study", "ingest", "index")] == [0] * 4
    assert list((services.store.root / "qdrant-snapshots").iterdir()) != []
    assert [path for path in services.store.temp_root.rglob("*") if path.is_file()] == []


PEERS = {name: f"127.0.0.1:{7000 + number}" for number, name in enumerate(REPLICA_COUNTS)}
INVALID_PEM_SETTINGS = dict.fromkeys(("tls_certificate", "tls_key", "tls_authority"), __file__)


@pytest.fixture
def get_startup_error(tmp_path, monkeypatch):
    """Return the message of the error that `pkb service` raises before it starts the service."""
    monkeypatch.setattr(standalone, "run_service", lambda *_: pytest.fail("It started."))
    monkeypatch.setattr(standalone, "install_stop_handlers", lambda: None)
    monkeypatch.setattr(standalone.os, "umask", lambda mask: mask)
    monkeypatch.setattr(standalone.os, "environ", {})

    def run(name, listen=None, **overrides):
        defaults = {
            "root": tmp_path,
            "temp_root": tmp_path,
            "service_key": "k" * 16,
            "peers": PEERS,
        }
        with pytest.raises(PkbError) as error:
            standalone.run_standalone(
                name, listen, Settings(_env_file=None, **defaults | overrides)
            )
        return error.value.message

    return run


@pytest.mark.parametrize(
    ("name", "listen", "settings", "expected_text"),
    [
        ("search", None, {}, "The services are gateway, "),
        ("index", None, {"service_key": None}, "Set PERSONAL_KB_SERVICE_KEY"),
        ("index", None, {"peers": {"index": "127.0.0.1:7000"}}, "must give the addresses of"),
        ("answer", None, {}, "must give the addresses of"),
        ("index", None, {"peers": PEERS | {"study": "127.0.0.1"}}, "is not HOST:PORT"),
        (
            "index",
            None,
            {"peers": PEERS | {"ingest": "127.0.0.1:1,127.0.0.1:2"}},
            "only one ingest",
        ),
        ("index", None, {"peers": PEERS | {"retrieval": "localhost:1,localhost:2"}}, "list IPv4"),
        (
            "gateway",
            None,
            {"peers": PEERS | {"gateway": "localhost:1,localhost:2"}},
            "with --listen",
        ),
        ("index", "0.0.0.0:7000", {}, "off loopback, needs PERSONAL_KB_TLS_CERTIFICATE"),
        ("gateway", "0.0.0.0:7000", {}, "off loopback, needs PERSONAL_KB_TLS_CERTIFICATE"),
        ("gateway", None, {"peers": PEERS | {"index": "gpu.invalid:7000"}}, "7000, off loopback"),
        ("index", None, {"tls_key": __file__}, "TLS needs all of"),
        ("index", None, INVALID_PEM_SETTINGS, "must be a PEM certificate and its key"),
    ],
)
def test_invalid_configuration_is_rejected_with_its_cause(
    get_startup_error, name, listen, settings, expected_text
):
    assert expected_text in get_startup_error(name, listen, **settings)


def test_address_in_use_locked_root_and_sqlite_on_two_hosts_are_rejected(
    get_startup_error, tmp_path, monkeypatch
):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        assert "Cannot listen" in get_startup_error(
            "retrieval", f"127.0.0.1:{taken.getsockname()[1]}"
        )
    with lock_root(tmp_path):
        assert "holds this root" in get_startup_error("index")
    with contextlib.ExitStack() as running:
        with monkeypatch.context() as other_host:
            other_host.setattr(socket, "gethostname", lambda: "node7")
            running.enter_context(standalone._lock_service("ingest", tmp_path))
        assert "ingest uses it on node7" in get_startup_error("study")
