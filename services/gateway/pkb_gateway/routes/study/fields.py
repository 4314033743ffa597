"""Field types and helpers that the study routes share."""

from collections.abc import AsyncIterable
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BeforeValidator, Field

from pkb.identity.v1.identity_pb2 import Caller
from pkb.study.v1.study_pb2 import ByteChunk, Ref
from pkb_gateway.schemas.base import WITHOUT_NUL

MAX_OFFSET = 2**31 - 1

RequestId = Annotated[
    str,
    Field(
        min_length=1,
        max_length=200,
        pattern=WITHOUT_NUL,
        description="An idempotency key: a repeated request changes nothing.",
    ),
]
Id = Annotated[str, Field(max_length=64)]
Title = Annotated[str, Field(min_length=1, max_length=200, pattern=WITHOUT_NUL)]
Word = Annotated[str, Field(min_length=1, max_length=200, pattern=WITHOUT_NUL)]
Offset = Annotated[int, Field(ge=0, le=MAX_OFFSET)]
TimeZone = Annotated[
    str, Query(alias="timeZone", max_length=64, description="Such as Asia/Shanghai.")
]
# An unset protobuf message becomes null.
OMIT_EMPTY_MESSAGE = BeforeValidator(lambda message: message if message.ByteSize() else None)

JobStatus = Literal["pending", "processing", "ready", "failed"]
TermStatus = Literal["learning", "known", "ignored"]

CSV_MEDIA_TYPE, ANKI_MEDIA_TYPE = "text/csv", "application/octet-stream"


async def read_stream(byte_chunks: AsyncIterable[ByteChunk]) -> bytes:
    return b"".join([byte_chunk.data async for byte_chunk in byte_chunks])


def create_ref(user: Caller, resource_id: str) -> Ref:
    return Ref(owner_id=user.user_id, id=resource_id, collection_ids=user.readable_collection_ids)
