"""Lists and searches a learner's terms."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from pkb.study.v1.vocabulary_pb2 import (
    ExportRequest,
    ListTermsRequest,
    Terms,
    TermSummary,
)
from pkb_study.tables import Row, count_rows, terms
from pkb_study.text import words
from pkb_study.vocabulary.term_store import ENTRY_QUERY, build_term_message, select_readable_terms

_SORT_COLUMNS: dict[str, sa.ColumnElement[Any]] = {
    "newest": terms.c.created_at.desc(),
    "alphabet": terms.c.family.asc(),
    "due": terms.c.due_at.asc().nulls_last(),
}


def _build_filter(owner_id: str, status: str) -> sa.ColumnElement[bool]:
    is_owned = terms.c.owner_id == owner_id
    return is_owned & (terms.c.status == status) if status else is_owned


def list_terms_for_export(db: sa.Connection, request: ExportRequest) -> Sequence[Row]:
    query = select_readable_terms(request.collection_ids).order_by("family")
    return db.execute(query.where(_build_filter(request.owner_id, request.status))).all()


def search_terms(db: sa.Connection, request: ListTermsRequest) -> Terms:
    condition = _build_filter(request.owner_id, request.status)
    order = [_SORT_COLUMNS[request.order], terms.c.family]
    if query := request.query.strip():
        family = words.compute_family(query)
        condition &= sa.or_(
            terms.c.family == family,
            terms.c.family.contains(words.fold_text(query), autoescape=True),
            terms.c.text.icontains(query, autoescape=True),
            terms.c.meaning.icontains(query, autoescape=True),
        )
        order[:0] = [terms.c.family != words.fold_text(query), terms.c.family != family]
    page = (
        select_readable_terms(request.collection_ids)
        .where(condition)
        .order_by(*order)
        .offset(request.offset)
        .limit(request.limit)
    )
    return Terms(items=map(build_term_message, db.execute(page)), total=count_rows(db, condition))


def iter_term_summaries(
    db: sa.Connection, owner_id: str, tokens: Iterable[words.Token]
) -> Iterator[TermSummary]:
    """Yield the terms whose keys consist of the spellings and lemmas of `tokens`."""
    forms = {token.text: token.lemma for token in tokens}
    keys = {*forms, *forms.values(), *map(words.fold_text, forms)}
    columns = ENTRY_QUERY.add_columns(terms.c.status)
    candidates = columns.where(terms.c.owner_id == owner_id, terms.c.first_lemma.in_(keys))
    for row in db.execute(candidates).all():
        if keys.issuperset(row.family.split()):
            yield TermSummary(**row._asdict())
