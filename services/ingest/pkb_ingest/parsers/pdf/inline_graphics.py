"""Marks formulas and symbols that a sentence contains as an image or as outlines."""

import re
from dataclasses import replace
from itertools import pairwise

from pkb.common.text.language import HAN
from pkb_ingest.parsers.common.boxes import Box, compute_bounds
from pkb_ingest.parsers.common.layout.lines import group_rows
from pkb_ingest.parsers.common.layout.text_layer import Span
from pkb_ingest.parsers.pdf.fragments import UNREADABLE

# In ems: the height of a graphic, and its distance from the text on either side.
MAX_HEIGHT, MAX_GAP = 3, 0.7
# A page with more graphics is a drawing.
MAX_GRAPHICS = 2000

_OPEN_SENTENCE = re.compile(rf"(?:\w+ \w+ [a-z]+|[{HAN}]{{3}})$")
_SENTENCE_REST = re.compile(rf"[a-z,.;:)，。；{HAN}]")


def create_graphic_markers(spans: list[Span], images: list[Box], shapes: list[Box]) -> list[Span]:
    """Return a marker for each gap in a sentence that `images` or `shapes` fill."""
    if not 0 < len(images) + len(shapes) < MAX_GRAPHICS:
        return []
    markers = []
    for row in group_rows(spans):
        for before, after in pairwise(row):
            em = before.size
            if after.left - before.right < 0.8 * em or not _SENTENCE_REST.match(after.text):
                continue
            if not _OPEN_SENTENCE.search(before.text[-40:]):
                continue
            gap = Box(before.right - 1, before.top - em / 2, after.left + 1, before.bottom + em / 2)
            gap_images, gap_shapes = _select_inside(images, gap), _select_inside(shapes, gap)
            # A single shape is a legend's swatch or a check box.
            if not gap_images and len(gap_shapes) < 2:
                continue
            left, top, right, bottom = compute_bounds(gap_images + gap_shapes)
            distance = max(left - before.right, after.left - right)
            if distance < MAX_GAP * em and bottom - top < MAX_HEIGHT * em:
                markers.append(replace(before, left=left, right=right, text=UNREADABLE))
    return markers


def _select_inside(graphics: list[Box], gap: Box) -> list[Box]:
    return [
        box
        for box in graphics
        if gap.left < box.left and box.right < gap.right and gap.top < box.y < gap.bottom
    ]
