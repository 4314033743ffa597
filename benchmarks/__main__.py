"""`make bench`: runs every benchmark and prints one table. Each has more options when run alone."""

import argparse
import subprocess
import sys
from pathlib import Path

# Each benchmark module, with the options that are forwarded to it.
BENCHMARKS = {
    "main_job": ("documents", "peer"),
    "first_hit": (),
    "search": (),
    "documents": (),
    "quoted_answers": ("documents",),
    "generation": (),
    "commands": (),
    "watch": (),
    "web_app": (),
    "transfer": (),
    "stalled_clients": (),
    "polling": (),
    "classroom": (),
    "shared_collections": (),
    "roster": (),
    "study": (),
    "cards": (),
    "parsers": ("documents", "markitdown"),
    "scans": (),
    "embedder": ("documents",),
    "gpu": ("documents",),
    "remote_inference": (),
    "ingest_stages": ("documents",),
    "recovery": (),
    "index_scale": (),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    parser.add_argument("--documents", type=Path, help="a directory of your own files")
    parser.add_argument("--peer", type=Path, help="the `open-webui` program, in its own venv")
    parser.add_argument("--markitdown", type=Path, help="a venv with MarkItDown")
    options = vars(parser.parse_args())
    print("| Work | Figure | Notes |\n|---|--:|---|", flush=True)
    failed = []
    for benchmark in options["only"]:
        arguments = [f"--{name}={options[name]}" for name in BENCHMARKS[benchmark] if options[name]]
        if subprocess.call([sys.executable, "-m", f"benchmarks.{benchmark}", *arguments]):
            failed.append(benchmark)
    sys.exit(f"Failed benchmarks: {', '.join(failed)}." if failed else 0)


main()
