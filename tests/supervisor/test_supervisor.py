import json
import os
import signal

import psutil

from pkb.common.database.schema import HEAD
from testkit.member import KB
from testkit.polling import wait_until
from testkit.texts import create_note, generate_prose

SERVICES = {"answer", "gateway", "identity", "ingest", "index", "retrieval", "study"}


def test_status_names_seven_processes_on_loopback_and_the_key_is_on_no_command_line(server):
    status = json.loads(server.run_command("status", "--json").stdout)
    assert (status["url"], status["ready"], set(status["services"])) == (server.url, True, SERVICES)
    services = status["services"].values()
    assert {service["health"] for service in services} == {"SERVING"}
    assert len({service["pid"] for service in services}) == 7
    for service in services:
        assert service["address"].startswith("127.0.0.1:")
        assert os.getsid(service["pid"]) == server.process.pid
        assert server.read_run_file()["key"] not in " ".join(
            psutil.Process(service["pid"]).cmdline()
        )


def test_a_second_server_on_one_root_refuses_to_start(server):
    second = server.run_command("serve", "--port", "0", check=False)
    assert second.returncode == 1 and f"process {server.process.pid}" in second.stderr
    server.wait_until_ready()


def test_port_in_use_is_reported(server, new_server):
    result = new_server().run_command("serve", "--port", server.port, check=False)
    assert result.returncode == 1 and f"127.0.0.1:{server.port}" in result.stderr


def test_sigterm_during_the_schema_check_exits_cleanly(new_server):
    server = new_server().start(wait=False)
    wait_until((server.root / "pkb.db").exists)
    os.killpg(server.process.pid, signal.SIGTERM)
    assert server.process.wait(120) == 0
    assert server.execute_sql("SELECT version_num FROM pkb_schema") == [(HEAD,)]


def test_status_exits_1_with_no_server(new_server):
    status = new_server().run_command("status", "--json", check=False)
    assert (status.returncode, json.loads(status.stdout)["ready"]) == (1, False)


def test_sigterm_drains_jobs_root_is_relocatable_and_children_exit_with_the_server(new_server):
    server = new_server().start()
    ada = server.create_member()
    ada.add_file("note.md", create_note("walnut"))
    long_file_id = ada.upload_file("long.md", generate_prose(1, 2000))
    wait_until(lambda: ada.get_file(long_file_id)["stage"] == "embedding")
    os.killpg(server.process.pid, signal.SIGTERM)  # To the whole group, as Slurm does.
    assert server.process.wait(120) == 0
    assert server.execute_sql("SELECT status, attempts FROM ingest_jobs") == [("queued", 0)]
    assert len(server.read_log_events("snapshot taken")) == 1
    wait_until(lambda: not server.list_processes())

    server.root = server.settings["root"] = server.root.rename(server.home / "moved")
    server.start()
    assert ada.search_sources("walnut") == ["note.md"]
    server.process.kill()
    wait_until(lambda: not server.list_processes())


def test_every_knowledge_base_route_returns_503_when_disabled(new_server):
    server = new_server(enabled=False).start()
    ada = server.create_member()
    paths = ada.http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths if KB in path for method in paths[path]]
    statuses = {
        ada.http.request(method, path, json={"query": "x"}).status_code for method, path in routes
    }
    assert len(routes) > 10 and statuses == {503}
    assert ada.http.get("/api/v1/me").status_code == 200
