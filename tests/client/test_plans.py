"""The client's pure functions: sync planning, batching and filename sanitization."""

import os
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from pkb.client.sync.planner import Directory, plan_sync
from pkb.client.sync.scanner import LocalFile, sanitize_filename
from pkb.client.sync.uploader import Rejected, upload_files
from pkb.errors import PkbError, Reason
from pkb_ingest.uploads.names import normalize_path
from tests.client.library_model import LibraryModel, compute_sha256

# Content by path.
DIRECTORIES = st.dictionaries(st.sampled_from("abcde").map("n/{}".format), st.sampled_from("12345"))


def apply_pruning_sync(library, contents):
    """Return the contents that were sent for the replacements and uploads."""
    files = [LocalFile(Path(path), path, 1, compute_sha256(c)) for path, c in contents.items()]
    entries = library.state()["files"]
    ids = frozenset(entry["id"] for entry in entries)
    plan = plan_sync(Directory("n", files, ids, frozenset(), {}), entries)
    for entry, path in plan.moves:
        library.move(entry["id"], path)
    items = [(item.file, item.versions[0]["document_id"]) for item in plan.replacements]
    items += [(file, "") for file in plan.uploads]
    library.store_batch([(contents[file.path], file.path, target) for file, target in items])
    library.finish_builds()
    for entry in plan.missing + [entry for entry, _ in plan.outdated]:
        library.delete(entry["id"])
    return [contents[file.path] for file, _ in items]


@given(st.lists(DIRECTORIES, min_size=2, max_size=5))
def test_pruning_sync_leaves_each_content_once_and_resends_only_copies_of_edited_files(history):
    library = LibraryModel()
    for contents in history:
        before = {entry["content"]: entry["path"] for entry in library.entries}
        sent = apply_pruning_sync(library, contents)
        assert sorted(e["content"] for e in library.entries) == sorted(set(contents.values()))
        assert all(contents[entry["path"]] == entry["content"] for entry in library.entries)
        assert all(contents[before[c]] not in before for c in sent if c in before)
        state = library.state()
        assert apply_pruning_sync(library, contents) == []
        assert library.state() == state


@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), max_size=30), st.integers(0, 80))
def test_rejected_file_does_not_affect_rest_of_batch(specs, quota):
    documents = [
        LocalFile(Path(), str(n), size, str(is_valid)) for n, (size, is_valid) in enumerate(specs)
    ]
    stored = []

    def upload_batch(batch):
        assert len(batch) <= 4
        assert sum(document.size for document in batch) <= 20
        if any(document.sha256 == "False" for document in batch):
            raise PkbError(Reason.UNSUPPORTED, "test_unsupported", t"Unsupported.")
        if sum(document.size for document in [*stored, *batch]) > quota:
            raise PkbError(Reason.TOO_LARGE, "test_quota", t"Over quota.")
        stored.extend(batch)
        return [{"id": document.path} for document in batch]

    outcomes = list(
        upload_files(upload_batch, {"max_batch_files": 4, "max_batch_bytes": 20}, documents)
    )
    assert sorted(d.path for d, _ in outcomes) == sorted(d.path for d in documents)
    remaining_quota = quota - sum(document.size for document in stored)
    for document, outcome in outcomes:
        assert isinstance(outcome, Rejected) == (document not in stored)
        assert document in stored or document.sha256 == "False" or document.size > remaining_quota


_UNSAFE_NAMES = st.text("a .\\\n\x1b\x85\u202e\u2028\u3000\u0301e", min_size=1)


@given(_UNSAFE_NAMES | st.binary(min_size=1).map(os.fsdecode))
def test_server_stores_sanitized_filename_unchanged(name):
    path = f"{sanitize_filename('x' + name.replace('/', ''))}/{sanitize_filename(' ')}/a.md"
    assert normalize_path(path) == path
