"""`card_export` is imported lazily, so that genanki loads only when used."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from pkb.common.database.engine import Database
from pkb.study.v1 import cards_pb2 as pb
from pkb.study.v1.cards_pb2_grpc import CardServiceServicer
from pkb.study.v1.study_pb2 import ByteChunk, Ref
from pkb_study import erasure
from pkb_study.cards import card_store, cloze, locating
from pkb_study.cards.card_queries import CardQueries
from pkb_study.review.days import Calendar
from pkb_study.servicers.streaming import split_into_chunks
from pkb_study.sources.file_references import FileReferences
from pkb_study.sources.ingest_client import IngestClient
from pkb_study.tables import Row


@dataclass
class CardServicer(CardServiceServicer):
    database: Database
    file_references: FileReferences
    ingest: IngestClient

    def CreateCard(self, request: pb.CreateCardRequest, context: ServicerContext) -> pb.PassageCard:
        file = Ref(owner_id=request.owner_id, id=request.file_id)
        file.id = self.ingest.resolve_file(file).id
        location = locating.locate_selection(self.ingest, file, request)
        if request.page:
            cloze.adopt_quote(request, location.anchor.quote)
        with self.file_references.begin_write(file) as (db, current):
            row = card_store.create_card(db, request, current, location)
        card = card_store.build_card_message(row)
        card.source.path = current.path
        return card

    def GetCard(self, request: pb.CardRef, context: ServicerContext) -> pb.PassageCard:
        with self.database.read() as db:
            row = card_store.get_card(db, request)
        if row.document_id:
            locating.update_location(self.database, self.ingest, row)
            with self.database.read() as db:
                row = card_store.get_card(db, request)
        return self._build_message(row)

    def EditCard(self, request: pb.EditCardRequest, context: ServicerContext) -> pb.PassageCard:
        with self.database.write() as db:
            row = card_store.edit_card(db, request)
        return self._build_message(row)

    def DeleteCard(self, request: pb.CardRef, context: ServicerContext) -> Empty:
        with erasure.begin_secure_delete(self.database) as db:
            card_store.delete_card(db, request)
        return Empty()

    def ListCards(self, request: pb.ListCardsRequest, context: ServicerContext) -> pb.PassageCards:
        return self._create_queries().list_cards(request.filter, request.offset, request.limit)

    def ListScopes(self, request: pb.ListScopesRequest, context: ServicerContext) -> pb.CardScopes:
        calendar = Calendar.from_zone_name(request.time_zone, time.time())
        return pb.CardScopes(items=self._create_queries().list_scopes(request.learner, calendar))

    def ExportCsv(self, request: pb.CardFilter, context: ServicerContext) -> Iterator[ByteChunk]:
        from pkb_study.cards import card_export

        cards = self._create_queries().list_cards(request).items
        return split_into_chunks(card_export.export_csv(reversed(cards)))

    def ExportAnki(self, request: pb.CardFilter, context: ServicerContext) -> Iterator[ByteChunk]:
        from pkb_study.cards import card_export

        cards = self._create_queries().list_cards(request).items
        return split_into_chunks(card_export.export_anki(reversed(cards)))

    def _create_queries(self) -> CardQueries:
        return CardQueries(self.database, self.ingest)

    def _build_message(self, row: Row) -> pb.PassageCard:
        card = card_store.build_card_message(row)
        self._create_queries().add_paths([card])
        return card
