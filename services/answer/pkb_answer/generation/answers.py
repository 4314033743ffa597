"""Streams a generated answer, and checks each sentence before it is final."""

import contextlib
import time
from collections.abc import AsyncGenerator, Iterable, Sequence

from pkb.answer.v1 import answer_pb2 as pb
from pkb.common.chat import ChatError, ChatMessage
from pkb.common.chat.client import ChatClient
from pkb.common.settings import Settings
from pkb.retrieval.v1.retrieval_pb2 import Result, RetrieveResponse
from pkb_answer.backends import Backends
from pkb_answer.generation import prompt
from pkb_answer.generation.completion_parser import CompletionParser, Draft
from pkb_answer.generation.context import select_context
from pkb_answer.support.checker import SupportChecker

# This limit stops a model that repeats itself forever.
MAX_ANSWER_CHARACTERS = 8000
_HISTORY_SHARE_OF_CONTEXT = 0.25


class AnswerGenerator:
    def __init__(self, settings: Settings, backends: Backends) -> None:
        self._backends = backends
        self._chat = ChatClient(settings)
        self._context_tokens = settings.chat_context_tokens

    async def aclose(self) -> None:
        await self._chat.aclose()

    async def stream_answer(
        self, request: pb.AnswerRequest, sources: RetrieveResponse
    ) -> AsyncGenerator[pb.AnswerEvent]:
        """Yield the events that follow `sources`. Raise `ChatError` if the model fails."""
        question = request.search.query
        answer = pb.Answer(
            query=question,
            status="not_found",
            mode="generated",
            degraded=sources.degraded,
            notices=sources.notices,
            results=sources.results,
        )
        history_tokens = int(self._context_tokens * _HISTORY_SHARE_OF_CONTEXT)
        history = prompt.select_history(request.history, history_tokens)
        used_tokens = prompt.count_message_tokens(prompt.build_messages(question, history, []))
        context = await select_context(
            self._backends, request.search, sources, self._context_tokens - used_tokens
        )
        if context.is_truncated:
            answer.degraded.append("context_truncated")
        if context.passages:
            messages = prompt.build_messages(question, history, context.passages)
            checker = SupportChecker(self._backends, context.passages)
            async with contextlib.aclosing(self._complete(messages, checker, answer)) as events:
                async for event in events:
                    yield event
            _add_cited_passages(answer, context.passages)
        yield pb.AnswerEvent(done=answer)

    async def _complete(
        self, messages: Sequence[ChatMessage], checker: SupportChecker, answer: pb.Answer
    ) -> AsyncGenerator[pb.AnswerEvent]:
        """Yield the deltas and sentences of the completion, and record its result in `answer`."""
        parser, sentences = CompletionParser(), list[pb.Sentence]()

        async def create_events(parts: Iterable[str | Draft]) -> AsyncGenerator[pb.AnswerEvent]:
            for part in parts:
                if isinstance(part, str):
                    yield pb.AnswerEvent(delta=part)
                else:
                    sentences.append(await checker.check_sentence(part.text, part.cited_numbers))
                    yield pb.AnswerEvent(sentence=sentences[-1])

        deadline, is_truncated = time.monotonic() + self._chat.max_duration_seconds, False
        async with contextlib.aclosing(self._chat.stream_completion(messages)) as chunks:
            async for chunk in chunks:
                async for event in create_events(parser.feed(chunk.text)):
                    yield event
                is_too_long = parser.character_count > MAX_ANSWER_CHARACTERS
                if is_truncated := chunk.is_truncated or is_too_long or time.monotonic() > deadline:
                    break
        async for event in create_events(parser.finish(is_truncated=is_truncated)):
            yield event

        # Earlier sentences turned out to be reasoning.
        sentences = sentences[len(sentences) - len(parser.drafts) :]
        if parser.has_not_found_reply and not any(s.is_supported for s in sentences):
            return
        if not sentences:
            raise ChatError("The completion has no complete sentence.")
        answer.status = "answered"
        answer.sentences.extend(sentences)
        answer.degraded.extend(checker.degraded)
        if is_truncated:
            answer.degraded.append("answer_truncated")


def _add_cited_passages(answer: pb.Answer, passages: Sequence[Result]) -> None:
    cited_ids = {c.chunk_id for sentence in answer.sentences for c in sentence.citations}
    missing_ids = cited_ids - {result.chunk_id for result in answer.results}
    for passage in passages:
        if passage.chunk_id in missing_ids:
            answer.results.append(passage)
            answer.results[-1].rank = len(answer.results)
