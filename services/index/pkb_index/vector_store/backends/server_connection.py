"""Calls to a Qdrant server or cluster: timeouts, retries, failover and error translation."""

import logging
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import ResourceExhaustedResponse
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from pkb.common.hosts import is_local_destination
from pkb.errors import PkbError, Reason

log = logging.getLogger(__name__)

_CALL_TIMEOUT_SECONDS = 60
# A broken link returns no error, and a search must reach another node before its own deadline.
_FAILOVER_TIMEOUT_SECONDS = 3
_PROBE_TIMEOUT_SECONDS = 1
# Short, because a search may be waiting. Ingest keeps retrying after these.
_RETRY_DELAYS = (0.1, 0.3, 0.9)
_RETRYABLE_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
# Qdrant responds with 507 only for a configured quota. A full disk is 500 with this text.
_DISK_FULL_TEXT = b"no space left on device"

type Request[T] = Callable[[QdrantClient], T]


class MissingCollectionError(PkbError):
    def __init__(self) -> None:
        super().__init__(
            Reason.UNAVAILABLE,
            "qdrant_collection_missing",
            t"A Qdrant collection is missing. Try again.",
            retry_after=2,
        )


def create_unreachable_error() -> PkbError:
    return PkbError(
        Reason.UNAVAILABLE,
        "qdrant_unreachable",
        t"Qdrant does not respond at PERSONAL_KB_QDRANT_URL.",
        retry_after=2,
    )


class _Node(NamedTuple):
    client: QdrantClient
    short_timeout_client: QdrantClient
    probe_client: QdrantClient


class Connection:
    """Sends every request to one of `urls` until that node fails, and then to the next live one."""

    def __init__(self, urls: Sequence[str], api_key: str | None) -> None:
        def create_node(url: str) -> _Node:
            client = _create_client(url, api_key, _CALL_TIMEOUT_SECONDS)
            if len(urls) == 1:
                return _Node(client, client, client)
            return _Node(
                client,
                _create_client(url, api_key, _FAILOVER_TIMEOUT_SECONDS),
                _create_client(url, api_key, _PROBE_TIMEOUT_SECONDS),
            )

        self._nodes = list(map(create_node, urls))
        self._node_index = 0
        # The `time.monotonic()` of the last attempt that failed with a transient error.
        self.last_failure_time: float | None = None

    def call[T](self, request: Request[T], *, is_interactive: bool = False) -> T:
        """Run `request`, which must be idempotent, and retry it on transient errors.

        If `is_interactive`, the first attempt has a short timeout where there is another node.
        """
        retry_delays = [*_RETRY_DELAYS, *[0] * (len(self._nodes) - len(_RETRY_DELAYS)), 0]
        last_error: Exception | None = None
        timeout_count = 0
        for attempt, retry_delay in enumerate(retry_delays):
            node = self._nodes[node_index := self._node_index]
            try:
                response = request(
                    node.short_timeout_client if is_interactive and not attempt else node.client
                )
                if _is_applied(response):
                    return response
            except UnexpectedResponse as error:
                if error.status_code not in _RETRYABLE_STATUSES or _is_disk_full(error):
                    raise _translate_response(error) from error
                last_error = error
            except ResourceExhaustedResponse as error:
                last_error = error
            except ResponseHandlingException as error:
                last_error = error
                timeout_count += isinstance(error.source, httpx.TimeoutException)
            self._record_failure(node_index)
            if timeout_count == len(self._nodes):
                break
            time.sleep(retry_delay)
        if isinstance(last_error, UnexpectedResponse):
            raise _translate_response(last_error) from last_error
        raise create_unreachable_error() from last_error

    def _record_failure(self, node_index: int) -> None:
        self.last_failure_time = time.monotonic()
        node_count = len(self._nodes)
        # Concurrent calls that fail on the same node advance the index only once.
        if node_count == 1 or self._node_index != node_index:
            return
        # A lost node also stalls the others for seconds. Without a probe, such a timeout would
        # send the next calls back to the lost node.
        candidates = [(node_index + offset) % node_count for offset in range(1, node_count + 1)]
        next_index = next(filter(self._probe_node, candidates), candidates[0])
        if self._node_index == node_index:
            self._node_index = next_index
            fields = {"url_index": node_index, "next_url_index": next_index}
            log.warning("qdrant node failed", extra=fields)

    def _probe_node(self, node_index: int) -> bool:
        try:
            self._nodes[node_index].probe_client.info()
        except ResponseHandlingException, UnexpectedResponse:
            return False
        return True

    def list_node_ids(self) -> list[int]:
        """Return the cluster's peer ids, or an empty list if it is not in distributed mode."""
        return sorted(map(int, getattr(self.call(QdrantClient.cluster_status), "peers", ())))


def _create_client(url: str, api_key: str | None, timeout_seconds: int) -> QdrantClient:
    # Clusters often set a proxy for the whole shell, and the API key must not be sent to it.
    is_local = is_local_destination(urlsplit(url).hostname or "")
    with warnings.catch_warnings():
        if is_local:
            warnings.filterwarnings("ignore", "Api key is used with an insecure connection")
        return QdrantClient(
            url,
            port=None,
            api_key=api_key,
            timeout=timeout_seconds,
            check_compatibility=False,
            # Otherwise the client scans every point that it sends for text to embed.
            cloud_inference=True,
            trust_env=not is_local,
        )


def _is_applied(response: Any) -> bool:
    """Return False for a write that timed out on the server, which still responds with 200."""
    completed = models.UpdateStatus.COMPLETED
    return not isinstance(response, models.UpdateResult) or response.status == completed


def _is_disk_full(error: UnexpectedResponse) -> bool:
    return error.status_code == 507 or _DISK_FULL_TEXT in error.content.lower()


def _translate_response(error: UnexpectedResponse) -> PkbError:
    if error.status_code == 404:
        return MissingCollectionError()
    if error.status_code in (401, 403):
        return PkbError(
            Reason.UNAVAILABLE,
            "qdrant_api_key_rejected",
            t"Qdrant rejects PERSONAL_KB_QDRANT_API_KEY.",
        )
    if _is_disk_full(error):
        return PkbError(
            Reason.DISK_FULL,
            "qdrant_disk_full",
            t"Qdrant's disk is full. Tell the server's operator.",
        )
    # Qdrant receives no document text, so its responses are safe to log.
    response_text = error.content[:300].decode(errors="replace")
    log.warning(
        "qdrant request rejected", extra={"status": error.status_code, "response": response_text}
    )
    is_transient = error.status_code in _RETRYABLE_STATUSES
    return PkbError(
        Reason.UNAVAILABLE if is_transient else Reason.INTERNAL,
        "qdrant_request_rejected",
        t"Qdrant rejected a request with status {error.status_code}. See the server's log.",
        retry_after=2 if is_transient else 0,
    )
