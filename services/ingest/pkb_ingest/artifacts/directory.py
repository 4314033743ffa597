"""The directory that holds one file's artifacts."""

import contextlib
import os
from pathlib import Path

from pkb.common import filesystem


def prepare_artifact_directory(directory: Path) -> None:
    """Remove entries of the wrong type from `directory` and its path, so that writes succeed."""
    for path in (directory.parent, directory):
        # `unlink` cannot remove a directory, so an I/O error in `is_dir` loses nothing.
        if os.path.lexists(path) and not path.is_dir():
            with contextlib.suppress(FileNotFoundError, IsADirectoryError):
                path.unlink()
        if not os.access(filesystem.create_directory(path), os.R_OK | os.W_OK | os.X_OK):
            path.chmod(0o700)
    for path in directory.iterdir():
        if not path.is_file():
            filesystem.remove_path(path)
