import pytest

from testkit.browser import DEVICE_PROFILES, BrowserSession, get_browser_skip_reason, launch_browser
from tests.e2e.steps import RECORD_TOASTS_SCRIPT
from tests.support.postgres import postgres

__all__ = ["postgres"]


@pytest.fixture(scope="module")
def browser():
    """Module-scoped, because Playwright occupies this thread's event loop, used by other tests."""
    if reason := get_browser_skip_reason():
        pytest.skip(reason)
    with launch_browser() as chromium:
        yield chromium


@pytest.fixture(params=DEVICE_PROFILES)
def size(request):
    """Parametrizes a test with the desktop and the phone viewport."""
    return request.param


@pytest.fixture
def visit(browser):
    """`visit(url, member, size)` opens a page. The test fails if the console logs an error."""
    sessions = []

    def visit(url, member=None, size="desktop", **options):
        sessions.append(BrowserSession(browser, size, **options))
        sessions[-1].context.add_init_script(RECORD_TOASTS_SCRIPT)
        return sessions[-1].open(url, member)

    yield visit
    for session in sessions:
        session.context.close()
    assert [error for session in sessions for error in session.errors] == []


@pytest.fixture
def page(visit, server, ada, size):
    """The web app, logged in as `ada`, at each viewport size."""
    return visit(f"{server.url}/app/", ada, size)


@pytest.fixture
def desktop(visit, server, ada):
    """The web app, logged in as `ada`, for tests that do not depend on the viewport size."""
    return visit(f"{server.url}/app/", ada)
