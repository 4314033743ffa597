"""Recovery of text in fonts whose Unicode mapping is wrong or missing.

The text layer still gives each glyph's position and identity. So OCR runs only on enough spans to
learn a glyph-to-character mapping, and the other spans are decoded with that mapping.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from PIL.Image import Image

from pkb_ingest.parsers.common.layout.text_features import UNSPACED_SCRIPT
from pkb_ingest.parsers.common.layout.text_layer import PageTextLayer, Span
from pkb_ingest.parsers.image.ocr import recognize_spans
from pkb_ingest.parsers.pdf.characters import FIRST_GLYPH_CODE, GLYPHS_PER_FONT

# A glyph is mapped once one character has this many OCR votes, and this fraction of its votes.
MIN_OCR_VOTES = 2
MIN_VOTE_RATIO = 0.6
# More distinct OCR results mean that the font uses one code for several glyphs.
MAX_CANDIDATES = 3
# If a smaller fraction of the text is decoded, the text layer's positions are wrong too.
MIN_DECODED_RATIO = 0.7

_REDUNDANT_SPACE = re.compile(f"(?<={UNSPACED_SCRIPT.pattern}) | (?={UNSPACED_SCRIPT.pattern})")


def decode_layers(layers: list[PageTextLayer], image: Image) -> list[PageTextLayer] | None:
    """Return `layers` with decoded text, or None on failure. `image` is the displayed page."""
    spans_by_text = {
        s.text: (layer, s) for layer in layers for s in layer.spans if _has_glyph_codes(s)
    }
    decoded = decode_texts(
        spans_by_text, lambda texts: recognize_spans(image, [spans_by_text[text] for text in texts])
    )
    if sum(len(text) for text in decoded if decoded[text]) < MIN_DECODED_RATIO * sum(
        map(len, decoded)
    ):
        return None
    return [
        replace(
            layer,
            spans=[
                replace(s, text=text) for s in layer.spans if (text := decoded.get(s.text, s.text))
            ],
        )
        for layer in layers
    ]


def decode_texts(texts: Iterable[str], run_ocr: Callable[[list[str]], list[str]]) -> dict[str, str]:
    """Map each of the glyph-coded `texts` to its decoded text.

    `run_ocr` is slow, so it is called on as few texts as possible.
    """
    # Texts with the most distinct glyphs add the most to the mapping.
    ordered = sorted(texts, key=lambda text: -len(set(text)))
    decoded: dict[str, str] = {}
    mapping: dict[str, str] = {}
    for sample_limit in (MIN_OCR_VOTES, 2 * MIN_OCR_VOTES, len(ordered)):
        sample_counts: Counter[str] = Counter()
        samples = []
        for text in ordered:
            unknown = set(_strip_spaces(text)) - mapping.keys()
            if text not in decoded and any(
                sample_counts[glyph] < sample_limit for glyph in unknown
            ):
                sample_counts.update(unknown)
                samples.append(text)
        decoded.update(zip(samples, run_ocr(samples), strict=True))
        mapping |= _build_mapping(decoded)
    table = str.maketrans(mapping)
    decodable = (text for text in ordered if mapping.keys() >= set(_strip_spaces(text)))
    return decoded | {text: _REDUNDANT_SPACE.sub("", text.translate(table)) for text in decodable}


def _build_mapping(decoded: dict[str, str]) -> dict[str, str]:
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, ocr_text in decoded.items():
        # A ligature, or a character that OCR missed, misaligns the two strings.
        if len(_strip_spaces(text)) == len(_strip_spaces(ocr_text)):
            for glyph, character in zip(_strip_spaces(text), _strip_spaces(ocr_text), strict=True):
                votes[glyph][character] += 1
    mapping, assigned = {}, set()
    for glyph, candidates in sorted(votes.items(), key=lambda item: -max(item[1].values())):
        # Two glyphs of a font never map to one character, which distinguishes "l" from "1".
        font = ord(glyph) // GLYPHS_PER_FONT
        unassigned = Counter(
            {c: count for c, count in candidates.items() if (font, c) not in assigned}
        )
        if len(candidates) > MAX_CANDIDATES:
            continue
        character, count = (unassigned or candidates).most_common(1)[0]
        if count >= max(MIN_OCR_VOTES, MIN_VOTE_RATIO * (unassigned or candidates).total()):
            mapping[glyph] = character
            assigned.add((font, character))
    return mapping


def _strip_spaces(text: str) -> str:
    return text.replace(" ", "")


def _has_glyph_codes(span: Span) -> bool:
    """Return whether `span` holds glyph codes. Form field values do not."""
    return ord(span.text[0]) >= FIRST_GLYPH_CODE
