"""Verification of a scan's hidden text layer, which may be in the wrong language or encoding."""

import re
from collections.abc import Iterable

from PIL.Image import Image

from pkb.common.text.language import HAN
from pkb_ingest.parsers.common.layout.lines import group_lines
from pkb_ingest.parsers.common.layout.text_layer import PageTextLayer, Span
from pkb_ingest.parsers.image.ocr import recognize_page, recognize_spans

SAMPLE_LINE_COUNT = 3
# In UTF-8 bytes: most of a Latin word, or two Chinese characters.
SHINGLE_LENGTH = 5
# The fraction of the recognized text that a usable layer contains, for the page and for a line.
MIN_AGREEMENT, MIN_LINE_AGREEMENT = 0.5, 0.25
# If OCR finds less text than this fraction of the layer, it cannot read the page.
MIN_LENGTH_RATIO = 0.4

_NON_WORD = re.compile(r"[\W_]+")
_SUPPORTED_SCRIPT = re.compile(f"[\x00-\u024f{HAN}]")


def recognize_if_unusable(
    layer: PageTextLayer, hidden_spans: list[Span], image: Image
) -> PageTextLayer | None:
    """Return the text of `image` if `hidden_spans`, which are in `layer`, disagree with it."""
    letters = _NON_WORD.sub("", "".join(span.text for span in hidden_spans))
    if len(_SUPPORTED_SCRIPT.sub("", letters)) > len(letters) / 4:
        return None
    hidden_text = _normalize(hidden_spans)
    lines = sorted(group_lines(hidden_spans), key=lambda line: line.width)
    # Long lines from the whole page: a scan may start in English and continue in Chinese.
    lines = sorted(lines[len(lines) // 2 :], key=lambda line: line.y)
    sample = lines[:: -(-len(lines) // SAMPLE_LINE_COUNT)]
    texts = map(_encode, recognize_spans(image, [(layer, line) for line in sample]))
    agreements = [_measure_agreement(t, hidden_text) for t in texts if len(t) > 2 * SHINGLE_LENGTH]
    if agreements and min(agreements) > MIN_LINE_AGREEMENT:
        return None
    # The layer may be right but misaligned, so the whole page decides.
    recognized = recognize_page(image, layer.page)
    text = _normalize(recognized.spans)
    is_legible = len(text) > max(SHINGLE_LENGTH, MIN_LENGTH_RATIO * len(hidden_text))
    is_unusable = is_legible and _measure_agreement(text, hidden_text) < MIN_AGREEMENT
    return recognized if is_unusable else None


def _encode(text: str) -> bytes:
    return _NON_WORD.sub("", text).lower().encode()


def _normalize(spans: Iterable[Span]) -> bytes:
    return _encode("".join(span.text for span in spans))


def _measure_agreement(text: bytes, reference: bytes) -> float:
    """Return the fraction of the shingles of `text` that occur in `reference`."""
    starts = range(len(text) - SHINGLE_LENGTH + 1)
    return sum(text[n : n + SHINGLE_LENGTH] in reference for n in starts) / max(1, len(starts))
