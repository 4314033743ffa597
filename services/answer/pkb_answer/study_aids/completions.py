"""Reads a whole completion, within limits of length and time."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from pkb.common.chat import ChatError, ChatMessage
from pkb.common.chat.client import ChatClient
from pkb.common.reasoning import remove_reasoning
from pkb.common.settings import Settings
from pkb_answer.generation import plain_text

# This limit stops a model that repeats itself forever. The length includes reasoning.
_MAX_CHARACTERS = 60_000


class Completion(NamedTuple):
    # Without reasoning.
    text: str
    is_truncated: bool


class Completer:
    def __init__(self, settings: Settings) -> None:
        self._chat = ChatClient(settings)

    async def aclose(self) -> None:
        await self._chat.aclose()

    async def complete_prompt(self, instructions: str, content: str) -> Completion:
        """Raise `ChatError` if the model fails, or returns no text."""
        messages = [
            ChatMessage(role="system", content=instructions),
            ChatMessage(role="user", content=content),
        ]
        parts: list[str] = []
        is_truncated = True
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._chat.max_duration_seconds):
                is_truncated = await self._read_chunks(messages, parts)
        if not (text := remove_reasoning("".join(parts)).strip()):
            raise ChatError("The completion has no text.")
        return Completion(text, is_truncated)

    async def _read_chunks(self, messages: Sequence[ChatMessage], parts: list[str]) -> bool:
        """Append the completion's text to `parts`, and return whether it was cut off."""
        character_count = 0
        async with contextlib.aclosing(self._chat.stream_completion(messages)) as chunks:
            async for chunk in chunks:
                parts.append(chunk.text)
                character_count += len(chunk.text)
                if chunk.is_truncated or character_count > _MAX_CHARACTERS:
                    return True
        return False


def convert_to_plain_text(line: str) -> tuple[str, list[int]]:
    """Return `line` without markup, and the passage numbers that it cites."""
    text, marks = plain_text.convert_line(line)
    return plain_text.neutralize_markup(text).strip(), [n for mark in marks for n in mark.numbers]
