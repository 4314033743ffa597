"""Serves the web app's build. Its URLs are all relative, so it works under any path prefix."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse, RedirectResponse

from pkb.errors import PkbError, Reason
from pkb_gateway.backends import AllBackends

router = APIRouter(include_in_schema=False)

BUILD_DIRECTORY = Path(__file__).parent.parent / "pages"
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; "
    "img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types vue"
)
_PAGE_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "Referrer-Policy": "no-referrer",
}
# An asset's name contains the hash of its content.
_ASSET_HEADERS = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}
_MEDIA_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}
_ENCODINGS = {"br": ".br", "gzip": ".gz"}
_MISSING_BUILD_TEXT = """\
This copy of personal-kb was installed without its pages. The API, MCP and `pkb` all work.

To get the pages, install Node.js 26 or later. Then, in a checkout, run `make run` again;
after a pip install from source, install again. A wheel that was built with Node.js has them.
"""


@router.get("/")
async def redirect_to_app(backends: AllBackends) -> RedirectResponse:
    return RedirectResponse(f"{backends.settings.public_url or '.'}/app/")


@router.get("/app")
@router.get("/app/")
def get_app_page(request: Request) -> Response:
    return _render_page("app.html", request)


@router.get("/admin")
@router.get("/admin/")
def get_admin_page(request: Request) -> Response:
    return _render_page("admin.html", request)


@router.get("/assets/{name}")
def get_asset(name: str, accept_encoding: Annotated[str, Header()] = "") -> FileResponse:
    asset_paths = {path.name: path for path in BUILD_DIRECTORY.glob("assets/*")}
    if name not in asset_paths:
        raise PkbError(
            Reason.NOT_FOUND, "web_asset_not_found", t"There is no such asset. Reload the page."
        )
    media_type = _MEDIA_TYPES.get(asset_paths[name].suffix)
    accepted = {encoding.strip() for encoding in accept_encoding.split(",")}
    for encoding, suffix in _ENCODINGS.items():
        if encoding in accepted and name + suffix in asset_paths:
            headers = _ASSET_HEADERS | {"Content-Encoding": encoding}
            return FileResponse(asset_paths[name + suffix], headers=headers, media_type=media_type)
    return FileResponse(asset_paths[name], headers=_ASSET_HEADERS, media_type=media_type)


def _render_page(name: str, request: Request) -> Response:
    if not (BUILD_DIRECTORY / name).exists():
        return PlainTextResponse(_MISSING_BUILD_TEXT, 503)
    html = (BUILD_DIRECTORY / name).read_text(encoding="utf-8")
    if request.url.path.endswith("/"):
        html = html.replace('="./assets/', '="../assets/')
    return HTMLResponse(html, headers=_PAGE_HEADERS)
