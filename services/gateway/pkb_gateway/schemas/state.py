"""Serializes a knowledge base's state.

The models only document the JSON: the functions build it directly, which is much faster.
"""

from typing import Any, Literal

from pydantic import BaseModel, Field

from pkb.ingest.v1 import ingest_pb2
from pkb.messages import message_to_dict


class Translatable(BaseModel):
    error_code: str
    params: dict[str, Any]
    text: str


class File(BaseModel):
    id: str
    document_id: str = Field(description="Stays the same when the file is replaced.")
    sequence: int = Field(description="Orders your uploads: a newer version has a higher value.")
    filename: str
    path: str
    media_type: str
    size_bytes: int
    sha256: str
    status: Literal["queued", "building", "ready", "failed"]
    progress: float
    chunk_count: int
    index_count: int
    uploaded_at: str
    error: str | None
    error_code: str | None
    params: dict[str, Any] | None
    warnings: list[str]
    warning_messages: list[Translatable] = Field(description="`warnings`, with their codes.")
    stage: Literal["waiting", "reading", "embedding", "indexing"] | None
    stage_detail: str | None = Field(description="Such as `120 of 1,500 pages`.")
    stage_message: Translatable | None = Field(description="`stage_detail`, with its code.")
    queue_position: int | None = Field(description="Its position among your queued files.")


class Limits(BaseModel):
    max_file_bytes: int
    max_batch_files: int
    max_batch_bytes: int
    max_user_bytes: int
    max_user_files: int
    extensions: list[str]
    code_extensions: list[str] = Field(
        description="Source code: accepted too, but taken from a directory only on request."
    )
    has_slide_images: bool = Field(description="Whether `/pages/{page}` renders slides.")


class State(BaseModel):
    collection_id: str
    file_count: int
    chunk_count: int
    index_count: int
    status: Literal["idle", "queued", "building", "ready", "failed"]
    progress: float
    updated_at: str | None
    error: str | None
    error_code: str | None
    params: dict[str, Any] | None
    rebuilding: bool
    pending_image_count: int = Field(
        description="Images in ready files that are not yet recognized."
    )
    used_bytes: int
    limits: Limits
    files: list[File]


class Accepted(BaseModel):
    id: str
    duplicate: bool
    outcome: Literal["added", "replacing", "duplicate", "retried", "restored", "copied"]


class Uploaded(State):
    accepted: list[Accepted]


def _list_scalar_fields(model: type[BaseModel], message: Any) -> tuple[list[str], list[str]]:
    """Return the scalar field names of `model`: the non-nullable ones, and the nullable ones."""
    fields = [field for field in message.DESCRIPTOR.fields if field.name in model.model_fields]
    scalars = [field for field in fields if not (field.is_repeated or field.message_type)]
    return (
        [field.name for field in scalars if not field.has_presence],
        [field.name for field in scalars if field.has_presence],
    )


_FILE_FIELDS = _list_scalar_fields(File, ingest_pb2.FileInfo)
_ACCEPTED_FIELDS = _list_scalar_fields(Accepted, ingest_pb2.State.Accepted)
_LIMITS_FIELDS = _list_scalar_fields(Limits, ingest_pb2.Limits)
_STATE_FIELDS = _list_scalar_fields(State, ingest_pb2.State)


def _serialize_scalars(message: Any, names: tuple[list[str], list[str]]) -> dict[str, Any]:
    fields = {name: getattr(message, name) for name in names[0]}
    for name in names[1]:
        fields[name] = getattr(message, name) or None
    return fields


def _get_error_fields(message: ingest_pb2.FileInfo | ingest_pb2.State) -> dict[str, Any]:
    if not (message.HasField("error") and message.error.code):
        return {"error": None, "error_code": None, "params": None}
    fields = message_to_dict(message.error)
    return {"error": fields.pop("text"), **fields}


def serialize_file(file: ingest_pb2.FileInfo) -> dict[str, Any]:
    fields = _serialize_scalars(file, _FILE_FIELDS)
    fields |= _get_error_fields(file)
    fields["warnings"] = [warning.text for warning in file.warnings]
    fields["warning_messages"] = [message_to_dict(warning) for warning in file.warnings]
    stage = file.stage_detail if file.HasField("stage_detail") and file.stage_detail.code else None
    fields["stage_detail"] = stage and stage.text
    fields["stage_message"] = stage and message_to_dict(stage)
    return fields


def serialize_state(state: ingest_pb2.State) -> dict[str, Any]:
    fields = _serialize_scalars(state, _STATE_FIELDS) | _get_error_fields(state)
    fields["limits"] = _serialize_scalars(state.limits, _LIMITS_FIELDS) | {
        "extensions": state.limits.extensions[:],
        "code_extensions": state.limits.code_extensions[:],
    }
    fields["files"] = [serialize_file(file) for file in state.files]
    if state.accepted:
        fields["accepted"] = [
            _serialize_scalars(accepted, _ACCEPTED_FIELDS) for accepted in state.accepted
        ]
    return fields
