"""An in-memory model of the server's rules for documents, with the methods of `CollectionClient`.

Nothing is built until `finish_builds`. Content that starts with "corrupt" fails to build.
"""

import hashlib
import itertools

LIMITS = {
    "max_file_bytes": 100,
    "max_batch_bytes": 1000,
    "max_batch_files": 2,
    "extensions": ["txt"],
    "code_extensions": [],
}


def compute_sha256(content):
    return hashlib.sha256(content.encode()).hexdigest()


class LibraryModel:
    def __init__(self):
        self.entries = []
        self._sequences = itertools.count(1)

    def state(self):
        files = [dict(entry) for entry in reversed(self.entries)]
        return {"collection_id": "model", "files": files, "limits": LIMITS}

    def upload(self, uploads, on_progress):
        batch = [(upload.source.read_text(), upload.path, upload.replaces) for upload in uploads]
        accepted = self.store_batch(batch)
        return self.state() | {"accepted": accepted}

    def wait(self, file_ids, on_progress):
        self.finish_builds()
        return [entry for entry in self.state()["files"] if entry["id"] in file_ids]

    def move(self, file_id, path):
        entry = self._find_entry(id=file_id)
        others = [version for version in self.list_versions(entry) if version is not entry]
        if others:
            self._split_entry(entry, path)
        else:
            entry["path"] = path
        if len(others) == 1:
            others[0]["copy_path"] = None

    def delete(self, file_id):
        if entry := self._find_entry(id=file_id):
            for version in self.list_versions(entry) if entry["status"] == "ready" else [entry]:
                self.entries.remove(version)

    def store_batch(self, batch):
        """`batch` holds (content, path, replaced document id) tuples."""
        outcomes = [self._insert_entry(*item) for item in batch]
        entries = [self._find_entry(content=content) for content, _, _ in batch]

        def is_undo(index):
            _, path, replaces = batch[index]
            return path == entries[index]["path"] or replaces == entries[index]["document_id"]

        for index in sorted((i for i, o in enumerate(outcomes) if o == "duplicate"), key=is_undo):
            entry = entries[index]
            versions = self.list_versions(entry)
            newer = versions[versions.index(entry) + 1 :]
            if entry["status"] == "failed":
                entry["status"], outcomes[index] = "queued", "retried"
            if is_undo(index) and not any(v in entries and not v["copy_path"] for v in newer):
                self._supersede_versions(entry, newer)
                outcomes[index] = "restored" if newer else outcomes[index]
            elif len(versions) > 1 and not entry["copy_path"]:
                entry["copy_path"] = batch[index][1]
                outcomes[index] = "copied" if newer else outcomes[index]
        return [{"id": e["id"], "outcome": o} for e, o in zip(entries, outcomes, strict=True)]

    def finish_builds(self):
        for entry in [entry for entry in self.entries if entry["status"] == "queued"]:
            entry["status"] = "failed" if entry["content"].startswith("corrupt") else "ready"
            if entry["status"] == "ready":
                versions = self.list_versions(entry)
                self._supersede_versions(entry, versions[: versions.index(entry)])

    def list_versions(self, entry):
        return [other for other in self.entries if other["document_id"] == entry["document_id"]]

    def _find_entry(self, **fields):
        return next((entry for entry in self.entries if fields.items() <= entry.items()), None)

    def _insert_entry(self, content, path, replaces):
        if self._find_entry(content=content):
            return "duplicate"
        sequence = next(self._sequences)
        entry = {"id": f"file{sequence}", "document_id": replaces or f"document{sequence}"}
        entry |= {"sequence": sequence, "content": content, "sha256": compute_sha256(content)}
        entry |= {"path": path, "filename": path.rpartition("/")[2], "copy_path": None}
        self.entries.append(entry | {"status": "queued", "error": None, "warnings": []})
        return "replacing" if replaces else "added"

    def _split_entry(self, entry, path):
        entry.update(path=path, copy_path=None, document_id=f"document{next(self._sequences)}")

    def _supersede_versions(self, current, versions):
        for version in versions:
            if version["copy_path"]:
                self._split_entry(version, version["copy_path"])
            else:
                self.entries.remove(version)
        if len(self.list_versions(current)) == 1:
            current["copy_path"] = None
