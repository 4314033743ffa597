"""Writes a zip archive incrementally, with no more than one chunk in memory."""

import time
import zipfile
from collections.abc import Sequence
from typing import IO

from pkb.common.filenames import iterate_alternative_names, sanitize_component


class _Sink:
    """An output without `seek`, for which `zipfile` writes each entry's sizes after its data."""

    def __init__(self) -> None:
        self.pending: list[bytes] = []

    def write(self, data: bytes) -> int:
        self.pending.append(data)
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass


class ZipStream:
    def __init__(self) -> None:
        self._sink = _Sink()
        self._archive = zipfile.ZipFile(self._sink, "w")
        self._entry: IO[bytes] | None = None
        # Whether each path is a directory. Letter case is folded, as on Windows and macOS.
        self._used_paths: dict[str, bool] = {}

    def start_entry(self, components: Sequence[str], size_bytes: int = 0) -> None:
        """`size_bytes` selects the 64-bit format. A path that is taken gets a number."""
        self._close_entry()
        info = zipfile.ZipInfo(self._reserve_path(components), time.localtime()[:6])
        # Some extractors reject a stored entry without a leading size. Level 0 costs no CPU time.
        info.compress_type, info.compress_level = zipfile.ZIP_DEFLATED, 0
        info.file_size = size_bytes
        self._entry = self._archive.open(info, "w")

    def write_data(self, data: bytes) -> bytes:
        """Append `data` to the current entry, and return the archive's next bytes."""
        assert self._entry
        self._entry.write(data)
        return self._drain_sink()

    def finish_archive(self) -> bytes:
        """Return the archive's last bytes."""
        self.close()
        return self._drain_sink()

    def close(self) -> None:
        self._close_entry()
        self._archive.close()

    # `ZipFile.__del__` fails if an aborted download has left an entry open.
    __del__ = close

    def _close_entry(self) -> None:
        if self._entry:
            self._entry.close()

    def _drain_sink(self) -> bytes:
        data = b"".join(self._sink.pending)
        self._sink.pending.clear()
        return data

    def _reserve_path(self, components: Sequence[str]) -> str:
        path = ""
        for index, component in enumerate(components, 1):
            is_directory = index < len(components)
            name = sanitize_component(component, for_windows=True) or "_"
            for candidate in iterate_alternative_names(name):
                key = f"{path}{candidate}".casefold()
                if key not in self._used_paths or (is_directory and self._used_paths[key]):
                    break
            self._used_paths[key] = is_directory
            path += f"{candidate}/"
        return path.removesuffix("/")
