"""Reads a task's result archive, and maps its pages and boxes back to the file that was sent."""

import io
import json
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

Node = dict[str, Any]
type BoxTransform = Callable[[Sequence[float]], Sequence[float]]

FULL_PAGE_BBOX = (0, 0, 1, 1)
_PAGINATION_PLAN = "pagination/plan.json"


def read_pages(archive_bytes: bytes) -> list[Node]:
    """Return the pages of the middle JSON, with the `page_idx` and boxes of the source."""
    with zipfile.ZipFile(io.BytesIO(archive_bytes)) as archive:
        document = json.loads(archive.read("middle_json.json"))
        is_paginated = _PAGINATION_PLAN in archive.namelist()
        plan = json.loads(archive.read(_PAGINATION_PLAN)) if is_paginated else None
    matrices = document.get("extensions", {}).get("mineru_source_transforms", {})
    pages: list[Node] = document["pages"]
    for page in pages:
        # OCR has straightened this page.
        if matrix := matrices.get(str(page["page_idx"])):
            _transform_boxes(page["blocks"], partial(_project_box, matrix))
        if plan:
            page["page_idx"], region = _locate_part(plan, page["page_idx"])
            if region:
                _transform_boxes(page["blocks"], partial(_select_region, region))
    return pages


def _locate_part(plan: Node, index: int) -> tuple[int, Sequence[float] | None]:
    """Return the source page of output page `index`, and its region if that page was split.

    MinerU splits a long page or image into several pages.
    """
    if cuts := plan.get("cuts"):
        start, end = cuts[index] / cuts[-1], cuts[index + 1] / cuts[-1]
        return 0, (start, 0, end, 1) if plan.get("axis") == "x" else (0, start, 1, end)
    source_indexes = [mapping["source_page_index"] for mapping in plan["page_mappings"]]
    is_split = Counter(source_indexes)[source_indexes[index]] > 1
    return source_indexes[index], FULL_PAGE_BBOX if is_split else None


def _select_region(region: Sequence[float], _: Sequence[float]) -> Sequence[float]:
    return region


def _project_box(matrix: Sequence[Sequence[float]], bbox: Sequence[float]) -> Sequence[float]:
    """Return the bounds of the corners of `bbox` under the 3 by 3 projective `matrix`."""
    corners = [
        [row[0] * x + row[1] * y + row[2] for row in matrix] for x in bbox[::2] for y in bbox[1::2]
    ]
    xs, ys = [u / w for u, _, w in corners], [v / w for _, v, w in corners]
    return min(xs), min(ys), max(xs), max(ys)


def _transform_boxes(nodes: list[Node], transform: BoxTransform) -> None:
    for node in nodes:
        if node.get("bbox"):
            node["bbox"] = transform(node["bbox"])
        if isinstance(node.get("content"), list):
            _transform_boxes(node["content"], transform)
