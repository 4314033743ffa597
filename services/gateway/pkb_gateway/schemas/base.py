"""Base models of `/api/v1` requests and responses, and the error bodies of both API styles."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

# PostgreSQL text cannot contain NUL.
WITHOUT_NUL = r"^[^\x00]*$"
# An empty protobuf string becomes null.
NullableString = Annotated[str | None, BeforeValidator(lambda text: text or None)]


class RequestModel(BaseModel):
    """A `/api/v1` request body: camelCase, with unknown fields rejected."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", strict=True)


class ResponseModel(BaseModel):
    """The data of a `/api/v1` response. `model_validate` accepts a protobuf message."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        from_attributes=True,
        json_schema_serialization_defaults_required=True,
    )


class Success[T](BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    code: Literal[200] = 200
    data: T


class V1ErrorResponse(BaseModel):
    code: int
    msg: str
    error_code: str = Field(alias="errorCode")
    params: dict[str, Any]


class ErrorResponse(BaseModel):
    detail: str
    error_code: str
    params: dict[str, Any]


class Listing[T](ResponseModel):
    items: list[T]
    total: int
