"""Parses ppt and pptx files: each slide under its title, followed by its speaker notes."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, repeat

from pkb.ingest.v1.artifacts_pb2 import Slice
from pkb.messages import Message, create_message
from pkb_ingest.parsers.common import document_model, locators
from pkb_ingest.parsers.common.document_blocks import iter_item_outputs
from pkb_ingest.parsers.common.document_model import EmbeddedImage, Item, Text
from pkb_ingest.parsers.common.guard import guard_source
from pkb_ingest.parsers.common.heading_path import HeadingPath
from pkb_ingest.parsers.common.slicing import Step, build_slices
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.common.unreadable_objects import PLACEHOLDERS, add_unreadable_objects
from pkb_ingest.parsers.office import oxide, ppt
from pkb_ingest.parsers.office.ppt.presentation import Slide, read_slides
from pkb_ingest.parsers.office.preprocessing.pptx import preprocess_pptx

_MAX_LISTED_SLIDES = 12


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    with guard_source(source):
        slides = _parse_slides(source)
    return slice_slides(slides, source, resume)


def slice_slides(slides: list[list[Item]], source: Source, resume: bytes) -> Iterator[Slice]:
    """Return the slices of `slides`, each of which has its title first and its notes last."""
    return build_slices(
        _iter_steps(_remove_repeated_items(slides), source), len(slides), "slides", resume
    )


def _parse_slides(source: Source) -> list[list[Item]]:
    if source.format == "ppt":
        sections = oxide.parse_sections(data := source.path.read_bytes(), "ppt")
        # office-oxide adds a section for the masters' text.
        details = chain(read_slides(data), repeat(Slide()))
        slides = [ppt.convert_slide(section, next(details)) for section in sections]
    else:
        sections = oxide.parse_sections(preprocess_pptx(source.path), "pptx")
        slides = [list(oxide.convert_elements(section["elements"])) for section in sections]
    return [
        _order_slide_items(
            [
                item
                for item in add_unreadable_objects(slide)
                if not isinstance(item, Text) or item.text
            ],
            section,
        )
        for slide, section in zip(slides, sections, strict=True)
    ]


def _order_slide_items(items: list[Item], section: oxide.Node) -> list[Item]:
    """Return `items` with the first title first, as the only heading, and speaker notes last."""
    titles = [item for item in items if isinstance(item, Text) and item.level]
    for comment in (item for item in items if isinstance(item, Text) and item.role == "endnote"):
        comment.role = "note"
    for title in titles[1:]:
        title.role, title.level = "body", 0
    for title in titles[:1]:
        title.text = " ".join(title.text.split())
    items.sort(key=lambda item: not (isinstance(item, Text) and item.level))
    notes = document_model.join_text(
        oxide.convert_elements(section.get("speaker_notes") or [])
    ).strip()
    return [*items, Text(notes, "note")] if notes else items


def _remove_repeated_items(slides: list[list[Item]]) -> Iterator[list[Item]]:
    """Remove a logo that is on most slides, and keep only the first occurrence of a footer."""

    def get_key(item: Item) -> str | bytes:
        if isinstance(item, EmbeddedImage):
            return item.data
        if isinstance(item, Text) and item.role == "body" and item.text not in PLACEHOLDERS:
            return item.text
        return ""

    counts = Counter(key for slide in slides for key in set(map(get_key, slide)) if key)
    repeated = {key for key, count in counts.items() if count > max(4, len(slides) * 2 / 3)}
    has_text = any(isinstance(item, Text) for slide in slides for item in slide)
    seen: set[str | bytes] = {key for key in repeated if isinstance(key, bytes) and has_text}
    for slide in slides:
        yield [item for item in slide if get_key(item) not in seen]
        seen |= repeated.intersection(map(get_key, slide))


def _iter_steps(slides: Iterator[list[Item]], source: Source) -> Iterator[Step]:
    unsearchable_slides, slide_number = [], 0
    for slide_number, slide in enumerate(slides, 1):
        path = HeadingPath()
        if slide and isinstance(slide[0], Text) and slide[0].level:
            path.push_heading(1, slide[0].text)
        locator = locators.create_office_locator(
            f"slide-{slide_number}", path.titles, slide=slide_number
        )
        body = document_model.join_text(
            item for item in slide if not isinstance(item, Text) or item.role == "body"
        )
        has_omitted_image = False
        for item in slide:
            if isinstance(item, EmbeddedImage) and not item.is_ocr_candidate:
                has_omitted_image |= not item.is_decoration
            else:
                outputs = iter_item_outputs(item, locator, source, is_scan=not body)
                yield from ((output, slide_number) for output in outputs)
        if has_omitted_image:
            unsearchable_slides.append(slide_number)
    if unsearchable_slides:
        yield _create_unsearchable_warning(unsearchable_slides), slide_number


def _create_unsearchable_warning(slide_numbers: list[int]) -> Message:
    slides = [
        *slide_numbers[:_MAX_LISTED_SLIDES],
        *["…"] * (len(slide_numbers) > _MAX_LISTED_SLIDES),
    ]
    return create_message(
        "slide_objects_not_searchable",
        t"Text inside the images or embedded objects on slide{'s' * (len(slides) > 1)} {slides} "
        t"cannot be searched.",
    )
