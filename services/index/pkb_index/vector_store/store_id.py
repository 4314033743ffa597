"""The id that keeps one root's collections on a Qdrant server apart from every other root's.

It is a file in the root. A backup omits it, so a restored root gets a new id.
"""

import re
from pathlib import Path

from pkb.common import filesystem
from pkb.common.ids import generate_id

STORE_ID_FILE = "store-id"
_STORE_ID_PATTERN = re.compile(rb"[0-9a-f]{16}")


def ensure_store_id(root: Path) -> str:
    """Return the store id of `root`, and generate one if its file is missing or corrupt."""
    path = root / STORE_ID_FILE
    content = path.read_bytes().strip() if filesystem.path_exists(path) else b""
    if _STORE_ID_PATTERN.fullmatch(content):
        return content.decode()
    store_id = generate_id()[:16]
    filesystem.create_directory(root)
    filesystem.write_atomic(path, f"{store_id}\n".encode())
    return store_id
