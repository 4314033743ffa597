"""An index service in a subprocess, and the changes that ingest would send it."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from google.protobuf.empty_pb2 import Empty

from pkb.common.ids import generate_id
from pkb.common.rpc.client import Peers
from pkb.common.subprocesses import start_subprocess
from pkb.errors import PkbError
from pkb.index.v1 import index_pb2 as pb
from pkb.index.v1.index_pb2_grpc import IndexServiceStub
from testkit.polling import wait_until
from testkit.ports import find_free_ports


class IndexProcess:
    """Keyword arguments other than `env` are settings."""

    def __init__(self, home, env=None, **settings):
        self.home = Path(home)
        self.snapshot_directory = self.home / "root" / "qdrant-snapshots"
        address = f"127.0.0.1:{find_free_ports(1)[0]}"
        self.peers = Peers({"index": address}, generate_id())
        settings |= {
            "root": self.home / "root",
            "temp_root": self.home / "temp-root",
            "service_key": self.peers.key,
            "peers": f'{{"index": "{address}"}}',
        }
        variables = {f"PERSONAL_KB_{name.upper()}": str(value) for name, value in settings.items()}
        self.process = start_subprocess(
            "pkb.supervisor.service_process",
            "index",
            env=os.environ | variables | (env or {}),
            stderr=subprocess.PIPE,
        )
        self.rpc = IndexServiceStub(self.peers.open_channel("index"))
        self.store = None

    def __enter__(self):
        def describe_index():
            assert self.process.poll() is None, self.process.stderr.read().decode()
            try:
                return self.rpc.DescribeIndex(Empty())
            except PkbError:
                return None

        wait_until(describe_index, 280)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def open_index(self, snapshot="", activate=True):
        self.store = self.rpc.OpenIndex(pb.OpenIndexRequest(snapshot_name=snapshot), timeout=600)
        if activate:
            self.rpc.ActivateIndex(self.store, timeout=600)

    def apply_changes(self, *changes):
        self.rpc.ApplyChanges(
            pb.ApplyChangesRequest(index=self.store, changes=changes), timeout=600
        )

    def add_file(self, owner, file_id, *texts):
        vector_bytes = self.rpc.Embed(pb.EmbedRequest(texts=texts), timeout=600).vectors
        vectors = np.frombuffer(vector_bytes, "<f2").reshape(len(texts), -1)
        points = [create_point(f"{file_id}-{n}", texts[n], vectors[n]) for n in range(len(texts))]
        self.apply_changes(
            create_upsert_change(owner, file_id, points),
            create_commit_change(owner, file_id, len(points)),
        )
        return vectors

    def search(self, owner, query, limit=10, **filters):
        tenant = pb.Tenant(collection_id=owner, generation="g")
        return self.rpc.Search(
            pb.SearchRequest(tenants=[tenant], query=query, limit=limit, **filters), timeout=600
        )

    def take_snapshot(self, sequence, deleted_files=()):
        references = [
            {"collection_id": owner, "file_id": file_id} for owner, file_id in deleted_files
        ]
        request = pb.TakeSnapshotRequest(
            index=self.store, sequence=sequence, deleted_files=references
        )
        return self.rpc.TakeSnapshot(request, timeout=3600)

    def list_snapshots(self):
        return list(self.rpc.ListSnapshots(Empty()).snapshots)


def get_error_reason(call, *arguments):
    with pytest.raises(PkbError) as raised:
        call(*arguments)
    return raised.value.reason


def create_point(chunk_id, body, vector=None, heading="", role="body"):
    vector_bytes = b"" if vector is None else np.asarray(vector, "<f2").tobytes()
    return pb.Point(chunk_id=chunk_id, body=body, heading=heading, role=role, vector=vector_bytes)


def _create_change(owner, generation, **change):
    return pb.Change(tenant=pb.Tenant(collection_id=owner, generation=generation), **change)


def create_upsert_change(owner, file_id, points, chunk_set_id="e", generation="g"):
    return _create_change(
        owner,
        generation,
        upsert_points={"file_id": file_id, "chunk_set_id": chunk_set_id, "points": points},
    )


def create_commit_change(owner, file_id, count, chunk_set_id="e", generation="g"):
    commit = {"file_id": file_id, "chunk_set_id": chunk_set_id, "point_count": count}
    return _create_change(owner, generation, commit_file=commit)


def create_delete_change(owner, file_id):
    return _create_change(owner, "", remove_file=pb.Change.RemoveFile(file_id=file_id))
