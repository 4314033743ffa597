"""Removes a chat model's reasoning block from its completion."""

import re

_START_TAG, _END_TAG = "<think>", "</think>"
_TAG = re.compile(f"({_START_TAG}|{_END_TAG})")
# An end tag without a start tag is markup only after a line or sentence.
_BOUNDARY_CHARACTERS = "\n.!?。！？…]】"


class ReasoningFilter:
    """A block starts the completion, and may lack its start tag. Any other tag is text."""

    def __init__(self) -> None:
        # It ends within what may be a tag.
        self._pending_text = ""
        # Spaces are skipped.
        self._last_character = "\n"
        self._is_reasoning = self._has_output = self._has_literal_start_tag = False

    def feed(self, chunk: str) -> tuple[str, bool]:
        """Return the answer's text in `chunk`, and whether all earlier text was reasoning."""
        text, self._pending_text = self._pending_text + chunk, ""
        suffix = text[text.rfind("<") :] if "<" in text else ""
        if any(tag.startswith(suffix) and tag != suffix for tag in (_START_TAG, _END_TAG)):
            text, self._pending_text = text.removesuffix(suffix), suffix
        output, is_restarted = "", False
        for part in _TAG.split(text):
            if part == _START_TAG and not self._has_output:
                self._is_reasoning = True
            elif part == _END_TAG and self._is_block_end():
                self._is_reasoning = self._has_output = False
                output, is_restarted = "", True
            elif not self._is_reasoning:
                output += part
                self._has_output |= bool(part.strip())
                self._has_literal_start_tag |= part == _START_TAG
            self._last_character = part.rstrip(" ")[-1:] or self._last_character
        return output, is_restarted

    def finish(self) -> str:
        """Return the text that `feed` withheld."""
        return "" if self._is_reasoning else self._pending_text

    def _is_block_end(self) -> bool:
        if self._is_reasoning:
            return self._last_character != "`"
        return not self._has_literal_start_tag and self._last_character in _BOUNDARY_CHARACTERS


def remove_reasoning(completion: str) -> str:
    reasoning_filter = ReasoningFilter()
    return reasoning_filter.feed(completion)[0] + reasoning_filter.finish()
