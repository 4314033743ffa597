"""The parent's handle on one parser process."""

import contextlib
import socket
import tempfile
import time
from enum import Enum, auto
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from pkb.common import filesystem
from pkb.common.settings import Settings
from pkb.common.subprocesses import start_subprocess
from pkb_ingest.catalog.files import FileRow
from pkb_ingest.pipeline.environment import HTTP_CLIENT_PATTERNS, build_environment


class Affinity(Enum):
    """How a process stays bound to its file between two calls."""

    NONE = auto()
    # Another file may take the process, because the parser resumes cheaply.
    PREFERRED = auto()
    # No other file may take the process, because the parser would restart from the top.
    PINNED = auto()


class ParserProcess:
    def __init__(self, settings: Settings, niceness: int) -> None:
        # One directory for each process, so that a killed process's work files can be removed.
        parent_directory = filesystem.ensure_temp_directory(settings.temp_directory / "ingest")
        self._temp_directory = Path(tempfile.mkdtemp(dir=parent_directory))
        self._may_have_children = bool(settings.libreoffice_bin) and not niceness
        uses_http = settings.mineru_url or settings.vision_enabled
        extra_patterns = HTTP_CLIENT_PATTERNS if uses_http else ()
        parent_socket, child_socket = socket.socketpair()
        with parent_socket, child_socket:
            self._process = start_subprocess(
                "pkb_ingest.pipeline.parser_worker",
                *map(str, (child_socket.fileno(), niceness)),
                pass_fds=[child_socket.fileno()],
                env=build_environment(self._temp_directory, extra_patterns),
                cwd="/",  # The server's working directory may contain `.env`.
            )
            self.connection = Connection(parent_socket.detach())
        # The file of the current or the most recent call.
        self.file: FileRow | None = None
        self.affinity = Affinity.NONE
        self.is_busy = False
        self.last_used_time = time.monotonic()
        # When the current file was last admitted. The calls of a PINNED process need no admission.
        self.admission_time = 0.0
        self.reserved_bytes = 0
        # The memory in use when the process was killed to enforce a limit, or 0.
        self.bytes_at_eviction = 0

    @property
    def is_occupied(self) -> bool:
        return self.is_busy or self.affinity is Affinity.PINNED

    def is_bound_to(self, file_id: str) -> bool:
        is_bound = self.is_busy or self.affinity is not Affinity.NONE
        return is_bound and self.file is not None and self.file.id == file_id

    def is_usable(self) -> bool:
        return self._process.poll() is None and self._temp_directory.is_dir()

    def measure_memory(self) -> int:
        """Return the resident bytes of the process, including LibreOffice."""
        total_bytes = 0
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            total_bytes += process.memory_info().rss
            if self._may_have_children and self.is_busy:
                for child in process.children(recursive=True):
                    total_bytes += child.memory_info().rss
        return total_bytes

    def kill(self) -> None:
        with contextlib.suppress(psutil.Error):
            if self._process.poll() is None:
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    child.kill()
        self._process.kill()
        self._process.wait()
        filesystem.remove_path(self._temp_directory)
