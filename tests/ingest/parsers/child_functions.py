"""Functions that tests run in a parser process."""

import os
import time
from pathlib import Path
from unittest import mock

from pkb_ingest.parsers import runner
from pkb_ingest.pipeline.parse_steps import run_parse_step

REPOSITORY_ROOT = Path(__file__).parents[3]


def get_pid(source):
    return os.getpid()


def wait_for_path(source, path):
    Path(f"{source.path}.started").touch()
    while not path.exists():
        time.sleep(0.02)
    return source.filename


def block_forever(source, *arguments):
    wait_for_path(source, source.path.with_name("absent"))


def allocate_memory(source, byte_count):
    source.path.with_name(f"{os.getpid()}.pid").touch()
    data = b"x" * byte_count
    wait_for_path(source, source.path.with_name("gate"))
    return len(data)


def list_pids(directory):
    return [int(path.stem) for path in directory.glob("*.pid")]


def run_step_and_log_parses(source, *arguments):
    """Call `run_parse_step`; append the filename to the file `parses` if it starts a parser."""
    with mock.patch.object(runner, "parse_source", wraps=runner.parse_source) as parse_source:
        step = run_parse_step(source, *arguments)
    if parse_source.called:
        with source.path.with_name("parses").open("a") as log:
            log.write(f"{source.filename}\n")
    return step
