"""The cache of compiled models. A subprocess fills it, so that the server never imports torch."""

import contextlib
import hashlib
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pkb.common import filesystem
from pkb.common.file_locks import hold_lock
from pkb.common.subprocesses import start_subprocess
from pkb.errors import PkbError, Reason
from pkb_index.inference import model_files
from pkb_index.inference.hub_cache import HubModel, has_files

# Increment when the output of that export changes.
EMBEDDER_EXPORT_VERSION, CROSS_ENCODER_EXPORT_VERSION = 5, 4

METADATA_FILE = "card.json"
TOKENIZER_FILE = "tokenizer.json"
TOKEN_TABLE_FILE = "tokens.f16"
REFERENCE_FILE = "reference.npy"
# An empty file: the model was compiled from a complete download.
SOURCE_VERIFIED_FILE = "source-verified"
# The graph names. A cache holds all three, because the nodes of a cluster may differ in CPU.
FLOAT, INT8, INT8_WITHOUT_VNNI = "float", "int8", "int8-avx2"
_EMBEDDERS, _CROSS_ENCODERS = "embedders", "cross-encoders"


@dataclass(frozen=True)
class ModelMetadata:
    """The field names are the keys of card.json."""

    # The digest of the source model's files.
    weights: str
    dimension: int
    # The width of a row in the token embedding table.
    width: int
    query_prompt: str
    document_prompt: str

    @classmethod
    def read(cls, directory: Path) -> Self | None:
        """Read the metadata in `directory`. Return None if the model could not be exported."""
        fields = json.loads((directory / METADATA_FILE).read_bytes())
        return cls(**fields) if fields else None


def is_compiled(model: str, cache: Path) -> bool:
    directory = _get_cache_directory(model, cache)
    if not (directory / METADATA_FILE).exists():
        return False
    if (directory / SOURCE_VERIFIED_FILE).exists() or model_files.find_local_directory(model):
        return True
    try:
        metadata = ModelMetadata.read(directory)
    except ValueError, TypeError:
        return False
    return metadata is None or _verify_source(HubModel.parse(model), metadata.weights, directory)


def ensure_compiled(model: str, cache: Path, on_progress: Callable[[str], None]) -> Path:
    directory = _get_cache_directory(model, cache)
    if is_compiled(model, cache):
        return directory
    on_progress(f"Fetching the embedding model, {model}.")
    with hold_lock(filesystem.create_directory(directory.parent) / f"{directory.name}.lock"):
        source_directory = model_files.resolve_model_directory(model)
        if not is_compiled(model, cache):
            on_progress("Compiling the embedding model. This happens once, and takes a minute.")
            _run_export(source_directory, directory)
            filesystem.write_atomic(directory / SOURCE_VERIFIED_FILE, b"")
    return directory


def is_cross_encoder_compiled(model: str, cache: Path) -> bool:
    return (_get_cache_directory(model, cache, _CROSS_ENCODERS) / METADATA_FILE).exists()


def ensure_cross_encoder_compiled(model: str, cache: Path) -> Path:
    directory = _get_cache_directory(model, cache, _CROSS_ENCODERS)
    if not is_cross_encoder_compiled(model, cache):
        with hold_lock(filesystem.create_directory(directory.parent) / f"{directory.name}.lock"):
            if not is_cross_encoder_compiled(model, cache):
                source_directory = model_files.resolve_cross_encoder_directory(model)
                _run_export(source_directory, directory, "export_cross_encoder")
    return directory


def _verify_source(model: HubModel, source_digest: str, directory: Path) -> bool:
    """Return False if `directory` was compiled from a partial download, with `source_digest`."""
    has_complete_snapshot = False
    for snapshot in model.list_snapshots():
        if not has_files(snapshot, model_files.list_model_files(snapshot)):
            continue  # Some of its blobs were deleted.
        is_complete = model_files.is_complete(model, snapshot)
        if model_files.compute_digest(snapshot) == source_digest:
            if is_complete:
                with contextlib.suppress(OSError):  # A cluster's cache may be read-only.
                    filesystem.write_atomic(directory / SOURCE_VERIFIED_FILE, b"")
            return is_complete
        has_complete_snapshot |= is_complete
    # A complete snapshot with another digest is the partial one, completed later. If there is none,
    # the download was deleted, and the compiled model must still start without a network.
    return not has_complete_snapshot


def _run_export(source_directory: Path, directory: Path, module: str = "export") -> None:
    partial_directory = directory.with_suffix(filesystem.PARTIAL_SUFFIX)
    filesystem.remove_path(partial_directory)
    filesystem.create_directory(partial_directory)
    arguments = (str(source_directory), str(partial_directory))
    with start_subprocess(
        f"pkb_index.inference.compiler.{module}", *arguments, stdout=sys.stderr
    ) as process:
        if process.wait():
            filesystem.remove_path(partial_directory)
            raise PkbError(
                Reason.INTERNAL,
                "model_compilation_failed",
                t"The model could not be compiled.",
            )
    filesystem.remove_path(directory)
    partial_directory.rename(directory)
    filesystem.fsync_directory(directory.parent)


def _get_cache_directory(model: str, cache: Path, kind: str = _EMBEDDERS) -> Path:
    version = EMBEDDER_EXPORT_VERSION if kind == _EMBEDDERS else CROSS_ENCODER_EXPORT_VERSION
    cache_key: list[object] = [version, model]
    if directory := model_files.find_local_directory(model):
        file_stats = {
            name: (directory / name).stat() for name in model_files.list_model_files(directory)
        }
        cache_key = [
            version,
            [(name, stat.st_size, stat.st_mtime_ns) for name, stat in file_stats.items()],
        ]
    return cache / kind / hashlib.sha256(json.dumps(cache_key).encode()).hexdigest()[:16]
