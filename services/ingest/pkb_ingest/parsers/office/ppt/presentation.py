"""Finds the current slides of a ppt file, and the text of their shapes."""

import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import olefile

from pkb_ingest.parsers.office import records
from pkb_ingest.parsers.office.ppt.text import NUMBERING, TEXT_HEADER, Paragraph, TextBody
from pkb_ingest.parsers.office.ppt.visibility import SLIDE_ATOM, Backdrop, is_hidden
from pkb_ingest.parsers.office.records import Record, iter_records, read_integer

_SLIDE_LIST, _SLIDE_ENTRY, _FONT = 0x0FF0, 0x03F3, 0x0FB7
_OUTLINE_REFERENCE, _OUTLINE_NUMBERING, _OUTLINE_NUMBERING_HEADER = 0x0F9E, 0x0FAE, 0x0FAF
_TEXT_BOX = 0xF00D
# The instances of a slide list.
_SLIDES, _MASTERS, _NOTES = range(3)
_EMPTY_RECORD = Record(0, 0, memoryview(b""), is_container=False)


@dataclass
class Slide:
    # Those of the slide, followed by those of its notes.
    paragraphs: list[Paragraph] = field(default_factory=list)
    # For each group, the anchor and text of its shapes.
    groups: list[list[tuple[memoryview, str]]] = field(default_factory=list)


@dataclass
class _Page:
    record: Record
    # PowerPoint stores the text of placeholders in the slide list.
    outline: list[TextBody] = field(default_factory=list)


def read_slides(data: bytes) -> list[Slide]:
    with olefile.OleFileIO(io.BytesIO(data)) as file:
        stream = memoryview(file.openstream("PowerPoint Document").read())
        user = file.openstream("Current User").read() if file.exists("Current User") else b""
    document, offsets = _read_directory(stream, read_integer(user, 16))
    fonts = {
        font.instance: records.decode_string(font.body[:64])
        for font in document.iter_descendants(_FONT)
    }
    pages = _read_pages(document, stream, offsets)
    slides = []
    for page in pages[_SLIDES].values():
        atom = page.record.get_child_body(SLIDE_ATOM)
        master = pages[_MASTERS].get(read_integer(atom, 12))
        slide = _read_slide(page, Backdrop(page.record, master.record if master else None), fonts)
        if notes := pages[_NOTES].pop(read_integer(atom, 16), None):
            slide.paragraphs += _read_slide(notes, Backdrop(notes.record, None), fonts).paragraphs
        slides.append(slide)
    return slides


def _read_record(stream: memoryview, offset: int | None) -> Record:
    return _EMPTY_RECORD if offset is None else next(iter_records(stream[offset:]), _EMPTY_RECORD)


def _read_directory(stream: memoryview, edit_offset: int) -> tuple[Record, dict[int, int]]:
    """Return the document record and the offsets by persist id. The latest edit prevails."""
    offsets: dict[int, int] = {}
    document_id = read_integer(_read_record(stream, edit_offset).body, 16)
    visited_offsets = set()
    while edit_offset:
        edit = _read_record(stream, edit_offset).body
        if (directory_offset := read_integer(edit, 12)) in visited_offsets:
            break
        visited_offsets.add(directory_offset)
        directory, position = _read_record(stream, directory_offset).body, 0
        while position < len(directory):
            count, first_id = divmod(read_integer(directory, position), 1 << 20)
            for index in range(count):
                offset = read_integer(directory, position + 4 + 4 * index)
                offsets.setdefault(first_id + index, offset)
            position += 4 + 4 * count
        edit_offset = read_integer(edit, 8)
    return _read_record(stream, offsets.get(document_id)), offsets


def _read_pages(
    document: Record, stream: memoryview, offsets: dict[int, int]
) -> dict[int, dict[int, _Page]]:
    """Return the pages by the instance of their list, and then by id."""
    pages: defaultdict[int, dict[int, _Page]] = defaultdict(dict)
    for slide_list in document.iter_children(_SLIDE_LIST):
        page = _Page(_EMPTY_RECORD)
        for atom in slide_list.iter_children():
            if atom.type == _SLIDE_ENTRY:
                page = _Page(_read_record(stream, offsets.pop(read_integer(atom.body, 0), None)))
                pages[slide_list.instance][read_integer(atom.body, 12)] = page
            elif atom.type == TEXT_HEADER:
                page.outline.append(TextBody())
            elif page.outline:
                page.outline[-1].add_atom(atom)
    for container in document.iter_descendants(_OUTLINE_NUMBERING):
        bodies: list[TextBody] = []
        for atom in container.iter_children():
            if atom.type == _OUTLINE_NUMBERING_HEADER:
                owner = pages[_SLIDES].get(read_integer(atom.body, 0))
                bodies = owner.outline[atom.instance : atom.instance + 1] if owner else []
            elif bodies:
                bodies[0].add_atom(atom)
    return pages


def _read_slide(page: _Page, backdrop: Backdrop, fonts: dict[int, str]) -> Slide:
    slide = Slide()
    outline = dict(enumerate(page.outline))
    for group in page.record.iter_descendants(records.SHAPE_GROUP):
        slide.groups.append(boxes := [])
        for index, shape in enumerate(group.iter_children(records.SHAPE)):
            body = _read_text_body(shape, outline)
            paragraphs = list(body.iter_paragraphs(fonts, partial(backdrop.is_invisible, shape)))
            if is_hidden(shape):
                paragraphs = [paragraph._replace(text="") for paragraph in paragraphs]
            slide.paragraphs += paragraphs
            # The first shape stands for the group itself.
            if index and (anchor := shape.get_child_body(records.CHILD_ANCHOR)):
                boxes.append((anchor, "\r".join(paragraph.text for paragraph in paragraphs)))
    return slide


def _read_text_body(shape: Record, outline: dict[int, TextBody]) -> TextBody:
    body = TextBody()
    for atom in _iter_text_atoms(shape):
        if atom.type == _OUTLINE_REFERENCE:
            body = outline.pop(read_integer(atom.body, 0), body)
        else:
            body.add_atom(atom)
    return body


def _iter_text_atoms(shape: Record) -> Iterator[Record]:
    yield from iter_records(shape.get_child_body(_TEXT_BOX))
    yield from shape.iter_descendants(NUMBERING)
