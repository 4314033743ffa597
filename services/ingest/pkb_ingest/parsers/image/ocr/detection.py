"""Detection of text lines in an image."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pkb_ingest.parsers.image.ocr.models import LINE_HEIGHT, Pixels, compute_text_probability

# In pixels. The first pass scales the short side to FIRST_PASS_SIZE. If lines are then lower than
# MIN_LINE_HEIGHT, a second pass runs at up to twice that scale.
FIRST_PASS_SIZE = 864
MIN_LINE_HEIGHT = 13
# The detector's memory grows with its input, so a large image is split into overlapping tiles.
TILE_SIZE = 1280
TILE_OVERLAP = 64
MAX_DETECTION_PIXELS = 40_000_000
MAX_STRIP_WIDTH = 4096
# The detector marks only a line's shrunken core. These are PP-OCR's thresholds and unclip ratio.
PIXEL_THRESHOLD, BOX_THRESHOLD, UNCLIP_RATIO = 0.3 * 255, 0.5 * 255, 1.6


@dataclass(frozen=True)
class Line:
    """A rotated rectangle around a text line. (x, y) is its centre; `angle` is clockwise."""

    x: float
    y: float
    length: float
    height: float
    angle: float

    @property
    def size(self) -> float:
        """The approximate font size. The rectangle of a short line fits more tightly."""
        return min(self.height, 1.5 * self.length) / (
            1.3 - 0.5 * min(0.6, self.height / self.length)
        )

    def align_to(self, angle: float) -> Line:
        """Return the same rectangle, with its length along the side closest to `angle`."""
        quarter_turns = round((angle - self.angle) / 90)
        length, height = (
            (self.height, self.length) if quarter_turns % 2 else (self.length, self.height)
        )
        return replace(self, length=length, height=height, angle=self.angle + 90 * quarter_turns)

    def crop_strip(self, pixels: Pixels, width_scale: float) -> Pixels:
        """Crop the line upright, scaled to LINE_HEIGHT and to `width_scale` times its width."""
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        x = self.x - (self.length * cos - self.height * sin) / 2
        y = self.y - (self.length * sin + self.height * cos) / 2
        inverse_transform = np.array([[cos, -sin, x], [sin, cos, y]])
        size = (max(1, round(self.length)), max(1, round(self.height)))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cropped = cv2.warpAffine(
            pixels, inverse_transform, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        width = min(
            MAX_STRIP_WIDTH, max(8, round(width_scale * LINE_HEIGHT * self.length / self.height))
        )
        # Widths are bucketed, because OpenVINO compiles kernels for each input shape.
        step = 32 if width < 128 else 64 if width < 512 else 128
        strip = np.full((LINE_HEIGHT, step * math.ceil(width / step), 3), 128, np.uint8)
        strip[:, :width] = _resize_pixels(cropped, width, LINE_HEIGHT)
        return strip


def detect_lines(pixels: Pixels) -> list[Line]:
    height, width = pixels.shape[:2]
    max_scale = math.sqrt(MAX_DETECTION_PIXELS / (width * height))
    scale = min(
        FIRST_PASS_SIZE / min(width, height),
        1 if max(width, height) > FIRST_PASS_SIZE else 1.5,
        max_scale,
    )
    lines = list(_detect_at_scale(pixels, scale))
    median_height = float(np.median([line.height for line in lines])) if lines else math.inf
    second_scale = min(2 * scale, 1.5, max_scale)
    if median_height * scale < MIN_LINE_HEIGHT and second_scale > 1.2 * scale:
        return list(_detect_at_scale(pixels, second_scale))
    return lines


def _resize_pixels(pixels: np.ndarray, width: int, height: int) -> Pixels:
    interpolation = cv2.INTER_AREA if height < 0.7 * len(pixels) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=interpolation), np.uint8)


def _detect_at_scale(pixels: Pixels, scale: float) -> Iterator[Line]:
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    scaled = _resize_pixels(pixels, width, height)
    padded = np.pad(scaled, ((0, -height % 32), (0, -width % 32), (0, 0)), mode="edge")
    probability = np.zeros(padded.shape[:2], np.uint8)
    for rows, new_rows in _iter_tiles(padded.shape[0]):
        for columns, new_columns in _iter_tiles(padded.shape[1]):
            tile_probability = compute_text_probability(padded[rows, columns])
            probability[rows, columns][new_rows, new_columns] = tile_probability[
                new_rows, new_columns
            ]
    cores = cv2.dilate((probability > PIXEL_THRESHOLD).astype(np.uint8), np.ones((2, 2), np.uint8))
    for contour in cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        (x, y), (rect_width, rect_height), angle = cv2.minAreaRect(contour)
        left, top, box_width, box_height = cv2.boundingRect(contour)
        window = np.s_[top : top + box_height, left : left + box_width]
        if (
            min(rect_width, rect_height) < 2
            or probability[window][cores[window] > 0].mean() < BOX_THRESHOLD
        ):
            continue
        padding = UNCLIP_RATIO * rect_width * rect_height / (rect_width + rect_height)
        line = Line(
            x / scale,
            y / scale,
            (rect_width + padding) / scale,
            (rect_height + padding) / scale,
            angle,
        )
        yield line if rect_width >= rect_height else line.align_to(angle + 90)


def _iter_tiles(length: int) -> Iterator[tuple[slice, slice]]:
    """Yield each tile along `length`, and its part that the previous tile does not cover better."""
    for start in range(0, max(1, length - 2 * TILE_OVERLAP), TILE_SIZE - 2 * TILE_OVERLAP):
        yield slice(start, start + TILE_SIZE), slice(TILE_OVERLAP if start else 0, None)
