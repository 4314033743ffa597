"""`pkb service`: runs one service in this process, without a supervisor."""

import contextlib
import ipaddress
import os
import re
import socket
import ssl
from collections.abc import Iterator
from pathlib import Path

from pkb.common import filesystem
from pkb.common.file_locks import hold_lock, release_lock
from pkb.common.rpc.server import require_loopback
from pkb.common.settings import ENV_PREFIX, Settings
from pkb.errors import PkbError, Reason
from pkb.supervisor import lockfile
from pkb.supervisor.ports import reserve_port
from pkb.supervisor.processes import SERVICES
from pkb.supervisor.serve import install_stop_handlers
from pkb.supervisor.service_process import STATELESS, run_service
from pkb.supervisor.tls import validate_key_pair

_WITH_TABLES = ("identity", "ingest", "study")
_ADDRESS = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})")


def run_standalone(name: str, listen: str | None, settings: Settings) -> int:
    """Run the service `name` at `listen`, by default its peer address. Return the exit status."""
    if name not in SERVICES:
        raise PkbError(Reason.INVALID, "service_name_unknown", t"The services are {SERVICES}.")
    _check_peers(name, settings)
    listen = listen or settings.peers[name]
    if "," in listen:
        raise PkbError(
            Reason.INVALID,
            "listen_address_ambiguous",
            t"{name} has several addresses. Name one with --listen.",
        )
    endpoint = _parse_address(listen, "--listen")
    _check_tls(listen, settings)
    os.umask(0o077)
    stopping = install_stop_handlers()
    with contextlib.ExitStack() as stack:
        if name not in STATELESS:
            stack.enter_context(_lock_service(name, settings.root))
            stack.callback(filesystem.remove_path, settings.temp_directory / name)
            os.environ[f"{ENV_PREFIX}TEMP_ROOT"] = str(settings.temp_root)
            os.environ["TMPDIR"] = str(settings.temp_directory / name)
        if name in _WITH_TABLES:
            _check_database(settings)
        # Otherwise a second process at this address would silently receive some of the calls.
        stack.enter_context(reserve_port(*endpoint)[1])
        peers = settings.peers | {name: listen}
        return run_service(name, settings.model_copy(update={"peers": peers}), stopping)


def _check_peers(service: str, settings: Settings) -> None:
    if settings.service_key is None:
        raise PkbError(
            Reason.INVALID,
            "service_key_missing",
            t"Set PERSONAL_KB_SERVICE_KEY, the same for every service.",
        )
    # Only `POST /answer` needs the answer service, so a deployment may omit it.
    required_services = {*SERVICES} - {"answer"} | {service}
    if not required_services <= settings.peers.keys() <= {*SERVICES}:
        raise PkbError(
            Reason.INVALID,
            "peers_incomplete",
            t"PERSONAL_KB_PEERS must give the addresses of {SERVICES}.",
        )
    for name, addresses in settings.peers.items():
        hosts = [
            _parse_address(address, f"{ENV_PREFIX}PEERS")[0] for address in addresses.split(",")
        ]
        if len(hosts) > 1 and name not in STATELESS:
            raise PkbError(
                Reason.INVALID,
                "service_not_replicable",
                t"PERSONAL_KB_PEERS: there can be only one {name}.",
            )
        if len(hosts) > 1 and name != "gateway" and not all(map(_is_ipv4, hosts)):
            raise PkbError(
                Reason.INVALID,
                "replica_addresses_not_ipv4",
                t"PERSONAL_KB_PEERS: for several of {name}, list IPv4 addresses, or give one name "
                t"that resolves to them all.",
            )


def _parse_address(address: str, source: str) -> tuple[str, int]:
    match = _ADDRESS.fullmatch(address)
    if not (match and 0 < int(match[2]) < 65536):
        raise PkbError(
            Reason.INVALID, "address_malformed", t"{source}: {address!r} is not HOST:PORT."
        )
    return match[1].strip("[]"), int(match[2])


def _is_ipv4(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).version == 4
    return False


def _check_tls(listen: str, settings: Settings) -> None:
    """Raise unless every address is on loopback, or all three TLS files are valid."""
    certificate, key, authority = settings.tls_certificate, settings.tls_key, settings.tls_authority
    if not (certificate or key or authority):
        for address in ",".join([listen, *settings.peers.values()]).split(","):
            require_loopback(address)
        return
    if not (certificate and key and authority):
        raise PkbError(
            Reason.INVALID,
            "tls_settings_incomplete",
            t"TLS needs all of PERSONAL_KB_TLS_AUTHORITY, PERSONAL_KB_TLS_CERTIFICATE and "
            t"PERSONAL_KB_TLS_KEY.",
        )
    validate_key_pair(settings)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(authority)
    except OSError as error:
        raise PkbError(
            Reason.INVALID,
            "tls_authority_invalid",
            t"PERSONAL_KB_TLS_AUTHORITY must be a PEM certificate: {error.strerror}.",
        ) from None


@contextlib.contextmanager
def _lock_service(name: str, root: Path) -> Iterator[None]:
    """Take a shared lock on `root`, and the exclusive lock of the service `name`."""
    with contextlib.ExitStack() as stack:
        if lockfile.find_server(root) or not lockfile.try_lock_root_file(
            root, lockfile.LOCK_FILE, shared=True
        ):
            raise PkbError(
                Reason.CONFLICT,
                "root_held_exclusively",
                t"`pkb serve` or another command holds this root.",
            )
        stack.callback(release_lock, root / lockfile.LOCK_FILE)
        lock_name = f"{lockfile.SERVICE_LOCKS}/{name}"
        # `find_standalone_services` holds each lock briefly, so one attempt is not enough.
        while not lockfile.try_lock_root_file(root, lock_name, label=socket.gethostname()):
            if (host := lockfile.find_standalone_services(root).get(name)) is not None:
                raise PkbError(
                    Reason.CONFLICT,
                    "service_already_running",
                    t"{name} already runs on this root, on {host}.",
                )
        stack.callback(release_lock, root / lock_name)
        yield


def _check_database(settings: Settings) -> None:
    # Imported lazily, because the other services do not need SQLAlchemy.
    from pkb.common.database.engine import Database
    from pkb.common.database.schema import ensure_current

    settings.root.chmod(0o700)
    database = Database(settings, "schema")
    if database.is_sqlite:
        for name, host in lockfile.find_standalone_services(settings.root).items():
            if name in _WITH_TABLES and host not in ("", socket.gethostname()):
                raise PkbError(
                    Reason.CONFLICT,
                    "sqlite_on_another_host",
                    t"SQLite is safe on one host, and {name} uses it on {host}. Run this service "
                    t"there, or set PERSONAL_KB_DATABASE_URL to PostgreSQL.",
                )
    # Three services may try to create the schema concurrently.
    with hold_lock(settings.root / "schema.lock"):
        ensure_current(database)
    database.engine.dispose()
