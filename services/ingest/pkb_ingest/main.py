import contextlib
import threading

from pkb.common.rpc.server import METRICS, Server
from pkb.common.settings import Settings
from pkb.ingest.v1.ingest_pb2_grpc import add_IngestServiceServicer_to_server
from pkb.ingest.v1.operations_pb2_grpc import add_OperationsServiceServicer_to_server
from pkb.ingest.v1.sheets_pb2_grpc import add_SheetServiceServicer_to_server
from pkb_ingest.container import IngestContainer
from pkb_ingest.metrics import TotalsCollector
from pkb_ingest.servicers.ingest import IngestServicer
from pkb_ingest.servicers.operations import OperationsServicer
from pkb_ingest.servicers.sheets import SheetServicer


def serve(settings: Settings, stop_event: threading.Event) -> None:
    server = Server("ingest", settings)
    container = IngestContainer(settings, server.set_not_ready)
    operations = OperationsServicer(container)
    METRICS.register(TotalsCollector(operations.get_totals))
    add_IngestServiceServicer_to_server(IngestServicer(container), server.grpc)
    add_OperationsServiceServicer_to_server(operations, server.grpc)
    sheets = SheetServicer(container.parser_pools.interactive)
    add_SheetServiceServicer_to_server(sheets, server.grpc)
    if settings.idle:
        server.set_ready()
    with contextlib.nullcontext() if settings.idle else container.run_background_tasks(), server:
        stop_event.wait()
