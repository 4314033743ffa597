"""Authentication dependencies. The caller is identified only by `Authorization: Bearer`."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.exceptions import HTTPException

from pkb.errors import PkbError, Reason
from pkb.identity.v1.identity_pb2 import Caller, Credential
from pkb.identity.v1.identity_pb2_grpc import IdentityServiceStub
from pkb_gateway.backends import Identity, get_backends
from pkb_gateway.http.concurrency import acquire_slot, has_large_body

_bearer = HTTPBearer(auto_error=False, description="A login session or an API token.")
Handler = Callable[[Request], Coroutine[Any, Any, Response]]


async def _get_optional_token(
    credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> str:
    token = credentials.credentials if credentials else ""
    return token if token.isascii() and token.isprintable() else ""


OptionalToken = Annotated[str, Depends(_get_optional_token)]


def require_token(token: str) -> str:
    if not token:
        raise PkbError(
            Reason.UNAUTHENTICATED,
            "bearer_token_missing",
            t"Log in, or send `Authorization: Bearer TOKEN`.",
        )
    return token


async def _get_token(token: OptionalToken) -> str:
    return require_token(token)


Token = Annotated[str, Depends(_get_token)]


async def _authenticate_user(request: Request, token: Token, identity: Identity) -> Caller:
    user = await identity.Authenticate(Credential(token=token))
    await acquire_slot(request, user.user_id)
    return user


# For a route that reveals nothing of any collection, or has identity authorize that.
AnyUser = Annotated[Caller, Depends(_authenticate_user)]


async def _reject_limited_token(user: AnyUser) -> Caller:
    """Books and words can hold the text of any collection, so a limited token gets none."""
    if user.collection_ids and not user.predates_collections:
        raise PkbError(
            Reason.FORBIDDEN,
            "token_limited",
            t"This token is limited to the files of some collections. Log in, or create another.",
        )
    return user


CurrentUser = Annotated[Caller, Depends(_reject_limited_token)]


async def _require_write_access(user: CurrentUser) -> Caller:
    if user.read_only:
        raise PkbError(Reason.FORBIDDEN, "token_read_only", t"This token is read-only.")
    return user


async def require_admin(user: CurrentUser) -> Caller:
    if user.role != "admin":
        raise PkbError(Reason.FORBIDDEN, "admin_required", t"Only an admin may do this.")
    return user


Writer = Annotated[Caller, Depends(_require_write_access)]
Admin = Annotated[Caller, Depends(require_admin)]


async def authenticate_request(request: Request) -> Caller:
    """Return the same as `AnyUser`, for code that runs outside a route's dependencies."""
    identity = (await get_backends(request)).get_stub(IdentityServiceStub, "identity")
    return await _authenticate_user(
        request, require_token(await _get_optional_token(await _bearer(request))), identity
    )


class AuthenticatedRoute(APIRoute):
    """Authenticates before parsing a large body, and before reporting an invalid one.

    FastAPI parses the body before it runs dependencies. An unauthenticated client must not have
    megabytes parsed, and must get 401 whatever the body contains.
    """

    def get_route_handler(self) -> Handler:
        base_handler = super().get_route_handler()
        if not (self.body_field and _needs_token(self.dependant)):
            return base_handler

        async def handle_request(request: Request) -> Response:
            if has_large_body(request):
                await authenticate_request(request)
            try:
                return await base_handler(request)
            except RequestValidationError, HTTPException, UnicodeEncodeError:
                await authenticate_request(request)
                raise

        return handle_request


def _needs_token(dependant: Dependant) -> bool:
    return dependant.call is _get_token or any(map(_needs_token, dependant.dependencies))
