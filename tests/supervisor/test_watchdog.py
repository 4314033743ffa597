"""A hung service is restarted. A slow, starting or resumed one is not."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest

from pkb.supervisor.watchdog import Timeouts, watch_process
from testkit.polling import wait_until
from testkit.texts import create_note

TIMEOUTS = Timeouts(blocked=0.1, total=600, check_interval=0.01, max_check_duration=0.02)
# Each script prints a line once it is in its state.
SLEEPING = "import time; print(flush=True); time.sleep(600)"
# As in a snapshot load: native code holds the GIL, in another thread than the main one.
HOLDING_GIL = """
import itertools, threading
def load():
    print(flush=True)
    sum(itertools.repeat(0))
threading.Thread(target=load).start()
"""
DEADLOCKED_WITH_GIL = """
import ctypes, threading, time
def block():
    print(flush=True)
    ctypes.PyDLL(None).sleep(600)
threading.Thread(target=block).start()
while True: time.sleep(0.001)
"""


@contextlib.contextmanager
def start_script(script):
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def is_killed(process, responses, timeouts=TIMEOUTS, check_seconds=0):
    """Watch `process` with one health check for each item of `responses`."""
    stopping, remaining = threading.Event(), iter(responses)

    def is_responding():
        time.sleep(check_seconds)
        response = next(remaining, None)
        if response is None:
            stopping.set()
        return bool(response)

    watch_process("index", process, is_responding, stopping, timeouts)
    if stopping.is_set():
        return process.poll() is not None
    return process.wait(60) == -signal.SIGKILL


@pytest.mark.parametrize(
    ("script", "responses", "expected"),
    [
        pytest.param(SLEEPING, [True] + [False] * 2000, True, id="blocked"),
        pytest.param(DEADLOCKED_WITH_GIL, [True] + [False] * 2000, True, id="deadlocked"),
        pytest.param(SLEEPING, [True, False, False] * 15, False, id="slow"),
        pytest.param(SLEEPING, [False] * 40, False, id="starting"),
        pytest.param(HOLDING_GIL, [True] + [False] * 40, False, id="holding the GIL"),
    ],
)
def test_only_a_blocked_process_is_killed_at_the_blocked_timeout(script, responses, expected):
    with start_script(script) as process:
        assert is_killed(process, responses) == expected


def test_process_suspended_before_its_first_response_is_killed():
    with start_script(SLEEPING) as process:
        process.send_signal(signal.SIGSTOP)
        assert is_killed(process, [False] * 2000)


def test_infinite_loop_is_killed_at_the_total_timeout():
    with start_script(HOLDING_GIL) as process:
        assert is_killed(process, [True] + [False] * 2000, replace(TIMEOUTS, total=0.2))


def test_suspension_of_the_supervisor_does_not_count_against_a_service():
    timeouts = replace(TIMEOUTS, total=0.1)
    with start_script(SLEEPING) as process:
        assert not is_killed(process, [True, False, True], timeouts, check_seconds=0.3)


def test_suspended_index_and_gateway_are_restarted_and_the_other_services_are_not(new_server):
    server = new_server().start()
    ada = server.create_member()
    ada.add_file("walnut.md", create_note("walnut"))
    original_pids = server.read_run_file()["pids"]

    def list_restarted_services():
        return sorted(
            name
            for name, pid in server.read_run_file()["pids"].items()
            if pid != original_pids[name]
        )

    for name in ("gateway", "index"):
        os.kill(original_pids[name], signal.SIGSTOP)
    wait_until(lambda: list_restarted_services() == ["gateway", "index"])
    server.wait_until_ready()
    wait_until(lambda: ada.search_sources("walnut") == ["walnut.md"])
    assert sorted(event["hung"] for event in server.read_log_events("service hung")) == [
        "gateway",
        "index",
    ]

    os.kill(server.read_run_file()["pids"]["index"], signal.SIGSTOP)
    assert server.stop() == 0
