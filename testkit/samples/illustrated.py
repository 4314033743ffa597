"""PDFs with images beside their text."""

from functools import partial

from testkit.samples.images import render_text_image
from testkit.samples.pdfs import draw_image, draw_paragraphs, draw_pdf, draw_text

PROSE = "Boats come and go all day, and the keeper writes the name of each one in a ledger. " * 4


def create_illustrated_pdf(sections: dict[str, str | None]) -> bytes:
    """Return a page for each heading in `sections`: prose, an image of its value, and a logo."""

    def draw_page(heading, image_text, canvas):
        draw_text(canvas, 72, 100, heading, size=20)
        top = draw_paragraphs(canvas, [PROSE], top=120)
        if image_text:
            draw_image(canvas, render_text_image([image_text]), 72, top + 20, 400)
        draw_image(canvas, render_text_image(["Acme Shipping"]), 72, 600, 300)

    return draw_pdf(*(partial(draw_page, *section) for section in sections.items()))
