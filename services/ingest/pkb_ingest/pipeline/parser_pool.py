"""Pools of parser processes: shared fairly, limited in time and memory, and stopped when idle."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any

from pkb.common.memory import get_memory_limit
from pkb.common.settings import MIB, Settings
from pkb.common.subprocesses import BULK_NICENESS
from pkb.errors import PkbError, Reason
from pkb_ingest.artifacts.checkpoints import CheckpointStore
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.files import FileRow
from pkb_ingest.metrics import STAGE_SECONDS
from pkb_ingest.parsers.common.source import ParserOptions, Source
from pkb_ingest.parsers.registry import FORMATS
from pkb_ingest.pipeline.parse_steps import ParseStep, run_parse_step
from pkb_ingest.pipeline.parser_memory import MemoryBudget, WaitingReservation
from pkb_ingest.pipeline.parser_process import Affinity, ParserProcess

# Idle timeouts of any process, of one that a build will need, and of the last small one. Memory is
# released as soon as a batch is parsed, and the next note still finds a warm process.
_IDLE_TIMEOUT_SECONDS, _NEEDED_TIMEOUT_SECONDS, _SPARE_TIMEOUT_SECONDS = 1, 60, 900
_MAX_SPARE_BYTES = 150 * MIB
# Most files take less time to parse than a process takes to start.
_START_DELAY_SECONDS = 0.05
# A note takes a few milliseconds, so it waits for other notes as long as a start would take.
_NOTE_START_DELAY_SECONDS = 0.5
# How long a request waits for a full pool before it may get an additional process.
_OVERFLOW_DELAY_SECONDS = 1
_POLL_INTERVAL_SECONDS = 0.1
_MAX_NOTE_BYTES = 128 << 10
# However small, a file with images may take seconds of OCR.
_NOTE_FORMATS = frozenset(spec.id for spec in FORMATS.values() if spec.family == "text")
_BACKGROUND_NICENESS = 19
# On a busy machine, a process with that niceness gets a small share of a core.
_BACKGROUND_TIMEOUT_FACTOR = 5


@dataclass(eq=False)
class Session:
    """A sequence of calls for one file."""

    file: FileRow
    # Set after an eviction. A call then waits until this much of the memory budget is free.
    reserved_bytes: int = 0
    is_closed: bool = False
    process: ParserProcess | None = None


@dataclass(eq=False)
class _Request:
    session: Session
    start_time: float = field(default_factory=time.monotonic)
    assignment: Future[ParserProcess] = field(default_factory=Future)
    reservation: WaitingReservation | None = None


class ParserPool:
    def __init__(
        self, catalog: Catalog, settings: Settings, niceness: int, budget: MemoryBudget
    ) -> None:
        self._catalog, self._settings = catalog, settings
        self._is_background = niceness == _BACKGROUND_NICENESS
        self._size, self._niceness = 1 if self._is_background else settings.workers, niceness
        self._budget, self._lock = budget, budget.lock
        self.options = ParserOptions.from_settings(settings)
        self._processes: list[ParserProcess] = []
        self._requests: list[_Request] = []
        self._last_dispatch_time = 0.0

    def call[T](self, function: Callable[..., T], file: FileRow, *arguments: Any) -> T:
        """Run `function(source, *arguments)` in a parser process, and wait for the result."""
        return self._call(Session(file), function, arguments, lambda _: Affinity.NONE)

    def submit[T](
        self,
        session: Session,
        function: Callable[..., T],
        *arguments: Any,
        get_affinity: Callable[[T], Affinity],
    ) -> Future[T]:
        """Like `call`, without waiting. The caller must call `close_session` at the end."""
        future: Future[T] = Future()

        def run_call() -> None:
            try:
                future.set_result(self._call(session, function, arguments, get_affinity))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=run_call, name="parser call", daemon=True).start()
        return future

    def close_session(self, session: Session) -> None:
        """Stop the call in progress, if any. No process works for `session` afterwards."""
        with self._lock:
            session.is_closed = True
            process = session.process
            if process and process.file is session.file and process.is_bound_to(session.file.id):
                process.kill()
            self._dispatch_requests()

    def warm_up(self) -> None:
        """Start a process while an upload is still being received."""
        with self._lock:
            if not self._processes:
                self._start_process()

    def kill_processes_for_file(self, file_id: str) -> None:
        """Kill the processes that work on `file_id` or have it open."""
        with self._lock:
            for process in self._processes:
                if process.is_bound_to(file_id):
                    process.kill()

    def stop_unbound_processes(self) -> None:
        """Stop the processes that have no call and no open file, regardless of their timeouts."""
        with self._lock:
            for process in list(self._processes):
                if not process.is_busy and process.affinity is Affinity.NONE:
                    self._remove_process(process)

    def stop_idle_processes(self, *, has_backlog: bool) -> None:
        """With `has_backlog`, queued builds are about to need the processes that are small."""
        with self._lock:
            small = [it for it in self._processes if it.measure_memory() < _MAX_SPARE_BYTES]
            for process in [it for it in self._processes if not it.is_busy]:
                is_needed = process.affinity is not Affinity.NONE or (
                    has_backlog and process in small
                )
                timeout = _NEEDED_TIMEOUT_SECONDS if is_needed else _IDLE_TIMEOUT_SECONDS
                if small == [process] and not self._is_background:
                    timeout = _SPARE_TIMEOUT_SECONDS
                if time.monotonic() - process.last_used_time > timeout:
                    self._remove_process(process)
                    small = [other for other in small if other is not process]

    def _call[T](
        self,
        session: Session,
        function: Callable[..., T],
        arguments: tuple[Any, ...],
        get_affinity: Callable[[T], Affinity],
    ) -> T:
        file = session.file
        original = self._catalog.get_original_path(file.collection_id, file.id)
        source = Source(original, file.filename, file.format, self.options)
        while True:
            process, affinity = self._acquire_process(session), Affinity.NONE
            try:
                response = self._exchange_messages(process, (function, source, arguments), file)
                if isinstance(response, PkbError):
                    raise response
                result: T = response
                affinity = get_affinity(result)
                return result
            except EOFError, OSError:
                process.kill()
                if not process.bytes_at_eviction:
                    raise PkbError(
                        Reason.UNAVAILABLE,
                        "parser_crashed",
                        t"The parser crashed on {file.filename}. The file may be damaged.",
                    ) from None
            finally:
                with self._lock:
                    process.is_busy, process.affinity = False, affinity
                    process.last_used_time = time.monotonic()
                    self._dispatch_requests()

    def _exchange_messages(self, process: ParserProcess, request: object, file: FileRow) -> Any:
        timeout = self._settings.reader_timeout_seconds
        timeout *= _BACKGROUND_TIMEOUT_FACTOR if self._is_background else 1
        elapsed_seconds = 0.0  # Not from the clock, which advances while Slurm suspends the job.
        process.connection.send(request)
        while not process.connection.poll(_POLL_INTERVAL_SECONDS):
            elapsed_seconds += _POLL_INTERVAL_SECONDS
            if elapsed_seconds > timeout:
                process.kill()
                raise _create_timeout_error(file, timeout)
            self._budget.enforce_limits()
        response = process.connection.recv()
        self._budget.enforce_limits()  # A sequence of short calls never reaches the check above.
        return response

    def _acquire_process(self, session: Session) -> ParserProcess:
        request = _Request(session)
        with self._lock:
            self._handle_eviction(session)
            self._requests.append(request)
            if session.reserved_bytes:
                request.reservation = WaitingReservation(session.reserved_bytes, request.start_time)
                self._budget.waiting_reservations.append(request.reservation)
            self._dispatch_requests()
        while not wait([request.assignment], _START_DELAY_SECONDS).done:
            with self._lock:
                if time.monotonic() - self._last_dispatch_time >= _START_DELAY_SECONDS:
                    self._dispatch_requests()
        return request.assignment.result()

    def _handle_eviction(self, session: Session) -> None:
        """If the memory budget killed the session's process, fail or reserve more for a retry."""
        process, max_bytes = session.process, self._budget.max_process_bytes
        if process and process.bytes_at_eviction and process.file is session.file:
            if process.bytes_at_eviction > max_bytes:
                raise _create_memory_error(session.file, max_bytes // MIB)
            required_bytes = max(process.bytes_at_eviction, session.reserved_bytes)
            session.reserved_bytes = min(2 * required_bytes, max_bytes)

    def _dispatch_requests(self) -> None:
        """Assign processes: first to reservations, then to the collections with the fewest."""
        self._last_dispatch_time = time.monotonic()
        for process in [it for it in self._processes if not (it.is_busy or it.is_usable())]:
            self._remove_process(process)
        counts = Counter(file.collection_id for file in self._list_active_files())

        def get_priority(request: _Request) -> tuple[bool, int]:
            return request.reservation is None, counts[request.session.file.collection_id]

        for request in sorted(self._requests, key=get_priority):
            session = request.session
            try:
                selected = self._select_process(request)
            except (OSError, PkbError) as error:
                self._remove_request(request)
                request.assignment.set_exception(error)
                continue
            if selected:
                if selected.affinity is not Affinity.PINNED:
                    selected.admission_time = time.monotonic()
                selected.is_busy, selected.file = True, session.file
                selected.reserved_bytes, session.process = session.reserved_bytes, selected
                self._remove_request(request)
                request.assignment.set_result(selected)

    def _remove_request(self, request: _Request) -> None:
        self._requests.remove(request)
        if request.reservation:
            self._budget.waiting_reservations.remove(request.reservation)

    def _list_active_files(self) -> list[FileRow]:
        return [it.file for it in self._processes if it.is_occupied and it.file]

    def _select_process(self, request: _Request) -> ParserProcess | None:
        session = request.session
        if session.is_closed:
            raise PkbError(
                Reason.UNAVAILABLE,
                "parse_cancelled",
                t"Parsing {session.file.filename} was cancelled.",
            )
        idle = [process for process in self._processes if not process.is_busy]
        previous = session.process
        if previous and not (previous in idle and previous.is_bound_to(session.file.id)):
            previous = None
        if previous and previous.affinity is Affinity.PINNED:
            return previous
        wait_seconds = time.monotonic() - request.start_time
        if not self._is_admissible(request, wait_seconds):
            return None
        if previous:
            return previous
        if unbound := [process for process in idle if process.affinity is Affinity.NONE]:
            if len(unbound) == 1:
                return unbound[0]
            # A process that has loaded OCR is large, and should reach its idle timeout.
            return min(unbound, key=ParserProcess.measure_memory)
        preemptible = [process for process in idle if not process.is_occupied]
        if preemptible and len(self._processes) >= self._size:
            candidates = [it for it in preemptible if _may_preempt(session.file, it)]
            return min(candidates, key=lambda process: process.last_used_time, default=None)
        waits_for_note = _is_note(session.file) and any(map(_is_note, self._list_active_files()))
        start_delay = _NOTE_START_DELAY_SECONDS if waits_for_note else _START_DELAY_SECONDS
        if self._processes and wait_seconds < start_delay:
            return None
        return self._start_process()

    def _is_admissible(self, request: _Request, wait_seconds: float) -> bool:
        """A full pool grows for another collection's file, and for a much smaller file."""
        file, active_files = request.session.file, self._list_active_files()
        if len(active_files) >= self._size:
            is_new_collection = all(
                other.collection_id != file.collection_id for other in active_files
            )
            # Each admission by size halves the threshold, which bounds their number.
            is_smaller = all(2 * file.size_bytes < other.size_bytes for other in active_files)
            may_overflow = is_smaller or (
                is_new_collection and len(active_files) < 2 * self._size + 2
            )
            if not may_overflow or wait_seconds < _OVERFLOW_DELAY_SECONDS:
                return False
        return self._budget.can_admit(request.session.reserved_bytes, request.start_time)

    def _start_process(self) -> ParserProcess:
        process = ParserProcess(self._settings, self._niceness)
        self._processes.append(process)
        self._budget.processes.append(process)
        return process

    def _remove_process(self, process: ParserProcess) -> None:
        self._processes.remove(process)
        self._budget.processes.remove(process)
        process.connection.close()
        process.kill()


def _is_note(file: FileRow) -> bool:
    return file.size_bytes <= _MAX_NOTE_BYTES and file.format in _NOTE_FORMATS


def _may_preempt(file: FileRow, process: ParserProcess) -> bool:
    """Whether `file` may take `process` between two steps of the file that it has open.

    That file may then have to load OCR again, so an owner's files of similar size do not alternate.
    """
    return (
        process.file is None
        or process.file.collection_id != file.collection_id
        or 2 * file.size_bytes < process.file.size_bytes
        or time.monotonic() - process.last_used_time > _OVERFLOW_DELAY_SECONDS
    )


def _create_timeout_error(file: FileRow, timeout_seconds: float) -> PkbError:
    return PkbError(
        Reason.TOO_LARGE,
        "parse_timed_out",
        t"Reading {file.filename} takes more than {timeout_seconds:g} seconds a step. "
        t"Split it into parts.",
    )


def _create_memory_error(file: FileRow, max_mib: int) -> PkbError:
    return PkbError(
        Reason.TOO_LARGE,
        "parse_memory_limit",
        t"Reading {file.filename} takes more than {max_mib:,} MiB. Split it into parts.",
    )


class ParserPools:
    """`interactive` runs what a user waits for: previews and short notes.

    `bulk` runs other builds. Refreshes have a third pool, where a paused one delays no build.
    """

    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self.options = ParserOptions.from_settings(settings)
        # The other half is for the services, the embedding model and the index.
        budget = MemoryBudget(get_memory_limit() // 2, settings.reader_memory_bytes)
        self.interactive = ParserPool(catalog, settings, 0, budget)
        self.bulk = ParserPool(catalog, settings, BULK_NICENESS, budget)
        self.background = ParserPool(catalog, settings, _BACKGROUND_NICENESS, budget)
        self._pools = (self.interactive, self.bulk, self.background)

    def parse_file(
        self, file: FileRow, checkpoints: CheckpointStore, *, is_refresh: bool = False
    ) -> Generator[Future[ParseStep] | ParseStep]:
        """Yield each step's future, then its result. The last step has a `chunk_set_id`."""
        pool = self.background if is_refresh else self.interactive if _is_note(file) else self.bulk
        session, checkpoint_count = Session(file), None
        try:
            while True:
                arguments = file.sha256, checkpoints, checkpoint_count, is_refresh
                future = pool.submit(
                    session, run_parse_step, *arguments, get_affinity=_get_affinity
                )
                with STAGE_SECONDS.labels("refresh" if is_refresh else "reading").time():
                    yield future
                step: ParseStep = future.result()
                yield step
                if step.chunk_set_id:
                    return
                checkpoint_count = step.checkpoint_count
        finally:
            pool.close_session(session)

    def kill_processes_for_file(self, file_id: str) -> None:
        for pool in self._pools:
            pool.kill_processes_for_file(file_id)

    def stop_idle_processes(self, *, has_backlog: bool) -> None:
        for pool in self._pools:
            pool.stop_idle_processes(has_backlog=has_backlog)


def _get_affinity(step: ParseStep) -> Affinity:
    if step.chunk_set_id:
        return Affinity.NONE
    return Affinity.PREFERRED if step.resumes_cheaply else Affinity.PINNED
