import json

import pytest

from testkit.member import KB
from testkit.search_clients import get_tool_result, search_over_grpc
from testkit.texts import create_note


@pytest.fixture(autouse=True)
def empty_library_afterwards(server):
    """The web app searches the library, so a file left there would appear in other tests."""
    yield
    library = server.admin.use_collection("library")
    for file in library.get_state()["files"]:
        library.delete_file(file["id"])


def test_shared_library_is_managed_by_operator_and_read_only_for_users(server, ada, tmp_path):
    def search_shared_library(query):
        return get_tool_result(server, ada.token, "retrieve_knowledge", query=query)

    def run_library_command(*arguments, **options):
        return server.run_command(
            "library", *arguments, env={"XDG_CONFIG_HOME": str(tmp_path)}, **options
        )

    assert search_shared_library("juniper")["degraded"] == ["knowledge_base_empty"]
    directory = tmp_path / "textbooks"
    directory.mkdir()
    for word in ("juniper", "fennel"):
        (directory / f"{word}.md").write_text(create_note(word))
    (directory / "broken.pdf").write_bytes(b"%PDF-1.7\nnothing follows")
    added = run_library_command("add", directory, check=False)
    assert (added.returncode, added.stdout.splitlines()[-1]) == (1, "2 added, 1 failed.")

    response = search_shared_library("juniper")
    assert [result["source"] for result in response["results"]] == ["juniper.md", "fennel.md"]
    grpc_results = search_over_grpc(server, ada.token, "juniper", "RetrieveKnowledge")["results"]
    assert [r["chunk_id"] for r in grpc_results] == [r["chunk_id"] for r in response["results"]]
    stats = get_tool_result(server, ada.token, "get_knowledge_base_stats")
    assert (stats["document_count"], stats["total_chunks"], stats["reranker_model"]) == (2, 2, None)
    file_id = response["results"][0]["file_id"]
    passages_result = get_tool_result(
        server, ada.token, "read_passages", file_id=file_id, shared=True
    )
    assert "juniper lid" in passages_result["passages"][0]["content"]

    assert ada.search_sources("juniper") == []
    assert ada.http.delete(f"{KB}/files/{file_id}").status_code == 404
    ada.delete_file(ada.add_file("juniper.md", create_note("juniper")))
    ada.add_file("mine.md", "Juniper, juniper and juniper.")
    assert search_shared_library("juniper") == response

    (directory / "broken.pdf").unlink()
    (directory / "juniper.md").write_text(create_note("sorrel"))
    run_library_command("sync", directory, "--prune", "--yes")
    assert "sorrel lid" in search_shared_library("sorrel")["results"][0]["content"]
    assert run_library_command("rm", "juniper.md").stdout == "Removed textbooks/juniper.md\n"
    assert [result["source"] for result in search_shared_library("sorrel")["results"]] == [
        "fennel.md"
    ]
    files = json.loads(run_library_command("ls", "--json").stdout)["files"]
    assert [(file["path"], file["error"]) for file in files] == [("textbooks/fennel.md", None)]
