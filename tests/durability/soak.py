"""`make soak`: three users send requests while the server is killed repeatedly.

Rounds also roll the database back, replace an artifact by a directory, or empty the temp root.
"""

import argparse
import random
import shutil
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait

from google.protobuf.empty_pb2 import Empty

from testkit.polling import wait_until
from testkit.server import Server
from tests.durability.failures import (
    copy_database,
    empty_temp_root,
    replace_with_directory,
    roll_back_database,
)
from tests.durability.reference_model import ReferenceModel, verify_all

_MAX_FILES = 12
# An odd count, so that each fault occurs both with and without `clear_temp_root`.
_FAULTS = ("rollback", "bad artifact", "emptied temp root", "kill only", "kill only")


def send_random_requests(model, rng, stop_event):
    counts = Counter()
    while not stop_event.wait(rng.uniform(0, 0.3)):
        sample = rng.random()
        if sample < 0.2:
            model.rebuild()
            counts["rebuild requests"] += 1
        elif len(model.live_files) > _MAX_FILES * sample:
            model.delete(rng.choice(sorted(model.live_files)))
            counts["deletes"] += 1
        else:
            model.upload(rng.choice([0, 0, 2, 15]))
            counts["uploads"] += 1
    return counts


def wait_for_erasure(server):
    wait_until(lambda: not server.operations.GetTotals(Empty()).pending_erasures)


def wait_for_unlinking(server, models):
    """A delete survives a rollback once its original is removed."""
    directory = server.root / "files"
    paths = [
        directory / model.member.id / file_id for model in models for file_id in model.deleted_files
    ]
    wait_until(lambda: not any(path.exists() for path in paths))


def corrupt_artifact(server, models, rng):
    """Without snapshots, recovery must read the artifact."""
    artifacts = server.root / "artifacts"
    directories = [
        artifacts / model.member.id / file_id for model in models for file_id in model.live_files
    ]
    if paths := sorted(path for directory in directories for path in directory.glob("*.chunks")):
        replace_with_directory(rng.choice(paths))
    shutil.rmtree(server.root / "qdrant-snapshots")


def run_round(server, models, rng, *, clear_temp_root, fault):
    stop_event = threading.Event()
    database_copy = copy_database(server) if fault == "rollback" else None
    with ThreadPoolExecutor(len(models)) as pool:
        futures = [
            pool.submit(send_random_requests, model, random.Random(rng.random()), stop_event)
            for model in models
        ]
        time.sleep(rng.uniform(0.05, 3))
        if fault == "emptied temp root":
            empty_temp_root(server)
            time.sleep(rng.uniform(0.05, 3))
        if fault in ("emptied temp root", "rollback"):
            stop_event.set()
            wait(futures)
        if fault == "emptied temp root":  # No restart may be needed.
            wait_for_erasure(server)
            verify_all(server, models)
        if fault == "rollback":
            wait_for_unlinking(server, models)
        server.kill()
        stop_event.set()
    if fault == "rollback":
        roll_back_database(server, database_copy)
    if fault == "bad artifact":
        corrupt_artifact(server, models, rng)
    if clear_temp_root:
        server.clear_temp_root()
    if rng.random() < 0.15:  # Kill it again during startup or recovery.
        server.start(wait=False)
        time.sleep(rng.uniform(0.5, 4))
        server.kill()
    server.start()
    if fault == "rollback":
        server.run_command("quarantine", "restore")
    verify_all(server, models)
    return sum((future.result() for future in futures), Counter([fault]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng, counts = random.Random(options.seed), Counter()
    home = tempfile.mkdtemp(prefix="pkb-soak-")
    print(f"The root and the log are in {home}.")
    # Short intervals, so that kills also interrupt snapshots and erasures.
    settings = {"erasure_seconds": 0.5, "snapshot_seconds": 2, "uploads_per_minute": 10_000}
    with Server(home, **settings) as server:
        models = [ReferenceModel(server, server.create_member()) for _ in range(3)]
        for round_number in range(1, options.rounds + 1):
            fault = _FAULTS[(round_number - 1) % len(_FAULTS)]
            counts += run_round(
                server, models, rng, clear_temp_root=round_number % 2 == 0, fault=fault
            )
            print(f"round {round_number}: {dict(counts)}", flush=True)
        print(server.run_command("check").stdout, end="")
    print(f"{options.rounds} rounds: no file lost, no deleted file restored, no job stuck.")


if __name__ == "__main__":
    main()
