"""Scans every file in the root and the temp root for a deleted file's data."""

import contextlib
import hashlib

from google.protobuf.empty_pb2 import Empty

from pkb.common.ids import generate_id
from pkb_ingest.artifacts.chunks import DIGEST_BYTES
from testkit.member import KB
from testkit.polling import wait_until
from testkit.samples.pdfs import create_text_pdf
from tests.durability.reference_model import verify_all
from tests.index.qdrant_server import iterate_collections
from tests.support.sparse_reading import read_without_holes
from tests.support.suspension import suspend_service

DATABASE_FILES = {"pkb.db", "pkb.db-wal"}


def find_traces(server, traces):
    """Return, for each trace that is found, the files and Qdrant collections that contain it."""
    filenames_by_trace = {}
    for path in [*server.root.rglob("*"), *server.temp_root.rglob("*")]:
        with contextlib.suppress(FileNotFoundError):
            # Snapshots are uncompressed archives, as `upload_traceable_file` asserts.
            for content in (
                path.name.encode(),
                read_without_holes(path) if path.is_file() else b"",
            ):
                for name, trace in traces.items():
                    if trace in content:
                        filenames_by_trace.setdefault(name, set()).add(path.name)
    for http, path in iterate_collections(server.settings):
        assert http.get(f"{path}/snapshots").json()["result"] == []
        points = http.post(f"{path}/points/scroll", json={"limit": 100_000}).raise_for_status()
        for name, trace in traces.items():
            if trace in points.content:
                filenames_by_trace.setdefault(name, set()).add(path)
    return filenames_by_trace


def upload_traceable_file(server, member):
    """Upload, preview and snapshot a PDF. Return its id, and byte strings that identify it."""
    word, name = f"secret{generate_id()[:12]}", f"diary{generate_id()[:12]}"
    pdf = create_text_pdf([[f"The heron hides the {word} under a stone."]])
    file_id = member.add_file(f"{name}.pdf", pdf, f"private/{name}.pdf")
    for view in ("preview", "pages/1", "content"):
        member.http.get(f"{KB}/files/{file_id}/{view}").raise_for_status()
    assert member.search_sources(word)[0] == f"{name}.pdf"
    (segment,) = (server.root / "artifacts" / member.id / file_id).glob("*.vectors")
    for _ in range(2):
        server.operations.TakeSnapshot(Empty())
    traces = {
        "original": pdf[len(pdf) // 2 :],
        "text": word.encode(),
        "name": name.encode(),
        "hash": hashlib.sha256(pdf).hexdigest().encode(),
        "vector": segment.read_bytes()[4 + DIGEST_BYTES :][:64],
        "id": file_id.encode(),
    }
    before = find_traces(server, traces)
    assert before.keys() == traces.keys()
    if "qdrant_url" in server.settings:
        assert any(name.endswith("_users") for name in before["id"])
    else:
        assert {name.rpartition(".")[2] for name in before["vector"]} > {"vectors", "tar"}
    return file_id, traces


def wait_for_erasure(server):
    wait_until(
        lambda: not server.execute_sql("SELECT id FROM files WHERE deletion_sequence IS NOT NULL")
    )


def test_delete_leaves_only_a_tombstone_that_expires(server, model):
    model.upload()
    file_id, traces = upload_traceable_file(server, model.member)
    model.member.delete_file(file_id)
    wait_for_erasure(server)
    remaining = find_traces(server, traces)
    assert remaining.keys() == {"id"} and remaining["id"] <= DATABASE_FILES
    verify_all(server, [model])

    model.member.delete_file(file_id)
    server.execute_sql("UPDATE files SET deleted_at = deleted_at - 24 * 3600 WHERE id = ?", file_id)
    server.operations.CollectGarbage(Empty())
    assert model.member.http.delete(f"{KB}/files/{file_id}").status_code == 404
    assert find_traces(server, traces) == {}


def test_erasure_resumes_after_node_loss(server, ada):
    file_id, traces = upload_traceable_file(server, ada)
    with suspend_service(server, "index"):  # The erasure cannot finish without the index.
        ada.delete_file(file_id)
        server.kill()
    assert "vector" in find_traces(server, traces)
    server.start()
    wait_for_erasure(server)
    remaining = find_traces(server, traces)
    assert remaining.keys() == {"id"} and remaining["id"] <= DATABASE_FILES


def test_purge_erases_all_file_data_of_the_user(server, model):
    bo = server.create_member(same_shard_as=model.member)
    model.upload()
    _, traces = upload_traceable_file(server, bo)
    server.run_command("user", "purge", bo.name, "--yes")
    wait_until(lambda: find_traces(server, traces) == {})
    assert not list(server.root.glob(f"*/{bo.id}"))
    verify_all(server, [model])
