"""A root and a backup of the released version open without data loss."""

import hashlib
import json
import tarfile
from pathlib import Path

import httpx
import pytest

from pkb.common.settings import Settings
from pkb_ingest.artifacts.checksum import verify_checksum
from pkb_ingest.artifacts.chunks import DIGEST_BYTES
from pkb_ingest.artifacts.vectors import EmbeddingModel, read_vectors
from pkb_ingest.parsers.common.source import ParserOptions
from pkb_ingest.parsers.fingerprint import compute_parser_fingerprint
from testkit.learner import Learner
from testkit.member import KB, Member
from testkit.polling import wait_until
from testkit.samples.formats import SAMPLES
from testkit.server import Server
from testkit.texts import create_note
from tests.support.refreshes import postpone_refreshes, resume_refreshes

FIXTURES = Path(__file__).parents[1] / "support" / "release_0001"


def count_compound_once(item):
    """The release counted "well-known", in the book and chapter "The kiln", as two words."""
    if item.get("title") == "The kiln":
        item["wordCount"] -= 1
    return item


RECORDED = json.loads((FIXTURES / "responses.json").read_text(), object_hook=count_compound_once)


def extract_fixture(name, directory):
    with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    return directory / name


def list_artifacts(root):
    """Return each artifact's mtime, except for `metadata.json`, which the first start adds."""
    paths = (path for path in root.glob("artifacts/*/*/*") if not path.match("metadata.json*"))
    return {path: path.stat().st_mtime_ns for path in paths}


def keep_recorded_fields(actual, recorded):
    """Return `actual` without the fields that were added after `recorded` was made."""
    if isinstance(actual, dict) and isinstance(recorded, dict):
        return {k: keep_recorded_fields(actual[k], v) for k, v in recorded.items() if k in actual}
    if isinstance(actual, list) and isinstance(recorded, list) and len(actual) == len(recorded):
        return list(map(keep_recorded_fields, actual, recorded, strict=True))
    return actual


@pytest.fixture(scope="module", params=["root", "backup"])
def server(request, tmp_path_factory):
    # The recorded audit rows must not expire as the fixture ages.
    server = Server(tmp_path_factory.mktemp("released"), audit_days=36_500)
    source = extract_fixture(request.param, server.home)
    if request.param == "backup":
        server.run_command("restore", "--keep-credentials", source)
    assert "pkb migrate" in server.run_command("serve", "--port", "0", check=False).stderr
    server.run_command("migrate")
    postpone_refreshes(server)  # Until the tests of the stored artifacts have run.
    server.artifacts_before_start = list_artifacts(server.root)
    with server:
        yield server


@pytest.fixture(scope="module")
def ada(server):
    return Member(server.url, "ada")


@pytest.mark.parametrize("username", RECORDED["responses"])
def test_responses_match_those_of_the_released_server(server, username):
    member = Member(server.url, username)
    # A job recounts the released chapters after the start.
    wait_until(lambda: all(b["wordCount"] != 13 for b in Learner(member).get("/books")["items"]))
    for path, expected in RECORDED["responses"][username].items():
        expected.pop("updated_at", None)  # Refilling the index after a restore advances it.
        assert keep_recorded_fields(member.http.get(path).json(), expected) == expected, path


def test_originals_match_their_checksums(ada):
    for file in ada.get_state()["files"]:
        content = ada.http.get(f"{KB}/files/{file['id']}/content").content
        assert hashlib.sha256(content).hexdigest() == file["sha256"]


def assert_samples_are_searchable(member):
    for file in member.get_state()["files"]:
        sample = SAMPLES.get(file["filename"].rpartition(".")[2])
        if sample and sample.filename == file["filename"]:
            assert sample.filename in member.search_sources(sample.phrase)


def test_files_are_searchable_at_once_from_their_stored_artifacts(server, ada):
    assert_samples_are_searchable(ada)
    assert ada.search("amber cupboard")["degraded"] == []
    assert Member(server.url, "bo").search_sources("cupboard") == ["cedar.md"]
    assert "handbook.md" in server.run_command("library", "ls").stdout
    assert not server.check_consistency().problems
    assert list_artifacts(server.root) == server.artifacts_before_start


def test_files_are_parsed_again_and_unchanged_text_is_not_embedded_again(server, ada):
    def list_stale_ids():
        rows = server.execute_sql(
            "SELECT id, format, parser_fingerprint, pending_sequence FROM files "
            "JOIN index_entries ON file_id = id WHERE warnings NOT LIKE '%reparse_failed%'"
        )
        return {
            file_id
            for file_id, format_id, fingerprint, pending_sequence in rows
            if fingerprint != compute_parser_fingerprint(format_id, options) or pending_sequence
        }

    def is_refreshed():
        assert ada.get_state()["status"] == "ready"
        assert "amber.md" in ada.search_sources("amber cupboard")
        return not list_stale_ids()

    options = ParserOptions.from_settings(Settings(_env_file=None, root=server.root))
    stale_ids = list_stale_ids()
    assert stale_ids
    index_counts = {file["filename"]: file["index_count"] for file in ada.get_state()["files"]}
    resume_refreshes(server)
    wait_until(is_refreshed, 120)
    # The release replaced this file's invalid bytes, which are now refused.
    (kept,) = (file for file in ada.get_state()["files"] if "passages were kept" in str(file))
    assert (kept["filename"], kept["status"]) == ("rot.txt", "ready")
    assert kept["index_count"] == index_counts["rot.txt"] > 0
    assert_samples_are_searchable(ada)
    assert not server.check_consistency().problems
    for file_id in stale_ids:
        segments = list(server.root.glob(f"artifacts/*/{file_id}/*.vectors"))
        model = EmbeddingModel(segments[0].name.partition(".")[0], 384)
        stored_bytes = sum(len(verify_checksum(path.read_bytes())) for path in segments)
        distinct_count = len(read_vectors(segments[0].parent, model))
        assert stored_bytes == distinct_count * (DIGEST_BYTES + model.vector_bytes)


def test_api_token_dictionary_and_audit_are_kept(server, ada):
    headers = {"Authorization": f"Bearer {RECORDED['api_token']}"}
    response = httpx.get(server.url + KB, headers=headers, timeout=120, trust_env=False)
    assert response.json()["file_count"] == 21
    assert "苍鹭" in str(Learner(ada).get("/dictionary", word="heron")["entries"])
    operations = Learner(Member(server.url, "admin")).get("/audit/operations")["items"]
    assert [item["action"] for item in operations].count("account.create") == 4


def test_released_files_can_be_replaced_and_erased(server, ada):
    file_ids = {file["path"]: file["id"] for file in ada.get_state()["files"]}
    ada.add_file("amber.md", create_note("russet"), "笔记/amber.md", replace=True)
    assert ada.get_file(file_ids["笔记/amber.md"]) is None
    ada.delete_file(file_ids["story.md"])
    learner = Learner(ada)
    wait_until(lambda: "story" not in str(learner.get("/books")))
    assert learner.get_terms()["heron"]["sentence"] is None
    assert learner.get_terms()["lantern"]["sentence"]["term"] == "lantern"
