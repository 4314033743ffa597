"""Connects an operator's command to the services, whether the server is running or not."""

import contextlib
import time
from collections.abc import Iterator

from pkb.common.rpc.client import Peers
from pkb.common.settings import Settings
from pkb.supervisor.health import are_all_serving
from pkb.supervisor.lockfile import RootInUseError, lock_root, require_this_host
from pkb.supervisor.processes import Supervisor

_STARTUP_TIMEOUT_SECONDS = 30


@contextlib.contextmanager
def connect_to_services(settings: Settings, *services: str) -> Iterator[Peers]:
    """Yield the running server's peers, or else start `services` for the duration of the block."""
    if settings.peers:  # The services run standalone, with `pkb service`.
        yield Peers.from_settings(settings)
        return
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(lock_root(settings.root))
        except RootInUseError as error:
            require_this_host(error.run)
            peers = Peers(error.run.addresses, error.run.key)
            # It may be starting. If it stays unhealthy, the command's own call reports the error.
            deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS
            while not are_all_serving(peers, services) and time.monotonic() < deadline:
                time.sleep(0.1)
        else:
            supervisor = stack.enter_context(Supervisor(settings, services))
            peers = Peers(supervisor.run_info.addresses, supervisor.run_info.key)
            while not are_all_serving(peers, services):
                supervisor.restart_exited_services(starting=True)
                time.sleep(0.03)
        yield peers
