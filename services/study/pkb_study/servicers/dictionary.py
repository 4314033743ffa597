import io
from collections.abc import Iterator
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from pkb.common.database.engine import Database
from pkb.errors import PkbError, Reason
from pkb.study.v1 import dictionary_pb2 as pb
from pkb.study.v1.dictionary_pb2_grpc import DictionaryServiceServicer
from pkb_study.dictionaries import dictionary_store, lookup


@dataclass
class DictionaryServicer(DictionaryServiceServicer):
    database: Database

    def LookUpWord(self, request: pb.LookUpWordRequest, context: ServicerContext) -> pb.Lookup:
        with self.database.read() as db:
            return lookup.look_up_word(db, request.word)

    def ListDictionaries(self, request: Empty, context: ServicerContext) -> pb.Dictionaries:
        with self.database.read() as db:
            return pb.Dictionaries(items=dictionary_store.list_dictionaries(db))

    def ImportDictionary(
        self, request_iterator: Iterator[pb.ImportDictionaryRequest], context: ServicerContext
    ) -> pb.Dictionary:
        name, file = "", io.BytesIO()
        for part in request_iterator:
            if part.HasField("commit"):
                return dictionary_store.import_dictionary(self.database, name, file.getvalue())
            name = name or part.name
            file.write(part.data)
        raise PkbError(Reason.INVALID, "dictionary_upload_incomplete", t"The upload ended early.")

    def PreviewDictionary(
        self, request: pb.PreviewDictionaryRequest, context: ServicerContext
    ) -> pb.ImportPreview:
        return dictionary_store.preview_dictionary(request.file)

    def UndoDictionaryImport(self, request: pb.DictionaryRef, context: ServicerContext) -> Empty:
        with self.database.write() as db:
            dictionary_store.undo_import(db, request.id)
        return Empty()

    def DeleteDictionary(self, request: pb.DictionaryRef, context: ServicerContext) -> Empty:
        with self.database.write() as db:
            dictionary_store.delete_dictionary(db, request.id)
        return Empty()
