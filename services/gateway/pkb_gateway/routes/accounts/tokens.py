"""The caller's API tokens. These routes require a session."""

from typing import Annotated

from pydantic import AwareDatetime, BeforeValidator, Field

from pkb.common.search_limits import MAX_COLLECTION_IDS
from pkb.identity.v1.accounts_pb2 import AccountRef, CreateTokenRequest, RevokeTokenRequest
from pkb_gateway.backends import Accounts
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.routes.accounts.actor import Actor
from pkb_gateway.routes.auth import BoundedString
from pkb_gateway.schemas.base import Listing, NullableString, RequestModel, ResponseModel, Success

router = create_v1_router("tokens")


class TokenRequest(RequestModel):
    name: BoundedString
    read_only: bool = True
    collection_ids: list[BoundedString] | None = Field(
        None,
        min_length=1,
        max_length=MAX_COLLECTION_IDS,
        description="Limits it to the files of these collections. Null gives it all of the "
        "caller's data, with collections that they join later.",
    )
    expires_at: AwareDatetime | None = Field(None, strict=False)


class ApiToken(ResponseModel):
    id: str
    name: str
    read_only: bool
    created_at: str
    collection_ids: Annotated[
        list[str] | None, BeforeValidator(lambda ids: list(ids or ()) or None)
    ]
    expires_at: NullableString


class NewApiToken(ApiToken):
    token: str


@router.get("/tokens")
async def list_tokens(actor: Actor, accounts: Accounts) -> Success[Listing[ApiToken]]:
    """Newest first."""
    response = await accounts.ListTokens(AccountRef(actor=actor))
    tokens = [ApiToken.model_validate(token) for token in response.items]
    return Success(data=Listing(items=tokens, total=len(tokens)))


@router.post("/tokens", status_code=201)
async def create_token(
    body: TokenRequest, actor: Actor, accounts: Accounts
) -> Success[NewApiToken]:
    """`token` is never shown again."""
    request = CreateTokenRequest(
        actor=actor,
        expires_at=body.expires_at.timestamp() if body.expires_at else None,
        **body.model_dump(exclude={"expires_at"}),
    )
    response = await accounts.CreateToken(request)
    fields = ApiToken.model_validate(response.metadata).model_dump()
    return Success(data=NewApiToken(token=response.token, **fields))


@router.delete("/tokens/{token_id}")
async def revoke_token(token_id: str, actor: Actor, accounts: Accounts) -> Success[None]:
    await accounts.RevokeToken(RevokeTokenRequest(actor=actor, token_id=token_id))
    return Success(data=None)
