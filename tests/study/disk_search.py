import contextlib
import os
from pathlib import Path


def find_files_containing(server, text):
    """Return the names of the files under `server.root` that contain `text`.

    A file that is deleted during the search is skipped.
    """
    filenames = []
    for directory, _, names in os.walk(server.root):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                if text.encode() in Path(directory, name).read_bytes():
                    filenames.append(name)
    return filenames
