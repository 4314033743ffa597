"""Real OpenID Connect and CAS providers on loopback, and a client that logs in at their pages."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
from lxml import html

SCRIPTS = Path(__file__).parent
INSTALLATION = Path(sys.prefix) / "sign-on-providers"
# It has characters that HTTP Basic authentication must escape.
CLIENT_SECRET = "a+secret/with=symbols"


def get_providers_skip_reason():
    packages = ("node_modules/oidc-provider", "python/cas_server")
    if shutil.which("node") and all((INSTALLATION / path).exists() for path in packages):
        return None
    return "oidc-provider or django-cas-server is not installed: run testkit/sign_on/install"


@contextlib.contextmanager
def run_providers(directory, callback_url):
    """Yield the settings that select both providers. Their logs go into `directory`."""
    commands = {
        "oidc_issuer": ["node", SCRIPTS / "oidc_provider.cjs", CLIENT_SECRET, callback_url],
        "cas_url": [sys.executable, "-S", SCRIPTS / "cas_provider.py", directory / "cas.db"],
    }
    env = os.environ | {"PYTHONPATH": str(INSTALLATION / "python")}
    with contextlib.ExitStack() as stack:
        processes = {}
        for name, command in commands.items():
            log = stack.enter_context((directory / f"{name}.log").open("w"))
            processes[name] = stack.enter_context(
                subprocess.Popen(
                    command,
                    cwd=INSTALLATION,
                    env=env,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                )
            )
            stack.callback(processes[name].kill)
        settings = {"oidc_client_id": "pkb", "oidc_client_secret": CLIENT_SECRET}
        for name, process in processes.items():
            urls = (line.strip() for line in process.stdout if line.startswith("http://"))
            settings[name] = next(urls, None)
            assert settings[name], (directory / f"{name}.log").read_text()
        yield settings


def log_in_at_provider(url, name):
    """Submit the provider's forms as `name`, and return the parameters of the callback URL."""
    with httpx.Client(trust_env=False, verify=False, timeout=60) as http:
        response = http.get(url)
        for _ in range(10):
            if request := response.next_request:
                if request.url.path.endswith("/sso/callback"):
                    return dict(request.url.params)
                response = http.send(request)
            else:
                form = html.fromstring(response.raise_for_status().content).forms[0]
                fields = dict(form.form_values(), login=name, username=name, password="secret")
                response = http.post(response.url.join(form.action or ""), data=fields)
    raise AssertionError(f"The provider did not redirect to the callback: {response.text}")
