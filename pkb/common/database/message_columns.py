"""Column types that store a `Message` as JSON."""

import json
from typing import Any

import sqlalchemy as sa

from pkb.messages import Message, message_from_dict, message_to_dict


class MessageText(sa.TypeDecorator[Message]):
    """A text column. An empty string stands for a `Message` with no code."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Message | None, dialect: sa.Dialect) -> str | None:
        if value is None:
            return None
        return json.dumps(message_to_dict(value), ensure_ascii=False) if value.code else ""

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Message | None:
        if value is None:
            return None
        return message_from_dict(json.loads(value)) if value else Message()


class MessageList(sa.TypeDecorator[list[Message]]):
    impl = sa.JSON
    cache_ok = True

    def process_bind_param(self, value: list[Message] | None, dialect: sa.Dialect) -> list[Any]:
        return [message_to_dict(message) for message in value or ()]

    def process_result_value(self, value: list[Any] | None, dialect: sa.Dialect) -> list[Message]:
        return [message_from_dict(fields) for fields in value or ()]
