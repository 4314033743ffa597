"""Decides which paragraphs of a page are headings, from their style and their neighbours."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pkb.common.text.language import HAN
from pkb_ingest.parsers.common.boxes import Box, compute_bounds
from pkb_ingest.parsers.common.layout.captions import CAPTION, is_caption_label, is_caption_or_note
from pkb_ingest.parsers.common.layout.headings import (
    UNNUMBERED_SECTION,
    Heading,
    get_numbering_rank,
    normalize_title,
)
from pkb_ingest.parsers.common.layout.text_features import (
    BULLET,
    LIST_MARKER,
    LineJoiner,
    has_sentence_end,
    is_chinese,
)
from pkb_ingest.parsers.common.layout.text_layer import (
    SIZE_TOLERANCE,
    Element,
    PageTextLayer,
    Span,
    Table,
    compute_median_size,
)

MAX_LENGTH = 160
# In characters, for a heading that is not larger than the body.
MAX_BOLD_LENGTH = 110
MAX_PLAIN_LENGTH = 70
# The fraction of the page height, at the top and at the bottom, that holds running headers.
MARGIN = 0.07

_WORDS = re.compile(rf"[^\W\d_]{{3}}|[{HAN}]\s*[{HAN}]")
# Formulas, URLs, email addresses, sentences, author lists, keywords and cover page fields.
_NON_HEADING = re.compile(
    r"[=@∑∫≤≥。]|://|www\.|(?:,[^,]*){4}|：.*：|^(?:关键[词字]|(?i:key ?words))"
    # Authors with affiliation marks, unlike a numbered section that is marked as optional.
    r"|^\D*[∗†‡]"
    # Dates and rows of numbers.
    r"|^(?:\d\d? )?(?:Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)\w* "
    r"(?:\d\d?, )?\d{4}$|(?:\s[\d.,%]+){3}|^[.,]"
)
# The unit or the period of a statement.
_REMARK = re.compile(r"\([^()]{4,}\)|(?i:for the [\w -]{4,30} ended .*)")
# A final full stop that ends no sentence.
_TRAILING_ABBREVIATION = re.compile(r"\s(?:(?i:inc|ltd|co|corp|jr|etc)|(?:[A-Z]\.)+[A-Z])\.$")
_MINOR_WORD = re.compile(r"[a-z]{1,3}\.?|with|from|into|versus|between")


@dataclass(frozen=True)
class BodyStyle:
    size: float
    color: int
    italic: bool


def get_body_style(layer: PageTextLayer, size: float) -> BodyStyle:
    """Return the style of most of the characters in `layer`, with the font `size`."""
    counts: Counter[tuple[int, bool]] = Counter()
    for span in layer.spans:
        counts[span.color, span.italic] += len(span.text)
    return BodyStyle(size, *max(counts, key=counts.__getitem__, default=(0, False)))


def _measure_prose_size(elements: Sequence[Box]) -> float:
    """Return the font size of the long paragraphs, which notes and labels may outnumber, or 0."""
    prose = [e for e in elements if isinstance(e, Span) and len(e.text) > 2 * MAX_LENGTH]
    return compute_median_size(prose)


def join_title_lines(elements: Iterable[Element], body_size: float) -> Iterator[Element]:
    """Yield `elements`, with consecutive lines of one large title joined into one paragraph."""
    previous: Element | None = None
    for element in elements:
        if (
            isinstance(previous, Span)
            and isinstance(element, Span)
            and _is_title_continuation(previous, element, body_size)
        ):
            left, top, right, bottom = compute_bounds([previous, element])
            text = LineJoiner([]).join([previous.text, element.text])
            previous = replace(previous, left=left, top=top, right=right, bottom=bottom, text=text)
            continue
        if previous:
            yield previous
        previous = element
    if previous:
        yield previous


def _is_title_continuation(above: Span, line: Span, body_size: float) -> bool:
    # A line of small capitals has the size of whichever letters it has more of.
    size_tolerance = 0.3 if above.text.endswith("-") else 0.05
    return (
        above.size > 1.3 * body_size
        and abs(above.size - line.size) < size_tolerance * line.size
        and (above.bold, above.color) == (line.bold, line.color)
        and -line.size < line.top - above.bottom < 0.6 * line.size
        and above.measure_alignment_offset(line) < line.size
        and len(above.text) + len(line.text) < MAX_LENGTH
        and not (get_numbering_rank(line.text) or LIST_MARKER.match(line.text))
        and not BULLET.match(above.text)
    )


class HeadingDetector:
    def __init__(
        self,
        layer: PageTextLayer,
        elements: Sequence[Box],
        body_size: float,
        bookmarks: Sequence[tuple[int, str]],
    ) -> None:
        """`bookmarks` holds the level and normalized title of each outline entry of the page."""
        self._frame = layer.page.rotate(layer.angle)
        self._rules = layer.rules
        self._elements = elements
        self._body = get_body_style(layer, max(body_size, _measure_prose_size(elements)))
        self._page_size = compute_median_size(layer.spans)
        self._bookmarks = bookmarks

    def detect_heading(self, index: int) -> Heading | None:
        """Return the element at `index` as a heading, or None if it is not one."""
        paragraph = self._elements[index]
        if not isinstance(paragraph, Span):
            return None
        text = paragraph.text
        if len(text) > MAX_LENGTH or not _WORDS.search(text):
            return None
        key, rank = normalize_title(text), get_numbering_rank(text)
        unnumbered = key.lstrip("0123456789")
        level = next((level for level, title in self._bookmarks if title in (key, unnumbered)), 0)
        heading = Heading(text, paragraph.size, level, rank)
        if level:
            return heading
        previous = self._elements[index - 1] if index else None
        following = self._elements[index + 1] if index + 1 < len(self._elements) else None
        if self._is_running_header(paragraph, previous, following):
            return None
        if UNNUMBERED_SECTION.fullmatch(key) and text[-1].isalpha() and not text.islower():
            return heading
        if not _has_heading_text(paragraph, self._body) or self._is_caption_text(paragraph, index):
            return None
        if not (index or rank) and _is_above_larger_title(paragraph, following):
            return None
        is_heading = (
            _is_prominent(paragraph, rank, self._body)
            or _is_set_apart(paragraph, previous, following, self._body)
            or self._is_table_title(paragraph, index)
        )
        return heading if is_heading else None

    def is_kicker(self, index: int) -> bool:
        """Return whether the element at `index` is a short label on top of the next element.

        Above a heading, such as a topic or an issuer's name, it starts that heading's section.
        """
        label, title = self._elements[index], self._elements[index + 1]
        if not isinstance(label, Span) or len(label.text) > MAX_PLAIN_LENGTH:
            return False
        previous = self._elements[index - 1] if index else None
        # The previous element may be at the bottom of another column.
        gap_above = label.top - previous.bottom if previous and previous.y < label.y else math.inf
        gap_below = title.top - label.bottom
        return (
            -0.5 * label.size < gap_below < label.size
            and label.measure_alignment_offset(title) < label.size
            and not (has_sentence_end(label.text) or label.text[0].islower() or label.monospaced)
            and not (LIST_MARKER.match(label.text) or is_caption_or_note(label.text))
            and gap_above > label.size + gap_below
        )

    def is_statement_title(self, index: int) -> bool:
        """Return whether the heading at `index` starts a page that is a table in a small font.

        Such a title, as of a balance sheet, may be smaller than unrelated headings before it.
        """
        title = self._elements[index]
        return (
            index < 4
            and isinstance(title, Span)
            and all(isinstance(e, Span) and len(e.text) < 60 for e in self._elements[:index])
            and self._is_table_title(title, index)
        )

    def _is_table_title(self, paragraph: Span, index: int) -> bool:
        """Return whether `paragraph`, which is at `index`, is emphasized and just above a table."""
        following = self._elements[index + 1 : index + 4]
        table = next((element for element in following if not _is_remark(element)), None)
        return (
            isinstance(table, Table)
            and (paragraph.bold or paragraph.text.isupper())
            and paragraph.size > 0.95 * self._page_size
            and 0 < table.top - paragraph.bottom < 6 * paragraph.size
        )

    def _is_caption_text(self, paragraph: Span, index: int) -> bool:
        """Return whether `paragraph`, which is at `index`, continues a nearby caption."""
        return any(
            isinstance(other, Span)
            and other is not paragraph
            and _continues_caption(paragraph, other)
            for other in self._elements[max(index - 2, 0) : index + 2]
        )

    def _is_running_header(self, line: Span, previous: Box | None, following: Box | None) -> bool:
        """Return whether `line` is isolated in a margin, even if no other page repeats it."""
        # The title of a slide is as near to the edge.
        max_scale = 1.5 if self._frame.height > self._frame.width else 1.1
        if line.size > max_scale * self._body.size or line.height > 1.5 * line.size:
            return False
        margin = MARGIN * self._frame.height
        if line.y > self._frame.bottom - margin:
            return previous is not None and line.top - previous.bottom > 1.5 * line.size
        if following is None or line.y > self._frame.top + margin:
            return False
        has_rule_below = any(
            line.bottom < rule.y < following.top and rule.width > 0.7 * self._frame.width
            for rule in self._rules
        )
        is_small = line.size < 1.25 * self._body.size
        return has_rule_below or (is_small and following.top - line.bottom > 2 * line.size)


def _continues_caption(paragraph: Span, caption: Span) -> bool:
    if caption.top > paragraph.bottom or not CAPTION.match(caption.text):
        return False
    if not is_caption_label(caption.text):
        return caption.bold == paragraph.bold and caption.intersects(paragraph, caption.size / 2)
    is_beside = caption.bottom > paragraph.top
    return caption.intersects(paragraph, (2 if is_beside else 0.8) * caption.size)


def _is_above_larger_title(line: Span, title: Box | None) -> bool:
    """Return whether `line` is a topic or series name above the actual `title` of a page."""
    return (
        isinstance(title, Span)
        and title.size > 1.4 * line.size
        and 0 < title.top - line.bottom < title.size
        and line.height < 1.5 * line.size
        and bool(_WORDS.search(title.text))
    )


def _is_remark(element: Box) -> bool:
    return isinstance(element, Span) and bool(_REMARK.fullmatch(element.text))


def _has_heading_text(paragraph: Span, body: BodyStyle) -> bool:
    text = paragraph.text
    if text[0].islower() or BULLET.match(text) or paragraph.height > 4.5 * paragraph.size:
        return False
    if text[-1] in ",;。，；、" or _NON_HEADING.search(text):
        return False
    is_lead_in = text[-1] == ":" and text.count(" ") > 7
    if is_lead_in or is_caption_or_note(text) or _is_remark(paragraph):
        return False
    if text[-1] != "." or (paragraph.bold and _TRAILING_ABBREVIATION.search(text)):
        return True
    # Some books end their headings with a full stop.
    return (
        paragraph.bold
        and paragraph.height < 1.5 * paragraph.size
        and (paragraph.size > 1.2 * body.size or bool(get_numbering_rank(text)))
        and not (re.match(r"\d+\. ", text) or is_chinese(text))
    )


def _is_prominent(paragraph: Span, rank: int, body: BodyStyle) -> bool:
    """Return whether the size, the weight or the number of `paragraph` makes it a heading."""
    text, scale = paragraph.text, paragraph.size / body.size
    line_count = paragraph.height / paragraph.size
    if scale > 1.05 * SIZE_TOLERANCE:
        return True
    if scale < 1 / SIZE_TOLERANCE or paragraph.monospaced:
        return False
    if text.isupper() and paragraph.bold:
        return True
    if line_count > 2.9:
        return False
    if paragraph.bold:
        return len(text) < MAX_BOLD_LENGTH or (bool(rank) and not text[0].isdigit())
    # "1. Apples" is more often a list item.
    is_numbered = rank and not re.match(r"\d+(?:\.\D| [A-Z].{30})", text)
    return (
        bool(is_numbered)
        and paragraph.width < 28 * paragraph.size
        and line_count < 1.6
        and "，" not in text
    )


def _is_set_apart(
    paragraph: Span, previous: Box | None, following: Box | None, body: BodyStyle
) -> bool:
    """Return whether `paragraph` is a short, distinct line with space above it and prose below."""
    text, em = paragraph.text, paragraph.size
    if not isinstance(following, Span) or paragraph.monospaced or following.monospaced:
        return False
    if text[-1] in ":：" or "_" in text or ("," in text and not paragraph.italic):
        return False
    is_distinct = (
        paragraph.color != body.color
        or paragraph.italic != body.italic
        or paragraph.bold
        or em > 1.04 * body.size
        or text.isupper()
    )
    is_upper_case_line = text.isupper() and paragraph.height < 3 * em
    if em < 0.85 * body.size or not (
        is_upper_case_line or (len(text) < MAX_PLAIN_LENGTH and paragraph.height < 1.5 * em)
    ):
        return False
    # The sentence that introduces a table or a list is often short.
    min_following_length = 30 if is_distinct and following.text.endswith(":") else 60
    gap_below = following.top - paragraph.bottom
    # The previous element may be at the bottom of another column.
    gap_above = paragraph.top - previous.bottom if previous and previous.y < paragraph.y else 9 * em
    return (
        (is_distinct or (_is_title_case(text) and not LIST_MARKER.match(text)))
        and 0 <= gap_below < 2.5 * em
        and gap_above > max(0.6 * em, 0.8 * gap_below)
        and paragraph.measure_alignment_offset(following) < 2 * em
        and len(following.text) > max(min_following_length, 1.5 * len(text))
        and not (following.text[0].islower() or following.bold or following.size > 1.2 * em)
    )


def _is_title_case(text: str) -> bool:
    words = [word for word in text.split() if not _MINOR_WORD.fullmatch(word)]
    return all(word[0].isupper() for word in words)
