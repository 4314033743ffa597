"""Generated images of text."""

import io

from PIL import Image, ImageDraw, ImageFont


def render_text_image(lines: list[str], size: int = 32, width: int | None = None) -> Image.Image:
    """Draw `lines` in black on white, in Pillow's default font, which has no Chinese glyphs."""
    font = ImageFont.load_default(size)
    line_height = round(1.4 * size)
    width = width or round(max(map(font.getlength, lines), default=0)) + 4 * size
    image = Image.new("RGB", (width, line_height * len(lines) + 4 * size), "white")
    for index, line in enumerate(lines):
        ImageDraw.Draw(image).text((2 * size, 2 * size + index * line_height), line, "black", font)
    return image


def encode_image(image: Image.Image, format: str, **options) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, {"jpg": "jpeg"}.get(format.lower(), format), **options)
    return buffer.getvalue()


def create_text_image_file(lines: list[str], format: str) -> bytes:
    """Return English `lines` as a file in `format`: png, jpg, jpeg or webp."""
    return encode_image(render_text_image(lines), format)
