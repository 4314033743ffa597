"""Recognizes the images that a parser marked with placeholders. Runs in a parser process."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb.messages import Message
from pkb_ingest.parsers import runner
from pkb_ingest.parsers.common.image_placeholders import IMAGE_ROLE
from pkb_ingest.parsers.common.source import Source

# OCR reads a character or two into the texture of a photo.
_MIN_ALPHANUMERIC_COUNT = 3

# A paragraph or table row as text, a block of an image that is a table, or a warning.
_Output = str | Block | Message


def recognize_images(source: Source, placeholders: Sequence[Block]) -> Iterator[Slice]:
    """Yield one slice for each placeholder: the text of its image, or a warning."""
    if not placeholders:
        return
    recognize = _recognize_pdf_images if source.format == "pdf" else _recognize_embedded_images
    for placeholder, outputs in zip(placeholders, recognize(source, placeholders), strict=True):
        result = Slice(warnings=[output for output in outputs if isinstance(output, Message)])
        texts = [output for output in outputs if isinstance(output, str)]
        if sum(map(str.isalnum, "".join(texts))) >= _MIN_ALPHANUMERIC_COUNT:
            # One block, so that the passage cites its image once.
            result.blocks.append(placeholder)
            result.blocks[0].text = "\n".join(texts)
        for block in (output for output in outputs if isinstance(output, Block)):
            block.role, block.image_id = IMAGE_ROLE, placeholder.image_id
            block.heading_path[:] = placeholder.heading_path
            block.locator.CopyFrom(placeholder.locator)
            result.blocks.append(block)
        yield result


def fill_placeholders(blocks: Iterable[Block], recognized: Iterable[Block]) -> Iterator[Block]:
    """Yield `blocks`, with each image's first placeholder replaced by its `recognized` blocks."""
    blocks_by_image_id: dict[str, list[Block]] = defaultdict(list)
    for block in recognized:
        blocks_by_image_id[block.image_id].append(block)
    for block in blocks:
        if block.role != IMAGE_ROLE:
            yield block
        elif block.image_id in blocks_by_image_id:
            yield from blocks_by_image_id.pop(block.image_id)


def _recognize_pdf_images(
    source: Source, placeholders: Sequence[Block]
) -> Iterator[Sequence[_Output]]:
    from pkb_ingest.parsers.image.parser import flatten_unless_table, recognize_blocks
    from pkb_ingest.parsers.pdf.document import open_pdf
    from pkb_ingest.parsers.pdf.images import render_region

    with open_pdf(source) as document:
        for placeholder in placeholders:
            blocks = recognize_blocks(*render_region(document, placeholder.locator))
            yield flatten_unless_table(blocks)


def _recognize_embedded_images(
    source: Source, placeholders: Sequence[Block]
) -> Iterator[Sequence[_Output]]:
    from pkb_ingest.parsers.common.document_blocks import recognize_image

    # Only a local parser yields placeholders, and MinerU may have been enabled since it ran.
    options = replace(source.options, mineru_url=None)
    images = {
        block.image_id: block.image_data
        for current in runner.parse_source(replace(source, options=options, extracts_images=True))
        for block in current.blocks
        if block.image_id
    }
    for placeholder in placeholders:
        yield recognize_image(images[placeholder.image_id], placeholder.locator, source)
