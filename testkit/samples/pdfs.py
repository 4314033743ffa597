"""Generated PDFs. Chinese text uses a standard CID font, so no font file is needed."""

import io
from collections.abc import Callable
from xml.sax.saxutils import escape

import pypdfium2 as pdfium
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph

PAGE_WIDTH, PAGE_HEIGHT = A4
MARGIN = 72
CHINESE_FONT = "STSong-Light"
pdfmetrics.registerFont(UnicodeCIDFont(CHINESE_FONT))


def draw_pdf(*pages: Callable[[Canvas], object], **options) -> bytes:
    """Return a PDF with one page per drawing function in `pages`. The bytes are deterministic."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer, pagesize=A4, invariant=True, **options)
    for draw in pages:
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def select_font(text: str) -> str:
    return "Helvetica" if max(text, default="") < "\u2e80" else CHINESE_FONT


def draw_paragraphs(
    canvas, paragraphs, left=MARGIN, top=MARGIN, width=PAGE_WIDTH - 2 * MARGIN, size=11
) -> float:
    """Draw `paragraphs` from `top` downwards, and return the y offset below the last one."""
    for text in paragraphs:
        font = select_font(text)
        wrap = "CJK" if font == CHINESE_FONT else None
        style = ParagraphStyle("", fontName=font, fontSize=size, leading=1.3 * size, wordWrap=wrap)
        paragraph = Paragraph(escape(text), style)
        top += paragraph.wrapOn(canvas, width, PAGE_HEIGHT)[1]
        paragraph.drawOn(canvas, left, PAGE_HEIGHT - top)
        top += size
    return top


def create_text_pdf(pages: list[list[str]], **options) -> bytes:
    """Return a PDF whose `pages` are lists of English or Chinese paragraphs."""
    return draw_pdf(
        *(lambda canvas, page=page: draw_paragraphs(canvas, page) for page in pages), **options
    )


def create_encrypted_pdf() -> bytes:
    """Return a PDF that requires a user password."""
    return create_text_pdf([["The marks of the spring term."]], encrypt="open sesame")


def draw_text(canvas, left, top, text, size=11, font=None) -> None:
    """Draw one line, with its baseline `top` points below the top of the page."""
    canvas.setFont(font or select_font(text), size)
    canvas.drawString(left, PAGE_HEIGHT - top, text)


def draw_image(canvas, image, left=0, top=0, width=PAGE_WIDTH) -> None:
    height = width * image.height / image.width
    canvas.drawImage(ImageReader(image), left, PAGE_HEIGHT - top - height, width, height)


def rasterize_pdf(pdf: bytes, dpi: int = 150) -> bytes:
    """Return the pages of `pdf` as grayscale images, with no text layer."""
    with pdfium.PdfDocument(pdf) as document:
        images = [page.render(dpi / 72).to_pil().convert("L") for page in document]
    return draw_pdf(*(lambda canvas, image=image: draw_image(canvas, image) for image in images))


def create_unmapped_font_pdf(lines: list[str]) -> bytes:
    """Draw English `lines` in a subset font with sequential glyph codes and no ToUnicode map."""
    pdfmetrics.registerFont(TTFont("Numbered", "Vera.ttf", asciiReadable=False))

    def draw(canvas):
        for index, line in enumerate(lines):
            draw_text(canvas, MARGIN, 100 + 14 * index, line, font="Numbered")

    return draw_pdf(draw).replace(b"/ToUnicode", b"/NoUnicode")


def create_font_pdf(before: str, font_name: str, characters: str, after: str) -> bytes:
    """Return a line in which the font `font_name` maps its glyphs to `characters`."""
    codes = bytes(range(ord("A"), ord("A") + len(characters)))
    mappings = "".join(
        f"<{code:02X}> <{ord(c):04X}> " for code, c in zip(codes, characters, strict=True)
    )
    character_map = f"{len(codes)} beginbfchar {mappings}endbfchar"
    content = f"BT 72 700 Td /A 11 Tf ({before}) Tj /B 11 Tf <{codes.hex()}> Tj"
    content += f" /A 11 Tf ({after}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</Font<<"
        "/A<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
        f"/B<</Type/Font/Subtype/Type1/BaseFont/{font_name}/ToUnicode 5 0 R>>>>>>>>",
        *(f"<</Length {len(s)}>>stream\n{s}\nendstream" for s in (content, character_map)),
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF\n".encode()
