"""The Prometheus metrics of the ingest service."""

from collections.abc import Callable, Iterator

from prometheus_client import Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from pkb.common.rpc.server import METRICS
from pkb.ingest.v1.operations_pb2 import Totals

STAGE_SECONDS = Histogram(
    "pkb_stage_seconds", "Duration of one step of a processing stage", ["stage"], registry=METRICS
)

_GAUGES = {
    "files": "Files of all users",
    "failed_files": "Files that could not be built",
    "chunks": "Searchable chunks",
    "original_bytes": "The size of all originals",
    "queued_jobs": "Queued builds",
    "running_jobs": "Running builds",
    "pending_erasures": "Deleted files that are not yet erased",
    "snapshot_lag": "Changes to the index that no snapshot covers",
    "free_bytes": "Free space in the root",
}


class TotalsCollector(Collector):
    def __init__(self, get_totals: Callable[[], Totals]) -> None:
        self._get_totals = get_totals

    def collect(self) -> Iterator[GaugeMetricFamily]:
        totals = self._get_totals()
        for name, description in _GAUGES.items():
            yield GaugeMetricFamily(f"pkb_{name}", description, value=getattr(totals, name))
