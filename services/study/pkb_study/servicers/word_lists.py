from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from pkb.common.database.engine import Database
from pkb.study.v1 import word_lists_pb2 as pb
from pkb.study.v1.vocabulary_pb2 import ImportTermsResponse
from pkb.study.v1.word_lists_pb2_grpc import WordListServiceServicer
from pkb_study import erasure
from pkb_study.vocabulary import shared_word_lists


@dataclass
class WordListServicer(WordListServiceServicer):
    database: Database

    def CreateWordList(
        self, request: pb.CreateWordListRequest, context: ServicerContext
    ) -> pb.WordList:
        return shared_word_lists.create_word_list(self.database, request)

    def ListWordLists(
        self, request: pb.ListWordListsRequest, context: ServicerContext
    ) -> pb.WordLists:
        with self.database.read() as db:
            return pb.WordLists(items=shared_word_lists.list_word_lists(db, request.collection_id))

    def GetWordList(self, request: pb.WordListRef, context: ServicerContext) -> pb.WordList:
        return shared_word_lists.get_word_list(self.database, request)

    def DeleteWordList(self, request: pb.WordListRef, context: ServicerContext) -> Empty:
        with erasure.begin_secure_delete(self.database) as db:
            shared_word_lists.delete_word_list(db, request)
        return Empty()

    def ImportWordList(
        self, request: pb.ImportWordListRequest, context: ServicerContext
    ) -> ImportTermsResponse:
        return shared_word_lists.import_word_list(self.database, request)
