"""Adds what office-oxide omits from PowerPoint 97-2003 files: formats, numbers and tables.

Records follow [MS-PPT].
"""

from collections import defaultdict, deque
from collections.abc import Iterator

from pkb_ingest.parsers.common.document_model import Item, Text
from pkb_ingest.parsers.office import oxide
from pkb_ingest.parsers.office.ppt.presentation import Slide
from pkb_ingest.parsers.office.ppt.tables import TableIndex, remove_whitespace


def convert_slide(section: oxide.Node, slide: Slide) -> list[Item]:
    """Return the items of `section`, which is office-oxide's view of `slide`.

    office-oxide reports only a paragraph's text, so that text identifies it within its slide.
    """
    rendered_texts: defaultdict[str, deque[str]] = defaultdict(deque)
    for paragraph in slide.paragraphs:
        rendered_texts[remove_whitespace(paragraph.stored_text)].append(paragraph.text)
    for node in _iter_paragraph_nodes([section["elements"], section.get("speaker_notes")]):
        if texts := rendered_texts.get(remove_whitespace(oxide.join_run_texts(node["content"]))):
            node["content"] = [{"type": "text", "text": texts.popleft()}]
    items = oxide.convert_elements(section["elements"])
    non_empty_items = [item for item in items if not isinstance(item, Text) or item.text]
    return list(TableIndex(slide).restore_tables(non_empty_items))


def _iter_paragraph_nodes(value: object) -> Iterator[oxide.Node]:
    if isinstance(value, dict) and value.get("type") in ("paragraph", "heading"):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _iter_paragraph_nodes(child)
