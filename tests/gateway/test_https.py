"""HTTPS as the manual sets it up: in `pkb serve`, and in nginx. Everything listens on loopback."""

import contextlib
import json
import re
import shutil
import socket
import ssl
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
import trustme

from pkb.common import gateway_url
from pkb.common.settings import Settings
from pkb.operations import doctor
from pkb.supervisor.lockfile import RunInfo
from pkb.supervisor.ports import reserve_port
from pkb.supervisor.serve import describe_addresses
from pkb.supervisor.tls import list_certificate_warnings
from pkb_gateway.routes.mcp import _is_allowed_host
from testkit.chat_server import ScriptedChatServer, Stall
from testkit.member import KB, PASSWORD
from testkit.polling import wait_until
from testkit.ports import find_free_ports
from testkit.server import PKB, Server
from tests.support.commands import run_cli

DOCS = Path(__file__).parents[2] / "docs"
NOTE = "# Bees\n\nWorker bees live for six weeks in summer.\n"
MCP_REQUEST = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "tools/call",
    "params": {"name": "retrieve_personal_knowledge", "arguments": {"query": "bees"}},
}


def find_code_block(page, text):
    blocks = re.findall(r"^```\w+\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)
    (block,) = (block for block in blocks if text in block)
    return block


def create_certificate(directory, *hosts, **options):
    certificate = trustme.CA().issue_cert(*hosts, **options)
    certificate.cert_chain_pems[0].write_to_path(directory / "certificate.pem")
    certificate.private_key_pem.write_to_path(directory / "key.pem")
    return {"tls_certificate": directory / "certificate.pem", "tls_key": directory / "key.pem"}


class HttpsServer(Server):
    @property
    def url(self):
        return f"https://127.0.0.1:{self.port}"


@pytest.fixture(scope="module")
def chat():
    with ScriptedChatServer() as chat:
        yield chat


@pytest.fixture(scope="module")
def server(tmp_path_factory, chat):
    """Its certificate comes from the Slurm manual's command."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    home = tmp_path_factory.mktemp("https")
    script = find_code_block("slurm.md", "openssl").partition("export")[0]
    subprocess.run(["sh", "-ec", script], cwd=home, check=True, capture_output=True)
    certificate = home / "pkb-certificate.pem"
    settings = {"tls_certificate": certificate, "tls_key": home / "pkb-key.pem"}
    # An operator who also uses the client has the authority in the environment.
    settings |= {"tls_authority": certificate, "chat_url": chat.url, "chat_model": "test-model"}
    with HttpsServer(home, **settings) as server:
        yield server


@pytest.fixture(scope="module")
def member(server):
    member = server.create_member()
    member.add_file("bees.md", NOTE)
    return member


@contextlib.contextmanager
def log_in(server, url, member):
    """Yield a client that verifies the certificate, after checking the login's cookie."""
    context = ssl.create_default_context(cafile=server.settings["tls_certificate"])
    with httpx.Client(base_url=url, verify=context, trust_env=False, timeout=120) as http:
        login = http.post("/api/auth/login", json={"username": member.name, "password": PASSWORD})
        assert "; Secure" in login.raise_for_status().headers["Set-Cookie"]
        http.headers["Authorization"] = f"Bearer {login.json()['session_id']}"
        yield http


def test_server_speaks_only_https_and_operator_commands_follow(server, member):
    wait_until(lambda: f"personal-kb is ready at {server.url}/app\n" in server.log.read_text())
    status = json.loads(run_cli(server.env, "status", "--json").text)
    assert (status["url"], status["ready"]) == (server.url, True)
    ((severity, text),) = doctor._check_certificate(Settings(_env_file=None, **server.settings))
    assert severity == "ok" and "is for localhost, 127.0.0.1, until" in text
    assert "they agree" in run_cli(server.env, "check").text
    with log_in(server, server.url, member) as http:
        (result,) = http.post(f"{KB}/search", json={"query": "bees"}).json()["results"]
        assert result["url"].startswith(f"{server.url}/app/")
    with pytest.raises(httpx.TransportError):
        httpx.get(f"http://127.0.0.1:{server.port}/healthz", trust_env=False, verify=False)


def test_client_verifies_the_certificate(server, member, tmp_path):
    env = {"HOME": str(tmp_path), "PERSONAL_KB_URL": server.url, "PERSONAL_KB_TOKEN": member.token}
    assert "set PERSONAL_KB_TLS_AUTHORITY" in run_cli(env, "ls", status=1).text
    unreadable = env | {"PERSONAL_KB_TLS_AUTHORITY": str(tmp_path / "absent.pem")}
    assert "must be a PEM certificate" in run_cli(unreadable, "ls", status=1).text
    env["PERSONAL_KB_TLS_AUTHORITY"] = str(server.settings["tls_certificate"])
    (tmp_path / "otters.md").write_text("Sea otters open shells with stones.\n")
    assert run_cli(env, "add", tmp_path / "otters.md").last_line == "1 added."
    run_cli(env, "rm", "otters.md")
    relay = server.run_command("mcp", stdin=json.dumps(MCP_REQUEST), env=env)
    assert "six weeks" in relay.stdout


@contextlib.contextmanager
def run_process(command, address, **options):
    """Run `command` for the duration of the block, which starts once it listens at `address`."""
    host, _, port = address.rpartition(":")

    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex((host, int(port))) == 0

    with subprocess.Popen(command, **options) as process:
        try:
            wait_until(is_listening)
            yield
        finally:
            process.terminate()


@pytest.fixture
def proxy_url(server, tmp_path):
    """The manual's nginx, before one more gateway of `server` that has the manual's settings."""
    nginx = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if not nginx:
        pytest.skip("nginx is not installed")
    with contextlib.ExitStack() as stack:
        proxy_address, reservation = reserve_port("127.0.0.1", 0)
        stack.enter_context(reservation)
        gateway_address = f"127.0.0.1:{find_free_ports(1)[0]}"
        url, run = f"https://{proxy_address}", server.read_run_file()
        lines = find_code_block("class.md", "TRUSTED_PROXIES").replace(
            "https://kb.example.edu", url
        )
        (tmp_path / ".env").write_text(lines)
        peers = json.dumps(run["addresses"] | {"gateway": gateway_address})
        env = Server(tmp_path, peers=peers, service_key=run["key"]).env
        command = [PKB, "service", "gateway"]
        stack.enter_context(run_process(command, gateway_address, env=env, cwd=tmp_path))

        site = find_code_block("class.md", "proxy_pass")
        for documented, actual in {
            "listen 443": f"listen {proxy_address} reuseport",
            "127.0.0.1:8000": gateway_address,
            "/etc/pkb/fullchain.pem": server.settings["tls_certificate"],
            "/etc/pkb/key.pem": server.settings["tls_key"],
        }.items():
            assert documented in site
            site = site.replace(documented, str(actual))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temp_paths = "".join(f"{kind}_temp_path {tmp_path}/{kind};" for kind in kinds)
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {tmp_path}/nginx.pid; events {{}}\n"
            f"http {{ access_log off; {temp_paths}\n{site}}}"
        )
        command = [nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"]
        stack.enter_context(run_process(command, proxy_address))
        yield url


def test_documented_nginx_passes_streams_large_uploads_and_mcp(server, member, chat, proxy_url):
    with log_in(server, proxy_url, member) as http:
        assert http.get("/").headers["Location"] == f"{proxy_url}/app/"
        # The answer never ends, so a buffering proxy would send none of it.
        chat.responses = [["Worker bees live ", "for six weeks", Stall()]]
        question, headers = {"query": "How long do bees live?"}, {"Accept": "text/event-stream"}
        with http.stream("POST", f"{KB}/answer", json=question, headers=headers) as response:
            events = (line for line in response.iter_lines() if line.startswith("event:"))
            assert [next(events), next(events)] == ["event: sources", "event: delta"]
            assert not chat.client_disconnected.is_set()
        wait_until(chat.client_disconnected.is_set)

        content = b'{"animal": "heron"}'.ljust(20 << 20)
        upload = http.post(f"{KB}/files?queue=true", files={"files": ("large.json", content)})
        file_id = upload.raise_for_status().json()["accepted"][0]["id"]
        assert http.get(f"{KB}/files/{file_id}/content").content == content
        member.delete_file(file_id)

        response = http.post("/mcp", json=MCP_REQUEST, headers={"Origin": proxy_url})
        result = response.json()["result"]["structuredContent"]["results"][0]
        assert result["source"] == "bees.md"
        assert result["url"].startswith(f"{proxy_url}/app/")


@pytest.mark.parametrize(
    ("address", "hosts", "expected_urls"),
    [
        ("127.0.0.1:80", [], ["http://127.0.0.1:80"]),
        ("0.0.0.0:80", [], ["http://127.0.0.1:80", "http://192.0.2.7:80"]),
        ("0.0.0.0:80", ["localhost"], ["https://localhost:80"]),
        (
            "0.0.0.0:80",
            ["kb.example", "127.0.0.1"],
            ["https://127.0.0.1:80", "https://kb.example:80"],
        ),
        ("0.0.0.0:80", ["*.lab.example"], ["https://node7.lab.example:80"] * 2),
        ("[::]:80", ["2001:db8::7"], ["https://[2001:db8::7]:80"] * 2),
    ],
)
def test_printed_addresses_are_those_that_clients_can_verify(
    tmp_path, monkeypatch, address, hosts, expected_urls
):
    monkeypatch.setattr(gateway_url, "_list_interface_addresses", lambda family: ["192.0.2.7"])
    monkeypatch.setattr(socket, "getfqdn", lambda: "node7.lab.example")
    settings = Settings(_env_file=None, **(create_certificate(tmp_path, *hosts) if hosts else {}))
    url = gateway_url.get_gateway_url(address, settings.tls_certificate)
    text = "\n".join(describe_addresses(settings, RunInfo("key", url, {"gateway": address})))
    assert re.findall(r"(\S+)/app", text) == expected_urls
    assert ("unencrypted" in text) == (address == "0.0.0.0:80" and not hosts)


def test_certificate_names_are_allowed_mcp_hosts_and_problems_are_warnings(tmp_path):
    expiry_time = datetime.now(UTC) + timedelta(days=3)
    files = create_certificate(tmp_path, "kb.example", not_after=expiry_time)
    peers = {"gateway": "0.0.0.0:443"}
    settings = Settings(_env_file=None, peers=peers, public_url="https://other.example", **files)
    assert [_is_allowed_host(host, settings) for host in ("kb.example", "a.example")] == [
        True,
        False,
    ]
    expiry, name = list_certificate_warnings(settings)
    assert f"expires on {expiry_time:%Y-%m-%d}" in expiry
    assert "is for kb.example, but PERSONAL_KB_PUBLIC_URL has other.example" in name


@pytest.mark.parametrize(
    ("names", "expected_text"),
    [(["CERTIFICATE"], "Set both"), (["CERTIFICATE", "KEY"], "must be a PEM certificate")],
)
def test_invalid_tls_files_stop_the_start(tmp_path, names, expected_text):
    env = {f"PERSONAL_KB_TLS_{name}": __file__ for name in names}
    env["PERSONAL_KB_ROOT"] = str(tmp_path / "root")
    assert expected_text in run_cli(env, "serve", "--port", "0", status=1).text
    assert not (tmp_path / "root").exists()
