"""Tracks the headings that enclose the parser's current position."""


class HeadingPath:
    def __init__(self) -> None:
        self._stack: list[tuple[int, str]] = []
        self.titles: list[str] = []

    def push_heading(self, level: int, title: str) -> None:
        self._stack = [*(heading for heading in self._stack if heading[0] < level), (level, title)]
        # Every block repeats its path, so a page of text styled as a heading is truncated.
        self.titles = [title[:200] for _, title in self._stack]
