"""Loading of an image file as it is displayed: EXIF-rotated, in RGB, and downscaled."""

import math
from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageOps, ImageStat

from pkb.errors import PkbError, Reason
from pkb_ingest.parsers.common.guard import create_corrupt_file_error

# The `max_pixels` setting replaces Pillow's own limit.
Image.MAX_IMAGE_PIXELS = None

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")


def load_image(
    file: Path | BinaryIO, filename: str, max_pixels: int, target_pixels: int
) -> Image.Image:
    """Return the image in `file`, reduced to fewer than 4 times `target_pixels`.

    An image with more than `max_pixels` is rejected before it is decoded.
    """
    try:
        with Image.open(file, formats=_FORMATS) as original:
            if original.width * original.height > max_pixels:
                raise PkbError(
                    Reason.TOO_LARGE,
                    "image_too_many_pixels",
                    t"{filename} has {original.width:,} by {original.height:,} pixels, "
                    t"and the limit is {max_pixels:,} in total. Scale it down.",
                )
            factor = _compute_reduction_factor(original, target_pixels)
            original.draft(
                None, (max(1, original.width // factor), max(1, original.height // factor))
            )
            image = _normalize_mode(original)
            image = image.reduce(_compute_reduction_factor(image, target_pixels))
    except OSError, SyntaxError, ValueError:
        raise create_corrupt_file_error(filename) from None
    ImageOps.exif_transpose(image, in_place=True)
    return _flatten_alpha(image) if image.mode == "RGBA" else image.convert("RGB")


def read_image_size(file: BinaryIO) -> tuple[int, int] | None:
    """Return the width and height in the header of `file`, or None if it is corrupt."""
    try:
        with Image.open(file, formats=_FORMATS) as image:
            return image.size
    except OSError, SyntaxError, ValueError:
        return None


def _compute_reduction_factor(image: Image.Image, target_pixels: int) -> int:
    return max(1, math.isqrt(image.width * image.height // target_pixels))


def _normalize_mode(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # convert() alone would clip 16-bit values to 8 bits, which gives a white image.
        return image.point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        return image if image.mode == "RGBA" else image.convert("RGBA")
    target_mode = {"1": "L", "P": "RGB"}.get(image.mode)
    return image.convert(target_mode) if target_mode else image


def _flatten_alpha(image: Image.Image) -> Image.Image:
    """Composite `image` onto white, or onto black if all its visible pixels are light."""
    alpha = image.getchannel("A")
    statistics = ImageStat.Stat(image.convert("L"), alpha)
    is_light = statistics.count[0] and statistics.extrema[0][0] > 180
    background = Image.new("RGB", image.size, "black" if is_light else "white")
    background.paste(image, mask=alpha)
    return background
