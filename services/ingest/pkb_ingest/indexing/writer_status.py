"""The index writer's state, the readiness that follows from it, and the current model."""

import threading
from collections.abc import Callable
from enum import Enum

from pkb.errors import PkbError
from pkb_ingest.artifacts.vectors import EmbeddingModel


class WriterState(Enum):
    """Each value is the reason that the health check reports."""

    # The index service does not respond.
    WAITING_FOR_INDEX = "waiting for the index"
    # No index is known to match the catalog: at startup, after an error, or after a rollback.
    RECOVERING = "recovering the index"
    # The active index follows the journal.
    READY = ""


class WriterStatus:
    """`set_not_ready` receives the reason why ingest is not ready, or "" once it is ready."""

    def __init__(self, set_not_ready: Callable[[str], None]) -> None:
        self._set_not_ready = set_not_ready
        self._ready_event = threading.Event()
        self._model: EmbeddingModel | None = None
        self.state = WriterState.WAITING_FOR_INDEX

    def set_ready(self, model: EmbeddingModel) -> None:
        self.state, self._model = WriterState.READY, model
        self._ready_event.set()
        self._set_not_ready(self.state.value)

    def set_unavailable(self, state: WriterState, error: PkbError | None = None) -> None:
        self._ready_event.clear()
        self.state = state
        self._set_not_ready(f"{state.value}. {error}".removesuffix(".") if error else state.value)

    def wait_for_model(self, timeout_seconds: float) -> EmbeddingModel | None:
        """Return the index's embedding model, or None unless the state becomes READY in time."""
        return self._model if self._ready_event.wait(timeout_seconds) else None
