"""`anki` and `scheduler` are imported lazily, so that genanki and fsrs load only when used."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from pkb.common.database.engine import Database
from pkb.retrieval.v1.retrieval_pb2_grpc import RetrievalServiceStub
from pkb.study.v1 import vocabulary_pb2 as pb
from pkb.study.v1.dictionary_pb2 import ImportPreview
from pkb.study.v1.study_pb2 import ByteChunk, Owner, Ref
from pkb.study.v1.vocabulary_pb2_grpc import VocabularyServiceServicer
from pkb_study import erasure
from pkb_study.cards.card_queries import CardQueries
from pkb_study.dictionaries import lookup
from pkb_study.review import progress
from pkb_study.review.days import Calendar
from pkb_study.servicers.streaming import split_into_chunks
from pkb_study.sources.file_references import FileReferences
from pkb_study.sources.ingest_client import IngestClient
from pkb_study.sources.sentence_search import find_sentences
from pkb_study.tables import Row
from pkb_study.vocabulary import (
    frequency_list,
    term_edits,
    term_imports,
    term_queries,
    word_lists,
)
from pkb_study.vocabulary.trash import Trash


@dataclass
class VocabularyServicer(VocabularyServiceServicer):
    database: Database
    file_references: FileReferences
    trash: Trash
    retrieval: RetrievalServiceStub
    ingest: IngestClient

    def SaveTerm(self, request: pb.SaveTermRequest, context: ServicerContext) -> pb.Term:
        if request.HasField("in_file"):
            file = Ref(owner_id=request.owner_id, id=request.in_file.file_id)
            with self.file_references.begin_write(file) as (db, current):
                return term_edits.save_term(db, request, current)
        with self.database.write() as db:
            return term_edits.save_term(db, request)

    def EditTerm(self, request: pb.EditTermRequest, context: ServicerContext) -> pb.Term:
        with self.database.write() as db:
            return term_edits.edit_term(db, request)

    def DeleteTerm(self, request: Ref, context: ServicerContext) -> Empty:
        with erasure.begin_secure_delete(self.database) as db:
            self.trash.delete_term(db, request)
        return Empty()

    def RestoreTerm(self, request: Ref, context: ServicerContext) -> pb.Term:
        return self.file_references.restore_term(request)

    def ListTerms(self, request: pb.ListTermsRequest, context: ServicerContext) -> pb.Terms:
        with self.database.read() as db:
            return term_queries.search_terms(db, request)

    def ImportTerms(
        self, request: pb.ImportTermsRequest, context: ServicerContext
    ) -> pb.ImportTermsResponse:
        return word_lists.import_word_list(self.database, request)

    def PreviewTerms(
        self, request: pb.ImportTermsRequest, context: ServicerContext
    ) -> ImportPreview:
        return word_lists.preview_word_list(request)

    def ListImports(self, request: Owner, context: ServicerContext) -> pb.TermImports:
        with self.database.read() as db:
            return pb.TermImports(items=term_imports.list_imports(db, request.owner_id))

    def UndoImport(self, request: Ref, context: ServicerContext) -> pb.TermImport:
        with erasure.begin_secure_delete(self.database) as db:
            return term_imports.undo_import(db, request)

    def ExportCsv(self, request: pb.ExportRequest, context: ServicerContext) -> Iterator[ByteChunk]:
        return split_into_chunks(word_lists.export_csv(self._list_export_rows(request)))

    def ExportAnki(
        self, request: pb.ExportRequest, context: ServicerContext
    ) -> Iterator[ByteChunk]:
        from pkb_study.vocabulary import anki

        cards = (
            (row, row.meaning or self._summarize_meaning(row))
            for row in self._list_export_rows(request)
        )
        return split_into_chunks(anki.build_deck(cards))

    def _list_export_rows(self, request: pb.ExportRequest) -> Sequence[Row]:
        with self.database.read() as db:
            return term_queries.list_terms_for_export(db, request)

    def _summarize_meaning(self, term: Row) -> str:
        with self.database.read() as db:
            return lookup.summarize_meaning(db, term.text, term.family)

    def FindSentences(
        self, request: pb.FindSentencesRequest, context: ServicerContext
    ) -> pb.Sentences:
        return pb.Sentences(items=find_sentences(self.retrieval, request.token, request.text))

    def GetFrequencyList(self, request: Owner, context: ServicerContext) -> pb.FrequencyList:
        with self.database.read() as db:
            return frequency_list.get_frequency_list(db, request.owner_id)

    def SetKnownWordCount(
        self, request: pb.SetKnownWordCountRequest, context: ServicerContext
    ) -> pb.FrequencyList:
        with self.database.write() as db:
            frequency_list.set_known_word_count(db, request.owner_id, request.count)
            return frequency_list.get_frequency_list(db, request.owner_id)

    def ListDueCards(self, request: pb.DueCardsRequest, context: ServicerContext) -> pb.DueCards:
        from pkb_study.review import scheduler

        queries = CardQueries(self.database, self.ingest)
        condition = queries.build_condition(request.cards) if request.HasField("cards") else None
        with self.database.read() as db:
            due = scheduler.list_due_cards(
                db,
                request.owner_id,
                Calendar.from_zone_name(request.time_zone, time.time()),
                includes_terms=request.includes_terms,
                card_condition=condition,
                collection_ids=request.collection_ids,
            )
        queries.add_paths(card.passage_card for card in due.cards)
        return due

    def ReviewCard(
        self, request: pb.ReviewCardRequest, context: ServicerContext
    ) -> pb.ReviewCardResponse:
        from pkb_study.review import scheduler

        with self.database.write() as db:
            response = scheduler.review_card(
                db, request, Calendar.from_zone_name(request.time_zone, time.time())
            )
        CardQueries(self.database, self.ingest).add_paths([response.card.passage_card])
        return response

    def GetProgress(self, request: pb.DayRequest, context: ServicerContext) -> pb.Progress:
        calendar = Calendar.from_zone_name(request.time_zone, time.time())
        with self.database.read() as db:
            return progress.get_progress(db, request.owner_id, calendar)
