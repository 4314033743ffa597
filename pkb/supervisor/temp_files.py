"""`pkb clean`: removes the files that a killed server has left in the temp root."""

from pathlib import Path

from pkb.common import filesystem
from pkb.common.settings import Settings
from pkb.supervisor.lockfile import lock_root


def get_qdrant_directory(settings: Settings) -> Path:
    """Return the storage directory of `pkb serve-with-qdrant`."""
    return settings.temp_directory.with_name(f"{settings.temp_directory.name}-qdrant")


def remove_temp_files(settings: Settings) -> None:
    """Raise `RootInUse` if a server runs on the root, since the files may be in use."""
    with lock_root(settings.root):
        for directory in (settings.temp_directory, get_qdrant_directory(settings)):
            if directory.exists():
                filesystem.remove_path(filesystem.create_owned_directory(directory))
