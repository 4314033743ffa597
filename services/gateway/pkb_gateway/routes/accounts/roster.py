"""Roster import for admins, and activation by the members."""

import asyncio
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends, Query, Request
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from pkb.common.activation_links import format_activation_link
from pkb.common.settings import MIB
from pkb.identity.v1 import roster_pb2 as pb
from pkb.identity.v1.identity_pb2 import Credential, LoginRequest
from pkb.ingest.v1.sheets_pb2 import ReadSheetsRequest
from pkb.ingest.v1.sheets_pb2_grpc import SheetServiceStub
from pkb_gateway.backends import AllBackends, Roster
from pkb_gateway.http.authentication import Admin
from pkb_gateway.http.base_url import get_base_url
from pkb_gateway.http.concurrency import SMALL_BODY_BYTES
from pkb_gateway.http.file_bodies import FILE_BODY
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.routes.accounts.actor import Actor
from pkb_gateway.routes.auth import BoundedString, LoginClient, Session
from pkb_gateway.schemas.base import Listing, NullableString, RequestModel, ResponseModel, Success

router = create_v1_router("roster")

Status = Literal[
    "new",
    "pending",
    "active",
    "disabled",
    "duplicate",
    "name_mismatch",
    "rounded_number",
    "invalid",
]


class RosterOptions(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    filename: BoundedString = Field("roster", description="Names the file in error messages.")
    sheet: BoundedString | None = None
    username_column: int | None = Field(None, ge=1, le=16_384)
    name_column: int | None = Field(None, ge=0, le=16_384, description="0 for none.")


class RosterColumn(ResponseModel):
    number: int
    label: str


class RosterEntry(ResponseModel):
    row: int
    username: str
    display_name: str
    status: Status


class RosterPreview(ResponseModel):
    """There are no entries if `usernameColumn` is 0, which is ambiguous, or `isNameAmbiguous`."""

    sheets: list[str]
    sheet: str
    columns: list[RosterColumn]
    username_column: int
    name_column: int
    is_name_ambiguous: bool
    entries: list[RosterEntry]


class RosterMember(RequestModel):
    username: BoundedString
    display_name: BoundedString = ""


class RosterImport(RequestModel):
    members: list[RosterMember]


class AccountSelection(RequestModel):
    account_ids: list[BoundedString]


class ActivationLink(ResponseModel):
    username: str
    display_name: str
    status: Status
    link: NullableString
    expires_at: NullableString
    qr_code: list[str] = Field([], description="Its rows of modules, where 1 is dark.")


class ActivationToken(RequestModel):
    token: BoundedString


class ActivationPassword(ActivationToken):
    password: BoundedString


class Activation(ResponseModel):
    username: str
    display_name: str


@dataclass
class _LinkFormatter:
    server_url: str
    has_qr_codes: bool

    def list_links(self, entries: pb.RosterEntries) -> Listing[ActivationLink]:
        links = []
        for entry in entries.items:
            link = format_activation_link(self.server_url, entry.activation_token)
            fields = RosterEntry.model_validate(entry).model_dump(exclude={"row"})
            qr_code = _encode_qr_code(link) if link and self.has_qr_codes else []
            links.append(
                ActivationLink(**fields, link=link, expires_at=entry.expires_at, qr_code=qr_code)
            )
        return Listing(items=links, total=len(links))


def _encode_qr_code(text: str) -> list[str]:
    import segno  # Imported lazily, since few requests need it.

    # Any mask is valid, and choosing the best takes most of the time.
    return ["".join(map(str, row)) for row in segno.make_qr(text, error="M", mask=2).matrix]


async def _get_link_formatter(
    request: Request, qr_codes: Annotated[bool, Query(alias="qrCodes")] = False
) -> _LinkFormatter:
    return _LinkFormatter(get_base_url(request), qr_codes)


LinkFormatter = Annotated[_LinkFormatter, Depends(_get_link_formatter)]


@router.post("/roster/preview", openapi_extra=FILE_BODY, max_body_size=8 * MIB)
async def preview_roster(
    request: Request,
    options: Annotated[RosterOptions, Query()],
    _: Admin,
    actor: Actor,
    roster: Roster,
    backends: AllBackends,
) -> Success[RosterPreview]:
    """How a class list is read, and what an import would do with each row. For admins."""
    sheets = await backends.get_stub(SheetServiceStub, "ingest").ReadSheets(
        ReadSheetsRequest(data=await request.body(), filename=options.filename)
    )
    overrides = options.model_dump(exclude={"filename"})
    preview = await roster.PreviewRoster(
        pb.PreviewRosterRequest(actor=actor, sheets=sheets, **overrides)
    )
    return Success(data=RosterPreview.model_validate(preview))


@router.post("/roster")
async def import_roster(
    body: RosterImport, actor: Actor, roster: Roster, formatter: LinkFormatter
) -> Success[Listing[ActivationLink]]:
    """Creates the missing accounts. Each new or pending member gets a `link`. For admins."""
    entries = [pb.RosterEntry(**member.model_dump()) for member in body.members]
    response = await roster.ImportRoster(pb.ImportRosterRequest(actor=actor, entries=entries))
    return Success(data=await asyncio.to_thread(formatter.list_links, response))


@router.post("/activation-links")
async def create_activation_links(
    body: AccountSelection, actor: Actor, roster: Roster, formatter: LinkFormatter
) -> Success[Listing[ActivationLink]]:
    """Replaces the activation links of enabled learners. For admins."""
    response = await roster.CreateActivationLinks(
        pb.CreateActivationLinksRequest(actor=actor, account_ids=body.account_ids)
    )
    return Success(data=await asyncio.to_thread(formatter.list_links, response))


@router.post("/activation/preview", max_body_size=SMALL_BODY_BYTES)
async def preview_activation(body: ActivationToken, roster: Roster) -> Success[Activation]:
    """The account that an activation link opens. 404 if the link is used or has expired."""
    profile = await roster.GetActivation(Credential(token=body.token))
    return Success(data=Activation.model_validate(profile))


@router.post("/activation", max_body_size=SMALL_BODY_BYTES)
async def activate_account(
    body: ActivationPassword, client: LoginClient, roster: Roster
) -> Success[Session]:
    """Sets the password, revokes all other access to the account, and logs in."""
    login = LoginRequest(password=body.password, **client.get_fields())
    session = await roster.Activate(pb.ActivateRequest(token=body.token, login=login))
    client.set_device_cookie(session.device_cookie)
    return Success(data=Session.model_validate(session))
