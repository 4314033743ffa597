from pkb.identity.v1.accounts_pb2 import AccountRef, CreateAccountRequest, UpdateAccountRequest
from pkb.identity.v1.identity_pb2 import Credential
from pkb_gateway.backends import Accounts, Roster
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.routes.accounts.actor import Actor
from pkb_gateway.routes.auth import BoundedString, NameAndPassword, User
from pkb_gateway.schemas.base import Listing, NullableString, RequestModel, Success

router = create_v1_router("accounts")


class AccountChange(RequestModel):
    disabled: bool | None = None
    password: BoundedString | None = None


class Profile(User):
    """`activated` is false until the account has a password or a single sign-on identity."""

    display_name: str
    last_login_at: NullableString
    has_password: bool
    activated: bool
    being_purged: bool


@router.get("/me/profile")
async def get_profile(actor: Actor, roster: Roster) -> Success[Profile]:
    profile = await roster.GetProfile(Credential(token=actor.token))
    return Success(data=Profile.model_validate(profile))


@router.get("/accounts")
async def list_accounts(actor: Actor, roster: Roster) -> Success[Listing[Profile]]:
    """Every account, oldest first. For admins."""
    users = [Profile.model_validate(user) for user in (await roster.ListProfiles(actor)).items]
    return Success(data=Listing(items=users, total=len(users)))


@router.post("/accounts", status_code=201)
async def create_account(body: NameAndPassword, actor: Actor, accounts: Accounts) -> Success[User]:
    """Creates a learner. For admins."""
    request = CreateAccountRequest(actor=actor, username=body.username, password=body.password)
    return Success(data=User.model_validate(await accounts.CreateAccount(request)))


@router.patch("/accounts/{account_id}")
async def update_account(
    account_id: str, body: AccountChange, actor: Actor, accounts: Accounts
) -> Success[User]:
    """Disables, enables or resets a learner. For admins.

    Disabling and a new password revoke the learner's sessions and API tokens.
    """
    request = UpdateAccountRequest(actor=actor, account_id=account_id, **body.model_dump())
    return Success(data=User.model_validate(await accounts.UpdateAccount(request)))


@router.delete("/accounts/{account_id}", status_code=202)
async def delete_account(account_id: str, actor: Actor, accounts: Accounts) -> Success[None]:
    """Disables a learner, and starts the erasure of all their data. For an admin's session."""
    await accounts.StartPurge(AccountRef(actor=actor, account_id=account_id))
    return Success(data=None)
