"""Image parser (PNG, JPEG, WebP): OCR text, and a caption if a vision model is configured."""

import io
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from PIL.Image import Image

from pkb.errors import PkbError, Reason
from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.layout.structure import BlockBuilder, join_hyphenated_words
from pkb_ingest.parsers.common.layout.text_features import is_chinese
from pkb_ingest.parsers.common.locators import create_image_locator
from pkb_ingest.parsers.common.source import ParserOptions, Source
from pkb_ingest.parsers.image.loading import load_image

# A file holds one image, so a constant id is unique.
ASSET_ID = "image-1"
TARGET_PIXELS = 10_000_000
# An image is a table if this fraction of its blocks are rows. A chart's legend has a few too.
_MIN_ROW_RATIO = 0.7


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    image = load_source_image(source)
    result = Slice(blocks=recognize_blocks(image), done=1, total=1, unit="pages")
    finalize_slice(result, image, source)
    yield result


def load_source_image(source: Source) -> Image:
    return load_image(source.path, source.filename, source.options.max_pixels, TARGET_PIXELS)


def finalize_slice(result: Slice, image: Image, source: Source) -> None:
    """Add the caption of `image` to `result`. Raise if there is neither text nor a caption."""
    if source.options.vision_enabled:
        _add_caption(result, image, source.options)
    if not result.blocks and result.provisional:
        raise PkbError(
            Reason.UNAVAILABLE,
            "image_caption_unavailable",
            t"{source.filename} has no text, and the vision service did not respond. Retry later.",
        )
    if not result.blocks:
        raise PkbError(
            Reason.UNREADABLE,
            "image_has_no_text",
            t"{source.filename} is an image with no readable text.",
        )


def recognize_image_data(data: bytes, name: str, options: ParserOptions) -> Sequence[str | Block]:
    """Return the result of `flatten_unless_table` for the embedded image `data`."""
    image = load_image(io.BytesIO(data), name, options.max_pixels, TARGET_PIXELS)
    return flatten_unless_table(recognize_blocks(image))


def flatten_unless_table(blocks: Sequence[Block]) -> Sequence[str | Block]:
    """Return the `blocks` of an image if it is a table, and otherwise their texts."""
    row_count = sum(bool(block.cells) for block in blocks)
    return blocks if row_count >= max(2, _MIN_ROW_RATIO * len(blocks)) else _list_texts(blocks)


def _list_texts(blocks: Iterable[Block]) -> list[str]:
    """Return the text of each of `blocks`, and the header of each table before its rows."""
    texts, header = [], ""
    for block in blocks:
        texts += [block.table_header] if block.table_header not in ("", header) else []
        texts.append(block.text)
        header = block.table_header
    return texts


def _add_caption(result: Slice, image: Image, options: ParserOptions) -> None:
    from pkb_ingest.parsers.remote import vision

    text = vision.request_caption(
        image, options, is_chinese("".join(b.text for b in result.blocks))
    )
    if text:
        result.blocks.add(
            text=text, role="caption", locator=create_image_locator(ASSET_ID, (0, 0, 1, 1))
        )
    elif text is None:
        vision.mark_unavailable(result)


def recognize_blocks(image: Image, known_boxes: Sequence[Box] = ()) -> list[Block]:
    """Return the paragraphs and table rows of `image`, outside the pixel boxes `known_boxes`."""
    from pkb_ingest.parsers.image.ocr import recognize_page

    layer = recognize_page(image, Box(0, 0, *image.size), known_boxes)
    blocks = BlockBuilder().build_blocks(layer, partial(create_image_locator, ASSET_ID))
    join_hyphenated_words(blocks)
    return blocks
