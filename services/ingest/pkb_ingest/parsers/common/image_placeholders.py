"""Placeholders: blocks without text that mark the images which the image pass recognizes."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from pkb.ingest.v1.artifacts_pb2 import Block
from pkb.passage.v1.passage_pb2 import Locator

# The role of a placeholder, and of the blocks and chunks that hold its recognized text.
IMAGE_ROLE = "image"
# An image on at least this many pages or slides, and on most of them, is a logo or a background.
_MIN_LOGO_PAGE_COUNT = 3


def compute_image_id(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def create_placeholder(image_id: str, heading_path: Sequence[str], locator: Locator) -> Block:
    return Block(role=IMAGE_ROLE, image_id=image_id, heading_path=heading_path, locator=locator)


class ImageSelector:
    """Selects the images to recognize among a file's blocks, without logos and repeats."""

    def __init__(self) -> None:
        self._first_placeholders: dict[str, Block] = {}
        self._pages_by_image_id: dict[str, set[int]] = defaultdict(set)
        self._last_page = 0

    def add_block(self, block: Block) -> None:
        page = block.locator.page or block.locator.slide
        self._last_page = max(self._last_page, page)
        if image_id := block.image_id:
            self._pages_by_image_id[image_id].add(page)
            # A copy, because `block` keeps its whole slice in memory.
            self._first_placeholders.setdefault(
                image_id, create_placeholder(image_id, block.heading_path, block.locator)
            )

    def list_placeholders(self) -> list[Block]:
        """Return the first placeholder of each selected image, in reading order."""
        min_logo_count = max(_MIN_LOGO_PAGE_COUNT, 2 * self._last_page // 3 + 1)
        return [
            placeholder
            for image_id, placeholder in self._first_placeholders.items()
            if len(self._pages_by_image_id[image_id]) < min_logo_count
        ]
