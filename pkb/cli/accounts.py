"""The operator's commands for accounts and API tokens. They need no running server."""

import contextlib
import sys
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from pkb.cli import options
from pkb.cli.collection_names import list_owned_collections, list_user_collections
from pkb.cli.roster import import_roster
from pkb.cli.services import OPERATOR, connect_services, create_account_stub, find_account
from pkb.cli.tables import print_table
from pkb.cli.terminal import format_count, print_line
from pkb.common.timestamps import SECONDS_PER_DAY
from pkb.errors import PkbError, Reason

if TYPE_CHECKING:
    from pkb.identity.v1.accounts_pb2_grpc import AccountServiceStub

app = click.Group()
user = click.Group("user", help="Add, import, list, change and purge accounts.")
token = click.Group("token", help="Create, list and revoke API tokens.")
app.add_command(user)
app.add_command(token)
user.add_command(import_roster)

username_argument = click.argument("name", help="The user name.")


@user.command("add")
@username_argument
@click.option("--admin", is_flag=True, help="Give the account the admin role.")
@options.password_stdin
def add_user(name: str, admin: bool, password_stdin: bool) -> None:
    """Create an account."""
    from pkb.identity.v1.accounts_pb2 import CreateAccountRequest

    password = _read_new_password(password_stdin)
    with _connect_identity() as accounts:
        account = accounts.CreateAccount(
            CreateAccountRequest(actor=OPERATOR, username=name, password=password, admin=admin)
        )
    print(f"Added the {account.role} {account.username}.")


@user.command("list")
def list_users() -> None:
    """List the accounts."""
    from pkb.identity.v1.accounts_pb2 import Actor
    from pkb.identity.v1.roster_pb2_grpc import RosterServiceStub

    with connect_services() as peers:
        roster = RosterServiceStub(peers.open_channel("identity"))
        items = roster.ListProfiles(Actor(**OPERATOR)).items
    rows = [
        (
            a.username,
            a.role,
            "disabled" if a.disabled else "enabled",
            a.id,
            a.last_login_at or "-",
            a.display_name,
        )
        for a in items
    ]
    print_table(("NAME", "ROLE", "STATE", "ID", "LAST LOGIN", "DISPLAY NAME"), rows)


@user.command()
@username_argument
@options.password_stdin
def passwd(name: str, password_stdin: bool) -> None:
    """Set a new password. It revokes the user's sessions and API tokens."""
    _update_account(name, password=_read_new_password(password_stdin))
    print(f"{name} has a new password. Their sessions and API tokens are revoked.")


@user.command()
@username_argument
def disable(name: str) -> None:
    """Disable a user's login. Their files are kept."""
    _update_account(name, disabled=True)
    print(f"{name} is disabled. Their sessions and API tokens are revoked.")


@user.command()
@username_argument
def enable(name: str) -> None:
    """Let a disabled user log in again."""
    _update_account(name, disabled=False)
    print(f"{name} can log in.")


@user.command("transfer")
@username_argument
@click.argument("new_owner", help="The user name of the new owner.")
@click.option("--collection", metavar="NAME", help="Only this collection.")
def transfer_collections(name: str, new_owner: str, collection: str | None) -> None:
    """Give a user's shared collections to another user. The first stays an editor."""
    from pkb.client.collections import select_collection_id
    from pkb.identity.v1 import collections_pb2 as pb
    from pkb.identity.v1.collections_pb2_grpc import CollectionServiceStub

    with connect_services() as peers:
        names = {item.id: item.name for item in list_owned_collections(peers, name)}
        user_id = find_account(create_account_stub(peers), new_owner).id
        stub = CollectionServiceStub(peers.open_channel("identity"))
        for id in names if collection is None else [select_collection_id(names, collection)]:
            ref = pb.CollectionRef(actor=OPERATOR, collection_id=id)
            member = pb.MemberRef(collection=ref, user_id=user_id)
            stub.UpdateMember(pb.UpdateMemberRequest(member=member, role="owner"))
            print_line(f"{new_owner} now owns {names[id]}.")
    if not names:
        print_line(f"{name} owns no shared collection.")


@user.command()
@username_argument
@options.yes
def purge(name: str, yes: bool) -> None:
    """Erase an account and all its data permanently."""
    from pkb.identity.v1.accounts_pb2 import AccountRef

    with connect_services() as peers:
        owned = list_owned_collections(peers, name)
    for item in owned:
        members = format_count(item.member_count, "member")
        print_line(f"This also erases the shared collection {item.name} ({members}).")
    if not yes:
        if owned:
            print_line(f"To keep a collection, first run `pkb user transfer {name} NEW_OWNER`.")
        click.confirm(f"Permanently erase {name}, with every file, book and word?", abort=True)
    with _connect_identity("ingest", "index", "study") as accounts:
        job = accounts.StartPurge(
            AccountRef(actor=OPERATOR, account_id=find_account(accounts, name).id)
        )
        print(f"Erasing {name}. If you stop waiting, the server finishes it.", flush=True)
        while job.status in ("queued", "running"):
            time.sleep(0.2)
            job = accounts.GetPurge(job, wait_for_ready=True)
    if job.status == "failed":
        raise PkbError(
            Reason.INTERNAL, "purge_failed", t"The purge failed ({job.error}). Run it again."
        )
    print(f"{name} is erased.")


@token.command("create")
@username_argument
@click.option("--read-only", is_flag=True, help="Deny it all write access.")
@click.option("--label", default="command line", show_default=True, help="Its purpose.")
@click.option(
    "--collection",
    "collections",
    metavar="NAME",
    multiple=True,
    help="Limit it to the files of this collection. It can be repeated.",
)
@click.option("--days", type=click.IntRange(1, 36_500), help="Let it expire after so many days.")
def create_token(
    name: str, read_only: bool, label: str, collections: Sequence[str], days: int | None
) -> None:
    """Print a new API token for a user. It is never shown again."""
    from pkb.identity.v1.accounts_pb2 import CreateTokenRequest

    with connect_services() as peers:
        accounts = create_account_stub(peers)
        request = CreateTokenRequest(
            actor=OPERATOR,
            account_id=find_account(accounts, name).id,
            name=label,
            read_only=read_only,
            expires_at=days and time.time() + days * SECONDS_PER_DAY,
        )
        if collections:
            from pkb.client.collections import select_collection_id

            names = {item.id: item.name for item in list_user_collections(peers, name)}
            request.collection_ids.extend(select_collection_id(names, c) for c in collections)
        print(accounts.CreateToken(request).token)


@token.command("list")
@click.argument("name", default="", help="List only this user's tokens.")
def list_tokens(name: str) -> None:
    """List API tokens, without their secrets."""
    from pkb.identity.v1.accounts_pb2 import AccountRef, Actor

    with _connect_identity() as accounts:
        if name:
            owner = AccountRef(actor=OPERATOR, account_id=find_account(accounts, name).id)
            items = accounts.ListTokens(owner).items
        else:
            items = accounts.ListAllTokens(Actor(**OPERATOR)).items
    rows = [
        (
            t.id,
            t.username,
            "read-only" if t.read_only else "read-write",
            t.created_at,
            t.expires_at or "never",
            str(len(t.collection_ids) or "all"),
            t.name,
        )
        for t in items
    ]
    print_table(("ID", "USER", "ACCESS", "CREATED", "EXPIRES", "COLLECTIONS", "LABEL"), rows)


@token.command("revoke")
@click.argument("token_id", metavar="ID", help="Its id, or the token itself.")
def revoke_token(token_id: str) -> None:
    """Revoke an API token."""
    from pkb.identity.v1.accounts_pb2 import RevokeTokenRequest

    with _connect_identity() as accounts:
        accounts.RevokeToken(RevokeTokenRequest(actor=OPERATOR, token_id=token_id))
    print("The token is revoked.")


@contextlib.contextmanager
def _connect_identity(*other_services: str) -> Iterator[AccountServiceStub]:
    with connect_services(*other_services) as peers:
        yield create_account_stub(peers)


def _update_account(name: str, **fields: Any) -> None:
    from pkb.identity.v1.accounts_pb2 import UpdateAccountRequest

    with _connect_identity() as accounts:
        account_id = find_account(accounts, name).id
        accounts.UpdateAccount(
            UpdateAccountRequest(actor=OPERATOR, account_id=account_id, **fields)
        )


def _read_new_password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True))
