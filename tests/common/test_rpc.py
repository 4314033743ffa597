"""Properties of all calls between services: authentication, errors, deadlines and limits."""

import contextlib
import importlib
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from google.protobuf.empty_pb2 import Empty
from grpc_health.v1 import health_pb2, health_pb2_grpc

from pkb.common.rpc import protocol
from pkb.common.rpc.client import Peers
from pkb.common.rpc.server import Server
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason
from pkb.node.v1.node_pb2_grpc import NodeServiceStub
from pkb.supervisor.health import check_health
from pkb.supervisor.ports import reserve_port

PROTOS = Path(__file__).parents[2] / "protos"
SERVICES = ("answer", "identity", "ingest", "index", "retrieval", "study")
KEY = "a key of sixteen or more"


def open_plain_channel(address):
    return grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])


def iterate_methods(package):
    for proto in (PROTOS / "pkb" / package).rglob("*.proto"):
        module = importlib.import_module(f"pkb.{package}.v1.{proto.stem}_pb2")
        for service in module.DESCRIPTOR.services_by_name.values():
            yield from (f"/{service.full_name}/{method.name}" for method in service.methods)


def test_iterate_methods_finds_every_rpc():
    declared = sum(proto.read_text().count("  rpc ") for proto in PROTOS.rglob("*.proto"))
    assert sum(len(list(iterate_methods(package))) for package in (*SERVICES, "node")) == declared


@pytest.mark.parametrize("service", SERVICES)
def test_every_internal_rpc_except_health_requires_the_service_key(server, service):
    token = server.admin.token
    invalid_metadata = [
        [],
        [("authorization", f"Bearer {token}")],
        [(protocol.SERVICE_KEY_HEADER, token)],
        [(protocol.SERVICE_KEY_HEADER, "")],
    ]
    methods = {*iterate_methods(service), *iterate_methods("node")}
    with open_plain_channel(server.get_address(service)) as channel:

        def is_rejected(method, metadata):
            call = channel.stream_stream(method)(iter([b""]), metadata=metadata, timeout=120)
            with contextlib.suppress(grpc.RpcError):
                list(call)
            return call.code() == grpc.StatusCode.UNAUTHENTICATED and "internal" in call.details()

        accessible = {
            m for m in methods for metadata in invalid_metadata if not is_rejected(m, metadata)
        }
        assert not is_rejected(
            "/pkb.node.v1.NodeService/GetReadiness",
            [(protocol.SERVICE_KEY_HEADER, server.read_run_file()["key"])],
        )
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    public = {"RetrievePersonalKnowledge", "RetrieveKnowledge", "GetKnowledgeBaseStats"}
    public |= {"ListCollections", "ListFiles", "ReadDocument", "GetOutline", "ViewPage"}
    assert {m.rpartition("/")[2] for m in accessible} == (
        public if service == "retrieval" else set()
    )
    assert health.status == health.SERVING


@pytest.fixture
def serve():
    """`serve(function)` serves `function` on a real server, and returns a callable on bytes."""
    servers = []

    def start(function, key=KEY):
        address, reservation = reserve_port("127.0.0.1", 0)
        server = Server("echo", Settings(_env_file=None, service_key=KEY, peers={"echo": address}))
        handler = grpc.unary_unary_rpc_method_handler(function)
        server.grpc.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler("Echo", {"Ask": handler})]
        )
        servers.append(server.__enter__())
        reservation.close()
        return Peers({"echo": address}, key).open_channel("echo").unary_unary("/Echo/Ask")

    yield start
    for server in servers:
        server.grpc.stop(0)


def capture_error(call, request=b"", **options):
    with pytest.raises(PkbError) as failure:
        call(request, **options)
    return failure.value


def test_pkb_error_round_trips_and_other_exceptions_leak_nothing(serve):
    def fail(request, context):
        user = "小明"
        raise PkbError(Reason.Value(request.decode()), "wait", t"{user}，请稍候。", retry_after=2.5)

    call = serve(fail)
    for reason in protocol.STATUS_CODES:
        error = capture_error(call, Reason.Name(reason).encode())
        assert (error.reason, error.message, error.retry_after) == (reason, "小明，请稍候。", 2.5)
        assert (error.error_code, error.params) == ("wait", {"user": "小明"})
    internal_error = capture_error(call, b"a secret")
    assert (internal_error.reason, "secret" in internal_error.message) == (Reason.INTERNAL, False)


def test_service_key_mismatch_is_unavailable_not_unauthenticated(serve):
    failure = capture_error(serve(lambda request, context: request, key="another key"))
    assert (failure.reason, "SERVICE_KEY" in failure.message) == (Reason.UNAVAILABLE, True)


def test_deadline_is_enforced_and_propagated(serve):
    unblock = threading.Event()
    blocking_call = serve(lambda request, context: unblock.wait() and b"")
    assert capture_error(blocking_call, timeout=0.05).reason == Reason.TIMED_OUT
    unblock.set()
    inner = serve(lambda request, context: b"%d" % context.time_remaining())
    assert int(serve(lambda request, context: inner(request))(b"", timeout=45)) <= 46


def test_oversized_message_is_rejected_and_compressed_message_is_accepted(serve):
    call = serve(lambda request, context: b"%d" % len(request))
    assert call(bytes(5 << 20), compression=grpc.Compression.Gzip) == b"5242880"
    too_large = bytes(protocol.MAX_MESSAGE_BYTES + 1)
    assert capture_error(call, too_large).reason == Reason.TOO_LARGE
    assert (
        capture_error(call, too_large, compression=grpc.Compression.Gzip).reason == Reason.TOO_LARGE
    )


def test_non_loopback_address_requires_tls():
    with pytest.raises(PkbError, match="needs PERSONAL_KB_TLS_AUTHORITY"):
        Peers({"index": "gpu.invalid:7000"}, KEY).open_channel("index")
    settings = Settings(_env_file=None, service_key=KEY, peers={"index": "0.0.0.0:7000"})
    with pytest.raises(PkbError, match="needs PERSONAL_KB_TLS_CERTIFICATE"):
        Server("index", settings)


def test_unavailable_error_names_the_service_but_not_its_address():
    address, reservation = reserve_port("127.0.0.1", 0)
    with reservation:
        node = NodeServiceStub(Peers({"index": address}, KEY).open_channel("index"))
        failure = capture_error(node.GetReadiness, Empty())
    assert failure.message == "The index service is not running. Try again."


def test_health_check_responds_while_every_rpc_thread_is_occupied(monkeypatch):
    monkeypatch.setattr("pkb.common.rpc.server._MAX_THREADS", 2)
    all_started, unblock = threading.Barrier(3), threading.Event()

    def block(request, context):
        all_started.wait(60)
        unblock.wait()
        return request

    address, reservation = reserve_port("127.0.0.1", 0)
    server = Server("echo", Settings(_env_file=None, service_key=KEY, peers={"echo": address}))
    handlers = {"Block": grpc.unary_unary_rpc_method_handler(block)}
    server.grpc.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Echo", handlers)])
    peers = Peers({"echo": address}, KEY)
    call = peers.open_channel("echo").unary_unary("/Echo/Block")
    with reservation, server, ThreadPoolExecutor(2) as pool:
        server.set_ready()
        responses = pool.map(call, [b"first", b"second"])
        try:
            all_started.wait(60)
            assert check_health(peers, "echo") == "SERVING"
        finally:
            unblock.set()
        assert list(responses) == [b"first", b"second"]
