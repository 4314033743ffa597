"""OCR. Importing this package takes about 0.3 s, so parsers import it lazily."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from PIL.Image import Image

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.layout.text_layer import PageTextLayer, Span, compute_median_size
from pkb_ingest.parsers.image.ocr.detection import Line, detect_lines
from pkb_ingest.parsers.image.ocr.models import Pixels
from pkb_ingest.parsers.image.ocr.recognition import recognize_known_lines, recognize_lines

# Measured font sizes are noisy, so they are rounded to the median size times a power of this.
SIZE_QUANTIZATION_BASE = 1.7

cv2.setNumThreads(1)


def recognize_page(image: Image, page: Box, known_boxes: Sequence[Box] = ()) -> PageTextLayer:
    """Return the text in the RGB `image` of `page`, at any rotation, outside `known_boxes`."""
    pixels = np.asarray(image)
    units_per_pixel = page.width / image.width

    def get_center(line: Line) -> tuple[float, float]:
        return page.left + line.x * units_per_pixel, page.top + line.y * units_per_pixel

    lines = [
        line
        for line in detect_lines(pixels)
        if not any(b.contains(*get_center(line)) for b in known_boxes)
    ]
    if not lines:
        return PageTextLayer(page, 0, [])
    angle, recognized = recognize_lines(lines, pixels)
    spans = []
    for line, text in recognized:
        center, size = (
            Box(*get_center(line), *get_center(line)).rotate(-angle),
            line.size * units_per_pixel,
        )
        half_width = max(line.length * units_per_pixel - 0.4 * size, size / 2) / 2
        spans.append(
            Span(
                center.x - half_width,
                center.y - size / 2,
                center.x + half_width,
                center.y + size / 2,
                text,
                size,
            )
        )
    em = compute_median_size(spans)
    for span in spans:
        span.size = em * SIZE_QUANTIZATION_BASE ** round(
            math.log(span.size / em, SIZE_QUANTIZATION_BASE)
        )
    return PageTextLayer(
        page, -angle, spans, _detect_rules(pixels, page, angle, em) if len(spans) > 3 else []
    )


def recognize_spans(image: Image, layer_spans: Sequence[tuple[PageTextLayer, Span]]) -> list[str]:
    """Return the text of each span in `image`, its layer's page. Illegible spans give ""."""
    lines = []
    for layer, span in layer_spans:
        left, top, right, bottom = layer.normalize_bbox(span)
        x, y = image.width * (left + right) / 2, image.height * (top + bottom) / 2
        scale = image.width / layer.page.width
        length, height = span.width + 0.3 * span.size, 1.25 * span.height
        lines.append(Line(x, y, scale * length, scale * height, -layer.angle))
    return recognize_known_lines(lines, np.asarray(image)) if lines else []


def _detect_rules(pixels: Pixels, page: Box, angle: float, em: float) -> list[Box]:
    """Return the long straight strokes in `pixels`, in the coordinates of the text."""
    frame = page.rotate(-angle)
    scale = min(
        20 / em, pixels.shape[1] / page.width, math.sqrt(16e6 / (frame.width * frame.height))
    )
    gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    size = (max(1, round(page.width * scale)), max(1, round(page.height * scale)))
    gray = cv2.resize(gray, size, interpolation=cv2.INTER_AREA)
    mask = cv2.adaptiveThreshold(
        gray, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 15, 12
    )
    transform = cv2.getRotationMatrix2D((0, 0), angle, 1)
    transform[:, 2] = scale * (transform[:, :2] @ (page.left, page.top) - (frame.left, frame.top))
    mask = cv2.warpAffine(
        mask, transform, (round(frame.width * scale), round(frame.height * scale))
    )
    min_length = max(3, round(2.5 * em * scale))
    rules = []
    for shape in ((1, min_length), (min_length, 1)):
        strokes = cv2.morphologyEx(
            (mask > 64).astype(np.uint8), cv2.MORPH_OPEN, np.ones(shape, np.uint8)
        )
        for contour in cv2.findContours(strokes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = (side / scale for side in cv2.boundingRect(contour))
            if min(width, height) < em / 2:
                left, top = frame.left + x, frame.top + y
                rules.append(Box(left, top, left + width, top + height))
    return rules
