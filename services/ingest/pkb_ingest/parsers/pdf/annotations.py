"""PDF annotations: form field values, comments and strikethrough."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.symbols import format_checkbox
from pkb_ingest.parsers.pdf.document import convert_pdf_rect

_CHECKABLE_FIELDS = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_TEXT_FIELDS = (
    raw.FPDF_FORMFIELD_TEXTFIELD,
    raw.FPDF_FORMFIELD_COMBOBOX,
    raw.FPDF_FORMFIELD_LISTBOX,
)
_COMMENT_SUBTYPES = (raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_HIGHLIGHT)
_HIDDEN_FLAGS = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW


class Annotation(NamedTuple):
    text: str
    # On the unrotated page.
    box: Box
    is_field: bool


def read_annotations(page: pdfium.PdfPage) -> Iterator[Annotation]:
    rect = raw.FS_RECTF()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind, text = raw.FPDFAnnot_GetSubtype(annotation), ""
        if kind == raw.FPDF_ANNOT_WIDGET and page.formenv:
            text = _read_field_value(page.formenv, annotation)
        elif kind in _COMMENT_SUBTYPES:
            text = _read_string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        is_visible = text and not raw.FPDFAnnot_GetFlags(annotation) & _HIDDEN_FLAGS
        raw.FPDFAnnot_GetRect(annotation, rect)
        raw.FPDFPage_CloseAnnot(annotation)
        if is_visible:
            box = convert_pdf_rect(rect.left, rect.bottom, rect.right, rect.top)
            yield Annotation(text, box, kind == raw.FPDF_ANNOT_WIDGET)


def read_strikeout_lines(page: pdfium.PdfPage) -> Iterator[Box]:
    """Yield the lines that strike-out annotations draw, on the unrotated page."""
    quad = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        is_strikeout = raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_STRIKEOUT
        if is_strikeout and not raw.FPDFAnnot_GetFlags(annotation) & _HIDDEN_FLAGS:
            for quad_index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
                raw.FPDFAnnot_GetAttachmentPoints(annotation, quad_index, quad)
                xs, y = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1 + quad.y3) / 2
                yield convert_pdf_rect(min(xs), y, max(xs), y)
        raw.FPDFPage_CloseAnnot(annotation)


def _read_field_value(form: Any, widget: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in _CHECKABLE_FIELDS:
        # PDFium also requires an appearance of that name, which LibreOffice may not write.
        state = _read_string(raw.FPDFAnnot_GetStringValue, widget, b"AS")
        return format_checkbox(state not in ("", "Off"))
    is_password = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    if kind in _TEXT_FIELDS and not is_password:
        return _read_string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    return ""


def _read_string(getter: Callable[..., int], *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = (raw.FPDF_WCHAR * (size // 2))()
    getter(*arguments, buffer, ctypes.sizeof(buffer))
    return " ".join(bytes(buffer)[:-2].decode("utf-16-le", "replace").split())
