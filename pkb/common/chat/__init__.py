"""The types of the chat model's client. Importing them loads no HTTP library."""

from typing import Literal, NamedTuple, TypedDict


class ChatMessage(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class CompletionChunk(NamedTuple):
    # Empty for a token that the server reports as reasoning.
    text: str
    # Whether the server cut the completion off after `text`.
    is_truncated: bool = False


class ChatError(Exception):
    """The message quotes neither the prompt nor the response, so it can be logged."""
