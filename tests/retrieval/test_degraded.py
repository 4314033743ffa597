"""Search while a dependency is slow, broken or down."""

import grpc
import pytest

from pkb.retrieval.v1.retrieval_pb2 import RetrieveRequest
from pkb.retrieval.v1.retrieval_pb2_grpc import RetrievalServiceStub
from pkb_index.inference.model_files import resolve_model_directory
from pkb_retrieval.search import _TIMEOUT_SECONDS as SEARCH_TIMEOUT_SECONDS
from testkit.polling import wait_until
from testkit.search_clients import create_auth_headers, open_channel, search_over_grpc
from testkit.server import Server
from testkit.texts import create_note
from tests.support.suspension import suspend_service

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
QUESTION = "How many people live in Berlin?"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server with an empty reranker directory and a shared library populated before startup."""
    home, model = tmp_path_factory.mktemp("degraded"), tmp_path_factory.mktemp("reranker")
    stopped = Server(home, reranker_model=model, log_level="DEBUG")
    (home / "juniper.md").write_text(create_note("juniper"))
    assert stopped.run_command("library", "add", "juniper.md").stdout == "1 added.\n"
    with stopped as running:
        running.admin.upload_file("asked.txt", "People often ask how many people live near Berlin.")
        running.admin.upload_file(
            "answer.txt", "Berlin has a population of 3.7 million inhabitants."
        )
        running.admin.wait_until_idle()
        yield running


def list_completed_calls(server, request_id):
    """Return the method names of the completed RPCs of `request_id`."""
    events = [
        call for call in server.read_log_events("call") if call.get("request_id") == request_id
    ]
    return [call["method"].rpartition("/")[2] for call in events]


def start_search(channel, server, request_id, timeout):
    metadata = [*create_auth_headers(server.admin.token), ("x-request-id", request_id)]
    search = RetrievalServiceStub(channel).RetrievePersonalKnowledge
    return search.future(RetrieveRequest(query=QUESTION), timeout, metadata)


def test_shared_library_populated_offline_is_searchable_at_startup(server):
    response = search_over_grpc(server, server.admin.token, "juniper", "RetrieveKnowledge")
    assert [result["source"] for result in response["results"]] == ["juniper.md"]


def test_caller_deadline_propagates_to_downstream_calls(server):
    with open_channel(server) as channel, suspend_service(server, "index"):
        grpc.channel_ready_future(channel).result()
        assert (
            start_search(channel, server, "d" * 16, 3).code() == grpc.StatusCode.DEADLINE_EXCEEDED
        )
        # Without deadline propagation, it would wait a minute for the index.
        wait_until(
            lambda: "RetrievePersonalKnowledge" in list_completed_calls(server, "d" * 16), 30
        )


@pytest.mark.parametrize("service", ["index", "ingest"])
def test_search_is_degraded_at_its_own_timeout_if_a_service_is_suspended(server, service):
    assert SEARCH_TIMEOUT_SECONDS < 10
    with open_channel(server) as channel, suspend_service(server, service):
        grpc.channel_ready_future(channel).result()
        # The deadline is shorter than the 30 s after which the watchdog kills the service.
        response = start_search(channel, server, "e" * 16, SEARCH_TIMEOUT_SECONDS + 12).result()
    assert (response.degraded, response.result_count) == (["personal_collection_not_ready"], 0)


def test_cancelled_search_makes_no_further_calls(server):
    with open_channel(server) as channel, suspend_service(server, "index"):
        search = start_search(channel, server, "c" * 16, 120)
        wait_until(lambda: "Authorize" in list_completed_calls(server, "c" * 16))
        search.cancel()
        # This call follows the cancellation on the same connection, so the cancellation has
        # arrived.
        with pytest.raises(grpc.RpcError):
            RetrievalServiceStub(channel).RetrieveKnowledge(RetrieveRequest())
    wait_until(lambda: "RetrievePersonalKnowledge" in list_completed_calls(server, "c" * 16))
    assert "GetPassages" not in list_completed_calls(server, "c" * 16)


def test_broken_reranker_degrades_search_and_working_reranker_reorders_results(server):
    response = search_over_grpc(server, server.admin.token, QUESTION)
    assert response["degraded"] == ["reranker_unavailable"]
    ranked = [(result["source"], result["score_type"]) for result in response["results"]]
    assert ranked == [("asked.txt", "fusion"), ("answer.txt", "fusion")]

    for file in resolve_model_directory(RERANKER).iterdir():
        (server.settings["reranker_model"] / file.name).symlink_to(file)
    server.kill_service("index")
    response = wait_until(lambda: not (f := server.admin.search(QUESTION))["degraded"] and f, 200)
    ranked = [(result["source"], result["score_type"]) for result in response["results"]]
    assert ranked == [("answer.txt", "rerank"), ("asked.txt", "rerank")]
