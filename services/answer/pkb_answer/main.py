import asyncio
import contextlib
import threading

from pkb.answer.v1.answer_pb2_grpc import add_AnswerServiceServicer_to_server
from pkb.answer.v1.study_aids_pb2_grpc import add_StudyAidServiceServicer_to_server
from pkb.common.rpc.aio_server import AioServer
from pkb.common.rpc.client import Peers
from pkb.common.settings import Settings
from pkb_answer.backends import Backends
from pkb_answer.servicer import Servicer
from pkb_answer.study_aids.servicer import StudyAidServicer


def serve(settings: Settings, stopping: threading.Event) -> None:
    asyncio.run(_serve(settings, stopping))


async def _serve(settings: Settings, stopping: threading.Event) -> None:
    server = AioServer("answer", settings)
    backends = Backends.from_peers(Peers.from_settings(settings))
    servicer, study_aids = Servicer(settings, backends), StudyAidServicer(settings, backends)
    add_AnswerServiceServicer_to_server(servicer, server.grpc)
    add_StudyAidServiceServicer_to_server(study_aids, server.grpc)
    async with contextlib.aclosing(servicer), contextlib.aclosing(study_aids), server:
        await asyncio.to_thread(stopping.wait)
