"""Gives Pydantic's validation errors a code and parameters, and keeps their English text."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pkb.messages import Message, create_message

_MAX_FIELD_LENGTH = 100


def describe_validation_error(error: Mapping[str, Any], location: Sequence[str | int]) -> Message:
    """Describe `error`, an item of `ValidationError.errors()`, for the field at `location`."""
    field = ".".join(map(str, location))[:_MAX_FIELD_LENGTH]
    context = error.get("ctx", {})
    # A subscript is no parameter, so the English `error['msg']` reaches only the text.
    match error["type"]:
        case "missing":
            return create_message("field_missing", t"{field}: {error['msg']}.")
        case "extra_forbidden":
            return create_message("field_unknown", t"{field}: {error['msg']}.")
        case "string_too_long":
            return create_message(
                "field_too_long", t"{field}: {error['msg']}.", max_length=context["max_length"]
            )
        case "string_too_short":
            return create_message(
                "field_too_short", t"{field}: {error['msg']}.", min_length=context["min_length"]
            )
        case "too_long":
            return create_message(
                "field_too_many_items", t"{field}: {error['msg']}.", max_count=context["max_length"]
            )
        case "string_pattern_mismatch":
            return create_message(
                "field_pattern_mismatch", t"{field}: {error['msg']}.", pattern=context["pattern"]
            )
        case "greater_than_equal":
            return create_message(
                "field_below_minimum", t"{field}: {error['msg']}.", minimum=context["ge"]
            )
        case "less_than_equal":
            return create_message(
                "field_above_maximum", t"{field}: {error['msg']}.", maximum=context["le"]
            )
        case "literal_error":
            # Pydantic provides the choices only as text, such as `'a', 'b' or 'c'`.
            choices = [choice.strip("'") for choice in re.split(", | or ", context["expected"])]
            return create_message(
                "field_choice_invalid", t"{field}: {error['msg']}.", choices=choices
            )
        case error_type if error_type.endswith(("_type", "_parsing")):
            return create_message("field_type_invalid", t"{field}: {error['msg']}.")
        case _:
            return create_message("invalid_field", t"{field}: {error['msg']}.")
