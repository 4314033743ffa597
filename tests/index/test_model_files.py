"""Only a complete download of the expected revision is used."""

import json
import shutil
import threading
from dataclasses import asdict

import huggingface_hub
import pytest
from huggingface_hub import constants, hf_api

from pkb.common.settings import Settings
from pkb.errors import PkbError
from pkb_index.inference import compiled_cache, model_files
from pkb_index.inference.pinned_revisions import PINNED_REVISIONS, PinnedRevision
from tests.index.fake_hub import FakeHub

MODEL = "example/model"
OLD_COMMIT, NEW_COMMIT = "a" * 40, "b" * 40
MODULES = [
    {"path": "", "type": "sentence_transformers.models.Transformer"},
    {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
    {"path": "2_Normalize", "type": "sentence_transformers.models.Normalize"},
]
FILES = {
    "1_Pooling/config.json": b'{"pooling_mode_cls_token": true}',
    "config.json": b"{}",
    "model.safetensors": b"old weights",
    "modules.json": json.dumps(MODULES).encode(),
    "tokenizer.json": b'{"version": 1}',
}
AUTO_MODEL_FILES = ["config.json", "model.safetensors", "tokenizer.json"]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with FakeHub() as server:
        server.commits = {OLD_COMMIT: FILES, NEW_COMMIT: FILES | {"model.safetensors": b"new"}}
        server.references = {"main": OLD_COMMIT, "v1": OLD_COMMIT}
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 60)
        monkeypatch.setattr(hf_api.api, "endpoint", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def pinned_digest(tmp_path, monkeypatch):
    for name, data in FILES.items():
        (tmp_path / "pinned" / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / "pinned" / name).write_bytes(data)
    digest = model_files.compute_digest(tmp_path / "pinned")
    monkeypatch.setitem(PINNED_REVISIONS, MODEL, PinnedRevision(OLD_COMMIT, tuple(FILES), digest))
    return digest


@pytest.fixture
def exports(monkeypatch):
    """The source directory of each compilation, which writes only the metadata file."""
    sources = []

    def export(source, directory):
        sources.append(source)
        write_metadata(directory, model_files.compute_digest(source))

    monkeypatch.setattr(compiled_cache, "_run_export", export)
    return sources


def download_files(names):
    """Download file by file, as transformers and the released version do."""
    for name in names:
        huggingface_hub.hf_hub_download(MODEL, name)
    return model_files.HubModel.parse(MODEL).find_snapshot()


def write_metadata(directory, digest):
    directory.mkdir(parents=True, exist_ok=True)
    metadata = compiled_cache.ModelMetadata(digest, 1, 1, "", "")
    (directory / compiled_cache.METADATA_FILE).write_text(json.dumps(asdict(metadata)))


@pytest.mark.parametrize("names", [AUTO_MODEL_FILES, *(set(FILES) - {name} for name in FILES)])
def test_partial_download_is_rejected_offline_and_completed_online(hub, names):
    download_files(names)
    hub.is_offline = True
    with pytest.raises(PkbError, match="pkb fetch"):
        model_files.resolve_model_directory(MODEL)
    hub.is_offline = False
    assert model_files.list_model_files(model_files.resolve_model_directory(MODEL)) == list(FILES)


def test_complete_download_of_the_released_version_is_used_offline(hub):
    snapshot = download_files(FILES)
    hub.is_offline = True
    assert model_files.resolve_model_directory(MODEL) == snapshot


def test_model_without_modules_needs_the_file_list_unless_it_is_a_reranker(hub):
    hub.commits[OLD_COMMIT] = {name: FILES[name] for name in AUTO_MODEL_FILES}
    snapshot = download_files(AUTO_MODEL_FILES)
    assert (
        model_files.find_model_directory(MODEL),
        model_files.find_model_directory(MODEL, is_reranker=True),
    ) == (None, snapshot)
    model_files.resolve_model_directory(MODEL)
    assert model_files.find_model_directory(MODEL) == snapshot


@pytest.mark.parametrize("revision", ["v1", OLD_COMMIT])
def test_revision_in_the_name_is_downloaded_and_then_found_offline(hub, revision):
    hub.references["main"] = NEW_COMMIT
    assert model_files.resolve_model_directory(MODEL).name == NEW_COMMIT
    assert model_files.resolve_model_directory(f"{MODEL}@{revision}").name == OLD_COMMIT
    hub.is_offline = True
    assert model_files.resolve_model_directory(f"{MODEL}@{revision}").name == OLD_COMMIT


def test_pinned_revision_is_used_after_main_has_moved(hub, pinned_digest):
    hub.references["main"] = NEW_COMMIT
    assert model_files.resolve_model_directory(MODEL).name == OLD_COMMIT
    assert model_files.resolve_model_directory(f"{MODEL}@main").name == NEW_COMMIT
    assert model_files.resolve_model_directory(MODEL).name == OLD_COMMIT


def test_mirror_without_the_pinned_commit_must_serve_the_same_files(hub, pinned_digest):
    hub.commits["c" * 40] = hub.commits.pop(OLD_COMMIT)
    hub.references["main"] = NEW_COMMIT
    with pytest.raises(PkbError, match="differ from its pinned revision"):
        model_files.resolve_model_directory(MODEL)
    assert model_files.find_model_directory(MODEL) is None
    hub.references["main"] = "c" * 40
    assert model_files.compute_digest(model_files.resolve_model_directory(MODEL)) == pinned_digest


@pytest.mark.parametrize("is_completed_since", [False, True])
def test_model_compiled_from_a_partial_download_is_compiled_again(
    hub, pinned_digest, exports, tmp_path, is_completed_since
):
    directory = compiled_cache._get_cache_directory(MODEL, tmp_path)
    write_metadata(directory, model_files.compute_digest(download_files(AUTO_MODEL_FILES)))
    if is_completed_since:
        download_files(FILES)
    for _ in range(2):
        compiled_cache.ensure_compiled(MODEL, tmp_path, print)
    assert (compiled_cache.ModelMetadata.read(directory).weights, len(exports)) == (
        pinned_digest,
        1,
    )


@pytest.mark.parametrize("deleted", [None, "blobs", "."])
def test_model_compiled_by_the_released_version_is_kept_offline(hub, exports, tmp_path, deleted):
    snapshot = download_files(FILES)
    write_metadata(
        compiled_cache._get_cache_directory(MODEL, tmp_path), model_files.compute_digest(snapshot)
    )
    if deleted:
        shutil.rmtree(snapshot.parents[1] / deleted)
    hub.is_offline = True
    compiled_cache.ensure_compiled(MODEL, tmp_path, print)
    assert exports == []


def test_default_model_has_the_digest_of_the_released_version():
    model = Settings.model_fields["embedding_model"].default
    expected = "a1b07a5fb8b4650e85a8088590cadf65e97091eff3804240c01d929207eb318f"
    assert (
        model_files.compute_digest(model_files.resolve_model_directory(model))
        == PINNED_REVISIONS[model].digest
        == expected
    )
