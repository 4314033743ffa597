"""Client for the task API of MinerU 4.1 and later, which converts one file into "middle JSON"."""

import re
import time
from contextlib import suppress
from typing import Any

import httpx

from pkb.errors import PkbError, Reason
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.remote.mineru.result import Node, read_pages

TIMEOUT = httpx.Timeout(120, connect=5)
_SUPPORTED_VERSION = re.compile(r"4\.[1-9]")
_VERSION = re.compile(r"[\w.+-]{1,32}")
_UNFINISHED_STATUSES = ("waiting-file", "pending", "running")
# The codes of a file's error whose cause is the server, and not the file.
_TRANSIENT_ERROR_CODES = ("engine_dead", "worker_restarted", "upload_expired")


class TaskClient:
    """Builds every URL from the setting, so that a response cannot send a file elsewhere."""

    def __init__(self, http: httpx.Client, source: Source) -> None:
        self._http, self._filename = http, source.filename
        self._url = str(source.options.mineru_url).rstrip("/")

    def submit_task(self, content: bytes, extension: str) -> str:
        """Return the id of the new task. The real filename is not sent to the server."""
        self._verify_version()
        manifest = {"files": [{"file_name": f"document.{extension}", "bytes": len(content)}]}
        task = self._send_request("POST", "v1/tasks", json=manifest).json()
        [file] = task["files"]
        path = f"v1/tasks/{task['task_id']}/uploads/{file['file_id']}"
        self._send_request("PUT", path, content=content, headers=file["upload"]["headers"])
        return str(task["task_id"])

    def is_usable(self, task_id: str) -> bool:
        """Return whether the task succeeded or is running. A server restart discards its tasks."""
        response = self._send_request("GET", f"v1/tasks/{task_id}", 404)
        usable_statuses = (*_UNFINISHED_STATUSES, "completed")
        return response.is_success and response.json()["status"] in usable_statuses

    def poll_pages(self, task_id: str, timeout: float) -> list[Node] | None:
        """Return the task's pages, or None if it is still running after `timeout` seconds."""
        deadline, poll_interval = time.monotonic() + timeout, 0.05
        while True:
            [file] = self._send_request("GET", f"v1/tasks/{task_id}").json()["files"]
            if file["status"] not in _UNFINISHED_STATUSES:
                break
            if time.monotonic() > deadline:
                return None
            time.sleep(poll_interval := min(1, 2 * poll_interval))
        if file["status"] == "completed":
            response = self._send_request("GET", f"v1/files/{file['file_id']}/content")
            return read_pages(response.content)
        # The error's message comes from an exception, and may contain the server's paths.
        if "error" not in file or file["error"]["code"] in _TRANSIENT_ERROR_CODES:
            raise PkbError(
                Reason.UNAVAILABLE,
                "mineru_task_aborted",
                t"{self._filename} was not read: the MinerU server stopped "
                t"before it had finished. Retry later, or tell the operator.",
            )
        raise PkbError(
            Reason.UNREADABLE,
            "mineru_parse_failed",
            t"MinerU could not read {self._filename}. The file may be corrupt; "
            t"if not, MinerU's log has the cause.",
        )

    def cancel_task(self, task_id: str) -> None:
        with suppress(httpx.HTTPError):
            self._http.post(f"{self._url}/v1/tasks/{task_id}/cancel")

    def _verify_version(self) -> None:
        response = self._send_request("GET", "v1/health", 404)
        if response.status_code == 404:  # MinerU 3 has no "v1" prefix.
            response = self._send_request("GET", "health")
        version = response.json()["version"]
        if not _VERSION.fullmatch(version):
            raise ValueError("The health response's `version` is not a version number.")
        if not _SUPPORTED_VERSION.match(version):
            raise PkbError(
                Reason.UNAVAILABLE,
                "mineru_version_unsupported",
                t"{self._filename} was not read: the MinerU server has version {version}, "
                t"and 4.1 or a later 4.x is required. Tell the operator.",
            )

    def _send_request(
        self, method: str, path: str, *allowed_statuses: int, **request: Any
    ) -> httpx.Response:
        try:
            response = self._http.request(method, f"{self._url}/{path}", **request)
        except httpx.HTTPError:
            raise PkbError(
                Reason.UNAVAILABLE,
                "mineru_unreachable",
                t"{self._filename} was not read: the MinerU server is unreachable. "
                t"Retry later, or tell the operator.",
            ) from None
        if response.status_code == 413:
            raise PkbError(
                Reason.TOO_LARGE,
                "mineru_file_too_large",
                t"{self._filename} is too large for the MinerU server. Split it.",
            )
        if not response.is_success and response.status_code not in allowed_statuses:
            raise PkbError(
                Reason.UNAVAILABLE,
                "mineru_http_error",
                t"{self._filename} was not read: the MinerU server responded with "
                t"status {response.status_code}. Retry later, or tell the operator.",
            )
        return response
