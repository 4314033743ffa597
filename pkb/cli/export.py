"""The terminal side of `pkb export`: progress, output and exit status."""

import sys
from collections import Counter
from pathlib import Path

from pkb.cli.connection import connect_with_retry
from pkb.cli.progress import show_progress_bar
from pkb.cli.terminal import print_line
from pkb.client.exporter import export_file
from pkb.errors import PkbError, Reason


def export_files(directory: Path, collection: str | None) -> None:
    client, state = connect_with_retry(collection)
    counts = Counter({"written": 0, "already there": 0, "failed": 0})
    with show_progress_bar(
        "Downloading", sum(file["size_bytes"] for file in state["files"])
    ) as progress:
        # Oldest first, so that files with equal paths get the same local names in every export.
        for file in reversed(state["files"]):
            try:
                directory.mkdir(parents=True, exist_ok=True)
                target, written = export_file(client, file, directory)
            except (OSError, PkbError) as error:
                if isinstance(error, PkbError) and error.reason == Reason.UNAVAILABLE:
                    raise
                print_line(f"Failed {file['path']}: {getattr(error, 'strerror', error)}")
                counts["failed"] += 1
            else:
                counts["written" if written else "already there"] += 1
                if (path := target.relative_to(directory).as_posix()) != file["path"]:
                    print_line(f"{file['path']} is saved as {path}")
            progress.advance(file["size_bytes"])
    print_line(", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()) + ".")
    sys.exit(1 if counts["failed"] else 0)
