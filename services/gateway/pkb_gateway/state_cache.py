"""Each collection's last state as JSON, so that a poll serializes only the files that changed."""

from dataclasses import dataclass, field

import orjson

from pkb.common.cache import LruCache
from pkb.common.settings import MIB
from pkb.ingest.v1 import ingest_pb2 as pb
from pkb_gateway.backends import Ingest
from pkb_gateway.schemas.state import serialize_state

# The memory of a dict entry with its key and its `bytes` header.
_FILE_OVERHEAD_BYTES = 128


@dataclass(frozen=True)
class SerializedState:
    version: str = ""
    # The JSON object without `files`.
    summary: bytes = b"{}"
    # Each file's JSON object by its hash, in the order of the response.
    files: dict[int, bytes] = field(default_factory=dict)

    def to_json(self) -> bytes:
        return b'%b,"files":[%b]}' % (self.summary[:-1], b",".join(self.files.values()))

    def estimate_size(self) -> int:
        file_bytes = sum(map(len, self.files.values())) + _FILE_OVERHEAD_BYTES * len(self.files)
        return len(self.summary) + file_bytes


_states = LruCache[str, SerializedState](128 * MIB, SerializedState.estimate_size)


async def fetch_state(ingest: Ingest, collection_id: str) -> SerializedState:
    cached = _states.get(collection_id) or SerializedState()
    state = await ingest.GetState(
        pb.StateRequest(
            collection_id=collection_id,
            known_version=cached.version,
            known_file_hashes=list(cached.files),
        )
    )
    if state.version == cached.version:
        return cached
    fields = serialize_state(state)
    changed_files = iter(fields.pop("files"))
    files = {
        # `orjson.dumps` returns an overallocated buffer, so only a copy is kept.
        file_hash: cached.files.get(file_hash)
        or bytes(memoryview(orjson.dumps(next(changed_files))))
        for file_hash in state.file_hashes
    }
    current = SerializedState(state.version, orjson.dumps(fields), files)
    _states.put(collection_id, current)
    return current


def discard_state(collection_id: str) -> None:
    _states.discard(collection_id)
