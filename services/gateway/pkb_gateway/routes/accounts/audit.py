"""The audit log, newest first. For admins."""

from typing import Annotated, Literal

from fastapi import Query
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from pkb.identity.v1 import accounts_pb2
from pkb_gateway.backends import Accounts
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.routes.accounts.actor import Actor
from pkb_gateway.routes.auth import BoundedString
from pkb_gateway.schemas.base import Listing, NullableString, ResponseModel, Success

router = create_v1_router("audit")

Result = Literal["success", "failure"]
Action = Literal[
    "account.activate",
    "account.create",
    "account.disable",
    "account.enable",
    "account.purge",
    "activation.create",
    "collection.create",
    "collection.delete",
    "collection.rename",
    "collection.transfer",
    "file.delete",
    "file.move",
    "file.replace",
    "file.upload",
    "invitation.create",
    "invitation.revoke",
    "member.join",
    "member.leave",
    "member.remove",
    "member.update",
    "password.change",
    "password.reset",
    "roster.import",
    "sso.link",
    "token.create",
    "token.revoke",
]


class Filter(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    username: BoundedString = ""
    result: Result | None = None
    since: AwareDatetime | None = Field(None, description="Inclusive.")
    until: AwareDatetime | None = Field(None, description="Exclusive.")
    page: int = Field(1, ge=1, le=1_000_000)
    page_size: int = Field(20, ge=1, le=200)

    def to_query(self, actor: accounts_pb2.Actor) -> accounts_pb2.AuditQuery:
        return accounts_pb2.AuditQuery(
            actor=actor,
            since=self.since.timestamp() if self.since else None,
            until=self.until.timestamp() if self.until else None,
            username=self.username or None,
            **self.model_dump(exclude={"since", "until", "username"}),
        )


class OperationFilter(Filter):
    action: Action | None = None


class AuditRow(ResponseModel):
    id: str
    created_at: str
    result: Result
    reason: NullableString


class LoginRow(AuditRow):
    """`reason` is unknown_name, wrong_password, not_linked or disabled.

    An unknown name is not stored.
    """

    username: NullableString
    address: str


class OperationRow(AuditRow):
    """`actor` and `target` are user names: null for the operator, and for a purged account."""

    action: Action
    via: Literal["http", "command_line"]
    actor: NullableString
    target: NullableString
    collection_id: NullableString


@router.get("/audit/logins")
async def list_logins(
    filters: Annotated[Filter, Query()], actor: Actor, accounts: Accounts
) -> Success[Listing[LoginRow]]:
    page = await accounts.ListLogins(filters.to_query(actor))
    return Success(data=Listing[LoginRow].model_validate(page))


@router.get("/audit/operations")
async def list_operations(
    filters: Annotated[OperationFilter, Query()], actor: Actor, accounts: Accounts
) -> Success[Listing[OperationRow]]:
    """`username` matches both the actor and the target."""
    page = await accounts.ListOperations(filters.to_query(actor))
    return Success(data=Listing[OperationRow].model_validate(page))
