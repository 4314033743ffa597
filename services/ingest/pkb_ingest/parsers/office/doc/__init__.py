"""Reads Word 97-2003 files. Structures and their names follow [MS-DOC].

The available libraries omit list labels, form fields or character formats, and so change values.
"""

from itertools import pairwise

from pkb_ingest.parsers.common import document_model
from pkb_ingest.parsers.common.document_model import Item, Text
from pkb_ingest.parsers.office.doc.container import DocContainer, Story, Structure
from pkb_ingest.parsers.office.doc.stories import StoryReader

_NOTE_STORIES = {
    Story.FOOTNOTES: Structure.FOOTNOTE_RANGES,
    Story.ENDNOTES: Structure.ENDNOTE_RANGES,
    Story.COMMENTS: Structure.COMMENT_RANGES,
}


def parse_doc(data: bytes) -> list[Item]:
    """Return the items of a doc file. Raise `UnsupportedDocError` if it needs another parser."""
    container = DocContainer(data)
    reader = StoryReader(container)
    items = reader.read_items(container.stories[Story.MAIN]) + reader.read_remaining_text_boxes()
    for story, structure in _NOTE_STORIES.items():
        span = container.stories[story]
        offsets, _ = container.read_plc(structure, 0)
        for start, end in pairwise(sorted({0, *offsets, len(span)})):
            note = document_model.join_text(reader.read_items(span[start:end]))
            items.append(Text(note.strip(), "endnote"))
    headers = [
        *reader.read_items(container.stories[Story.HEADERS]),
        *reader.read_items(container.stories[Story.HEADER_TEXT_BOXES]),
    ]
    lines = document_model.join_text(headers).split("\n")
    return [*items, *document_model.create_header_footer_notes(lines)]
