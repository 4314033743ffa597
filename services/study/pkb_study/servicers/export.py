from collections.abc import Iterator
from dataclasses import dataclass

from grpc import ServicerContext

from pkb.common.database.engine import Database
from pkb.study.v1.export_pb2 import ExportChunk, ExportUserRequest
from pkb.study.v1.export_pb2_grpc import ExportServiceServicer
from pkb_study import export
from pkb_study.servicers.streaming import split_into_chunks


@dataclass
class ExportServicer(ExportServiceServicer):
    database: Database

    def ExportUser(
        self, request: ExportUserRequest, context: ServicerContext
    ) -> Iterator[ExportChunk]:
        for path, data in export.iter_files(
            self.database, request.owner_id, request.collection_ids
        ):
            yield ExportChunk(path=path)
            yield from (ExportChunk(data=chunk.data) for chunk in split_into_chunks(data))
