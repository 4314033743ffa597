"""Parses doc, docx and RTF files."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress

import anydoc

from pkb.ingest.v1.artifacts_pb2 import Slice
from pkb_ingest.parsers.common import document_model
from pkb_ingest.parsers.common.document_blocks import slice_document
from pkb_ingest.parsers.common.document_model import EmbeddedImage, Item, Text
from pkb_ingest.parsers.common.guard import guard_source
from pkb_ingest.parsers.common.numbering import BULLET, format_number
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.common.symbols import format_checkbox
from pkb_ingest.parsers.common.unreadable_objects import UNREADABLE_OBJECT, add_unreadable_objects
from pkb_ingest.parsers.html.parser import parse_html_bytes
from pkb_ingest.parsers.office import oxide
from pkb_ingest.parsers.office.doc import parse_doc
from pkb_ingest.parsers.office.doc.container import UnsupportedDocError
from pkb_ingest.parsers.office.ooxml_parts import OoxmlPackage, extract_paragraph_text
from pkb_ingest.parsers.office.preprocessing import rtf
from pkb_ingest.parsers.office.preprocessing.docx import preprocess_docx


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    with guard_source(source):
        items = list(add_unreadable_objects(_parse_items(source)))
    return slice_document(items, source, resume)


def _parse_items(source: Source) -> Iterator[Item]:
    """Parse `source`, with office-oxide if the preferred parser cannot.

    office-oxide also reads Word 95 and corrupt doc files, and a long docx book, which exceeds
    anydoc's fixed resource limits.
    """
    data = preprocess_docx(source.path) if source.format == "docx" else source.path.read_bytes()
    if source.format == "rtf":
        document = anydoc.to_document(rtf.preprocess_rtf(data), "rtf")
        yield from map(rtf.resolve_markers, _AnydocConverter(document).convert_document())
        return
    with suppress(anydoc.ResourceLimitError, UnsupportedDocError):
        if source.format == "doc":
            yield from parse_doc(data)
        else:
            yield from _AnydocConverter(anydoc.to_document(data, "docx")).convert_document()
            yield from _parse_auxiliary_parts(data)
        return
    sections = oxide.parse_sections(data, source.format)
    for section in sections:
        yield from oxide.convert_elements(section["elements"])
    yield from document_model.create_header_footer_notes(
        text for section in sections for text in oxide.iter_header_footer_texts(section)
    )


def _parse_auxiliary_parts(data: bytes) -> Iterator[Item]:
    """Yield what anydoc omits: embedded HTML, comments, headers and footers."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        package, header_footer_texts = OoxmlPackage(archive), []
        for document_part in package.find_related_parts("", "officeDocument"):
            for kind, part in package.read_relationships(document_part).values():
                if kind == "aFChunk":
                    # Web sites export a docx that only wraps HTML, which Word converts on opening.
                    is_html = part.lower().endswith((".htm", ".html", ".xhtml", ".mht", ".mhtml"))
                    yield from (
                        parse_html_bytes(package.open(part).read())
                        if is_html
                        else [EmbeddedImage(b"")]
                    )
                elif kind == "comments":
                    yield from (
                        Text(extract_paragraph_text(comment), "endnote")
                        for comment in package.parse(part)
                    )
                elif kind in ("header", "footer"):
                    header_footer_texts += extract_paragraph_text(package.parse(part)).split("\n")
    yield from document_model.create_header_footer_notes(header_footer_texts)


class _AnydocConverter:
    def __init__(self, document: anydoc.Document) -> None:
        self._document = document
        self._assets = document.assets
        self._notes = {note.id: note for note in document.notes}
        # The notes and images that the current top-level block references.
        self._pending_items: list[Item] = []

    def convert_document(self) -> Iterator[Item]:
        for block in self._document.blocks:
            yield from self._convert_block(block)
            yield from self._pending_items
            self._pending_items = []
        yield from (self._pop_note(note_id, "endnote") for note_id in list(self._notes))

    def _pop_note(self, note_id: str, role: str = "note") -> Text:
        note = self._notes.pop(note_id, None)
        return Text(
            document_model.join_text(self._convert_blocks(note.blocks if note else [])), role
        )

    def _convert_blocks(self, blocks: list[anydoc.Block]) -> list[Item]:
        return [item for block in blocks for item in self._convert_block(block)]

    def _convert_block(self, block: anydoc.Block) -> Iterator[Item]:
        match block.kind:
            case "heading":
                yield Text(self._convert_inlines(block.content or []), "heading", block.level or 1)
            case "paragraph":
                yield self._convert_paragraph(block.content or [])
            case "list" if list_block := block.list:
                yield from self._convert_list(list_block)
            case "table" if table := block.table:
                rows = [[cell for slot in row if (cell := slot.cell)] for row in table.grid]
                yield from document_model.create_table_items(
                    [
                        [
                            (self._convert_blocks(cell.blocks), cell.row_span, cell.col_span)
                            for cell in row
                        ]
                        for row in rows
                    ]
                )
            case "block_quote":
                yield from self._convert_blocks(block.blocks or [])
            case "code_block":
                yield Text(block.text or "", "code")
            case "math":
                yield Text(f"$${block.text}$$")

    def _convert_paragraph(self, content: list[anydoc.Inline]) -> Text:
        text = self._convert_inlines(content).strip()
        links = [target for inline in content if (target := inline.target)]
        if text[-1:].isdigit() and links and links[0].value.startswith(("_Toc", "__RefHeading")):
            return Text(text, "contents")
        styles = (inline.style for inline in content if (inline.text or "").strip())
        return Text(text, bold=not links and all(style and style.bold for style in styles))

    def _convert_list(self, list_block: anydoc.List) -> Iterator[Item]:
        for number, entry in enumerate(list_block.items, list_block.start):
            items = self._convert_blocks(entry.blocks)
            if items and isinstance(first := items[0], Text) and first.text:
                marker = entry.marker_label or _format_list_marker(list_block.marker, number)
                first.text = f"{marker} {first.text}"
                first.bold &= list_block.marker != "bullet"
            yield from items

    def _convert_inlines(self, content: list[anydoc.Inline]) -> str:
        texts = []
        for inline in content:
            match inline.kind:
                case "text":
                    texts.append(inline.text or "")
                case "link":
                    texts.append(self._convert_inlines(inline.content or []))
                case "line_break":
                    texts.append("\n")
                case "math":
                    texts.append(f"${inline.text}$")
                case "checkbox":
                    texts.append(format_checkbox(bool(inline.checked)))
                case "note_ref" if inline.note_id:
                    self._pending_items.append(self._pop_note(inline.note_id))
                case "image" if (
                    image_source := inline.source
                ) and image_source.asset_id is not None:
                    asset = self._assets[image_source.asset_id]
                    # Equations are often pasted as metafiles, which cannot be read.
                    if asset.media_type.endswith(("wmf", "emf")):
                        texts.append(UNREADABLE_OBJECT)
                    else:
                        self._pending_items.append(EmbeddedImage(asset.data))
        return "".join(texts)


def _format_list_marker(kind: str, number: int) -> str:
    if kind == "bullet":
        return BULLET
    number_format = kind.replace("_alpha", "Letter").replace("_roman", "Roman")
    return f"{format_number(number, number_format)}."
