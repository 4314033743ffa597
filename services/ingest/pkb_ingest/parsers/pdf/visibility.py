"""Finds the text of a page that a reader does not see, or sees only faintly.

Geometry and colour select the text that may be hidden. Rendering the page with and without that
text then decides, because blend modes, masks and patterns can make it visible.
"""

import ctypes
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import sub
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.pdf import native
from pkb_ingest.parsers.pdf.document import convert_pdf_rect
from pkb_ingest.parsers.pdf.drawings import MAX_NESTING, get_matrix

# Colours whose channels differ by less, out of 255, cannot be told apart.
MIN_CONTRAST = 12
# Text on a light background is faint if its darkest channel is lighter than this.
MIN_FAINT_CHANNEL = 140
MAX_FAINT_ALPHA = 160
# A path with more segments is not a box, even with rounded corners.
MAX_BOX_SEGMENTS = 20
MAX_BACKDROPS = 3000
MAX_RENDERED_SIDE = 1600
# In points.
MIN_SCAN_HEIGHT = 500
# In points. Backdrops are indexed by horizontal bands of this height.
BAND_HEIGHT = 24

Color = tuple[int, int, int]
_WHITE = (255, 255, 255)
_STROKE_MODES = (raw.FPDF_TEXTRENDERMODE_STROKE, raw.FPDF_TEXTRENDERMODE_STROKE_CLIP)


@dataclass(slots=True, eq=False)
class TextObject:
    address: int
    # Boxes are on the unrotated page. Only characters inside `clip` are displayed.
    box: Box
    clip: Box | None
    color: Color
    alpha: int
    render_mode: int
    is_optional_content: bool
    # The number of backdrops that are painted before this text.
    backdrop_count: int
    hidden_regions: list[Box] = field(default_factory=list)
    is_faint: bool = False
    # Whether this is invisible text that makes an image or glyph outlines searchable.
    is_ocr_layer: bool = False

    def is_displayed_at(self, x: float, y: float) -> bool:
        if self.clip and not self.clip.contains(x, y):
            return False
        return not any(region.contains(x, y) for region in self.hidden_regions)


class _Backdrop(NamedTuple):
    order: int
    box: Box
    # None unless the backdrop is an opaque box of one colour.
    color: Color | None
    is_image: bool


def _as_page_object(address: int) -> Any:
    return ctypes.cast(address, raw.FPDF_PAGEOBJECT)


def read_text_objects(page: pdfium.PdfPage) -> dict[int, TextObject]:
    """Return the text objects of `page` by address, and deactivate those that are all hidden."""
    collector = _ObjectCollector(convert_pdf_rect(*page.get_bbox()))
    page_address, count = native.get_address(page.raw), raw.FPDFPage_CountObjects(page.raw)
    collector.collect(native.get_page_object(page_address, index) for index in range(count))
    candidates = [
        (text, region)
        for text in collector.texts
        for region in _classify_text(text, collector.find_backdrops(text.box))
    ]
    _hide_text_on_background_image(collector)
    if candidates:
        _confirm_hidden_regions(page, collector.texts, candidates)
    # PDFium drops a character that overprints an equal one, so hidden text must not be extracted.
    for text in collector.texts:
        if text.box in text.hidden_regions:
            raw.FPDFPageObj_SetIsActive(_as_page_object(text.address), False)
    return {text.address: text for text in collector.texts}


class _ObjectCollector:
    def __init__(self, page_box: Box) -> None:
        self.texts: list[TextObject] = []
        self._page_box = page_box
        self._backdrop_count = 0
        self._backdrops_by_band: defaultdict[int, list[_Backdrop]] = defaultdict(list)
        self._optional_content_marks: dict[int, bool] = {}
        # Output parameters.
        self._edges = [ctypes.c_float() for _ in range(4)]
        self._channels = [ctypes.c_uint() for _ in range(4)]
        self._edge_addresses = list(map(ctypes.addressof, self._edges))
        self._channel_addresses = list(map(ctypes.addressof, self._channels))

    def find_backdrops(self, box: Box) -> list[_Backdrop]:
        """Return the backdrops that cross the middle line of `box`, in painting order."""
        y = box.y
        return [
            backdrop
            for backdrop in self._backdrops_by_band.get(int(y // BAND_HEIGHT), ())
            if (other := backdrop.box).left < box.right
            and box.left < other.right
            and other.top <= y <= other.bottom
        ]

    def collect(
        self,
        addresses: Iterable[int],
        matrix: pdfium.PdfMatrix | None = None,
        clip: Box | None = None,
        is_optional_content: bool = False,
        depth: int = 0,
    ) -> None:
        """Collect the objects at `addresses`, which inherit the rest from their enclosing forms."""
        for address in addresses:
            kind = native.get_object_type(address)
            if kind not in (raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_FORM):
                if self._backdrop_count < MAX_BACKDROPS:
                    self._add_backdrop(address, kind, self._get_bounds(address, matrix))
                continue
            own_clip = _read_clip(address, matrix, clip)
            is_optional = is_optional_content or self._is_optional_content(address)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                mode = native.get_render_mode(address)
                color, alpha = self._get_color(address, mode in _STROKE_MODES)
                box, order = self._get_bounds(address, matrix), self._backdrop_count
                self.texts.append(
                    TextObject(address, box, own_clip, color, alpha, mode, is_optional, order)
                )
            elif depth < MAX_NESTING:
                combined = get_matrix(_as_page_object(address)).multiply(
                    matrix or pdfium.PdfMatrix()
                )
                count = raw.FPDFFormObj_CountObjects(_as_page_object(address))
                children = (native.get_form_object(address, index) for index in range(count))
                self.collect(children, combined, own_clip, is_optional, depth + 1)

    def _add_backdrop(self, address: int, kind: int, box: Box) -> None:
        if box.height < 3 or box.width < 1.5:
            return
        color = None
        if kind == raw.FPDF_PAGEOBJ_PATH:
            filled, stroked = ctypes.c_int(), ctypes.c_int()
            raw.FPDFPath_GetDrawMode(_as_page_object(address), filled, stroked)
            if not filled.value:
                return
            if raw.FPDFPath_CountSegments(_as_page_object(address)) <= MAX_BOX_SEGMENTS:
                fill, alpha = self._get_color(address, False)
                color = fill if alpha == 255 else None
        backdrop = _Backdrop(self._backdrop_count, box, color, kind == raw.FPDF_PAGEOBJ_IMAGE)
        self._backdrop_count += 1
        top, bottom = max(box.top, self._page_box.top), min(box.bottom, self._page_box.bottom)
        for band in range(int(top // BAND_HEIGHT), int(bottom // BAND_HEIGHT) + 1)[:1000]:
            self._backdrops_by_band[band].append(backdrop)

    def _get_bounds(self, address: int, matrix: pdfium.PdfMatrix | None) -> Box:
        left, bottom, right, top = self._edges
        native.get_bounds(address, *self._edge_addresses)
        if matrix is None:
            return Box(left.value, -top.value, right.value, -bottom.value)
        return convert_pdf_rect(*matrix.on_rect(left.value, bottom.value, right.value, top.value))

    def _get_color(self, address: int, is_stroke: bool) -> tuple[Color, int]:
        red, green, blue, alpha = self._channels
        getter = native.get_stroke_color if is_stroke else native.get_fill_color
        if not getter(address, *self._channel_addresses):
            return (0, 0, 0), 255
        return (red.value, green.value, blue.value), alpha.value

    def _is_optional_content(self, address: int) -> bool:
        """Return whether the object belongs to a layer that can be switched off."""
        for index in range(native.count_marks(address)):
            if (mark := native.get_mark(address, index)) not in self._optional_content_marks:
                name, size = (raw.FPDF_WCHAR * 3)(), ctypes.c_ulong()
                pointer = ctypes.cast(mark, raw.FPDF_PAGEOBJECTMARK)
                raw.FPDFPageObjMark_GetName(pointer, name, ctypes.sizeof(name), size)
                self._optional_content_marks[mark] = bytes(name) == "OC\0".encode("utf-16-le")
            if self._optional_content_marks[mark]:
                return True
        return False


def _read_clip(address: int, matrix: pdfium.PdfMatrix | None, clip: Box | None) -> Box | None:
    """Return the intersection of `clip` and the bounds of the object's clipping paths."""
    path_address = native.get_clip_path(address)
    for path_index in range(native.count_clip_paths(path_address)):
        clip_path = ctypes.cast(path_address, raw.FPDF_CLIPPATH)
        segment_count = raw.FPDFClipPath_CountPathSegments(clip_path, path_index)
        if not 0 < segment_count <= MAX_BOX_SEGMENTS:
            continue
        x, y, xs, ys = ctypes.c_float(), ctypes.c_float(), [], []
        for index in range(segment_count):
            segment = raw.FPDFClipPath_GetPathSegment(clip_path, path_index, index)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            xs.append(x.value)
            ys.append(y.value)
        bounds = (min(xs), min(ys), max(xs), max(ys))
        box = convert_pdf_rect(*(bounds if matrix is None else matrix.on_rect(*bounds)))
        clip = _intersect(clip, box) if clip else box
    return clip


def _intersect(first: Box, other: Box) -> Box:
    """Return the common part of two boxes. If they have none, it contains no point."""
    return Box(
        max(first.left, other.left),
        max(first.top, other.top),
        min(first.right, other.right),
        min(first.bottom, other.bottom),
    )


def _classify_text(text: TextObject, backdrops: list[_Backdrop]) -> Iterator[Box]:
    """Set the flags of `text`, and yield the regions in which it may be hidden."""
    box = text.box
    if text.render_mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or not text.alpha:
        # Glyph outlines are no taller than the text that stands for them.
        text.is_ocr_layer = any(b.is_image or b.box.height < 1.5 * box.height for b in backdrops)
        if not text.is_ocr_layer:
            text.hidden_regions.append(box)
        return
    background: Color | None = _WHITE
    for backdrop in backdrops:
        cover = backdrop.box
        if backdrop.order < text.backdrop_count:
            background = backdrop.color if cover.contains(box.x, box.y) else background
        elif backdrop.is_image and cover.height > 20 * box.height and cover.width > box.width:
            # Some scanners paint the image over the recognized text.
            text.is_ocr_layer = cover.contains(box.x, box.y) and cover.height > MIN_SCAN_HEIGHT
        elif backdrop.color and cover.top < box.top + 1 and cover.bottom > box.bottom - 1:
            yield _intersect(box, cover)
    if text.is_ocr_layer:
        return
    contrast = max(map(abs, map(sub, text.color, background, strict=True))) if background else 255
    if contrast * text.alpha < MIN_CONTRAST * 255 or text.is_optional_content:
        yield box
    is_light = background is not None and min(background) > min(text.color) > MIN_FAINT_CHANNEL
    text.is_faint = is_light or text.alpha < MAX_FAINT_ALPHA


def _hide_text_on_background_image(collector: _ObjectCollector) -> None:
    """Hide the invisible text of a page whose images carry more visible text, so are no scan."""
    if not (invisible := [text for text in collector.texts if text.is_ocr_layer]):
        return
    visible_width = sum(
        text.box.width
        for text in collector.texts
        if not text.is_ocr_layer and any(b.is_image for b in collector.find_backdrops(text.box))
    )
    if visible_width > 2 * sum(text.box.width for text in invisible):
        for text in invisible:
            text.hidden_regions.append(text.box)


def _confirm_hidden_regions(
    page: pdfium.PdfPage, texts: list[TextObject], candidates: list[tuple[TextObject, Box]]
) -> None:
    """Record each candidate region in which drawing its text changes no pixel."""
    from PIL import ImageChops

    page_box = convert_pdf_rect(*page.get_bbox())
    scale = min(1.5, MAX_RENDERED_SIDE / max(page_box.width, page_box.height, 1))
    images = []
    # Other text is left out, because white text that overprints it does change pixels.
    for active_texts in (set(), {text for text, _ in candidates}):
        for text in texts:
            raw.FPDFPageObj_SetIsActive(_as_page_object(text.address), text in active_texts)
        bitmap = page.render(
            scale, -page.get_rotation() % 360, may_draw_forms=False, draw_annots=False
        )
        images.append(bitmap.to_pil())
    for text in texts:
        raw.FPDFPageObj_SetIsActive(_as_page_object(text.address), True)
    difference = ImageChops.difference(*images)
    for text, region in candidates:
        visible = _intersect(region, page_box)
        # The pixels on the border of a cover are only partly covered.
        inset = 1 if region is not text.box and visible.width * scale > 4 else 0
        left, right = ((x - page_box.left) * scale for x in (visible.left, visible.right))
        top, bottom = ((y - page_box.top) * scale for y in (visible.top, visible.bottom))
        if right - left < 1 or bottom - top < 1:
            continue
        pixels = difference.crop((left + inset, top, right - inset, bottom))
        if max(pixels.tobytes(), default=0) < MIN_CONTRAST:
            text.hidden_regions.append(region)
