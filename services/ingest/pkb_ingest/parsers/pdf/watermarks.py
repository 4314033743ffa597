"""Removal of watermarks, which are printed across the text of a page."""

from collections import Counter

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.layout.text_layer import compute_median_size
from pkb_ingest.parsers.pdf.fragments import BaselineIndex, Fragment

# In points. Slanted or overprinted text this large is a watermark.
MIN_WATERMARK_SIZE = 18
# In points. Faint grey text this large in the middle of a page is a watermark, even on white space.
MIN_ISOLATED_SIZE = 40
MIN_TILE_COUNT = 3


def remove_watermarks(
    fragments_by_angle: dict[int, list[Fragment]], page_box: Box
) -> dict[int, list[Fragment]]:
    """Return `fragments_by_angle` without watermarks. `page_box` is the unrotated page."""
    result = {}
    for angle, fragments in fragments_by_angle.items():
        counts = Counter(fragment.text for fragment in fragments)
        if angle % 90:
            kept = [
                f
                for f in fragments
                if f.size < MIN_WATERMARK_SIZE and counts[f.text] < MIN_TILE_COUNT
            ]
        else:
            kept = _remove_upright_watermarks(fragments, counts, page_box.rotate(angle))
        if kept:
            result[angle] = kept
    return result


def _remove_upright_watermarks(
    fragments: list[Fragment], counts: Counter[str], frame: Box
) -> list[Fragment]:
    candidates = [
        f
        for f in fragments
        if f.is_exact
        and len(f.text) > 1
        and (f.size >= MIN_WATERMARK_SIZE or (f.is_faint and counts[f.text] >= MIN_TILE_COUNT))
    ]
    if not candidates:
        return fragments
    body = BaselineIndex(fragment for fragment in fragments if not fragment.is_faint)
    em = compute_median_size(body.fragments)
    watermarks = {f for f in candidates if _is_overprinted(f, body) or _is_isolated(f, em, frame)}
    # The other lines and tiles of a watermark may lie on white space.
    styles = {(f.size, f.color) for f in watermarks if f.is_faint or f.size > MIN_ISOLATED_SIZE}
    faint_texts = {f.text for f in watermarks if f.is_faint}
    return [
        f
        for f in fragments
        if f not in watermarks
        and not (f.is_faint and f.text in faint_texts)
        and not (f.size >= MIN_WATERMARK_SIZE and (f.size, f.color) in styles)
    ]


def _is_overprinted(candidate: Fragment, body: BaselineIndex) -> bool:
    crossed = [
        f
        for f in body.find(candidate.ink_top + 0.15 * candidate.size, candidate.baseline)
        if f.text != candidate.text and f.measure_horizontal_overlap(candidate) > 2 * f.size
    ]
    if candidate.is_faint:
        return bool(crossed)
    return sum(f.size < candidate.size / 2 and f.width > 10 * f.size for f in crossed) > 1


def _is_isolated(candidate: Fragment, em: float, frame: Box) -> bool:
    channels = candidate.color.to_bytes(3)
    return (
        candidate.is_faint
        and max(channels) - min(channels) < 16
        and candidate.size >= max(MIN_ISOLATED_SIZE, 3 * em)
        and em > 0
        and any(map(str.isalpha, candidate.text))
        and abs(candidate.x - frame.x) < 0.15 * frame.width
        and abs(candidate.y - frame.y) < 0.2 * frame.height
    )
