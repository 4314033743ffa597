"""The RPCs of answer.proto."""

import contextlib
import logging
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from google.protobuf.empty_pb2 import Empty

from pkb.answer.v1 import answer_pb2 as pb
from pkb.answer.v1.answer_pb2_grpc import AnswerServiceServicer
from pkb.common.chat import ChatError
from pkb.common.hosts import is_local_destination
from pkb.common.settings import Settings
from pkb_answer.backends import Backends
from pkb_answer.history import search_with_history
from pkb_answer.quoting.answers import create_quoted_answer

if TYPE_CHECKING:
    from pkb_answer.generation.answers import AnswerGenerator

logger = logging.getLogger(__name__)


class Servicer(AnswerServiceServicer):
    def __init__(self, settings: Settings, backends: Backends) -> None:
        self._settings, self._backends = settings, backends
        self._generator: AnswerGenerator | None = None
        if settings.chat_url:
            # A server without a chat model does not load an HTTP client.
            from pkb_answer.generation import answers

            self._generator = answers.AnswerGenerator(settings, backends)

    async def aclose(self) -> None:
        if self._generator:
            await self._generator.aclose()

    async def GetConfiguration(self, request: Empty, context: Any) -> pb.Configuration:
        if not self._settings.chat_url:
            return pb.Configuration()
        url = urlsplit(self._settings.chat_url)
        chat_server = pb.ChatServer(
            host=url.netloc.rpartition("@")[2],
            model=self._settings.chat_model,
            is_local=is_local_destination(url.hostname or ""),
        )
        return pb.Configuration(chat_server=chat_server)

    async def AnswerQuestion(
        self, request: pb.AnswerRequest, context: Any
    ) -> AsyncIterator[pb.AnswerEvent]:
        sources = await search_with_history(self._backends, request)
        yield pb.AnswerEvent(sources=sources)
        has_sent_sentence = False
        if self._generator:
            events = self._generator.stream_answer(request, sources)
            try:
                async with contextlib.aclosing(events):
                    async for event in events:
                        has_sent_sentence |= event.HasField("sentence")
                        yield event
                return
            except ChatError as error:
                logger.warning("chat_model_unavailable", extra={"reason": str(error)})
        answer = await create_quoted_answer(self._backends, request, sources)
        if self._generator:
            answer.degraded.append("chat_model_unavailable")
        # Quoted sentences must not appear to continue generated ones. `done` replaces those.
        for sentence in () if has_sent_sentence else answer.sentences:
            yield pb.AnswerEvent(sentence=sentence)
        yield pb.AnswerEvent(done=answer)
