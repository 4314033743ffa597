import json
import re
import stat

import grpc
import pytest

from pkb.errors import PkbError, Reason
from pkb.ingest.v1 import ingest_pb2 as pb
from pkb.ingest.v1.ingest_pb2_grpc import IngestServiceStub
from pkb.retrieval.v1.retrieval_pb2 import RetrieveRequest
from pkb.retrieval.v1.retrieval_pb2_grpc import RetrievalServiceStub
from testkit.member import KB
from testkit.samples.pdfs import create_text_pdf
from testkit.texts import create_note, generate_prose

LECTURE = create_text_pdf([["Entropy counts the ways in which a state can come about."]])


def test_another_users_file_is_404_on_every_route(server, ada, bo):
    ada_file_id, bo_file_id = (
        ada.add_file("lecture.pdf", LECTURE),
        bo.add_file("lecture.pdf", LECTURE),
    )
    assert ada_file_id != bo_file_id
    openapi_paths = ada.http.get("/openapi.json").json()["paths"]
    routes = [
        (method, path)
        for path in openapi_paths
        if f"{KB}/files/" in path
        for method in openapi_paths[path]
    ]
    assert len(routes) >= 9

    def send_request(member, method, path, file):
        url = path.replace("{file_id}", file).replace("{page}", "1")
        response = member.http.request(method, url, json={"path": "taken.pdf"})
        return response.status_code, response.text

    for other_user in (bo, server.admin):
        for method, path in routes:
            result = send_request(other_user, method, path, ada_file_id)
            assert result[0] == 404 and result == send_request(
                other_user, method, path, "0" * 32
            ), path
    assert bo.search("entropy", file_ids=[ada_file_id])["results"] == []
    chunk = ada.search("entropy")["results"][0]["chunk_id"]
    assert (
        bo.http.get(f"{KB}/files/{bo_file_id}/passages", params={"around": chunk}).status_code
        == 404
    )
    assert ada_file_id not in json.dumps([bo.get_state(), bo.search("entropy")])

    bo.rebuild_index()
    bo.wait_until_idle()
    bo.delete_file(bo_file_id)
    assert [result["file_id"] for result in ada.search("entropy")["results"]] == [ada_file_id]
    assert ada.http.get(f"{KB}/files/{ada_file_id}/content").content == LECTURE


def test_another_users_file_is_not_found_on_every_rpc(server, ada, bo):
    ada_file_id, bo_file_id = (
        ada.add_file("lecture.pdf", LECTURE),
        bo.add_file("lecture.pdf", LECTURE),
    )
    with grpc.insecure_channel(server.get_address("retrieval")) as channel:
        response = RetrievalServiceStub(channel).RetrievePersonalKnowledge(
            RetrieveRequest(query="entropy"), metadata=[("authorization", f"Bearer {bo.token}")]
        )
    assert [result.file_id for result in response.results] == [
        bo_file_id
    ] and ada_file_id not in str(response)

    ingest = IngestServiceStub(server.create_peers().open_channel("ingest"))
    ref = pb.FileRef(collection_id=bo.id, file_id=ada_file_id)
    calls = [
        lambda: ingest.GetFile(ref),
        lambda: ingest.DeleteFile(ref),
        lambda: ingest.RetryFile(ref),
        lambda: ingest.MoveFile(pb.MoveFileRequest(file=ref, path="taken.pdf")),
        lambda: ingest.GetNeighbours(pb.NeighboursRequest(file=ref)),
        lambda: list(ingest.ReadOriginal(pb.ReadOriginalRequest(file=ref, length=10))),
        lambda: list(ingest.ReadPage(pb.ReadPageRequest(file=ref, page=1))),
        lambda: list(ingest.ReadPreview(ref)),
        lambda: list(ingest.ReadPassages(ref)),
    ]
    for call in calls:
        with pytest.raises(PkbError) as error:
            call()
        assert error.value.reason == Reason.NOT_FOUND
    chunks = [member.search("entropy")["results"][0]["chunk_id"] for member in (ada, bo)]
    generations = ingest.GetScope(pb.ScopeRequest(collection_ids=[bo.id])).generations
    request = pb.PassagesRequest(generations=generations, chunk_ids=chunks)
    assert [passage.file_id for passage in ingest.GetPassages(request).passages] == [bo_file_id]


def test_uploads_do_not_change_another_users_scores(server, ada):
    bo = server.create_member(same_shard_as=ada)
    ada.add_file(
        "notes.md", f"{generate_prose(1, 4, 30)}\n\n## Walnut\n\nThe walnut tree by the harbour."
    )
    before = ada.search("walnut harbour")
    bo.add_file(
        "orchard.md", "\n\n".join(f"## Walnut {n}\n\nWalnut harbour {n}." for n in range(30))
    )
    assert ada.search("walnut harbour") == before


def test_log_propagates_request_id_and_contains_no_user_data(new_server):
    server = new_server(log_level="DEBUG").start()
    ada = server.create_member()
    ada.add_file("zanzibar.md", create_note("quixotic"), "timbuktu/zanzibar.md")
    ada.wait_for_file(ada.upload_file("zanzibar.json", '{"quixotic": '))
    request = ada.http.post(f"{KB}/search", json={"query": "xylophone"}).headers["x-request-id"]
    metrics = server.admin.http.get("/metrics").text
    assert ada.http.get("/metrics").status_code == 403
    assert server.stop() == 0

    log = server.log.read_text()
    events = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    services = {event["service"] for event in events if event.get("request_id") == request}
    assert services == {"gateway", "retrieval", "identity", "ingest", "index"}
    for secret in ("zanzibar", "quixotic", "timbuktu", "xylophone", ada.token):
        assert secret not in log + metrics
    samples = dict(re.findall(r"^(pkb_\S+) (\S+)$", metrics, re.MULTILINE))
    assert samples['pkb_ingest_jobs_total{kind="build",outcome="succeeded"}'] == "1.0"
    assert samples['pkb_stage_seconds_count{stage="embedding"}'] == "1.0"
    assert {"pkb_queued_jobs", "pkb_snapshot_lag", "pkb_pending_erasures"} <= samples.keys()
    assert float(samples["pkb_free_bytes"]) > 0
    assert any(name.startswith("pkb_search_seconds_count") for name in samples)

    stored = [server.root, *server.root.rglob("*")]
    assert {path.suffix for path in stored} >= {".db", ".chunks", ".vectors", ".json"}
    for path in stored:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    assert list(server.temp_root.iterdir()) == []
