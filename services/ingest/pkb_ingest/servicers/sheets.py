"""The RPC handler that reads a table outside any collection."""

from grpc import ServicerContext

from pkb.common.ids import generate_id
from pkb.ingest.v1 import sheets_pb2_grpc
from pkb.ingest.v1.sheets_pb2 import ReadSheetsRequest, Sheets
from pkb_ingest.catalog.files import QUEUED, FileRow
from pkb_ingest.pipeline.parser_pool import ParserPool
from pkb_ingest.pipeline.parser_worker import read_sheets


class SheetServicer(sheets_pb2_grpc.SheetServiceServicer):
    def __init__(self, parser_pool: ParserPool) -> None:
        self._parser_pool = parser_pool

    def ReadSheets(self, request: ReadSheetsRequest, context: ServicerContext) -> Sheets:
        if not request.data:
            return Sheets()
        # The pool schedules by file, so the call gets a row that is never stored.
        file = FileRow._make(None for _ in FileRow._fields)._replace(
            id=generate_id(),
            collection_id=generate_id(),
            filename=request.filename,
            format="csv",
            size_bytes=len(request.data),
            status=QUEUED,
        )
        return Sheets.FromString(self._parser_pool.call(read_sheets, file, request.data))
