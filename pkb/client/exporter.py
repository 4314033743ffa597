"""Downloads originals to their relative paths, and never overwrites a file."""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from pkb.client.answers import File
from pkb.client.api import Client
from pkb.common.filenames import iterate_alternative_names, sanitize_component
from pkb.common.filesystem import compute_sha256


def export_file(client: Client, file: File, directory: Path) -> tuple[Path, bool]:
    """Return the path of `file` below `directory`, and whether it had to be downloaded.

    If other content or a symbolic link occupies a name, `name (2)` is tried next.
    """
    parts = list(filter(None, file["path"].split("/"))) or [file["id"]]
    *parents, name = [sanitize_component(part, for_windows=os.name == "nt") for part in parts]
    for parent in parents:
        directory = next(
            path for path in _iterate_candidates(directory, parent) if _is_usable_directory(path)
        )
        directory.mkdir(exist_ok=True)
    target = next(
        path for path in _iterate_candidates(directory, name) if _is_free_or_identical(path, file)
    )
    if target.exists():
        return target, False
    temp_path = directory / f".{secrets.token_hex(8)}.partial"
    try:
        with temp_path.open("xb") as output:
            client.download(file, output)
        temp_path.rename(target)
    finally:
        temp_path.unlink(missing_ok=True)
    return target, True


def _iterate_candidates(directory: Path, name: str) -> Iterator[Path]:
    return (directory / candidate for candidate in iterate_alternative_names(name))


def _is_usable_directory(path: Path) -> bool:
    # `realpath` also resolves Windows junctions.
    is_link = Path(os.path.realpath(path)).parent != path.parent.resolve() or path.is_symlink()
    return not is_link and (path.is_dir() or not path.exists())


def _is_free_or_identical(path: Path, file: File) -> bool:
    if not os.path.lexists(path):
        return True
    same_size = path.is_file() and path.stat().st_size == file["size_bytes"]
    return same_size and compute_sha256(path) == file["sha256"]
