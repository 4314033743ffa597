"""The text that marks the location of content that cannot be read."""

import re
from collections.abc import Iterable, Iterator

from pkb_ingest.parsers.common.document_model import EmbeddedImage, Item, Text, join_text

UNREADABLE_FORMULA = "[unreadable formula]"
UNREADABLE_OBJECT = "[unreadable object]"
PLACEHOLDERS = (UNREADABLE_FORMULA, UNREADABLE_OBJECT)

_FORMULA_PROGRAM = re.compile(r"equation|mathtype|axmath|StarMath|MathDocument", re.IGNORECASE)


def get_placeholder(program_id: str) -> str:
    """Return the placeholder for an embedded object of `program_id`, such as "Equation.DSMT4"."""
    return UNREADABLE_FORMULA if _FORMULA_PROGRAM.search(program_id) else UNREADABLE_OBJECT


def add_unreadable_objects(items: Iterable[Item]) -> Iterator[Item]:
    """Yield `items`, with an empty image after each placeholder, which causes the warning."""
    for item in items:
        text = join_text([item])
        # A placeholder is no title, whatever the style of its paragraph.
        yield Text(text) if isinstance(item, Text) and text.strip() in PLACEHOLDERS else item
        for _ in range(sum(map(text.count, PLACEHOLDERS))):
            yield EmbeddedImage(b"")
