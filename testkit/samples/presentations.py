"""`legacy/bees.ppt.gz` is `create_bees_pptx()`, converted by LibreOffice."""

from pptx import Presentation
from pptx.util import Inches

from testkit.samples.documents import serialize_document

TITLE_AND_BODY, TITLE_ONLY, BLANK = 1, 5, 6
SHAPE_BOUNDS = (Inches(1), Inches(2), Inches(6), Inches(1))


def add_slide(presentation, title: str = "", body: str = ""):
    layout = TITLE_AND_BODY if body else TITLE_ONLY if title else BLANK
    slide = presentation.slides.add_slide(presentation.slide_layouts[layout])
    for placeholder, text in zip(slide.placeholders, (title, body), strict=False):
        placeholder.text = text
    return slide


def create_bees_pptx() -> bytes:
    """Return a presentation with speaker notes, an empty slide, grouped shapes and a table."""
    presentation = Presentation()
    first = add_slide(presentation, "Life in the hive", "Foragers dance to show the way")
    first.notes_slide.notes_text_frame.text = "Pass the empty honeycomb around."
    add_slide(presentation)
    group = add_slide(presentation, "分工").shapes.add_group_shape().shapes.add_group_shape()
    group.shapes.add_textbox(*SHAPE_BOUNDS).text = "工蜂扇动翅膀给蜂巢降温"
    table = add_slide(presentation, "Lifespans").shapes.add_table(2, 2, *SHAPE_BOUNDS).table
    for cell, text in zip(
        table.iter_cells(), ("Caste", "Lives", "Queen", "five years"), strict=True
    ):
        cell.text = text
    return serialize_document(presentation)
