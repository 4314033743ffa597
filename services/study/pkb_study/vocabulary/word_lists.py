"""Imports word lists, and exports terms as CSV."""

import itertools
from collections.abc import Iterable

from pkb.common.database.engine import Database
from pkb.common.spreadsheet_cells import encode_csv, unescape_formula
from pkb.common.timestamps import format_timestamp
from pkb.errors import PkbError, Reason
from pkb.study.v1.dictionary_pb2 import ImportPreview
from pkb.study.v1.vocabulary_pb2 import ImportTermsRequest, ImportTermsResponse
from pkb_study.tables import Row
from pkb_study.text import pagination, words
from pkb_study.text.word_list_parser import PREVIEW_ROW_COUNT, Record, parse_records
from pkb_study.vocabulary import term_imports, term_store

_MAX_ROWS = 50_000
_MAX_TERM_LENGTH = 200
# The web app's status labels, in English and Chinese.
_STATUSES = {
    name: status
    for status, chinese in {"learning": "学习中", "known": "已认识", "ignored": "已忽略"}.items()
    for name in (status, chinese)
}


def export_csv(rows: Iterable[Row]) -> bytes:
    header = ["word", "family", "status", "meaning", "sentence", "due"]
    return encode_csv(header, map(_build_csv_row, rows))


def _build_csv_row(row: Row) -> list[str]:
    due = format_timestamp(row.due_at) if row.due_at else ""
    return [row.text, row.family, row.status, row.meaning, row.sentence or "", due]


def import_word_list(database: Database, request: ImportTermsRequest) -> ImportTermsResponse:
    rows, skipped_rows = parse_word_list(request)
    with database.write() as db:
        result = term_imports.import_terms(db, request.owner_id, [term for _, term in rows])
    result.skipped = len(skipped_rows)
    result.skipped_rows.extend(skipped_rows[:PREVIEW_ROW_COUNT])
    return result


def preview_word_list(request: ImportTermsRequest) -> ImportPreview:
    rows, skipped_rows = parse_word_list(request)
    return ImportPreview(
        rows=[
            ImportPreview.Row(
                row=number,
                word=term.text,
                meaning=term.meaning,
                sentence=term.sentence,
                status=term.status,
            )
            for number, term in rows[:PREVIEW_ROW_COUNT]
        ],
        row_count=len(rows),
        skipped=len(skipped_rows),
        skipped_rows=skipped_rows[:PREVIEW_ROW_COUNT],
    )


def parse_word_list(
    request: ImportTermsRequest,
) -> tuple[list[tuple[int, term_store.NewTerm]], list[int]]:
    """Return the valid terms with their row numbers, and the numbers of the other rows."""
    records = list(itertools.islice(parse_records(request.file), _MAX_ROWS + 1))
    if len(records) > _MAX_ROWS:
        raise PkbError(
            Reason.TOO_LARGE,
            "word_list_too_many_rows",
            t"The list has over {_MAX_ROWS:,} rows. Split it.",
        )
    rows = [(record.row, _create_term(record, request.status)) for record in records]
    valid_rows = [(number, term) for number, term in rows if term]
    if not valid_rows:
        raise PkbError(
            Reason.INVALID,
            "word_list_has_no_english",
            t"The file has no English words in its first column.",
        )
    return valid_rows, [number for number, term in rows if not term]


def _create_term(record: Record, default_status: str) -> term_store.NewTerm | None:
    text, meaning, sentence = map(unescape_formula, (record.word, record.meaning, record.sentence))
    if (
        len(text) > _MAX_TERM_LENGTH
        or len(meaning) > term_imports.MAX_MEANING_LENGTH
        or len(sentence) > pagination.MAX_SENTENCE_LENGTH
        or not term_store.is_valid_family(family := words.compute_family(text))
    ):
        return None
    status = _STATUSES.get(words.fold_text(record.status).rstrip("."), default_status)
    return term_store.NewTerm(
        pagination.collapse_whitespace(text),
        family,
        status,
        meaning,
        pagination.collapse_whitespace(sentence),
    )
