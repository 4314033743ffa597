"""The cost of 50 users who each poll the state of 1,000 files every 2 seconds."""

import itertools
import tempfile
import time
from pathlib import Path

from benchmarks.report import measure_median_ms, report_result
from benchmarks.resource_usage import get_cpu_seconds
from benchmarks.seeding import insert_file_rows, open_catalog
from pkb.common.ids import generate_id
from testkit.member import KB, Member
from testkit.server import Server

USER_COUNT, FILE_COUNT, POLL_SECONDS, ROUND_COUNT = 50, 1000, 2, 4


def measure_cpu_percent(server: Server, users: list[Member], writer_count: int) -> float:
    """The first `writer_count` of `users` move a file before each poll."""
    file_routes = [f"{KB}/files/{user.get_state()['files'][0]['id']}" for user in users]
    processes = server.list_processes()
    cpu, start_time = get_cpu_seconds(processes), time.monotonic()
    for step, (number, user) in enumerate(
        itertools.chain(*[list(enumerate(users))] * ROUND_COUNT), 1
    ):
        if number < writer_count:
            user.http.patch(file_routes[number], json={"path": f"{step}.txt"}).raise_for_status()
        user.http.get(KB).raise_for_status()
        time.sleep(max(start_time + step * POLL_SECONDS / USER_COUNT - time.monotonic(), 0))
    return 100 * (get_cpu_seconds(processes) - cpu) / (ROUND_COUNT * POLL_SECONDS)


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server:
        catalog = open_catalog(server)
        small_user, *users = (server.create_member() for _ in range(USER_COUNT + 1))
        for user, count in [
            (small_user, FILE_COUNT // 10),
            *((user, FILE_COUNT) for user in users),
        ]:
            insert_file_rows(catalog, user.id, {generate_id(): "0" * 16 for _ in range(count)}, 20)
            assert user.get_state()["file_count"] == count
        for user, count in ((small_user, FILE_COUNT // 10), (users[0], FILE_COUNT)):
            duration = measure_median_ms(lambda user=user: user.http.get(KB))
            report_result(f"HTTP: the state of {count:,} files", duration, "ms")
        for writer_count, note in (
            (0, "no changes"),
            (USER_COUNT, "each also moves a file before each poll"),
        ):
            label = (
                f"HTTP: {USER_COUNT} users poll {FILE_COUNT:,} files each, every {POLL_SECONDS} s"
            )
            report_result(
                label, measure_cpu_percent(server, users, writer_count), "% of a core", note
            )


if __name__ == "__main__":
    main()
