"""Gives the text of each image chunks of its own, so that it changes no other chunk."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby

from pkb.ingest.v1.artifacts_pb2 import Block
from pkb.passage.v1.passage_pb2 import Chunk
from pkb_ingest.chunking.chunker import chunk_blocks
from pkb_ingest.parsers.common.image_placeholders import IMAGE_ROLE


def chunk_blocks_and_images(blocks: Iterable[Block]) -> Iterator[Chunk]:
    """Yield the chunks of `blocks`. An image's follow the text of its section on its page."""
    image_chunks: deque[Chunk] = deque()

    def iterate_text_blocks() -> Iterator[Block]:
        for (is_image, _), group in groupby(blocks, lambda b: (b.role == IMAGE_ROLE, b.image_id)):
            if is_image:
                image_chunks.extend(chunk_blocks(group))
            else:
                yield from group

    for chunk in chunk_blocks(iterate_text_blocks()):
        while image_chunks and _should_precede(image_chunks[0], chunk):
            yield image_chunks.popleft()
        yield chunk
    yield from image_chunks


def get_last_page(chunk: Chunk) -> int:
    """Return the last page or slide of `chunk`, or 0. A chunk set is sorted by it."""
    locators = (locator for evidence in chunk.evidence for locator in evidence.locators)
    return max((locator.page or locator.slide for locator in locators), default=0)


def _should_precede(image_chunk: Chunk, text_chunk: Chunk) -> bool:
    image_page, text_page = get_last_page(image_chunk), get_last_page(text_chunk)
    if image_page != text_page:
        return image_page < text_page
    return image_chunk.section_path != text_chunk.section_path
