"""Orientation detection and text recognition for the detected lines of an image."""

import re
from dataclasses import replace

import numpy as np

from pkb_ingest.parsers.common.layout.text_features import is_chinese
from pkb_ingest.parsers.image.ocr.detection import Line
from pkb_ingest.parsers.image.ocr.models import Pixels, recognize_strips

# Recognition time is proportional to width, and Chinese characters are wider than the model needs.
# Lines are scaled by these factors, and low-confidence lines are retried at full width.
WIDTH_SCALE = 0.8
CHINESE_WIDTH_SCALE = 0.6
HIGH_CONFIDENCE = 0.93
MIN_CONFIDENCE = 0.6
# Textures such as leaves and bricks can be recognized as one or two characters.
MIN_SHORT_TEXT_CONFIDENCE = 0.8

_NARROW_CHARACTERS = re.compile("[0-9A-Za-z]{3}|[0-9]{2}")


def recognize_lines(lines: list[Line], pixels: Pixels) -> tuple[float, list[tuple[Line, str]]]:
    """Return the dominant text angle, and each legible line, aligned to it, with its text."""
    angle, sample = _detect_orientation(lines, pixels)
    width_scale = (
        CHINESE_WIDTH_SCALE
        if is_chinese(sample) and not _NARROW_CHARACTERS.search(sample)
        else WIDTH_SCALE
    )
    lines = [line.align_to(angle) for line in lines]
    results = _recognize_scaled(lines, pixels, width_scale)
    retry_indexes = [
        index
        for index, (text, confidence) in enumerate(results)
        if confidence < HIGH_CONFIDENCE
        or (width_scale < WIDTH_SCALE and _NARROW_CHARACTERS.search(text))
    ]
    for index, result in zip(
        retry_indexes, _recognize_scaled([lines[n] for n in retry_indexes], pixels, 1), strict=True
    ):
        results[index] = result
    return angle, [
        (line, text)
        for line, (text, confidence) in zip(lines, results, strict=True)
        if confidence > (MIN_CONFIDENCE if len(text) > 2 else MIN_SHORT_TEXT_CONFIDENCE)
    ]


def recognize_known_lines(lines: list[Line], pixels: Pixels) -> list[str]:
    """Return the text of `lines`, whose position and angle are known. Illegible lines give ""."""
    results = recognize_strips([line.crop_strip(pixels, WIDTH_SCALE) for line in lines])
    return [text if confidence > MIN_CONFIDENCE / 2 else "" for text, confidence in results]


def _recognize_scaled(
    lines: list[Line], pixels: Pixels, width_scale: float
) -> list[tuple[str, float]]:
    # A line perpendicular to the others, such as an axis label, is recognized top to bottom.
    aligned = (n.align_to(n.angle + 90) if n.height > 2 * n.length else n for n in lines)
    return recognize_strips([line.crop_strip(pixels, width_scale) for line in aligned])


def _detect_orientation(lines: list[Line], pixels: Pixels) -> tuple[float, str]:
    """Return the dominant angle of `lines`, and a sample of their text."""
    long_lines = [line for line in lines if line.length > 2 * line.height]
    if not long_lines:
        return 0, ""
    vertical_length = sum(line.length for line in long_lines if 45 < line.angle % 180 < 135)
    angle = 90.0 if 2 * vertical_length > sum(line.length for line in long_lines) else 0.0
    aligned = sorted((line.align_to(angle) for line in long_lines), key=lambda line: -line.length)
    angle = float(np.median([line.angle for line in aligned[: len(aligned) // 2 + 1]]))
    # Three truncated lines suffice to detect whether the page is upside down.
    sample = [replace(line, length=min(line.length, 8 * line.height)) for line in aligned[:3]]

    def try_angle(angle: float) -> tuple[float, str]:
        texts, scores = zip(
            *_recognize_scaled([n.align_to(angle) for n in sample], pixels, 1), strict=True
        )
        return sum(scores) / len(scores), "".join(texts)

    confidence, text = try_angle(angle)
    if confidence < HIGH_CONFIDENCE and (inverted := try_angle(angle + 180))[0] > confidence + 0.03:
        return angle + 180, inverted[1]
    return angle, text
