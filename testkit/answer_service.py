"""Runs the answer service in this process, with its own settings, against a server's backends."""

import asyncio
import contextlib

from pkb.answer.v1.answer_pb2 import AnswerRequest
from pkb.common.settings import Settings
from pkb.retrieval.v1.retrieval_pb2 import RetrieveRequest
from pkb_answer.backends import Backends
from pkb_answer.servicer import Servicer


class LocalAnswerService:
    """Keyword arguments are settings."""

    def __init__(self, server, member, **settings):
        self._server, self._member = server, member
        self.settings = {"chat_model": "test-model", **settings}

    async def stream_events(self, question, history=(), **filters):
        search = RetrieveRequest(query=question, **filters)
        request = AnswerRequest(token=self._member.token, search=search, history=history)
        backends = Backends.from_peers(self._server.create_peers())
        async with (
            contextlib.aclosing(Servicer(Settings(**self.settings), backends)) as servicer,
            contextlib.aclosing(servicer.AnswerQuestion(request, None)) as events,
        ):
            async for event in events:
                yield event

    def list_events(self, question, **options):
        async def collect_events():
            return [event async for event in self.stream_events(question, **options)]

        return asyncio.run(collect_events())

    def answer_question(self, question, **options):
        return self.list_events(question, **options)[-1].done
