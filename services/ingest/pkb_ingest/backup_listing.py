"""Lists the originals that a backup must contain, from the backup's own table dump.

`pkb backup` runs `python -m pkb_ingest.backup_listing TABLES_DIRECTORY`, because it may not import
a service. Each output line is "COLLECTION_ID FILE_ID SHA256". It reads every schema revision, since
a root can be backed up before it is migrated.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path


def list_live_originals(tables_directory: Path) -> Iterator[tuple[str, str, str]]:
    with (tables_directory / "files.jsonl").open("rb") as lines:
        column_names = json.loads(next(lines))["columns"]
        collection_column = "owner_id" if "owner_id" in column_names else "collection_id"
        for line in lines:
            row = dict(zip(column_names, json.loads(line), strict=True))
            if row["status"] != "deleted":
                yield row[collection_column], row["id"], row["sha256"]


if __name__ == "__main__":
    for fields in list_live_originals(Path(sys.argv[1])):
        sys.stdout.write(" ".join(fields) + "\n")
