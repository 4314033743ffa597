"""Errors, warnings and progress reports with a stable code and parameters, for translation."""

import json
import re
from string.templatelib import Template, convert
from typing import Any

from pkb.message.v1.message_pb2 import Message

__all__ = [
    "Message",
    "create_message",
    "get_parameter_name",
    "message_from_dict",
    "message_to_dict",
]

# Values can be user input, and a message must fit into gRPC metadata.
_MAX_VALUE_LENGTH = 400
_PARAMETER_EXPRESSION = re.compile(r"(?:\w+\.)*_?([A-Za-z]\w*)")


def create_message(code: str, template: Template, /, **extra_params: object) -> Message:
    """Render `template` as English text, and keep its interpolated values as parameters.

    `t"{file.filename} has over {max_pages:,} pages"` has the parameters `filename` and `max_pages`.
    Any other expression, such as a plural ending, affects only the text. A value can be a list or
    another `Message`. `extra_params` are values that only translations use.
    """
    params, text = dict(extra_params), ""
    for part in template:
        if isinstance(part, str):
            text += part
            continue
        if name := get_parameter_name(part.expression):
            params[name] = part.value
        text += _format_value(convert(part.value, part.conversion), part.format_spec)
    params_json = json.dumps(
        {name: _to_json(value) for name, value in params.items()}, ensure_ascii=False
    )
    return Message(code=code, params_json=params_json, text=text)


def get_parameter_name(expression: str) -> str | None:
    """Return the last identifier of `expression` in lower case, if it is a name or attribute."""
    match = _PARAMETER_EXPRESSION.fullmatch(expression.strip())
    return match[1].lower() if match else None


def message_to_dict(message: Message) -> dict[str, Any]:
    params = json.loads(message.params_json or "{}")
    return {"error_code": message.code, "params": params, "text": message.text}


def message_from_dict(fields: dict[str, Any]) -> Message:
    params_json = json.dumps(fields["params"])
    return Message(code=fields["error_code"], params_json=params_json, text=fields["text"])


def _format_value(value: object, format_spec: str = "") -> str:
    if isinstance(value, Message):
        return value.text
    if isinstance(value, list | tuple):
        separator = " " if value and isinstance(value[0], Message) else ", "
        return separator.join(map(_format_value, value))
    # JSON input and file names can hold unpaired surrogates, which protobuf rejects.
    text = format(value, format_spec).encode(errors="replace").decode()
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}…"


def _to_json(value: object) -> object:
    if isinstance(value, Message):
        return message_to_dict(value)
    if isinstance(value, list | tuple):
        return [_to_json(item) for item in value]
    return value if isinstance(value, int | float) else _format_value(value)
