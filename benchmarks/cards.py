"""Cards from passages: creation, listing and export."""

import argparse
import statistics
import tempfile
from functools import partial

from benchmarks.report import measure_median_ms, measure_seconds, report_result
from testkit.learner import Learner
from testkit.server import Server
from testkit.texts import generate_prose

CARDS_PER_FILE = 50


def measure_cards(learner: Learner, card_count: int) -> None:
    times = []
    for start in range(0, card_count, CARDS_PER_FILE):
        text = generate_prose(start, min(CARDS_PER_FILE, card_count - start), words=20)
        file_id = learner.member.add_file(f"{start}.md", text)
        for passage in text.split("\n\n")[1::2]:
            create_card = partial(
                learner.create_card, file_id, passage, "question", question="Why?"
            )
            times.append(1000 * measure_seconds(create_card))
    assert learner.get("/cards")["total"] == card_count
    report_result(f"Create one of {card_count:,} cards", statistics.median(times), "ms")
    for path in (
        "/cards",
        "/card-scopes",
        "/reviews/due",
        "/cards/export.csv",
        "/cards/export.apkg",
    ):
        duration = measure_median_ms(
            lambda path=path: learner.send_request("GET", path).raise_for_status(), 5
        )
        report_result(f"HTTP: `{path}` with {card_count:,} cards", duration, "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cards", type=int, nargs="+", default=[100, 1000])
    card_counts = parser.parse_args().cards
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        for card_count in card_counts:
            measure_cards(Learner(server.create_member()), card_count)


if __name__ == "__main__":
    main()
