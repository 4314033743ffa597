"""Searches whose candidates are deleted between the index's response and the passage lookup."""

from unittest import mock

import pytest

from pkb.index.v1.index_pb2_grpc import IndexServiceStub
from pkb.ingest.v1.ingest_pb2_grpc import IngestServiceStub
from pkb.retrieval.v1.retrieval_pb2 import RetrieveRequest
from pkb_retrieval.search import SearchContext, run_search
from testkit.member import KB
from testkit.texts import create_note


@pytest.mark.parametrize(("stale_count", "expected"), [(3, []), (4, ["files_changing"])])
def test_search_reports_staleness_only_if_all_four_attempts_are_stale(
    server, ada, stale_count, expected
):
    words = ["amber", "birch", "cedar", "dahlia"][:stale_count]
    file_ids = [ada.upload_file(f"{word}.md", create_note(word)) for word in words]
    stable_file_id = ada.upload_file("walnut.md", create_note("walnut"))
    ada.wait_until_idle()
    index = IndexServiceStub(server.create_peers().open_channel("index"))
    # With file_ids, no cached scope is used. The index is still searched for every file.
    request = RetrieveRequest(query="cupboard", top_k=10, file_ids=[stable_file_id])

    def search_then_delete_file(index_request, timeout=None):
        del index_request.file_ids[:]
        response = index.Search(index_request, timeout=timeout)
        if file_ids:
            ada.http.delete(f"{KB}/files/{file_ids.pop()}").raise_for_status()
        return response

    ingest = IngestServiceStub(server.create_peers().open_channel("ingest"))
    sources = SearchContext(ingest, mock.Mock(Search=search_then_delete_file), has_reranker=False)
    response = run_search(sources, [ada.id], ada.id, request)
    assert [result.source for result in response.results] == ["walnut.md"]
    assert response.degraded == expected
