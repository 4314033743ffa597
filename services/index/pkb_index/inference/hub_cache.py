"""Reads the Hugging Face cache, which other programs fill too, often with part of a model."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_TOKENIZER_PATTERNS = ("tokenizer.json", "vocab.*", "*.model")
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


@dataclass(frozen=True)
class HubModel:
    repository: str
    # A branch, tag or commit. None if the name has no `@revision`.
    revision: str | None

    @classmethod
    def parse(cls, name: str) -> Self:
        repository, _, revision = name.partition("@")
        if "/" not in repository:
            repository = f"sentence-transformers/{repository}"
        return cls(repository, revision or None)

    def list_snapshots(self) -> list[Path]:
        """Return the cached directory of every commit, complete or not."""
        return sorted(self._get_cache_directory().glob("snapshots/*"))

    def find_snapshot(self) -> Path | None:
        """Return the cached directory of `revision`, or of main, complete or not."""
        directory, commit = self._get_cache_directory(), self.revision or "main"
        if (reference := directory / "refs" / commit).is_file():
            commit = reference.read_text()
        snapshot = directory / "snapshots" / commit
        return snapshot if snapshot.is_dir() else None

    def list_repository_files(self, snapshot: Path) -> list[str] | None:
        """Return the hub's file list for `snapshot`, if `snapshot_download` has cached it."""
        from huggingface_hub import errors, get_cached_repo_tree

        try:
            files = get_cached_repo_tree(self.repository, revision=snapshot.name)
        except errors.CachedRepoTreeNotFoundError:
            return None
        return [file.path for file in files]

    def _get_cache_directory(self) -> Path:
        from huggingface_hub import constants

        return Path(constants.HF_HUB_CACHE) / f"models--{self.repository.replace('/', '--')}"


def has_files(directory: Path, names: Iterable[str]) -> bool:
    return all((directory / name).is_file() for name in names)


def has_declared_files(snapshot: Path, *, is_reranker: bool) -> bool:
    """Whether `snapshot` has weights, a tokenizer, and every module that `modules.json` declares.

    An embedding model without `modules.json` would silently load with mean pooling.
    """
    has_tokenizer = any(any(snapshot.glob(pattern)) for pattern in _TOKENIZER_PATTERNS)
    if not (has_tokenizer and _has_weights(snapshot)):
        return False
    if not (snapshot / "modules.json").is_file():
        return is_reranker and (snapshot / "config.json").is_file()
    modules = json.loads((snapshot / "modules.json").read_bytes())
    return all(_has_module_files(snapshot / entry["path"], entry["type"]) for entry in modules)


def _has_module_files(directory: Path, module_type: str) -> bool:
    if module_type.endswith((".Normalize", ".StaticEmbedding")):
        return True
    needs_weights = module_type.endswith((".Transformer", ".Dense"))
    return (directory / "config.json").is_file() and (not needs_weights or _has_weights(directory))


def _has_weights(directory: Path) -> bool:
    for name in _WEIGHT_FILES:
        if (directory / name).is_file():
            return True
        if (index := directory / f"{name}.index.json").is_file():
            return has_files(directory, set(json.loads(index.read_bytes())["weight_map"].values()))
    return False
