"""Converts the HTML fields of an Anki export to plain text."""

import re
from html.parser import HTMLParser

_MARKUP = re.compile(
    r"</?(?:br|div|p|b|i|u|em|strong|span|font|img|ul|ol|li)(?:\s[^<>]*)?/?>"
    r"|&(?:nbsp|amp|lt|gt|quot|#x?\d+);|\[sound:",
    re.IGNORECASE,
)
_SOUND = re.compile(r"\[sound:[^\[\]]*\]")
_BLOCK_TAGS = {"br", "div", "p", "li", "tr", "hr", "h1", "h2", "h3"}


class _TextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_hidden = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_endtag(tag)
        self._is_hidden = tag in ("style", "script")

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        if tag in _BLOCK_TAGS:
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._is_hidden:
            self.parts.append(data)


def has_markup(text: str) -> bool:
    return _MARKUP.search(text) is not None


def extract_text(markup: str) -> str:
    extractor = _TextExtractor()
    extractor.feed(_SOUND.sub("", markup))
    extractor.close()
    lines = (" ".join(line.split()) for line in "".join(extractor.parts).splitlines())
    return "\n".join(filter(None, lines))
