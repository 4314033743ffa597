"""`pkb doctor`: read-only checks for conditions that would stop a server or lose data."""

import asyncio
import contextlib
import importlib.metadata
import os
import platform
import shutil
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from packaging.requirements import Requirement
from rich.filesize import decimal

from pkb.common import filesystem
from pkb.common.certificates import load_certificate
from pkb.common.chat import ChatError, ChatMessage
from pkb.common.chat.client import ChatClient
from pkb.common.database import schema
from pkb.common.database.engine import find_wal_hazard
from pkb.common.http_client import is_local_url
from pkb.common.settings import ENV_PREFIX, GIB, Settings
from pkb.common.settings_check import describe_unknown_settings
from pkb.common.subprocesses import start_subprocess, wait_for_output
from pkb.errors import PkbError
from pkb.operations import store
from pkb.operations.restore import RESTORE_MARKER
from pkb.supervisor.lockfile import find_server
from pkb.supervisor.service_process import SERVICE_ENVIRONMENT
from pkb.supervisor.tls import list_certificate_warnings, validate_key_pair

Severity = Literal["ok", "warning", "FAULT"]
_Findings = Iterator[tuple[Severity, str]]

_MEMORY_FILESYSTEMS = ("tmpfs", "ramfs")
# Mount options of NFS and Lustre.
_LOCAL_LOCK_OPTIONS = {"nolock", "local_lock=all", "local_lock=posix", "localflock", "noflock"}
_LOW_SPACE_BYTES = 2 * GIB


@dataclass(frozen=True)
class Finding:
    check_name: str
    severity: Severity
    text: str


def run_checks(settings: Settings) -> Iterator[Finding]:
    checks: dict[str, Callable[[Settings], _Findings]] = {
        "settings": _check_setting_names,
        "root": _check_root,
        "temp root": _check_temp_root,
        "privacy": _check_permissions,
        "server": _check_server,
        "TLS": _check_certificate,
        "database": _check_database,
        "model": _check_model,
        "chat model": _check_chat_model,
        "versions": _check_versions,
    }
    for check_name, check in checks.items():
        try:
            for severity, text in check(settings):
                yield Finding(check_name, severity, text)
        except (PkbError, OSError) as error:
            yield Finding(check_name, "FAULT", str(error))


def _check_setting_names(settings: Settings) -> _Findings:
    warnings = describe_unknown_settings()
    for warning in warnings:
        yield "warning", warning
    if not warnings:
        yield "ok", f"Every {ENV_PREFIX} name is a setting."


def _check_root(settings: Settings) -> _Findings:
    root = settings.root
    # Acceptable for a trial on a laptop, but it loses data on a cluster.
    severity: Severity = "FAULT" if "SLURM_JOB_ID" in os.environ else "warning"
    yield from _check_free_space(root, "ROOT", settings)
    temp_directories = ("/tmp", "/var/tmp", os.environ.get("SLURM_TMPDIR"), settings.temp_root)
    is_temporary = any(
        root.resolve().is_relative_to(Path(p).resolve()) for p in temp_directories if p
    )
    if is_temporary or filesystem.get_filesystem_type(root) in _MEMORY_FILESYSTEMS:
        remedy = f"Set {ENV_PREFIX}ROOT to a persistent directory."
        yield severity, f"{root} is temporary storage. {remedy}"
    if _LOCAL_LOCK_OPTIONS.intersection(filesystem.get_mount_info(root)[1]):
        risk = "The root's mount keeps file locks to one host, so two servers could write it."
        yield severity, f"{risk} Have it mounted with locks, or choose another."
    if (root / RESTORE_MARKER).exists():
        yield (
            "FAULT",
            f"A restore did not finish. Run it again, or if it had, remove {RESTORE_MARKER}.",
        )


def _check_temp_root(settings: Settings) -> _Findings:
    yield from _check_free_space(settings.temp_root, "TEMP_ROOT", settings)
    if filesystem.get_filesystem_type(settings.temp_root) not in filesystem.LOCAL_FILESYSTEMS:
        yield "warning", f"The index needs a local disk. Set {ENV_PREFIX}TEMP_ROOT to one."


def _check_free_space(directory: Path, setting: str, settings: Settings) -> _Findings:
    nearest = next(path for path in (directory, *directory.parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        yield "FAULT", f"{nearest} is not a writable directory. Check {ENV_PREFIX}{setting}."
        return
    free_bytes = shutil.disk_usage(nearest).free
    state = "is" if nearest == directory else "will be created"
    filesystem_type = filesystem.get_filesystem_type(directory)
    summary = f"{directory} {state} on {filesystem_type}, with {decimal(free_bytes)} free."
    if free_bytes < settings.min_free_bytes:
        required = decimal(settings.min_free_bytes)
        yield "FAULT", f"{summary} Uploads need {required}. Free up disk space."
    elif free_bytes < _LOW_SPACE_BYTES:
        yield "warning", f"{summary} Free up disk space soon."
    else:
        yield "ok", summary


def _check_permissions(settings: Settings) -> _Findings:
    root = settings.root
    if not (root.is_dir() and any(root.iterdir())):
        return  # The server makes its root private when it starts.
    foreign, exposed = [], []
    for path in (root.resolve(), *root.rglob("*")):
        try:
            metadata = path.lstat()
        except FileNotFoundError:  # The running server removed it.
            continue
        if metadata.st_uid != os.getuid() and path.name != "lost+found":
            foreign.append(path)
        elif metadata.st_mode & 0o077 and not path.is_symlink():
            exposed.append(path)
    if foreign:
        remedy = f"Run pkb as that user, or `chown -R {os.getuid()} {root}`."
        yield "FAULT", f"Another user owns {_summarize_paths(foreign)}. {remedy}"
    if exposed:
        yield (
            "FAULT",
            f"The mode of {_summarize_paths(exposed)} grants access to other users. "
            f"Run `chmod -R go= {root}`.",
        )
    if not (foreign or exposed):
        yield "ok", "You own everything in the root, and other users have no access."


def _summarize_paths(paths: list[Path]) -> str:
    return f"{paths[0]} and {len(paths) - 1:,} more" if paths[1:] else str(paths[0])


def _check_server(settings: Settings) -> _Findings:
    run = find_server(settings.root)
    yield "ok", f"It runs on {run.host}, at {run.url}." if run else "None runs on this root."


def _check_certificate(settings: Settings) -> _Findings:
    validate_key_pair(settings)
    warnings = list_certificate_warnings(settings)
    for warning in warnings:
        yield "warning", warning
    if settings.tls_certificate and not warnings:
        certificate = load_certificate(settings.tls_certificate)
        hosts = ", ".join(certificate.hosts)
        yield "ok", f"The certificate is for {hosts}, until {certificate.expiry_time:%Y-%m-%d}."


def _check_database(settings: Settings) -> _Findings:
    file = store.get_sqlite_path(settings)
    if file and settings.sqlite_journal == "wal" and (hazard := find_wal_hazard(settings)):
        yield "FAULT", f"{hazard} Unset {ENV_PREFIX}SQLITE_JOURNAL."
        return
    version = None
    if store.may_exist(settings):
        with store.open_database(settings) as database:
            version = schema.read_schema_version(database)
            with database.read() as db:
                if file and db.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                    yield "FAULT", f"{file} is corrupt. Restore a backup."
                    return
    if version is None and any((settings.root / "files").glob("*/*")):
        yield "FAULT", "The root has originals, but the database is empty. Restore a backup."
    elif version is None:
        yield "ok", "It is empty. The first start creates its tables."
    elif version != schema.HEAD:
        yield "FAULT", f"It is at version {version}, not {schema.HEAD}. Run `pkb migrate`."
    else:
        yield "ok", f"{'SQLite' if file else 'PostgreSQL'}, at version {version}."


def _check_model(settings: Settings) -> _Findings:
    options = {"env": os.environ | SERVICE_ENVIRONMENT, "stdout": subprocess.PIPE}
    status, output = wait_for_output(start_subprocess("pkb_index.fetch", "--check", **options))
    summary = output.strip().replace("\n", " ")
    yield "FAULT" if status else "ok", summary or "It could not be checked."
    if os.environ.get("SLURM_JOB_GPUS") and "+cpu" in importlib.metadata.version("torch"):
        yield "warning", "The job has a GPU, but this PyTorch is the CPU build. Install CUDA's."


def _check_chat_model(settings: Settings) -> _Findings:
    if not settings.chat_url:
        return
    try:
        asyncio.run(_request_first_token(settings))
    except ChatError as error:
        names = f"{ENV_PREFIX}CHAT_URL, which ends in /v1, CHAT_MODEL and CHAT_API_KEY"
        yield "FAULT", f"{error} Answers will be quoted. Check {names}."
    else:
        yield "ok", f"{settings.chat_model} responds."
    if settings.chat_url.startswith("http:") and not is_local_url(settings.chat_url):
        yield "warning", "Questions and passages go to another host unencrypted. Use https://."


async def _request_first_token(settings: Settings) -> None:
    messages = [ChatMessage(role="user", content="Reply with OK.")]
    async with (
        contextlib.aclosing(ChatClient(settings)) as client,
        contextlib.aclosing(client.stream_completion(messages)) as chunks,
    ):
        await anext(chunks, None)


def _check_versions(settings: Settings) -> _Findings:
    installed = importlib.metadata.distribution("personal-kb")
    python = f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    yield "ok", f"personal-kb {installed.version}, {python}."
    for requirement in map(Requirement, installed.requires or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            dependency = next(iter(importlib.metadata.distributions(name=requirement.name)), None)
            if dependency is None or not requirement.specifier.contains(
                dependency.version, prereleases=True
            ):
                installed_version = dependency.version if dependency else "none"
                yield (
                    "FAULT",
                    f"It needs {requirement}, and has {installed_version}. Reinstall personal-kb.",
                )
    if settings.libreoffice_bin and not shutil.which(settings.libreoffice_bin):
        yield "FAULT", f"{ENV_PREFIX}LIBREOFFICE_BIN names no program. Correct or unset it."
