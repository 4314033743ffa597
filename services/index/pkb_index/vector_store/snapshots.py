"""The snapshot directory. NAME.tar is an archive, and NAME.json its manifest, written last."""

import re
import shutil
import time
from collections.abc import Collection
from pathlib import Path

import pydantic

from pkb.common import filesystem
from pkb.common.ids import generate_id
from pkb.errors import PkbError, Reason
from pkb.index.v1.index_pb2 import Snapshot

_NAME_PATTERN = re.compile(r"\d{12,}-[0-9a-f]{8}")


class Manifest(pydantic.BaseModel):
    sequence: int
    point_count: int
    size_bytes: int
    created_at: float
    # The backend, model and BM25 version that the snapshot was created with.
    scheme: str
    sha256: str


class SnapshotRepository:
    def __init__(self, directory: Path, scheme: str) -> None:
        self._directory, self._scheme = filesystem.create_directory(directory), scheme

    def add_snapshot(self, archive: Path, sequence: int, point_count: int) -> Snapshot:
        name = f"{sequence:012}-{generate_id()[:8]}"
        manifest = Manifest(
            sequence=sequence,
            point_count=point_count,
            size_bytes=archive.stat().st_size,
            created_at=time.time(),
            scheme=self._scheme,
            sha256=filesystem.compute_sha256(archive),
        )
        try:
            with (
                archive.open("rb") as source,
                filesystem.open_atomic(self.get_archive_path(name)) as target,
            ):
                shutil.copyfileobj(source, target, 1 << 20)
            filesystem.write_atomic(
                self._get_manifest_path(name), manifest.model_dump_json(indent=1).encode()
            )
        except OSError:
            self.remove_snapshot(name)
            raise
        return self._to_proto(name, manifest)

    def list_schemes(self) -> set[str]:
        return {manifest.scheme for manifest in self._read_manifests().values()}

    def list_snapshots(self) -> list[Snapshot]:
        snapshots = [self._to_proto(name, m) for name, m in self._read_manifests().items()]
        return sorted(snapshots, key=lambda s: (s.sequence, s.created_at), reverse=True)

    def verify_archive(self, name: str) -> Path:
        """Return the archive path of snapshot `name`, after checking its scheme and checksum."""
        manifest, archive = self._read_manifest(name), self.get_archive_path(name)
        if manifest and manifest.scheme != self._scheme:
            raise PkbError(
                Reason.INVALID,
                "snapshot_incompatible",
                t"Snapshot {name} was created for another model or backend.",
            )
        if not (
            manifest
            and filesystem.path_exists(archive)
            and filesystem.compute_sha256(archive) == manifest.sha256
        ):
            raise PkbError(Reason.UNREADABLE, "snapshot_corrupt", t"Snapshot {name} is corrupt.")
        return archive

    def remove_snapshot(self, name: str) -> None:
        filesystem.remove_path(self._get_manifest_path(name))
        filesystem.remove_path(self.get_archive_path(name))

    def prune_snapshots(self, names: Collection[str]) -> None:
        retained_paths = {
            path for n in names for path in (self.get_archive_path(n), self._get_manifest_path(n))
        }
        # Manifests sort first, so a crash leaves none without its archive.
        for path in sorted(
            set(filesystem.create_directory(self._directory).iterdir()) - retained_paths
        ):
            filesystem.remove_path(path)
        filesystem.fsync_directory(self._directory)

    def get_archive_path(self, name: str) -> Path:
        if not _NAME_PATTERN.fullmatch(name):
            raise PkbError(
                Reason.INVALID, "snapshot_name_invalid", t"{name} is not a valid snapshot name."
            )
        return self._directory / f"{name}.tar"

    def _get_manifest_path(self, name: str) -> Path:
        return self.get_archive_path(name).with_suffix(".json")

    def _read_manifests(self) -> dict[str, Manifest]:
        names = (path.stem for path in self._directory.glob("*.json"))
        return {name: manifest for name in names if (manifest := self._read_manifest(name))}

    def _read_manifest(self, name: str) -> Manifest | None:
        try:
            manifest = Manifest.model_validate_json(self._get_manifest_path(name).read_bytes())
        except PkbError, OSError, pydantic.ValidationError:
            return None
        # A wrong sequence number would make recovery skip journal entries.
        return manifest if name.startswith(f"{manifest.sequence:012}-") else None

    def _to_proto(self, name: str, manifest: Manifest) -> Snapshot:
        fields = manifest.model_dump(exclude={"scheme", "sha256"})
        return Snapshot(name=name, is_compatible=manifest.scheme == self._scheme, **fields)
