"""`pkb serve`: runs every service under a supervisor until a stop signal arrives."""

import os
import signal
import sys
import threading

from google.protobuf.empty_pb2 import Empty

from pkb.common.gateway_url import list_network_urls
from pkb.common.hosts import is_loopback
from pkb.common.logging import configure_logging
from pkb.common.rpc.client import Peers
from pkb.common.settings import Settings
from pkb.identity.v1.identity_pb2_grpc import IdentityServiceStub
from pkb.supervisor.forking import fork_services
from pkb.supervisor.health import are_all_serving
from pkb.supervisor.lockfile import RunInfo, lock_root
from pkb.supervisor.processes import SERVICES, WITH_DATABASE, WITHOUT_DATABASE, Supervisor
from pkb.supervisor.tls import list_certificate_warnings, validate_key_pair


def serve(settings: Settings, host: str, port: int) -> None:
    validate_key_pair(settings)
    for warning in list_certificate_warnings(settings):
        print(warning, file=sys.stderr)
    os.umask(0o077)
    configure_logging("supervisor", settings.log_level)
    with fork_services(WITHOUT_DATABASE, WITH_DATABASE) as forked_services:
        stopping = install_stop_handlers()
        with (
            lock_root(settings.root),
            Supervisor(settings, SERVICES, (host, port), forked_services) as supervisor,
        ):
            _supervise_services(supervisor, settings, stopping)


def _supervise_services(
    supervisor: Supervisor, settings: Settings, stopping: threading.Event
) -> None:
    run = supervisor.run_info
    peers = Peers(run.addresses, run.key)
    starting = True
    while not stopping.wait(0.1):
        supervisor.restart_exited_services(starting=starting)
        if starting and are_all_serving(peers, reversed(SERVICES), is_https=run.is_https):
            starting = False
            print("\n".join(describe_addresses(settings, run)), flush=True)
            _print_setup_link(settings.public_url or str(run.url), peers)


def install_stop_handlers() -> threading.Event:
    stopping = threading.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(signal_number) != signal.SIG_IGN:  # As under nohup.
            # In a thread, because the interrupted code may hold the event's lock.
            signal.signal(signal_number, lambda *_: threading.Thread(target=stopping.set).start())
    return stopping


def describe_addresses(settings: Settings, run: RunInfo) -> list[str]:
    """Return the lines that say where the server is ready. Scripts read the first one."""
    url, address = settings.public_url or str(run.url), run.addresses["gateway"]
    lines = [f"personal-kb is ready at {url}/app"]
    if not settings.public_url and (urls := list_network_urls(address, settings.tls_certificate)):
        lines += ["Other computers reach it at:", *(f"  {url}/app" for url in urls)]
    if url.startswith("http:") and not is_loopback(address.rpartition(":")[0]):
        lines.append(
            "Passwords and documents cross the network unencrypted. For HTTPS, set "
            "PERSONAL_KB_TLS_CERTIFICATE and PERSONAL_KB_TLS_KEY."
        )
    return lines


def _print_setup_link(url: str, peers: Peers) -> None:
    channel = peers.open_channel("identity")
    if token := IdentityServiceStub(channel).GetSetupToken(Empty()).token:
        link = f"{url}/app/#/setup?token={token}"
        print(f"Create the admin with this link. It works once:\n  {link}", flush=True)
    channel.close()
