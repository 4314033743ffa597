"""Routers for the two API styles, each with its prefix, request checks and error schema."""

from collections.abc import Iterator, Sequence
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel

from pkb.errors import PkbError, Reason
from pkb_gateway.backends import AllBackends, get_backends
from pkb_gateway.http.authentication import AuthenticatedRoute, Handler
from pkb_gateway.http.error_handlers import V1_PREFIX
from pkb_gateway.schemas.base import ErrorResponse, V1ErrorResponse

COLLECTIONS_PREFIX = "/api/collections"
_PERSONAL_PREFIX = "/api/me/knowledge-base"
_COLLECTION_PREFIX = f"{COLLECTIONS_PREFIX}/{{collection_id}}/knowledge-base"


def describe_error_responses(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    """Return a router's `responses` for errors whose body is `model`."""
    return {
        "4XX": {"model": model, "description": "The request was rejected."},
        "5XX": {"model": model, "description": "The server failed, or is unavailable."},
    }


async def require_enabled(backends: AllBackends) -> None:
    if not backends.settings.enabled:
        raise PkbError(
            Reason.UNAVAILABLE,
            "knowledge_base_switched_off",
            t"The knowledge base is switched off on this server.",
        )


class _KnowledgeBaseRoute(AuthenticatedRoute):
    """Checks `settings.enabled` first. A dependency would run only after the body is parsed."""

    def get_route_handler(self) -> Handler:
        base_handler = super().get_route_handler()

        async def handle_request(request: Request) -> Response:
            await require_enabled(await get_backends(request))
            return await base_handler(request)

        return handle_request


def create_knowledge_base_router() -> APIRouter:
    """Return a router for `include_knowledge_base_routers`, which adds the prefix."""
    return APIRouter(
        route_class=_KnowledgeBaseRoute,
        tags=["knowledge base"],
        responses=describe_error_responses(ErrorResponse),
    )


async def _declare_collection_id(collection_id: str) -> None:
    """Adds the path parameter to the OpenAPI description."""


def include_knowledge_base_routers(app: FastAPI, routers: Sequence[APIRouter]) -> None:
    """Serve `routers` for the caller's personal collection, and for any collection by its id."""
    for router in routers:
        app.include_router(router, prefix=_PERSONAL_PREFIX)
    for router in routers:
        app.include_router(
            router,
            prefix=_COLLECTION_PREFIX,
            dependencies=[Depends(_declare_collection_id)],
            generate_unique_id_function=lambda route: f"{route.name}_in_collection",
        )


def format_knowledge_base_prefix(request: Request) -> str:
    """Return the prefix under which `request` reached a knowledge-base route."""
    if "collection_id" not in request.path_params:
        return _PERSONAL_PREFIX
    return _COLLECTION_PREFIX.format(collection_id=request.path_params["collection_id"])


async def _reject_unknown_parameters(request: Request) -> None:
    if request.query_params:
        known = set(_iterate_parameter_names(request.scope["route"].dependant))
        if unknown := sorted(request.query_params.keys() - known):
            name = unknown[0][:100]
            raise PkbError(
                Reason.INVALID, "query_parameter_unknown", t"Unknown query parameter: {name}."
            )


def _iterate_parameter_names(dependant: Dependant) -> Iterator[str]:
    for parameter in dependant.query_params:
        model = parameter.field_info.annotation
        if isinstance(model, type) and issubclass(model, BaseModel):
            yield from (field.alias or name for name, field in model.model_fields.items())
        else:
            yield parameter.alias
    for dependency in dependant.dependencies:
        yield from _iterate_parameter_names(dependency)


def create_v1_router(tag: str) -> APIRouter:
    return APIRouter(
        prefix=V1_PREFIX,
        route_class=AuthenticatedRoute,
        tags=[tag],
        dependencies=[Depends(_reject_unknown_parameters)],
        responses=describe_error_responses(V1ErrorResponse),
    )
