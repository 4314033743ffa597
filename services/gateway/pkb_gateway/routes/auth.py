"""Login and logout in both API styles, creation of the first account, and password changes."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response
from google.protobuf.empty_pb2 import Empty
from pydantic import BaseModel, Field

from pkb.common.timestamps import SECONDS_PER_DAY
from pkb.identity.v1 import identity_pb2
from pkb_gateway.backends import Identity
from pkb_gateway.http.authentication import AnyUser, Token
from pkb_gateway.http.concurrency import SMALL_BODY_BYTES
from pkb_gateway.http.routers import create_v1_router, describe_error_responses
from pkb_gateway.schemas.base import ErrorResponse, RequestModel, ResponseModel, Success

plain_router = APIRouter(
    prefix="/api/auth", tags=["login"], responses=describe_error_responses(ErrorResponse)
)
v1_router = create_v1_router("login")

DEVICE_COOKIE = "pkb_device"
# The longest lifetime that browsers accept.
_DEVICE_COOKIE_MAX_AGE_SECONDS = 400 * SECONDS_PER_DAY

Role = Literal["admin", "learner"]
# Identity validates usernames and passwords, with more specific error messages.
BoundedString = Annotated[str, Field(max_length=1024)]


class PlainLogin(BaseModel):
    username: BoundedString
    password: BoundedString


class PlainSession(BaseModel):
    session_id: str
    user_id: str
    username: str
    email: str | None
    account_role: Role
    expires_at: str


class NameAndPassword(RequestModel):
    username: BoundedString
    password: BoundedString


class FirstAccount(NameAndPassword):
    token: BoundedString


class PasswordChange(RequestModel):
    current_password: BoundedString
    new_password: BoundedString


class User(ResponseModel):
    id: str
    username: str
    role: Role
    disabled: bool


class Session(ResponseModel):
    token: str
    expires_at: str
    user: User


class Setup(ResponseModel):
    needed: bool


@dataclass
class _LoginClient:
    """The address and the device cookie by which identity limits wrong passwords."""

    request: Request
    response: Response

    def get_fields(self) -> dict[str, str]:
        return {
            "address": self.request.client.host if self.request.client else "",
            "device_cookie": self.request.cookies.get(DEVICE_COOKIE, ""),
        }

    def create_login_request(self, body: PlainLogin | NameAndPassword) -> identity_pb2.LoginRequest:
        return identity_pb2.LoginRequest(
            username=body.username, password=body.password, **self.get_fields()
        )

    def set_device_cookie(self, value: str) -> None:
        self.response.set_cookie(
            DEVICE_COOKIE,
            value,
            max_age=_DEVICE_COOKIE_MAX_AGE_SECONDS,
            secure=self.request.url.scheme == "https",
            httponly=True,
            samesite="strict",
        )


async def _get_login_client(request: Request, response: Response) -> _LoginClient:
    return _LoginClient(request, response)


LoginClient = Annotated[_LoginClient, Depends(_get_login_client)]


@plain_router.post("/login", max_body_size=SMALL_BODY_BYTES)
async def create_session(body: PlainLogin, client: LoginClient, identity: Identity) -> PlainSession:
    """Send `session_id` as `Authorization: Bearer`."""
    session = await identity.Login(client.create_login_request(body))
    client.set_device_cookie(session.device_cookie)
    user = User.model_validate(session.user)
    return PlainSession(
        session_id=session.token,
        user_id=user.id,
        username=user.username,
        email=None,
        account_role=user.role,
        expires_at=session.expires_at,
    )


@plain_router.post("/logout", status_code=204)
async def delete_session(token: Token, identity: Identity) -> None:
    await identity.Logout(identity_pb2.Credential(token=token))


@v1_router.post("/login", max_body_size=SMALL_BODY_BYTES)
async def login(body: NameAndPassword, client: LoginClient, identity: Identity) -> Success[Session]:
    """Send `token` as `Authorization: Bearer`."""
    session = await identity.Login(client.create_login_request(body))
    client.set_device_cookie(session.device_cookie)
    return Success(data=Session.model_validate(session))


@v1_router.post("/logout")
async def logout(
    token: Token, identity: Identity, empty: RequestModel | None = None
) -> Success[None]:
    """Revokes the session or API token that authenticates the request."""
    await identity.Logout(identity_pb2.Credential(token=token))
    return Success(data=None)


@v1_router.get("/me")
async def get_me(user: AnyUser) -> Success[User]:
    fields = {"id": user.user_id, "username": user.username, "role": user.role, "disabled": False}
    return Success(data=User.model_validate(fields))


@v1_router.post("/me/password")
async def change_password(
    body: PasswordChange, token: Token, client: LoginClient, identity: Identity
) -> Success[None]:
    """Revokes your other sessions and your API tokens. 403 if the current password is wrong."""
    result = await identity.ChangePassword(
        identity_pb2.ChangePasswordRequest(token=token, **client.get_fields(), **body.model_dump())
    )
    client.set_device_cookie(result.device_cookie)
    return Success(data=None)


@v1_router.get("/setup")
async def get_setup(identity: Identity) -> Success[Setup]:
    """Whether the server still has no account."""
    return Success(data=Setup(needed=bool((await identity.GetSetupToken(Empty())).token)))


@v1_router.post("/setup", max_body_size=SMALL_BODY_BYTES)
async def set_up(body: FirstAccount, client: LoginClient, identity: Identity) -> Success[Session]:
    """Creates the admin, with the token of the link that `pkb serve` prints, and logs in."""
    request = identity_pb2.SetUpRequest(token=body.token, login=client.create_login_request(body))
    session = await identity.SetUp(request)
    client.set_device_cookie(session.device_cookie)
    return Success(data=Session.model_validate(session))


router = APIRouter()
router.include_router(plain_router)
router.include_router(v1_router)
