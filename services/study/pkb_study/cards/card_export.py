"""Exports cards as CSV and as an Anki package."""

from collections.abc import Iterable

import genanki

from pkb.common.spreadsheet_cells import encode_csv
from pkb.study.v1.cards_pb2 import PassageCard
from pkb_study.cards import cloze
from pkb_study.cards.anchoring import fold_text
from pkb_study.vocabulary.anki import escape_field, write_package

# Constant ids make Anki update the existing deck and note types on a repeated import.
_DECK_ID, _QUESTION_MODEL_ID, _CLOZE_MODEL_ID = 1_764_092_303, 1_764_092_304, 1_764_092_305
_CSV_HEADER = ("kind", "question", "answer", "note", "quote", "file", "page", "due")
_DETAIL_FIELDS = ("Note", "Quote", "Source")
_DETAILS = "<p>{{Note}}</p><blockquote>{{Quote}}</blockquote><small>{{Source}}</small>"
_CSS = (
    ".card { font: 20px/1.5 Georgia, serif; } .cloze { font-weight: bold; }"
    " blockquote, small { opacity: 0.7; }"
)

_QUESTION_MODEL = genanki.Model(
    _QUESTION_MODEL_ID,
    "personal-kb question",
    fields=[{"name": name} for name in ("Question", "Answer", *_DETAIL_FIELDS)],
    templates=[
        {
            "name": "Question",
            "qfmt": "{{Question}}",
            "afmt": '{{FrontSide}}<hr id="answer">{{Answer}}' + _DETAILS,
        }
    ],
    css=_CSS,
)
_CLOZE_MODEL = genanki.Model(
    _CLOZE_MODEL_ID,
    "personal-kb cloze",
    fields=[{"name": name} for name in ("Text", *_DETAIL_FIELDS)],
    templates=[{"name": "Cloze", "qfmt": "{{cloze:Text}}", "afmt": "{{cloze:Text}}" + _DETAILS}],
    css=_CSS,
    model_type=genanki.Model.CLOZE,
)


def export_csv(cards: Iterable[PassageCard]) -> bytes:
    return encode_csv(_CSV_HEADER, map(_build_csv_row, cards))


def _build_csv_row(card: PassageCard) -> list[str]:
    question, answer = card.question, card.answer or (card.text if card.question else "")
    if card.kind == "cloze":
        parts = _split_text(card)
        question, answer = "[…]".join(parts[::2]), "; ".join(parts[1::2])
    # A card's own text is the quote, unless that is a chat model's wording of the file.
    quote = _get_distinct_quote(card) or card.text
    source = (card.source.path, _get_page(card))
    return [card.kind, question, answer, card.note, quote, *source, card.due_at]


def export_anki(cards: Iterable[PassageCard]) -> bytes:
    deck = genanki.Deck(_DECK_ID, "personal-kb cards")
    for card in (card for card in cards if card.due_at):
        quote = _get_distinct_quote(card)
        if card.kind == "cloze":
            parts = [escape_field(part) for part in _split_text(card)]
            parts[1::2] = ["{{c1::" + part + "}}" for part in parts[1::2]]
            model, fields = _CLOZE_MODEL, ["".join(parts)]
        else:
            quote = quote or (card.text if card.answer else "")
            model = _QUESTION_MODEL
            fields = [escape_field(card.question), escape_field(card.answer or card.text)]
        page = _get_page(card)
        source = card.source.path + (page and f", p. {page}")
        fields += map(escape_field, (card.note, quote, source))
        # Anki does not update a note whose type has changed, so each kind has its own guid.
        deck.add_note(genanki.Note(model, fields, guid=f"{card.id}-{card.kind}"))
    return write_package(deck)


def _split_text(card: PassageCard) -> list[str]:
    return cloze.split_at_gaps(card.text, [(gap.start, gap.end) for gap in card.gaps])


def _get_distinct_quote(card: PassageCard) -> str:
    """Return the file's current text, or "" if it has the words of `card.text`."""
    quote = card.source.location.anchor.quote
    return "" if fold_text(quote) == fold_text(card.text) else quote


def _get_page(card: PassageCard) -> str:
    numbers = (locator.slide or locator.page for locator in card.source.location.locators)
    return str(next(numbers, 0) or "")
