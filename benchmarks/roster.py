"""Preview and import of a class list, with an activation link and a QR code for each member."""

import argparse
import tempfile
import time

from benchmarks.report import report_result
from testkit.learner import Learner
from testkit.samples.workbooks import create_xlsx
from testkit.server import Server


def measure_import(admin: Learner, member_count: int) -> None:
    rows = [[f"s{member_count}x{n:05}", f"Student {n}"] for n in range(member_count)]
    workbook = create_xlsx([["Username", "Name"], *rows])
    start_time = time.perf_counter()
    preview = admin.request_data("POST", "/roster/preview?filename=class.xlsx", content=workbook)
    preview_time = time.perf_counter()
    members = [{key: it[key] for key in ("username", "displayName")} for it in preview["entries"]]
    links = admin.request_data("POST", "/roster?qrCodes=true", {"members": members})["items"]
    import_seconds = time.perf_counter() - preview_time
    assert sum(bool(link["qrCode"]) for link in links) == member_count
    label = f"Roster of {member_count:,} members"
    report_result(f"{label}: preview", preview_time - start_time, "s", "starts a parser if idle")
    report_result(f"{label}: import", import_seconds, "s", "with QR codes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, nargs="+", default=[50, 500])
    member_counts = parser.parse_args().members
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        for member_count in member_counts:
            measure_import(Learner(server.admin), member_count)


if __name__ == "__main__":
    main()
