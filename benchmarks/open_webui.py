"""The baseline: Open WebUI on loopback, with our default embedding model and no outside connection.

It takes further settings from the environment.
"""

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

from pkb.common.settings import Settings
from testkit.polling import wait_until

_DISABLED_FEATURES = (
    "WEBUI_AUTH",
    "ENABLE_OLLAMA_API",
    "ENABLE_OPENAI_API",
    "ENABLE_VERSION_UPDATE_CHECK",
)
_SETTINGS = dict.fromkeys((*_DISABLED_FEATURES, "ANONYMIZED_TELEMETRY"), "false") | {
    "DO_NOT_TRACK": "true",
    "SCARF_NO_ANALYTICS": "true",
    "GLOBAL_LOG_LEVEL": "WARNING",
    "RAG_EMBEDDING_MODEL": Settings.model_fields["embedding_model"].default,
    "RAG_EMBEDDING_BATCH_SIZE": "16",  # Its default, 1, is slower.
}


class OpenWebUiCollection:
    def __init__(self, url: str) -> None:
        self._http = httpx.Client(base_url=f"{url}/api/v1", timeout=1800, trust_env=False)
        token = self._post("/auths/signin", json={"email": "", "password": ""})["token"]
        self._http.headers["Authorization"] = f"Bearer {token}"
        self._id = self._post("/knowledge/create", json={"name": "a", "description": "a"})["id"]

    def add_files(self, paths: Sequence[Path]) -> None:
        def add_file(path: Path) -> None:
            part = {"file": (path.name, path.read_bytes())}
            file = self._post("/files/?process_in_background=false", files=part)
            self._post(f"/knowledge/{self._id}/file/add", json={"file_id": file["id"]})

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(add_file, paths))

    def search(self, query: str) -> list[str]:
        request = {"collection_names": [self._id], "query": query, "k": 5}
        return self._post("/retrieval/query/collection", json=request)["documents"][0]

    def _post(self, path: str, **request: object) -> dict:
        return self._http.post(path, **request).raise_for_status().json()


class OpenWebUi:
    def __init__(self, program: Path, home: Path) -> None:
        self._program, self._home = program.absolute(), home
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._url = f"http://127.0.0.1:{self._port}"

    def start(self) -> None:
        with (self._home / "peer.log").open("ab") as log:
            self._process = subprocess.Popen(
                [self._program, "serve", "--host", "127.0.0.1", "--port", str(self._port)],
                env=os.environ | _SETTINGS | {"DATA_DIR": str(self._home)},
                cwd=self._home,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        with httpx.Client(trust_env=False, verify=False) as http:

            def is_healthy() -> bool:
                assert self._process.poll() is None, (self._home / "peer.log").read_text()[-2000:]
                with contextlib.suppress(httpx.TransportError):
                    return http.get(f"{self._url}/health").is_success
                return False

            wait_until(is_healthy, 600)

    def create_collection(self) -> OpenWebUiCollection:
        return OpenWebUiCollection(self._url)

    def list_processes(self) -> list[psutil.Process]:
        parent = psutil.Process(self._process.pid)
        return [parent, *parent.children(recursive=True)]

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
