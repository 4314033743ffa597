"""The HTTP application."""

import contextlib
from collections.abc import AsyncIterator

from fastapi import FastAPI
from starlette.types import ASGIApp

from pkb.common.settings import Settings
from pkb_gateway.backends import Backends
from pkb_gateway.http.concurrency import ConcurrencyMiddleware
from pkb_gateway.http.error_handlers import register_error_handlers
from pkb_gateway.http.library_errors import LibraryErrorMiddleware
from pkb_gateway.http.routers import include_knowledge_base_routers
from pkb_gateway.http.tracing import TracingMiddleware
from pkb_gateway.routes import (
    accounts,
    answers,
    auth,
    client_wheel,
    collections,
    content,
    files,
    health,
    mcp,
    search,
    study,
    web_app,
)

# The default. A route can set its own `max_body_size`.
MAX_BODY_BYTES = 1 << 20


class _Application(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        # `add_middleware` would put it inside the body limit.
        return LibraryErrorMiddleware(super().build_middleware_stack())


def create_app(settings: Settings) -> FastAPI:
    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.backends = Backends(settings)
        yield

    app = _Application(
        title="personal-kb",
        version="1",
        lifespan=lifespan,
        max_body_size=MAX_BODY_BYTES,
        # Swagger UI and ReDoc would load their scripts from a CDN.
        docs=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(ConcurrencyMiddleware)
    app.add_middleware(TracingMiddleware)
    register_error_handlers(app)
    # Routes are matched in this order, so the most requested come first.
    include_knowledge_base_routers(
        app, [search.router, answers.router, files.router, content.router]
    )
    # The packages have no routers of their own: FastAPI would build each nested route once more.
    package_modules = (*collections.MODULES, *accounts.MODULES, *study.MODULES)
    for routes in (health, auth, *package_modules, mcp, client_wheel, web_app):
        app.include_router(routes.router)
    return app
