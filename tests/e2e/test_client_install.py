import re
import zipfile
from io import BytesIO

from testkit.browser import assert_accessible


def test_install_line_of_the_agents_page_names_the_offered_wheel(visit, server, ada):
    page = visit(f"{server.url}/app/#/agents", ada, "phone")
    line = page.get_by_text("uv tool install").inner_text()
    assert_accessible(page)
    wheel = ada.http.get(re.fullmatch(r'[^"]+"(.+\.whl)"', line)[1]).raise_for_status()
    assert "pkb/cli/client_main.py" in zipfile.ZipFile(BytesIO(wheel.content)).namelist()
