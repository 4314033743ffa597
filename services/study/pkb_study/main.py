import threading
from functools import partial

from pkb.common.database.engine import Database
from pkb.common.jobs.runner import JobHandler, JobRunner
from pkb.common.rpc.client import Peers
from pkb.common.rpc.server import Server
from pkb.common.settings import Settings
from pkb.retrieval.v1.retrieval_pb2_grpc import RetrievalServiceStub
from pkb.study.v1.books_pb2_grpc import add_BookServiceServicer_to_server
from pkb.study.v1.cards_pb2_grpc import add_CardServiceServicer_to_server
from pkb.study.v1.dictionary_pb2_grpc import add_DictionaryServiceServicer_to_server
from pkb.study.v1.export_pb2_grpc import add_ExportServiceServicer_to_server
from pkb.study.v1.study_pb2_grpc import add_StudyServiceServicer_to_server
from pkb.study.v1.vocabulary_pb2_grpc import add_VocabularyServiceServicer_to_server
from pkb.study.v1.word_lists_pb2_grpc import add_WordListServiceServicer_to_server
from pkb_study.books import book_store, preparation, reanalysis
from pkb_study.cards import locating
from pkb_study.dictionaries import dictionary_store
from pkb_study.servicers.books import BookServicer
from pkb_study.servicers.cards import CardServicer
from pkb_study.servicers.dictionary import DictionaryServicer
from pkb_study.servicers.export import ExportServicer
from pkb_study.servicers.study import StudyServicer
from pkb_study.servicers.vocabulary import VocabularyServicer
from pkb_study.servicers.word_lists import WordListServicer
from pkb_study.sources.file_references import FileReferences
from pkb_study.sources.ingest_client import IngestClient
from pkb_study.tables import jobs
from pkb_study.vocabulary import term_store
from pkb_study.vocabulary.trash import Trash


def serve(settings: Settings, stopping: threading.Event) -> None:
    database = Database(settings, "study")
    peers = Peers.from_settings(settings)
    ingest = IngestClient(peers)
    retrieval = RetrievalServiceStub(peers.open_channel("retrieval"))
    trash = Trash()
    file_references = FileReferences(database, ingest, trash)
    handlers: dict[str, JobHandler] = {
        book_store.PASTE_JOB_KIND: partial(preparation.prepare_pasted_chapter, database),
        book_store.FILE_JOB_KIND: partial(preparation.prepare_file_book, database, ingest),
        reanalysis.JOB_KIND: partial(reanalysis.reanalyze_chapter, database),
        reanalysis.QUOTATIONS_JOB_KIND: partial(reanalysis.match_quotations, database, ingest),
        locating.JOB_KIND: partial(locating.follow_new_version, database, ingest),
        dictionary_store.CLEANUP_JOB_KIND: partial(
            dictionary_store.delete_discarded_entries, database
        ),
    }
    runner = JobRunner(database, jobs, handlers, settings)
    server = Server("study", settings)
    add_StudyServiceServicer_to_server(
        StudyServicer(database, file_references, trash, runner), server.grpc
    )
    add_BookServiceServicer_to_server(BookServicer(database, file_references, runner), server.grpc)
    add_VocabularyServiceServicer_to_server(
        VocabularyServicer(database, file_references, trash, retrieval, ingest), server.grpc
    )
    add_WordListServiceServicer_to_server(WordListServicer(database), server.grpc)
    add_CardServiceServicer_to_server(CardServicer(database, file_references, ingest), server.grpc)
    add_DictionaryServiceServicer_to_server(DictionaryServicer(database), server.grpc)
    add_ExportServiceServicer_to_server(ExportServicer(database), server.grpc)
    with database.write() as db:
        dictionary_store.discard_unfinished(db)
        term_store.update_outdated_keys(db)
    with runner, server:
        server.set_ready()
        stopping.wait()
