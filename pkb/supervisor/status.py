"""The data that `pkb status` prints."""

from typing import TypedDict

from pkb.common.rpc.client import Peers
from pkb.common.settings import Settings
from pkb.supervisor.health import SERVING, check_health
from pkb.supervisor.lockfile import find_server, require_this_host


class ServiceStatus(TypedDict):
    address: str
    pid: int | None
    health: str


class ServerStatus(TypedDict):
    url: str | None
    ready: bool
    services: dict[str, ServiceStatus]


def get_status(settings: Settings) -> ServerStatus:
    """Check the services in `settings.peers`, or else those of the root's server."""
    url, addresses, pids = None, settings.peers, {}
    tls_authority, is_https = settings.tls_authority, False
    if gateways := addresses.get("gateway"):
        url = f"{'https' if settings.tls_authority else 'http'}://{gateways.split(',')[0]}"
    if not addresses and (run := find_server(settings.root)):
        require_this_host(run)
        url, addresses, pids = run.url, run.addresses, run.pids
        tls_authority, is_https = None, run.is_https
    services = {}
    for name, address_list in addresses.items():
        for number, address in enumerate(address_list.split(","), start=1):
            # Health checks need no service key.
            health = check_health(
                Peers({name: address}, "", tls_authority), name, is_https=is_https
            )
            label = name if number == 1 else f"{name}-{number}"
            services[label] = ServiceStatus(address=address, pid=pids.get(name), health=health)
    ready = {service["health"] for service in services.values()} == {SERVING}
    return ServerStatus(url=url, ready=ready, services=services)
