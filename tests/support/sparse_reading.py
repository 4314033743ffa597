import os

from pkb_index.vector_store.backends.sparse_files import iterate_extents


def read_without_holes(path):
    """Return the stored bytes of `path`. The index's files have gigabytes of holes in total."""
    with path.open("rb", buffering=0) as file:
        extents = list(iterate_extents(file.fileno()))
        return b"".join(os.pread(file.fileno(), end - start, start) for start, end in extents)
