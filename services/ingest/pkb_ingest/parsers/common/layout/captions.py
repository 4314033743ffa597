"""Recognition of the captions and source notes of figures and tables."""

import re

CAPTION = re.compile(
    r"(?i:fig(?:ure|\.)|table|exhibit|chart|diagram|graph|example(?= \d+-\d)|listing)"
    r"(?:\s*[A-Z]?\.?[\dIVX]+(?:[-.]\d+)*[a-z]?(?:[.:：]|\s+[A-Z(“\"|–—-]|$)|:)"
    r"|[图表圖]\s*[A-Z]?[\d.-]+(?!\s*(?:所示|中|给出|列出|为|是))[^，。]*$"
)
SOURCE_NOTE = re.compile(r"(?i:sources?|notes?)\s*:|(?:资料|数据)?来源[:：]|注[:：]")


def is_caption_label(text: str) -> bool:
    """Return whether `text` is only the number of a caption, such as "Table 2"."""
    return bool(CAPTION.match(text)) and len(text.split()) < 3 and len(text) < 14


def is_caption_or_note(text: str) -> bool:
    return bool(CAPTION.match(text) or SOURCE_NOTE.match(text))
