"""Chromium on the built web app, for tests and benchmarks."""

import contextlib
import json
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from pkb_gateway.routes.web_app import BUILD_DIRECTORY

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
AXE = Path(__file__).parents[1] / "web/node_modules/axe-core/axe.min.js"
# Chromium maps it to loopback, but treats it as any other plain-HTTP host.
TEST_HOST = "kb.test"
DEVICE_PROFILES = {
    "desktop": {"viewport": {"width": 1360, "height": 860}},
    "phone": {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True},
}


def get_browser_skip_reason():
    if not CHROMIUM:
        return "Chromium is not on the path"
    if not ((BUILD_DIRECTORY / "app.html").exists() and AXE.exists()):
        return "the web app is not built: run `npm ci && npm run build` in web/"
    return None


@contextlib.contextmanager
def launch_browser():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        rules = f"--host-resolver-rules=MAP {TEST_HOST} 127.0.0.1"
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=[rules, "--no-proxy-server"]
        )


class BrowserSession:
    """A browser profile with one tab. It records console errors, and requests to other hosts.

    Chromium logs every failed request as an error, so `expected_errors` lists those that a test
    causes: status codes, or substrings such as "ERR_FAILED". `options` go to Playwright's context.
    """

    def __init__(self, browser, size="desktop", expected_errors=(), **options):
        defaults = {"locale": "en-US", "reduced_motion": "reduce"}
        self.context = browser.new_context(**DEVICE_PROFILES[size] | defaults | options)
        self.context.set_default_timeout(60_000)
        self.errors = []
        self._expected_errors = [
            f"status of {error}" if isinstance(error, int) else error for error in expected_errors
        ]

    def open(self, url, member=None):
        page = self.context.new_page()
        page.on("console", self._record_console_message)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self._record_request(request.url, url))
        if member:
            page.add_init_script(_build_login_script(member))
        page.goto(url)
        return page

    def _record_console_message(self, message):
        if message.type == "error" and not any(
            part in message.text for part in self._expected_errors
        ):
            self.errors.append(f"{message.text} {message.location['url']}")

    def _record_request(self, url, page_url):
        if urlsplit(url.removeprefix("blob:")).netloc != urlsplit(page_url).netloc:
            self.errors.append(f"request to another host: {url}")


def _build_login_script(member):
    """Return a script that stores `member`'s session in localStorage, unless the key is set."""
    user = member.http.get("/api/v1/me").json()["data"]
    session = json.dumps({"token": member.token, "user": user})
    return f"localStorage['pkb:/:session'] ??= {json.dumps(session)}"


def navigate_to(page, route):
    """Change the hash to `route`, such as "/library", without reloading."""
    page.evaluate("route => { location.hash = route }", route)


def assert_accessible(page):
    """Assert that `page` has no serious or critical axe violation, and no horizontal overflow."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    violations = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")[
        "violations"
    ]
    serious = [
        (rule["id"], node["html"][:200], node["failureSummary"])
        for rule in violations
        if rule["impact"] in ("serious", "critical")
        for node in rule["nodes"]
    ]
    assert serious == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
