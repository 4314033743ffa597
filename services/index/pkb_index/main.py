"""The entry point of the index service."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from pkb.common.rpc.server import Server
from pkb.common.settings import Settings
from pkb.index.v1.index_pb2_grpc import add_IndexServiceServicer_to_server
from pkb.index.v1.scoring_pb2_grpc import add_ScoringServiceServicer_to_server
from pkb_index.inference.runtime import load_embedder, print_progress
from pkb_index.scoring_servicer import ScoringServicer
from pkb_index.servicer import Servicer


def serve(settings: Settings, stop_event: threading.Event) -> None:
    # This bounds each wait of a search for the GIL while a write holds it.
    sys.setswitchinterval(0.0005)
    server, servicer = Server("index", settings), Servicer(settings)
    add_IndexServiceServicer_to_server(servicer, server.grpc)
    add_ScoringServiceServicer_to_server(ScoringServicer(), server.grpc)

    def on_progress(message: str) -> None:
        print_progress(message)
        server.set_not_ready(message)

    with server:
        # Load in a thread, so that shutdown does not wait for a download.
        embedder_future = ThreadPoolExecutor(1).submit(load_embedder, settings, on_progress)
        while not embedder_future.done():
            if stop_event.wait(0.01):
                return
        servicer.start(embedder_future.result())
        server.set_ready()
        stop_event.wait()
