"""The web app's planner and the client's, driven by one generator against one model."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pkb.client.sync.executor import Executor
from pkb.client.sync.planner import plan_add
from pkb.client.sync.transfer import Transfer
from tests.client.library_model import LIMITS, LibraryModel, compute_sha256

A, B, NESTED_A = "lab/a.txt", "lab/b.txt", "lab/week/a.txt"
PATHS = st.sampled_from([A, B, NESTED_A, "lab/week/b.txt"])
CONTENTS = st.sampled_from(["v1", "v2", "v3", "v4", "v5", "corrupt1", "corrupt2"])
EDITS = st.one_of(
    st.tuples(st.just("write"), PATHS, CONTENTS),
    st.tuples(st.sampled_from(["copy", "rename"]), PATHS, PATHS),
    st.tuples(st.just("delete"), PATHS, st.none()),
)
# A number replaces that candidate. The web app takes one choice for each conflict, in a cycle.
CHOICES = st.lists(st.sampled_from([0, 0, 1, "add", "skip"]), min_size=1, max_size=3)
# Local edits, the uploaded path, the choices, `--prune`, and whether the builds then finish.
STEPS = st.tuples(
    st.lists(EDITS, min_size=1, max_size=4),
    st.sampled_from(["lab", "lab", "lab/week"]) | PATHS,
    CHOICES,
    st.booleans(),
    st.booleans(),
)


class SilentReporter:
    def report_message(self, message):
        pass

    def track_progress(self, title, total):
        return contextlib.nullcontext(mock.Mock())


def read_files(source):
    """Return the contents under `source`, by path relative to its parent."""
    paths = [source] if source.is_file() else sorted(source.rglob("*.txt"))
    return {path.relative_to(source.parent).as_posix(): path.read_text() for path in paths}


def upload_with_client(library, source, choices, prune):
    """Return the contents announced as erased, and the contents reported as stored."""
    executor = Executor(library, library.state(), SilentReporter())
    transfer = Transfer(executor, SilentReporter())
    if choices[0] == "add" or source.is_file():
        plans = []

        def record_plan(*arguments):
            plans.append(plan_add(*arguments))
            return plans[-1]

        with mock.patch("pkb.client.sync.transfer.plan_add", record_plan):
            transfer.add_paths([source])
        announced = [e for plan in plans for item in plan.replacements for e in item.versions]
    else:
        sync = transfer.prepare_sync(source, None, prune=prune)
        if choices[0] == "skip":
            return set(), set()
        announced = [entry for item in sync.plan.replacements for entry in item.versions]
        announced += sync.list_removals()
        transfer.apply_sync(sync, wait=False)
    return {entry["content"] for entry in announced}, set(read_files(source).values())


@pytest.fixture(scope="module")
def upload_with_web_app():
    if not shutil.which("node"):
        pytest.skip("Node is not on the path")
    command = ["node", "--no-warnings", Path(__file__).with_name("web_planner.ts")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as node:

        def upload_files(library, source, choices, prune):
            files = [
                {"path": path, "content": content, "sha256": compute_sha256(content)}
                for path, content in read_files(source).items()
            ]
            request = {"files": files, "entries": library.state()["files"], "choices": choices}
            print(json.dumps(request), file=node.stdin, flush=True)
            plan = json.loads(node.stdout.readline())
            announced = {v["content"] for e in plan["confirmed"] for v in library.list_versions(e)}
            items = [(u["source"]["content"], u["path"], u["replaces"]) for u in plan["uploads"]]
            for start in range(0, len(items), LIMITS["max_batch_files"]):
                library.store_batch(items[start : start + LIMITS["max_batch_files"]])
            return announced, {file["content"] for file in files if file not in plan["skipped"]}

        yield upload_files


@pytest.fixture(scope="module", params=["web app", "client"])
def upload(request):
    if request.param == "web app":
        return request.getfixturevalue("upload_with_web_app")
    return upload_with_client


def apply_edit(home, action, path, argument):
    file = home / path
    if action == "write":
        file.write_text(argument)
    elif action == "delete":
        file.unlink(missing_ok=True)
    elif file.exists() and action == "rename":
        file.replace(home / argument)
    elif file.exists():
        (home / argument).write_text(file.read_text())


def create_step(*edits, source="lab", choice=0, finish=True):
    return list(edits), source, [choice], False, finish


@settings(max_examples=300)
@given(steps=st.lists(STEPS, min_size=2, max_size=8))
# A copy that was made before an edit.
@example(steps=[create_step(("write", A, "v1")), create_step(("copy", A, B), ("write", A, "v2"))])
# The undo of a pending replacement.
@example(
    steps=[
        create_step(("write", A, "v1")),
        create_step(("write", A, "v2"), finish=False),
        create_step(("write", A, "v1")),
    ]
)
def test_content_is_erased_only_after_it_was_announced(upload, steps):
    library, expected = LibraryModel(), set()
    with tempfile.TemporaryDirectory() as name, mock.patch.dict(os.environ, HOME=name):
        os.environ.pop("XDG_CONFIG_HOME", None)
        home = Path(name)
        (home / "lab/week").mkdir(parents=True)
        for edits, source, choices, prune, finish in steps:
            for edit in edits:
                apply_edit(home, *edit)
            if read_files(home / source):
                announced, stored = upload(library, home / source, choices, prune)
                expected = (expected - announced) | stored
            if finish:
                library.finish_builds()
            assert expected <= {entry["content"] for entry in library.entries}
    library.finish_builds()
    assert expected <= {entry["content"] for entry in library.entries}
