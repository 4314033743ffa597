from collections.abc import Iterator
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from pkb.common.database.engine import Database
from pkb.common.jobs.runner import JobRunner
from pkb.errors import PkbError, Reason
from pkb.study.v1 import books_pb2 as pb
from pkb.study.v1.books_pb2_grpc import BookServiceServicer
from pkb.study.v1.study_pb2 import ByteChunk, Ref
from pkb_study import erasure, tables
from pkb_study.books import book_store, chapter_store, job_status, reading, summaries
from pkb_study.servicers.streaming import split_into_chunks
from pkb_study.sources.file_references import FileReferences


@dataclass
class BookServicer(BookServiceServicer):
    database: Database
    file_references: FileReferences
    runner: JobRunner

    def CreateChapter(
        self, request: pb.CreateChapterRequest, context: ServicerContext
    ) -> pb.CreationResult:
        with self.database.write() as db:
            result = book_store.create_chapter(db, request)
        self.runner.wake()
        return result

    def CreateBookFromFile(
        self, request: pb.CreateBookFromFileRequest, context: ServicerContext
    ) -> pb.CreationResult:
        with self.file_references.begin_write(request.file) as (db, file):
            if file.status != "ready":
                raise PkbError(
                    Reason.CONFLICT, "file_not_ready", t"{file.filename} is not ready to be read."
                )
            result = book_store.create_book_from_file(
                db, request.file.owner_id, file, request.collection_id
            )
        self.runner.wake()
        return result

    def ListBooks(self, request: pb.ListBooksRequest, context: ServicerContext) -> pb.Books:
        with self.database.read() as db:
            return pb.Books(items=summaries.list_books(db, request))

    def GetBook(self, request: Ref, context: ServicerContext) -> pb.Book:
        with self.database.read() as db:
            return summaries.get_book(db, request)

    def RenameBook(self, request: pb.RenameRequest, context: ServicerContext) -> Empty:
        with self.database.write() as db:
            book_store.set_title(db, tables.books, request)
        return Empty()

    def DeleteBook(self, request: Ref, context: ServicerContext) -> Empty:
        with erasure.begin_secure_delete(self.database) as db:
            book_store.delete_books(db, [tables.get_owned_row(db, tables.books, request).id])
        return Empty()

    def GetChapter(self, request: Ref, context: ServicerContext) -> pb.Chapter:
        with self.database.read() as db:
            return chapter_store.get_chapter(db, request)

    def RenameChapter(self, request: pb.RenameRequest, context: ServicerContext) -> Empty:
        with self.database.write() as db:
            book_store.set_title(db, tables.chapters, request)
        return Empty()

    def DeleteChapter(self, request: Ref, context: ServicerContext) -> Empty:
        with erasure.begin_secure_delete(self.database) as db:
            book_store.delete_chapter(db, request)
        return Empty()

    def ReadText(self, request: Ref, context: ServicerContext) -> Iterator[ByteChunk]:
        with self.database.read() as db:
            return split_into_chunks(
                chapter_store.read_original_text(
                    db, chapter_store.get_ready_chapter(db, request).id
                )
            )

    def ReadTokens(
        self, request: pb.ReadTokensRequest, context: ServicerContext
    ) -> Iterator[pb.Tokens]:
        return reading.stream_tokens(self.database, request)

    def GetPage(self, request: pb.GetPageRequest, context: ServicerContext) -> pb.Page:
        with self.database.read() as db:
            return reading.get_page(db, request)

    def SetPosition(self, request: pb.SetPositionRequest, context: ServicerContext) -> Empty:
        with self.database.write() as db:
            reading.set_position(db, request)
        return Empty()

    def FinishPage(self, request: pb.FinishPageRequest, context: ServicerContext) -> Empty:
        with self.database.write() as db:
            reading.finish_page(db, request)
        return Empty()

    def GetJob(self, request: Ref, context: ServicerContext) -> pb.Job:
        with self.database.read() as db:
            return job_status.get_job(db, request)

    def RetryJob(self, request: Ref, context: ServicerContext) -> pb.Job:
        with self.database.write() as db:
            job = job_status.retry_job(db, request)
        self.runner.wake()
        return job
