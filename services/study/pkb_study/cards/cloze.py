"""The gaps of a cloze card, which are ranges of its text in UTF-16 units."""

import itertools
from collections.abc import Sequence

from pkb.common.text.utf16 import count_utf16_units
from pkb.passage.v1.passage_pb2 import Chunk, Passage
from pkb.study.v1.cards_pb2 import CreateCardRequest, Gap, TextAnchor
from pkb_study.cards.anchoring import PassageWindow, fold_text

type GapRanges = Sequence[tuple[int, int]]


def split_at_gaps(text: str, gaps: GapRanges) -> list[str]:
    """Return the parts of `text`. Those at odd indexes are hidden."""
    data = text.encode("utf-16-le")
    boundaries = [0, *(2 * offset for gap in gaps for offset in gap), len(data)]
    return [data[start:end].decode("utf-16-le") for start, end in itertools.pairwise(boundaries)]


def are_valid_gaps(text: str, gaps: GapRanges) -> bool:
    """Return whether `gaps` are ascending ranges of `text` that each hide a visible character."""
    offsets = [0, *itertools.chain.from_iterable(gaps), count_utf16_units(text)]
    try:
        return offsets == sorted(offsets) and all(map(str.strip, split_at_gaps(text, gaps)[1::2]))
    except UnicodeDecodeError:  # A gap divides a surrogate pair.
        return False


def adopt_quote(request: CreateCardRequest, quote: str) -> None:
    """Replace `request.text` with `quote` if they have the same letters, and move its gaps.

    Unlike a page's text layer, the parsed text has correct hyphens, spaces and formulas.
    """
    gaps = [(gap.start, gap.end) for gap in request.content.gaps]
    if fold_text(quote) != fold_text(request.text) or not are_valid_gaps(request.text, gaps):
        return
    quote = quote.replace("\0", " ")
    window = PassageWindow([Passage(chunk=Chunk(content=quote))])
    parts, moved_gaps = split_at_gaps(request.text, gaps), []
    for index in range(1, len(parts), 2):
        prefix, suffix = "".join(parts[:index]), "".join(parts[index + 1 :])
        match = window.find_match(TextAnchor(quote=parts[index], prefix=prefix, suffix=suffix))
        if match is None:  # The gap hides only symbols.
            return
        _, start, end = match.spans[0]
        moved_gaps.append((count_utf16_units(quote[:start]), count_utf16_units(quote[:end])))
    if are_valid_gaps(quote, moved_gaps):
        request.text = quote
        del request.content.gaps[:]
        request.content.gaps.extend(Gap(start=start, end=end) for start, end in moved_gaps)
