"""Converts the items of a document or slide to blocks."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from pkb.common.text.sentences import estimate_tokens
from pkb.errors import PkbError
from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb.messages import Message, create_message
from pkb.passage.v1.passage_pb2 import Locator
from pkb_ingest.parsers.common.document_model import (
    EmbeddedImage,
    Item,
    Text,
    iter_item_blocks,
    join_text,
)
from pkb_ingest.parsers.common.heading_inference import CAPTION, infer_heading
from pkb_ingest.parsers.common.heading_path import HeadingPath
from pkb_ingest.parsers.common.image_placeholders import compute_image_id, create_placeholder
from pkb_ingest.parsers.common.locators import create_office_locator
from pkb_ingest.parsers.common.slicing import ParserOutput, Step, build_slices
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.common.symbols import replace_special_characters

_REFERENCES_HEADING = re.compile(
    r"[\d.\s]*(references|bibliography|works cited|参考文献|參考文獻)\W*", re.I
)
# A document with less text per image is a scan: its images are its content.
_MIN_TOKENS_PER_IMAGE = 40
# With fewer styled headings than one per this many tokens, the other headings are inferred.
_MAX_SECTION_TOKENS = 1500
# An image with fewer pixels on its longer side is an icon or a logo.
_MIN_IMAGE_SIDE = 200


def slice_document(all_items: Iterable[Item], source: Source, resume: bytes) -> Iterator[Slice]:
    """Return the slices of a document that is divided into sections, not slides."""
    items = [item for item in all_items if not isinstance(item, Text) or item.text.strip()]
    images = [item for item in items if isinstance(item, EmbeddedImage) and not item.is_decoration]
    ocr_candidate_count = sum(image.is_ocr_candidate for image in images)
    token_count = estimate_tokens(join_text(items))
    is_scan = token_count < _MIN_TOKENS_PER_IMAGE * ocr_candidate_count
    omitted_count = len(images) - ocr_candidate_count
    items = [item for item in items if not isinstance(item, EmbeddedImage) or item.is_ocr_candidate]
    heading_count = sum(isinstance(item, Text) and item.level > 0 for item in items)
    if heading_count < 2 + token_count // _MAX_SECTION_TOKENS:
        items = [infer_heading(item) if isinstance(item, Text) else item for item in items]

    def iter_steps() -> Iterator[Step]:
        yield from _iter_section_steps(items, source, is_scan)
        if omitted_count:
            yield _create_unsearchable_warning(omitted_count), len(items)

    return build_slices(iter_steps(), len(items), "paragraphs", resume)


def iter_item_outputs(
    item: Item, locator: Locator, source: Source, is_scan: bool
) -> Iterator[ParserOutput]:
    """Yield the blocks of a text or table, or the placeholder of an image.

    If `is_scan`, images are the content, so an image yields its deferred OCR call instead.
    """
    for block in iter_item_blocks(item):
        block.MergeFrom(Block(heading_path=locator.section_path, locator=locator))
        yield block
    if not isinstance(item, EmbeddedImage):
        return
    if is_scan and not source.extracts_images:
        yield partial(_recognize_scan, item.data, locator, source)
    elif not is_scan and not _is_icon(item):
        placeholder = create_placeholder(compute_image_id(item.data), locator.section_path, locator)
        placeholder.image_data = item.data if source.extracts_images else b""
        yield placeholder


def _is_icon(image: EmbeddedImage) -> bool:
    from pkb_ingest.parsers.image.loading import read_image_size

    size = read_image_size(io.BytesIO(image.data))
    return size is not None and max(size) < _MIN_IMAGE_SIDE


def _create_unsearchable_warning(object_count: int) -> Message:
    return create_message(
        "objects_not_searchable",
        t"Text inside {object_count} image{'s' * (object_count > 1)} "
        t"or object{'s' * (object_count > 1)} in the document cannot be searched.",
    )


def recognize_image(
    data: bytes, locator: Locator, source: Source
) -> Sequence[str | Block | Message]:
    """Return the texts or table blocks of the image `data`, or a warning if it is undecodable."""
    from pkb_ingest.parsers.image.parser import recognize_image_data

    try:
        return recognize_image_data(data, source.filename, source.options)
    except PkbError as error:
        return [_create_image_warning(error, locator, source.options.max_pixels)]


def _recognize_scan(data: bytes, locator: Locator, source: Source) -> Iterator[Block | Message]:
    for output in recognize_image(data, locator, source):
        if isinstance(output, Block):
            output.role = "table" if output.cells else "body"
            output.heading_path[:] = locator.section_path
            output.locator.CopyFrom(locator)
        yield _create_block(output, "body", locator) if isinstance(output, str) else output


def _create_image_warning(error: PkbError, locator: Locator, max_pixels: int) -> Message:
    """Restate `error`, which names the file, as a warning about the image at `locator`."""
    image = (
        create_message("image_on_slide", t"An image on slide {locator.slide}")
        if locator.slide
        else create_message("image_in_document", t"An image in the document")
    )
    match error.error_code:
        case "image_too_many_pixels":
            return create_message(
                "embedded_image_too_large",
                t"{image} has more than {max_pixels:,} pixels. Scale it down.",
            )
        case "file_corrupt":
            return create_message("embedded_image_corrupt", t"{image} is corrupt or incomplete.")
    return error.detail


def _create_block(text: str, role: str, locator: Locator) -> Block:
    return Block(
        text=replace_special_characters(text),
        role=role,
        heading_path=locator.section_path,
        locator=locator,
    )


def _iter_section_steps(items: list[Item], source: Source, is_scan: bool) -> Iterator[Step]:
    path, section_number = HeadingPath(), 0
    locator = create_office_locator("section-0", [])
    # Notes follow their section, so that they do not interrupt its text.
    notes: list[Block] = []
    endnotes: list[Block] = []
    for done, item in enumerate(items, 1):
        if not isinstance(item, Text):
            outputs = iter_item_outputs(item, locator, source, is_scan)
            yield from ((output, done) for output in outputs)
        elif item.level:
            yield from ((note, done) for note in notes)
            notes, section_number = [], section_number + 1
            title = " ".join(replace_special_characters(item.text).split())
            path.push_heading(item.level, title)
            locator = create_office_locator(f"section-{section_number}", path.titles)
            yield _create_block(title, "heading", locator), done
        elif item.role == "note":
            notes.append(_create_block(item.text, "note", locator))
        elif item.role == "endnote":
            endnotes.append(_create_block(item.text, "note", create_office_locator("notes", [])))
        else:
            yield _create_block(item.text, _classify_role(item, path.titles), locator), done
    yield from ((note, len(items)) for note in notes + endnotes)


def _classify_role(item: Text, heading_path: list[str]) -> str:
    if item.role != "body":
        return item.role
    if heading_path and _REFERENCES_HEADING.fullmatch(heading_path[-1]):
        return "reference"
    return "caption" if CAPTION.match(item.text) and len(item.text) < 200 else "body"
