"""Fast bindings of the PDFium functions that run once for each character or page object.

They take and return plain addresses and keep the GIL, which halves the cost of a ctypes call.
"""

import ctypes
from collections.abc import Callable
from ctypes import c_int, c_void_p
from typing import Any

import pypdfium2.raw as raw


def get_address(pointer: Any) -> int:
    return ctypes.cast(pointer, c_void_p).value or 0


def _bind(function: Any, result_type: Any, *argument_types: Any) -> Callable[..., int]:
    """Return `function` with the given types. A null `c_void_p` result is None."""
    return ctypes.PYFUNCTYPE(result_type, *argument_types)(get_address(function))


get_loose_char_box = _bind(raw.FPDFText_GetLooseCharBox, c_int, c_void_p, c_int, c_void_p)
get_text_object = _bind(raw.FPDFText_GetTextObject, c_void_p, c_void_p, c_int)
get_page_object = _bind(raw.FPDFPage_GetObject, c_void_p, c_void_p, c_int)
get_form_object = _bind(raw.FPDFFormObj_GetObject, c_void_p, c_void_p, ctypes.c_ulong)
get_object_type = _bind(raw.FPDFPageObj_GetType, c_int, c_void_p)
get_bounds = _bind(raw.FPDFPageObj_GetBounds, c_int, *5 * [c_void_p])
get_fill_color = _bind(raw.FPDFPageObj_GetFillColor, c_int, *5 * [c_void_p])
get_stroke_color = _bind(raw.FPDFPageObj_GetStrokeColor, c_int, *5 * [c_void_p])
get_clip_path = _bind(raw.FPDFPageObj_GetClipPath, c_void_p, c_void_p)
count_clip_paths = _bind(raw.FPDFClipPath_CountPaths, c_int, c_void_p)
count_marks = _bind(raw.FPDFPageObj_CountMarks, c_int, c_void_p)
get_mark = _bind(raw.FPDFPageObj_GetMark, c_void_p, c_void_p, ctypes.c_ulong)
get_render_mode = _bind(raw.FPDFTextObj_GetTextRenderMode, c_int, c_void_p)
get_font = _bind(raw.FPDFTextObj_GetFont, c_void_p, c_void_p)
