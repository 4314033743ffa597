"""`pkb collection`: a user's commands for shared collections."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import click

from pkb.cli import options
from pkb.cli.tables import print_table
from pkb.cli.terminal import confirm_or_abort, print_json, print_line
from pkb.errors import PkbError, Reason

if TYPE_CHECKING:
    from pkb.client import Client
    from pkb.client.answers import Collection, Member

app = click.Group()
group = click.Group("collection", help="Create, share, join and leave collections.")
app.add_command(group)

name_argument = click.argument("name", help="The collection's name or id.")
member_argument = click.argument("username", metavar="USER", help="The member's user name.")


@group.command("list")
@options.as_json
def list_collections(as_json: bool) -> None:
    """List the collections that you can read."""
    from pkb.client import connect

    with connect() as client:
        items = client.list_collections()
    if as_json:
        print_json({"items": items})
    else:
        rows = [(item["name"], item["kind"], item["role"], item["id"]) for item in items]
        print_table(("NAME", "KIND", "ROLE", "ID"), rows)


@group.command("create")
@click.argument("name", help="The name that members see.")
def create_collection(name: str) -> None:
    """Create a collection. Its files count against your quota."""
    from pkb.client import connect

    with connect() as client:
        print_line(f"Created {client.create_collection(name)['name']}.")


@group.command("rename")
@name_argument
@click.argument("new_name", help="The name that members see.")
def rename_collection(name: str, new_name: str) -> None:
    """Rename a collection."""
    with _open_collection(name) as (client, collection):
        renamed = client.rename_collection(collection["id"], new_name)
    print_line(f"Renamed {collection['name']} to {renamed['name']}.")


@group.command("delete")
@name_argument
@options.yes
def delete_collection(name: str, yes: bool) -> None:
    """Erase a collection, with the books and quotations that members made of its files."""
    with _open_collection(name) as (client, collection):
        if not yes:
            confirm_or_abort(f"Permanently erase {collection['name']}, for every member?")
        client.delete_collection(collection["id"])
    print_line(f"Deleted {collection['name']}.")


@group.command("invite")
@name_argument
@click.option("--editor", is_flag=True, help="Let those who join add and delete files.")
@click.option("--days", type=click.IntRange(1, 365), help="How long it is valid; 30 by default.")
def create_invitation(name: str, editor: bool, days: int | None) -> None:
    """Print an invitation link, which serves any number of members. It is never shown again."""
    with _open_collection(name) as (client, collection):
        role: Literal["editor", "reader"] = "editor" if editor else "reader"
        print_line(client.create_invitation(collection["id"], role, expires_in_days=days)["url"])


@group.command("invitations")
@name_argument
def list_invitations(name: str) -> None:
    """List a collection's valid invitations."""
    with _open_collection(name) as (client, collection):
        items = client.list_invitations(collection["id"])
    rows = [(item["id"], item["role"], item["created_at"], item["expires_at"]) for item in items]
    print_table(("ID", "ROLE", "CREATED", "EXPIRES"), rows)


@group.command("revoke")
@name_argument
@click.argument("invitation_id", metavar="ID", help="From `pkb collection invitations`.")
def revoke_invitation(name: str, invitation_id: str) -> None:
    """Revoke an invitation. Those who have joined stay members."""
    with _open_collection(name) as (client, collection):
        client.revoke_invitation(collection["id"], invitation_id)
    print_line("The invitation is revoked.")


@group.command("join")
@click.argument("invitation", metavar="LINK", help="The invitation's link or code.")
def join_collection(invitation: str) -> None:
    """Accept an invitation."""
    from pkb.client import connect

    with connect() as client:
        collection = client.join_collection(invitation)
    print_line(f"Joined {collection['name']} as {collection['role']}.")


@group.command("leave")
@name_argument
@options.yes
def leave_collection(name: str, yes: bool) -> None:
    """Leave a collection. It erases your books and quotations of its files."""
    with _open_collection(name) as (client, collection):
        if not yes:
            confirm_or_abort(f"Leave {collection['name']}, and erase your books of its files?")
        user_id = client.connection.call("GET", "/api/v1/me")["data"]["id"]
        client.remove_member(collection["id"], user_id)
    print_line(f"Left {collection['name']}.")


@group.command("members")
@name_argument
def list_members(name: str) -> None:
    """List a collection's members."""
    with _open_collection(name) as (client, collection):
        members = client.list_members(collection["id"])
    rows = [(m["username"], m["display_name"] or "", m["role"], m["joined_at"]) for m in members]
    print_table(("USER", "NAME", "ROLE", "JOINED"), rows)


@group.command("set-role")
@name_argument
@member_argument
@click.argument("role", type=click.Choice(["editor", "reader"]), help="The member's new role.")
def set_member_role(name: str, username: str, role: Literal["editor", "reader"]) -> None:
    """Make a member an editor or a reader."""
    with _open_collection(name) as (client, collection):
        member = _find_member(client, collection, username)
        client.set_member_role(collection["id"], member["user_id"], role)
    print_line(f"{member['username']} is now {role} of {collection['name']}.")


@group.command("transfer")
@name_argument
@member_argument
@options.yes
def transfer_collection(name: str, username: str, yes: bool) -> None:
    """Make a member the owner. You become an editor."""
    with _open_collection(name) as (client, collection):
        member = _find_member(client, collection, username)
        if not yes:
            confirm_or_abort(f"Make {member['username']} the owner of {collection['name']}?")
        client.set_member_role(collection["id"], member["user_id"], "owner")
    print_line(f"{member['username']} now owns {collection['name']}.")


@group.command("remove")
@name_argument
@member_argument
@options.yes
def remove_member(name: str, username: str, yes: bool) -> None:
    """Remove a member. It erases their books and quotations of the collection's files."""
    with _open_collection(name) as (client, collection):
        member = _find_member(client, collection, username)
        if not yes:
            confirm_or_abort(f"Remove {member['username']}, and erase their books of its files?")
        client.remove_member(collection["id"], member["user_id"])
    print_line(f"Removed {member['username']} from {collection['name']}.")


@contextlib.contextmanager
def _open_collection(name: str) -> Iterator[tuple[Client, Collection]]:
    from pkb.client import connect
    from pkb.client.collections import select_collection

    with connect() as client:
        yield client, select_collection(client.list_collections(), name)


def _find_member(client: Client, collection: Collection, username: str) -> Member:
    from pkb.client.collections import fold_name

    for member in client.list_members(collection["id"]):
        if fold_name(member["username"]) == fold_name(username):
            return member
    raise PkbError(Reason.NOT_FOUND, "member_name_unknown", t"{username} is not a member.")
