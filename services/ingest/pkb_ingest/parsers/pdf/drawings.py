"""The non-text objects of a page: table rules, images and shapes."""

import ctypes
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.pdf.document import convert_pdf_rect

# In points.
MAX_RULE_THICKNESS = 3
# A path with more segments is a plot or a map.
MAX_SEGMENTS = 600
MAX_NESTING = 8
# Tables converted from HTML have spacer columns that are as thin as a thick rule.
MIN_SPACER_WIDTH = 1.1
MIN_PALE_CHANNEL = 170
# In points. A smaller filled path is a glyph, a bullet or a marker.
MAX_GLYPH_SIZE = 16
# The fraction of a path's length that is horizontal or vertical in a box with rounded corners.
MIN_RECTILINEAR_RATIO = 0.75

Point = tuple[float, float]


@dataclass
class Drawings:
    """Bounding boxes in the coordinates of the unrotated page."""

    rules: list[Box] = field(default_factory=list)
    images: list[Box] = field(default_factory=list)
    # Paths other than rules: parts of charts, or glyphs converted to outlines.
    shapes: list[Box] = field(default_factory=list)
    # As in `PageTextLayer`. One path may have several.
    fills: list[Box] = field(default_factory=list)
    curves: list[Box] = field(default_factory=list)


def read_drawings(page: pdfium.PdfPage) -> Drawings:
    drawings = Drawings()
    count = raw.FPDFPage_CountObjects(page.raw)
    objects = (raw.FPDFPage_GetObject(page.raw, index) for index in range(count))
    _collect_drawings(objects, pdfium.PdfMatrix(), drawings, 0)
    return drawings


def _collect_drawings(
    objects: Iterator[Any], parent_matrix: pdfium.PdfMatrix, drawings: Drawings, depth: int
) -> None:
    edges = [ctypes.c_float() for _ in range(4)]
    for page_object in objects:
        kind = raw.FPDFPageObj_GetType(page_object)
        if kind == raw.FPDF_PAGEOBJ_FORM and depth < MAX_NESTING:
            count = raw.FPDFFormObj_CountObjects(page_object)
            children = (raw.FPDFFormObj_GetObject(page_object, index) for index in range(count))
            _collect_drawings(
                children, get_matrix(page_object).multiply(parent_matrix), drawings, depth + 1
            )
        elif kind in (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH):
            raw.FPDFPageObj_GetBounds(page_object, *edges)
            bounds = [edge.value for edge in edges]
            box = convert_pdf_rect(*(parent_matrix.on_rect(*bounds) if depth else bounds))
            if kind == raw.FPDF_PAGEOBJ_PATH and _is_spacer_shading(page_object, box):
                drawings.fills.append(box)
            elif min(box.width, box.height) <= MAX_RULE_THICKNESS:
                drawings.rules.append(box)
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                drawings.images.append(box)
            else:
                rule_count = len(drawings.rules)
                _collect_path(page_object, box, parent_matrix, drawings)
                if len(drawings.rules) == rule_count:
                    drawings.shapes.append(box)


def _is_spacer_shading(path: Any, box: Box) -> bool:
    """Return whether `path` is the pale background of a narrow, empty cell, and not a rule."""
    if not MIN_SPACER_WIDTH < box.width <= MAX_RULE_THICKNESS < box.height:
        return False
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    channels = [ctypes.c_uint() for _ in range(4)]
    raw.FPDFPageObj_GetFillColor(path, *channels)
    return not stroked.value and min(channel.value for channel in channels[:3]) > MIN_PALE_CHANNEL


def get_matrix(page_object: Any) -> pdfium.PdfMatrix:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(page_object, matrix)
    return pdfium.PdfMatrix.from_raw(matrix)


def _collect_path(path: Any, box: Box, parent_matrix: pdfium.PdfMatrix, drawings: Drawings) -> None:
    """Add the rules, fills and curves of `path`, whose bounds are `box`, to `drawings`."""
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    if not stroked.value and max(box.width, box.height) < MAX_GLYPH_SIZE:
        return
    if raw.FPDFPath_CountSegments(path) > MAX_SEGMENTS:
        drawings.curves.append(box)
        return
    for points, edges in _iter_subpaths(path, get_matrix(path).multiply(parent_matrix)):
        xs, ys = zip(*points, strict=True)
        bounds = convert_pdf_rect(min(xs), min(ys), max(xs), max(ys))
        length = sum(math.dist(*pair) for pair in pairwise(points))
        if sum(edge.width + edge.height for edge in edges) < MIN_RECTILINEAR_RATIO * length:
            drawings.curves.append(bounds)
            continue
        if stroked.value:
            drawings.rules += edges
        if filled.value and min(bounds.width, bounds.height) > MAX_RULE_THICKNESS:
            drawings.fills.append(bounds)
        elif not stroked.value and len(points) < 6 and length > 2 * MAX_GLYPH_SIZE:
            drawings.rules.append(bounds)


def _iter_subpaths(path: Any, matrix: pdfium.PdfMatrix) -> Iterator[tuple[list[Point], list[Box]]]:
    """Yield the points, and the horizontal and vertical edges, of each subpath of `path`."""
    x, y = ctypes.c_float(), ctypes.c_float()
    points: list[Point] = []
    edges: list[Box] = []
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        point = matrix.on_point(x.value, y.value)
        kind = raw.FPDFPathSegment_GetType(segment)
        if points and kind == raw.FPDF_SEGMENT_MOVETO:
            yield points, edges
            points, edges = [], []
        elif points and kind == raw.FPDF_SEGMENT_LINETO:
            edge = convert_pdf_rect(*points[-1], *point)
            if min(edge.width, edge.height) <= min(1, max(edge.width, edge.height) / 20):
                edges.append(edge)
        points.append(point)
    if points:
        yield points, edges
