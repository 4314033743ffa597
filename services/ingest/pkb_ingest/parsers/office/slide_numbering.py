"""Numbers the paragraphs of one text box on a slide."""

from typing import NamedTuple

from pkb_ingest.parsers.common.numbering import format_number

# DrawingML names a scheme by its number format, followed by its punctuation.
_FORMATS_BY_PREFIX = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
    "circleNum": "decimalEnclosedCircle",
    "ea1": "chineseCounting",
}
_TEMPLATES_BY_SUFFIX = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


class AutoNumber(NamedTuple):
    # Such as "alphaUcPeriod".
    scheme: str
    start: int


class SlideListCounter:
    def __init__(self) -> None:
        self._last_by_level: dict[int, tuple[AutoNumber, int]] = {}

    def generate_label(self, level: int, auto_number: AutoNumber | None) -> str:
        """Count a non-empty paragraph and return its label.

        A list restarts after a paragraph at a higher level, or at its own with other numbering.
        """
        previous, number = self._last_by_level.get(level, (None, 0))
        self._last_by_level = {
            key: last for key, last in self._last_by_level.items() if key < level
        }
        if auto_number is None:
            return ""
        number = number + 1 if previous == auto_number else auto_number.start
        self._last_by_level[level] = auto_number, number
        scheme = auto_number.scheme
        formats = (name for prefix, name in _FORMATS_BY_PREFIX.items() if scheme.startswith(prefix))
        templates = (text for end, text in _TEMPLATES_BY_SUFFIX.items() if scheme.endswith(end))
        return next(templates, "{}.").format(format_number(number, next(formats, "decimal")))
