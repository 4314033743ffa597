import re

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from pkb_gateway.routes import web_app

requires_web_build = pytest.mark.skipif(
    not (web_app.BUILD_DIRECTORY / "app.html").exists(), reason="The web app is not built."
)


@requires_web_build
@pytest.mark.parametrize("path", ["/app", "/app/", "/admin", "/admin/"])
def test_assets_are_compressed_and_immutable_and_html_is_not_cached(ada, path):
    page = ada.http.get(path)
    assert page.headers["Cache-Control"] == "no-store"
    script = page.url.join(re.search(r'src="(.+?\.js)"', page.text)[1])
    compressed = ada.http.get(script, headers={"Accept-Encoding": "deflate, gzip"})
    uncompressed = ada.http.get(script, headers={"Accept-Encoding": "identity"})
    assert compressed.headers["Content-Encoding"] == "gzip"
    assert compressed.headers["Content-Type"].startswith("text/javascript")
    assert "immutable" in compressed.headers["Cache-Control"]
    assert compressed.content == uncompressed.content
    assert ada.http.get("/assets/absent.js").status_code == 404


def test_content_security_policy_blocks_markup_inline_styles_and_other_origins(visit, server):
    page = visit(f"{server.url}/app/", expected_errors=["Content Security Policy", "Trusted"])
    violated_directives = page.evaluate(
        """other => new Promise(resolve => {
            const directives = [];
            addEventListener("securitypolicyviolation", event => {
                if (directives.push(event.effectiveDirective) === 3) resolve(directives.sort());
            });
            try { document.body.innerHTML = "<b>markup</b>" } catch {}
            document.body.setAttribute("style", "color: red");
            fetch(other).catch(() => {});
        })""",
        f"http://localhost:{server.port}/healthz",
    )
    assert violated_directives == ["connect-src", "require-trusted-types-for", "style-src-attr"]


def test_missing_web_build_returns_503_with_instructions(monkeypatch, tmp_path):
    monkeypatch.setattr(web_app, "BUILD_DIRECTORY", tmp_path)
    app = FastAPI()
    app.include_router(web_app.router)
    response = TestClient(app).get("/app")
    assert response.status_code == 503
    assert "install Node.js" in response.text
