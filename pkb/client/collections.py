"""The client's calls for collections, their members and their invitations."""

import unicodedata
from collections.abc import Sequence
from typing import Any, Literal, cast
from urllib.parse import quote

from pkb.client.answers import Collection, Invitation, Member, MemberRole
from pkb.client.transport import Connection
from pkb.errors import PkbError, Reason


class CollectionManager:
    connection: Connection

    def list_collections(self) -> list[Collection]:
        """Return the personal collection, the shared ones by name, and the library."""
        return cast(list[Collection], self._call_route("GET")["items"])

    def create_collection(self, name: str) -> Collection:
        return cast(Collection, self._call_route("POST", body={"name": name}))

    def rename_collection(self, collection_id: str, name: str) -> Collection:
        return cast(Collection, self._call_route("PATCH", collection_id, body={"name": name}))

    def delete_collection(self, collection_id: str) -> None:
        self._call_route("DELETE", collection_id)

    def create_invitation(
        self,
        collection_id: str,
        role: Literal["editor", "reader"] = "reader",
        *,
        expires_in_days: int | None = None,
    ) -> Invitation:
        body = {"role": role} | (
            {} if expires_in_days is None else {"expires_in_days": expires_in_days}
        )
        return cast(Invitation, self._call_route("POST", collection_id, "invitations", body=body))

    def list_invitations(self, collection_id: str) -> list[Invitation]:
        response = self._call_route("GET", collection_id, "invitations")
        return cast(list[Invitation], response["items"])

    def revoke_invitation(self, collection_id: str, invitation_id: str) -> None:
        self._call_route("DELETE", collection_id, "invitations", invitation_id)

    def join_collection(self, invitation: str) -> Collection:
        """`invitation` is a code, or the link that ends with it."""
        code = invitation.strip().rstrip("/").rpartition("/")[2]
        return cast(Collection, self._call_route("POST", "join", body={"code": code}))

    def list_members(self, collection_id: str) -> list[Member]:
        return cast(list[Member], self._call_route("GET", collection_id, "members")["items"])

    def set_member_role(self, collection_id: str, user_id: str, role: MemberRole) -> Member:
        """The role `owner` transfers the collection, and makes the caller an editor."""
        body = {"role": role}
        return cast(Member, self._call_route("PATCH", collection_id, "members", user_id, body=body))

    def remove_member(self, collection_id: str, user_id: str) -> None:
        """With the caller's own `user_id`, leave the collection."""
        self._call_route("DELETE", collection_id, "members", user_id)

    def _call_route(self, method: str, *segments: str, body: Any = None) -> Any:
        return self.connection.call(method, format_collection_route(*segments), body)


def format_collection_route(*segments: str) -> str:
    return "/".join(["/api/collections", *(quote(segment, safe="") for segment in segments)])


def select_collection(collections: Sequence[Collection], name: str) -> Collection:
    """Return the one of `collections` whose id is `name`, or else whose name is, in any case."""
    ids = {collection["id"]: collection["name"] for collection in collections}
    collection_id = select_collection_id(ids, name)
    return next(collection for collection in collections if collection["id"] == collection_id)


def select_collection_id(names_by_id: dict[str, str], name: str) -> str:
    if name in names_by_id:
        return name
    ids = [id for id, other in names_by_id.items() if fold_name(other) == fold_name(name)]
    if not ids:
        names = list(names_by_id.values()) or ["none"]
        raise PkbError(
            Reason.NOT_FOUND,
            "collection_name_unknown",
            t"No collection is named {name}. The collections are: {names}.",
        )
    if len(ids) > 1:
        raise PkbError(
            Reason.CONFLICT,
            "collection_name_ambiguous",
            t"Several collections are named {name}. Use an id instead: {ids}.",
        )
    return ids[0]


def fold_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
