"""The error fields of a job or chapter."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pkb.messages import Message, message_to_dict
from pkb_gateway.schemas.base import ResponseModel


def _convert_error(convert: Callable[[Message], object]) -> BeforeValidator:
    """Apply `convert` to a `Message`. A model that is validated again has converted values."""

    def validate(value: object) -> object:
        if not isinstance(value, Message):
            return value
        return convert(value) if value.code else None

    return BeforeValidator(validate)


def _get_reason(error: Message) -> str:
    return error.code if error.code == "attempts_exhausted" else error.text


class WithJobError(ResponseModel):
    """Each field is read from the protobuf message's `error`, and is null without one."""

    error_reason: Annotated[
        str | None,
        _convert_error(_get_reason),
        Field(validation_alias="error", description="`attempts_exhausted`, or a sentence."),
    ]
    error_code: Annotated[
        str | None, _convert_error(lambda error: error.code), Field(validation_alias="error")
    ]
    params: Annotated[
        dict[str, Any] | None,
        _convert_error(lambda error: message_to_dict(error)["params"]),
        Field(validation_alias="error"),
    ]
