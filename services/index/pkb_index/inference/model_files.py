"""Selects, locates, downloads and hashes the files of a model."""

import functools
import glob
import hashlib
from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path, PurePosixPath

from pkb.errors import PkbError, Reason
from pkb_index.inference.hub_cache import HubModel, has_declared_files, has_files
from pkb_index.inference.pinned_revisions import PINNED_REVISIONS, PinnedRevision

_OTHER_RUNTIMES = frozenset({"coreml", "onnx", "openvino"})
_CONFIG_SUFFIXES = frozenset({".jinja", ".json", ".model", ".txt"})
_LISTING_TIMEOUT_SECONDS = 10


def select_required_files(paths: Iterable[str]) -> list[str]:
    """Return the `paths` that torch needs. Repositories often hold the weights once per runtime."""
    files = [
        file
        for file in map(PurePosixPath, paths)
        if file.parts[0] not in _OTHER_RUNTIMES and not file.parts[0].startswith(".")
    ]
    safetensors_directories = {file.parent for file in files if file.suffix == ".safetensors"}
    return sorted(
        str(file)
        for file in files
        if file.suffix in (*_CONFIG_SUFFIXES, ".safetensors")
        or (file.match("pytorch_model*.bin") and file.parent not in safetensors_directories)
    )


def list_model_files(directory: Path) -> list[str]:
    return select_required_files(
        path.relative_to(directory).as_posix() for path in directory.rglob("*")
    )


def compute_digest(directory: Path, file_names: Iterable[str] | None = None) -> str:
    """Hash `file_names` in `directory`, by default every file that the model needs."""
    hasher = hashlib.sha256()
    for name in file_names or list_model_files(directory):
        with (directory / name).open("rb") as file:
            hasher.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return hasher.hexdigest()


def resolve_model_directory(model: str, *, is_reranker: bool = False) -> Path:
    """Return the directory of `model`: a path, `name` or `name@revision`. It may download it."""
    return find_model_directory(model, is_reranker=is_reranker) or _download_model(model)


def resolve_cross_encoder_directory(model: str) -> Path:
    directory = resolve_model_directory(model, is_reranker=True)
    if not (directory / "config.json").is_file():  # Fail before the slow import of torch.
        raise PkbError(
            Reason.INVALID, "cross_encoder_config_missing", t"The model {model} has no config.json."
        )
    return directory


def find_model_directory(model: str, *, is_reranker: bool = False) -> Path | None:
    """Return the directory of `model` if all its files are on this machine."""
    if directory := find_local_directory(model):
        return directory
    hub_model = HubModel.parse(model)
    if pin := _get_pin(hub_model):
        for candidate in hub_model.list_snapshots():
            if _matches_pin(candidate, pin):
                return candidate
    # This applies to a pinned model too, so that data embedded with another revision keeps its
    # vectors.
    snapshot = hub_model.find_snapshot()
    if snapshot and is_complete(hub_model, snapshot, is_reranker=is_reranker):
        return snapshot
    return None


def find_local_directory(model: str) -> Path | None:
    directory = Path(model).expanduser()
    return directory.resolve() if directory.is_dir() else None


def is_complete(model: HubModel, snapshot: Path, *, is_reranker: bool = False) -> bool:
    if (listed_files := model.list_repository_files(snapshot)) is not None:
        return has_files(snapshot, select_required_files(listed_files))
    pin = _get_pin(model)
    # `files_in` also lists the links whose blobs were deleted.
    expected_files = [*list_model_files(snapshot), *(pin.file_names if pin else ())]
    return has_files(snapshot, expected_files) and has_declared_files(
        snapshot, is_reranker=is_reranker
    )


def _get_pin(model: HubModel) -> PinnedRevision | None:
    return None if model.revision else PINNED_REVISIONS.get(model.repository)


def _matches_pin(snapshot: Path, pin: PinnedRevision) -> bool:
    return (
        has_files(snapshot, pin.file_names)
        and compute_digest(snapshot, pin.file_names) == pin.digest
    )


def _download_model(model: str) -> Path:
    hub_model = HubModel.parse(model)
    pin = _get_pin(hub_model)
    try:
        snapshot = _download_snapshot(hub_model, pin)
    except Exception as error:  # huggingface_hub propagates the exceptions of its HTTP library.
        error_type = type(error).__name__
        raise PkbError(
            Reason.UNAVAILABLE,
            "model_download_failed",
            t"The model {model} is not on this machine, or is incomplete, and could not be "
            t"downloaded ({error_type}). Check its name, and run `pkb fetch` where there "
            t"is a network. HF_ENDPOINT names a mirror.",
        ) from error
    if pin and not _matches_pin(snapshot, pin):
        raise PkbError(
            Reason.UNAVAILABLE,
            "model_revision_mismatch",
            t"The files of {model} in {snapshot} differ from its pinned revision, {pin.commit}. "
            t"Delete them and set HF_ENDPOINT to another mirror, or name the model {model}@main.",
        )
    return snapshot


def _download_snapshot(model: HubModel, pin: PinnedRevision | None) -> Path:
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError

    get_info = functools.partial(hub.model_info, model.repository, timeout=_LISTING_TIMEOUT_SECONDS)
    try:
        info = get_info(revision=pin.commit if pin else model.revision)
    except HfHubHTTPError as error:
        if not pin or error.response.status_code != HTTPStatus.NOT_FOUND:
            raise
        info = get_info()  # A mirror with commits of its own. The caller checks the digest.
    names = select_required_files(file.rfilename for file in info.siblings or ())
    # A download by commit sets no `refs/main`, under which `find` would accept unchecked files.
    revision = info.sha if pin else model.revision
    patterns = [glob.escape(name) for name in names]
    # One worker reuses the listing's connection. Opening another one raises OverflowError in
    # httpcore2 if HF_HUB_ETAG_TIMEOUT is very large, as it is set for some caching proxies.
    snapshot = Path(
        hub.snapshot_download(
            model.repository, revision=revision, allow_patterns=patterns, max_workers=1
        )
    )
    if not (names and has_files(snapshot, names)):
        raise FileNotFoundError(snapshot)
    return snapshot
