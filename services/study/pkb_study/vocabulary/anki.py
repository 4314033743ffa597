"""Exports terms as an Anki package."""

import contextlib
import html
import io
import itertools
import sqlite3
import time
import zipfile
from collections.abc import Iterable

import genanki

from pkb_study.tables import Row
from pkb_study.vocabulary import term_store

# Constant ids make Anki update the existing deck and note type on a repeated import.
_DECK_ID, _MODEL_ID = 1_764_092_301, 1_764_092_302

# Anki separates fields with U+001F, and interprets `{{c1::...}}` and `[sound:...]` within them.
_FIELD_ESCAPES = str.maketrans(
    {"\x1f": " ", "\n": "<br>"} | {character: f"&#{ord(character)};" for character in "{}:["}
)

_MODEL = genanki.Model(
    _MODEL_ID,
    "personal-kb word",
    fields=[{"name": name} for name in ("Word", "Sentence", "Meaning")],
    templates=[
        {
            "name": "Recognise",
            "qfmt": "<h1>{{Word}}</h1><p>{{Sentence}}</p>",
            "afmt": '{{FrontSide}}<hr id="answer"><p>{{Meaning}}</p>',
        }
    ],
    css=".card { font: 20px/1.5 Georgia, serif; text-align: center; }",
)


def build_deck(cards: Iterable[tuple[Row, str]]) -> bytes:
    """Return an .apkg file. Each item of `cards` is a term's row and the card's back text."""
    deck = genanki.Deck(_DECK_ID, "personal-kb")
    for row, meaning in cards:
        sentence = term_store.split_around_term(row.family, row.sentence or "")
        highlighted = f"<b>{escape_field(sentence.term)}</b>" if sentence.term else ""
        fields = [
            escape_field(row.text),
            escape_field(sentence.before) + highlighted + escape_field(sentence.after),
            escape_field(meaning),
        ]
        deck.add_note(genanki.Note(_MODEL, fields, tags=[row.status], guid=row.id))
    return write_package(deck)


def write_package(deck: genanki.Deck) -> bytes:
    # `write_to_file` would leave a copy of every word in the system's temporary directory.
    with contextlib.closing(sqlite3.connect(":memory:")) as collection:
        now = time.time()
        genanki.Package(deck).write_to_db(
            collection.cursor(), now, itertools.count(int(now * 1000))
        )
        collection.commit()
        package = io.BytesIO()
        with zipfile.ZipFile(package, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("collection.anki2", collection.serialize())
            archive.writestr("media", "{}")
    return package.getvalue()


def escape_field(text: str) -> str:
    return html.escape(text).translate(_FIELD_ESCAPES)
