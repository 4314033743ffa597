"""Single sign-on, and `pkb login` through the browser."""

from typing import Annotated, Literal

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse
from pydantic import Field

from pkb.common.device_codes import DEVICE_CODE_PATTERN
from pkb.common.hosts import is_loopback
from pkb.errors import PkbError, Reason
from pkb.identity.v1 import sign_on_pb2 as pb
from pkb_gateway.backends import AllBackends, SignOn
from pkb_gateway.http.concurrency import SMALL_BODY_BYTES
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.routes.accounts.actor import Actor
from pkb_gateway.routes.auth import BoundedString, LoginClient, Session
from pkb_gateway.schemas.base import NullableString, RequestModel, ResponseModel, Success

CALLBACK_PATH = "/sso/callback"

v1_router = create_v1_router("single sign-on")
callback_router = APIRouter(include_in_schema=False)

Provider = Literal["oidc", "cas"]


class SignOnOptions(ResponseModel):
    providers: list[Provider]


class SignOnStart(RequestModel):
    provider: Provider
    activation_token: BoundedString = ""


class SignOnRedirect(ResponseModel):
    url: str
    flow: str


class SignOnResponse(RequestModel):
    flow: str
    parameters: dict[str, str]


class DeviceApproval(RequestModel):
    code: Annotated[str, Field(pattern=DEVICE_CODE_PATTERN)]


class DeviceSecret(RequestModel):
    secret: Annotated[str, Field(min_length=32, max_length=1024)]
    name: BoundedString


class DeviceToken(ResponseModel):
    token: NullableString


@v1_router.get("/sso")
async def get_sign_on_options(backends: AllBackends) -> Success[SignOnOptions]:
    urls: dict[Provider, str | None] = {
        "oidc": backends.settings.oidc_issuer,
        "cas": backends.settings.cas_url,
    }
    return Success(data=SignOnOptions(providers=[name for name, url in urls.items() if url]))


@v1_router.post("/sso/start", max_body_size=SMALL_BODY_BYTES)
async def start_sign_on(
    body: SignOnStart, request: Request, backends: AllBackends, sign_on: SignOn
) -> Success[SignOnRedirect]:
    """The browser keeps `flow`, and opens `url`."""
    callback_url = (backends.settings.public_url or _get_loopback_url(request)) + CALLBACK_PATH
    redirect = await sign_on.StartSignOn(
        pb.StartSignOnRequest(callback_url=callback_url, **body.model_dump())
    )
    return Success(data=SignOnRedirect.model_validate(redirect))


def _get_loopback_url(request: Request) -> str:
    """With any other `Host` header, a site could have CAS tickets for itself accepted here."""
    if not is_loopback(request.url.hostname or ""):
        raise PkbError(
            Reason.CONFLICT,
            "sign_on_needs_public_url",
            t"Single sign-on at this address needs PERSONAL_KB_PUBLIC_URL. Tell the operator.",
        )
    return f"{request.url.scheme}://{request.url.netloc}"


@callback_router.get(CALLBACK_PATH)
async def redirect_sign_on_response(request: Request) -> RedirectResponse:
    """Hand the provider's response to the web app, which has the `flow`."""
    return RedirectResponse(f"../app/#/sign-on?{request.query_params}", 303)


@v1_router.post("/sso/finish", max_body_size=SMALL_BODY_BYTES)
async def finish_sign_on(
    body: SignOnResponse, client: LoginClient, sign_on: SignOn
) -> Success[Session]:
    """`parameters` are the query parameters that the provider sent to the callback."""
    request = pb.FinishSignOnRequest(address=client.get_fields()["address"], **body.model_dump())
    return Success(data=Session.model_validate(await sign_on.FinishSignOn(request)))


@v1_router.post("/device-logins", max_body_size=SMALL_BODY_BYTES)
async def approve_device(body: DeviceApproval, actor: Actor, sign_on: SignOn) -> Success[None]:
    """Lets the terminal that shows `code` obtain one API token. It requires a session."""
    await sign_on.ApproveDevice(pb.ApproveDeviceRequest(token=actor.token, code=body.code))
    return Success(data=None)


@v1_router.post("/device-logins/token", max_body_size=SMALL_BODY_BYTES)
async def redeem_device(body: DeviceSecret, sign_on: SignOn) -> Success[DeviceToken]:
    """`token` is null until the code that derives from `secret` is approved."""
    credential = await sign_on.RedeemDevice(pb.RedeemDeviceRequest(**body.model_dump()))
    return Success(data=DeviceToken.model_validate(credential))


router = APIRouter()
router.include_router(v1_router)
router.include_router(callback_router)
