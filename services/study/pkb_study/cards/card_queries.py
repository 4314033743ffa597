"""Lists cards by collection, directory, document, kind and text."""

import contextlib
import functools
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.errors import PkbError
from pkb.study.v1 import cards_pb2 as pb
from pkb_study.cards import card_store
from pkb_study.review.days import Calendar
from pkb_study.sources.ingest_client import IngestClient
from pkb_study.tables import cards, count_rows


class CardQueries:
    """Serves one request. Paths are read from ingest, once for each collection, since files move.

    No method may be called within a transaction.
    """

    def __init__(self, database: Database, ingest: IngestClient) -> None:
        self._database = database
        self._list_paths = functools.cache(ingest.list_document_paths)

    def build_condition(self, card_filter: pb.CardFilter) -> sa.ColumnElement[bool]:
        condition = card_store.build_access_condition(card_filter.learner)
        for name in ("collection_id", "document_id", "kind"):
            if value := getattr(card_filter, name):
                condition &= cards.c[name] == value
        if query := card_filter.query.strip():
            columns = cards.c["text", "question", "answer", "note"]
            condition &= sa.or_(*(column.icontains(query, autoescape=True) for column in columns))
        if directory := card_filter.directory.strip("/"):
            documents = sa.select(*cards.c["collection_id", "document_id"]).distinct()
            with self._database.read() as db:
                rows = db.execute(
                    documents.where(condition, cards.c.document_id.is_not(None))
                ).all()
            condition &= cards.c.document_id.in_(
                [r.document_id for r in rows if self._get_path(*r).startswith(f"{directory}/")]
            )
        return condition

    def list_cards(
        self, card_filter: pb.CardFilter, offset: int = 0, limit: int | None = None
    ) -> pb.PassageCards:
        condition = self.build_condition(card_filter)
        query = cards.select().where(condition).order_by(cards.c.created_at.desc(), cards.c.id)
        with self._database.read() as db:
            rows = db.execute(query.offset(offset).limit(limit))
            result = pb.PassageCards(items=map(card_store.build_card_message, rows))
            result.total = count_rows(db, condition)
        self.add_paths(result.items)
        return result

    def add_paths(self, messages: Iterable[pb.PassageCard]) -> None:
        """Set each source's `path`. Cards remain usable while ingest is unavailable."""
        with contextlib.suppress(PkbError):
            for source in (card.source for card in messages if card.HasField("source")):
                source.path = self._get_path(source.collection_id, source.document_id)

    def list_scopes(self, learner: pb.Learner, calendar: Calendar) -> list[pb.CardScope]:
        columns = cards.c["collection_id", "document_id"]
        due_count = sa.func.count().filter(calendar.build_due_condition(cards))
        query = sa.select(*columns, sa.func.count(), due_count).group_by(*columns)
        query = query.where(card_store.build_access_condition(learner))
        with self._database.read() as db:
            rows = db.execute(query.where(cards.c.document_id.is_not(None))).all()
        card_counts: Counter[tuple[str, str]] = Counter()
        due_counts: Counter[tuple[str, str]] = Counter()
        for collection_id, document_id, card_count, document_due_count in map(tuple, rows):
            parents = PurePosixPath(self._get_path(collection_id, document_id)).parents
            for directory in {"", *("/".join(parent.parts) for parent in parents)}:
                card_counts[collection_id, directory] += card_count
                due_counts[collection_id, directory] += document_due_count
        return [
            pb.CardScope(
                collection_id=key[0], directory=key[1], card_count=count, due_count=due_counts[key]
            )
            for key, count in sorted(card_counts.items())
        ]

    def _get_path(self, collection_id: str, document_id: str) -> str:
        return self._list_paths(collection_id).get(document_id, "")
