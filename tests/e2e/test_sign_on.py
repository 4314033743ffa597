"""Single sign-on against oidc-provider and django-cas-server on loopback."""

import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from pkb.common.ids import generate_id
from pkb.common.settings import Settings
from pkb_identity.sign_on.flow import create_flow
from pkb_identity.sign_on.oidc import OidcProvider
from testkit.browser import assert_accessible
from testkit.ports import find_free_ports
from testkit.server import PKB, Server
from testkit.sign_on.providers import get_providers_skip_reason, log_in_at_provider, run_providers
from tests.e2e.steps import get_button

each_provider = pytest.mark.parametrize("provider", ["oidc", "cas"])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Both providers vouch for the digits that end a login name as its student number."""
    if reason := get_providers_skip_reason():
        pytest.skip(reason)
    server = Server(
        tmp_path_factory.mktemp("sign-on"),
        oidc_username_claim="student_number",
        cas_username_attribute="studentNumber",
    )
    (server.port,) = find_free_ports(1)
    with run_providers(server.home, f"{server.url}/sso/callback") as settings:
        server.settings |= settings
        with server:
            yield server


@pytest.fixture
def http(server):
    with httpx.Client(base_url=f"{server.url}/api/v1", trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def member(server):
    """A pending roster entry, with its `username` and `link`."""
    members = [{"username": f"00{int(generate_id()[:8], 16)}", "displayName": "张三"}]
    response = server.admin.http.post("/api/v1/roster", json={"members": members})
    return response.json()["data"]["items"][0]


def visit_provider(http, provider, name, **options):
    """Return the body that finishes the sign-on of `name`."""
    response = http.post("/sso/start", json={"provider": provider, **options})
    redirect = response.raise_for_status().json()["data"]
    return {"flow": redirect["flow"], "parameters": log_in_at_provider(redirect["url"], name)}


def finish_sign_on(http, body):
    """Return the username of the new session, or the error code."""
    result = http.post("/sso/finish", json=body).json()
    return result.get("errorCode") or result["data"]["user"]["username"]


@each_provider
def test_only_a_member_of_the_roster_gets_in_and_not_while_disabled(server, http, member, provider):
    def sign_on(name):
        return finish_sign_on(http, visit_provider(http, provider, name))

    username = member["username"]
    assert sign_on("stranger1") == "sign_on_not_linked"
    assert sign_on(f"ada{username}") == username
    assert sign_on(f"eve{username}") == "sign_on_not_linked"
    account = server.admin.http.get("/api/v1/accounts").json()["data"]["items"][-1]
    server.admin.http.patch(f"/api/v1/accounts/{account['id']}", json={"disabled": True})
    assert sign_on(f"ada{username}") == "account_disabled"


@each_provider
def test_wrong_state_and_replayed_ticket_are_rejected(http, member, provider):
    first, second, third = (
        visit_provider(http, provider, f"ada{member['username']}") for _ in range(3)
    )
    assert finish_sign_on(http, {**first, "flow": second["flow"]}) == "sign_on_state_invalid"
    # The service URL or the PKCE challenge ties a ticket or code to the flow that it was issued in.
    injected = third["parameters"] | {"state": second["parameters"]["state"]}
    assert finish_sign_on(http, {**second, "parameters": injected}) == "sign_on_rejected"
    assert finish_sign_on(http, first) == member["username"]
    assert finish_sign_on(http, first) == "sign_on_rejected"


def test_email_claim_counts_only_if_it_is_verified(server):
    options = {"oidc_username_claim": "email", "oidc_scopes": "email"}
    provider = OidcProvider(Settings(**server.settings | options))

    def get_vouched_username(name):
        flow = create_flow("oidc", f"{server.url}/sso/callback", "")
        parameters = log_in_at_provider(provider.create_login_url(flow), name)
        return provider.validate_response(flow, parameters).vouched_username

    assert list(map(get_vouched_username, ("ada", "unverified"))) == ["ada@example.edu", ""]


def test_host_header_does_not_select_the_callback(http):
    response = http.post("/sso/start", json={"provider": "cas"}, headers={"Host": "kb.test"})
    assert response.json()["errorCode"] == "sign_on_needs_public_url"


@pytest.fixture
def page(browser):
    """Not from `visit`, which rejects requests to the providers' ports."""
    with browser.new_context(locale="en-US", reduced_motion="reduce") as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


def test_member_activates_with_cas_in_the_browser(page, http, member):
    page.goto(member["link"])
    expect(get_button(page, "Single sign-on (CAS)")).to_be_visible()
    assert_accessible(page)
    get_button(page, "Single sign-on (CAS)").click()
    page.locator("[name=username]").fill("netid")
    page.locator("[name=password]").fill("secret")
    page.keyboard.press("Enter")
    get_button(page.get_by_role("navigation"), "张三").click()
    expect(page.get_by_role("menuitem", name="Log out")).to_be_visible()
    expect(page.get_by_role("menuitem", name="Change password")).to_have_count(0)
    assert finish_sign_on(http, visit_provider(http, "cas", "netid")) == member["username"]


def test_pkb_login_signs_on_with_oidc_in_the_browser(page, server, member, tmp_path):
    env = server.env | {"XDG_CONFIG_HOME": str(tmp_path), "BROWSER": "true"}
    command = [PKB, "login", server.url]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = next(line for line in process.stdout if "/app/#/device/" in line).strip()
            page.goto(link)
            get_button(page, "Single sign-on (OIDC)").click()
            page.locator("[name=login]").fill(f"ada{member['username']}")
            page.locator("[name=password]").fill("secret")
            page.keyboard.press("Enter")
            get_button(page, "Continue").click()
            expect(page.get_by_text(link.rpartition("/")[2])).to_be_visible()
            assert_accessible(page)
            get_button(page, "Approve").click()
            assert f"Logged in as {member['username']} at" in process.stdout.read()
        finally:
            process.kill()
    assert server.run_command("ls", env=env, check=False).returncode == 0
