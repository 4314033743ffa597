"""`FILE.pending` exists beside an original from its first byte until its upload is acknowledged.

An original without a row is garbage only if it has this marker. Without one, the database has
lost its row.
"""

from collections.abc import Iterable
from pathlib import Path

from pkb.common import filesystem

PENDING_SUFFIX = ".pending"


def mark_pending(directory: Path, file_id: str) -> None:
    (filesystem.create_directory(directory) / f"{file_id}{PENDING_SUFFIX}").touch(0o600)


def clear_pending(directory: Path, file_ids: Iterable[str]) -> None:
    if markers := [directory / f"{file_id}{PENDING_SUFFIX}" for file_id in file_ids]:
        for marker in markers:
            marker.unlink(missing_ok=True)
        filesystem.fsync_directory(directory)
