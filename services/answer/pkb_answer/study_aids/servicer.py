"""The RPCs of study_aids.proto.

The other modules are imported lazily: a server without a chat model does not load an HTTP client.
"""

import contextlib
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pkb.answer.v1 import study_aids_pb2 as pb
from pkb.answer.v1.study_aids_pb2_grpc import StudyAidServiceServicer
from pkb.common.chat import ChatError
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason
from pkb_answer.backends import Backends

if TYPE_CHECKING:
    from pkb_answer.study_aids.completions import Completer

logger = logging.getLogger(__name__)


class StudyAidServicer(StudyAidServiceServicer):
    def __init__(self, settings: Settings, backends: Backends) -> None:
        self._settings, self._backends = settings, backends
        self._completer: Completer | None = None

    async def aclose(self) -> None:
        if self._completer:
            await self._completer.aclose()

    async def DraftCards(self, request: pb.DraftCardsRequest, context: Any) -> pb.CardDrafts:
        with self._use_completer() as completer:
            from pkb_answer.study_aids.drafts import draft_cards

            context_tokens = self._settings.chat_context_tokens
            return await draft_cards(self._backends, completer, context_tokens, request)

    async def ExplainSentence(
        self, request: pb.ExplainSentenceRequest, context: Any
    ) -> pb.Explanation:
        with self._use_completer() as completer:
            from pkb_answer.study_aids.explanations import explain_sentence

            return pb.Explanation(text=await explain_sentence(completer, request))

    @contextlib.contextmanager
    def _use_completer(self) -> Iterator[Completer]:
        """A `ChatError` in the block is logged, and raised as UNAVAILABLE."""
        if not self._settings.chat_url:
            raise PkbError(
                Reason.CONFLICT,
                "chat_model_not_set",
                t"This server has no chat model. Its operator must set PERSONAL_KB_CHAT_URL.",
            )
        from pkb_answer.study_aids.completions import Completer

        self._completer = self._completer or Completer(self._settings)
        try:
            yield self._completer
        except ChatError as error:
            logger.warning("chat_model_unavailable", extra={"reason": str(error)})
            raise PkbError(
                Reason.UNAVAILABLE,
                "chat_model_failed",
                t"The chat model gave no usable reply. Try again.",
            ) from None
