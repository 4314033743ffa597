"""The subprocess that compacts, archives and verifies a copy of an embedded index."""

import errno
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pkb.common import filesystem
from pkb.common.subprocesses import BULK_NICENESS, exit_with_parent
from pkb.errors import Reason, to_pkb_error
from pkb_index.vector_store.backends import sparse_files
from pkb_index.vector_store.backends.edge_backend import EdgeBackend
from pkb_index.vector_store.backends.edge_collection import EdgeCollection
from pkb_index.vector_store.collection import Filter
from pkb_index.vector_store.vector_index import COLLECTIONS, DeletedFile


def build_snapshot(
    directory: Path, deleted_files: Sequence[DeletedFile], archive: Path, dimension: int
) -> int:
    """Replace the index copy in `directory` with `archive`, and return its point count."""
    point_count = 0
    for name in COLLECTIONS:
        for shard in EdgeCollection(directory / name, dimension).shards:
            shard.load()
            point_count += shard.count(Filter())
            shard.compact()
            shard.close()
    sparse_files.pack(directory, archive)
    filesystem.remove_path(directory)
    restored_index = EdgeBackend(directory.parent, dimension).open_index(archive)
    restored_index.verify_points(point_count, deleted_files)
    return point_count


def main() -> None:
    os.nice(BULK_NICENESS)
    exit_with_parent()
    directory, deleted_files, archive, dimension = json.loads(Path(sys.argv[1]).read_bytes())
    try:
        print(build_snapshot(Path(directory), deleted_files, Path(archive), dimension))
    except Exception as error:
        sys.exit(errno.ENOSPC if to_pkb_error(error).reason == Reason.DISK_FULL else 1)


if __name__ == "__main__":
    main()
