from collections.abc import Iterator

from pkb.common.rpc.protocol import STREAM_CHUNK_BYTES
from pkb.study.v1.study_pb2 import ByteChunk


def split_into_chunks(data: bytes) -> Iterator[ByteChunk]:
    for start in range(0, len(data), STREAM_CHUNK_BYTES):
        yield ByteChunk(data=data[start : start + STREAM_CHUNK_BYTES])
