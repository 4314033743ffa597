from testkit.embedding_server import FakeEmbeddingServer
from testkit.polling import wait_until
from testkit.texts import create_note


def test_outage_fails_no_file_and_keyword_search_continues(new_server, tmp_path):
    with FakeEmbeddingServer() as remote:
        server = new_server(
            embedding_url=remote.url, embedding_model="model", max_attempts=1, retry_seconds=0.1
        ).start()
        ada = server.create_member()
        walnut_id = ada.add_file("walnut.md", create_note("walnut"))
        assert len(ada.search("walnut")["rankings"]["dense"]) == 1

        remote.intercept = lambda texts: (503, {})
        response = ada.search("walnut")
        assert response["degraded"] == ["dense_unavailable"]
        assert response["results"][0]["file_id"] == walnut_id
        hazel_id = ada.upload_file("hazel.md", create_note("hazel"))
        wait_until(lambda: ada.search_sources("hazel")[:1] == ["hazel.md"])
        assert ada.get_file(hazel_id)["status"] in ("queued", "building")

        remote.intercept = lambda texts: None
        assert ada.wait_for_file(hazel_id)["status"] == "ready"
        response = ada.search("hazel")
        assert (response["degraded"], len(response["rankings"]["dense"])) == ([], 2)

    # Without its probe, a restored store could not use its vectors.
    restored = new_server()
    server.run_command("backup", str(tmp_path / "backup"))
    restored.run_command("restore", str(tmp_path / "backup"))
    (probe_path,) = server.root.glob("embedding-probes/*")
    restored_path = restored.root / "embedding-probes" / probe_path.name
    assert restored_path.read_bytes() == probe_path.read_bytes()
