import threading

from pkb.common.rpc.server import Server
from pkb.common.settings import Settings
from pkb.retrieval.v1 import retrieval_pb2, retrieval_pb2_grpc
from pkb_retrieval.servicer import Servicer


def serve(settings: Settings, stop_event: threading.Event) -> None:
    public_services = [
        service.full_name for service in retrieval_pb2.DESCRIPTOR.services_by_name.values()
    ]
    server = Server("retrieval", settings, public_services)
    retrieval_pb2_grpc.add_RetrievalServiceServicer_to_server(Servicer(settings), server.grpc)
    with server:
        server.set_ready()
        stop_event.wait()
