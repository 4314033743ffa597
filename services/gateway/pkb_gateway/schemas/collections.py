"""The bodies of `/api/collections`."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MemberRole = Literal["owner", "editor", "reader"]
InvitedRole = Literal["editor", "reader"]


class CollectionRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class CollectionResponse(BaseModel):
    """`model_validate` accepts a protobuf message."""

    model_config = ConfigDict(from_attributes=True)


class ItemList[T](CollectionResponse):
    items: list[T]


class Collection(CollectionResponse):
    id: str
    name: str
    kind: Literal["personal", "shared", "library"]
    role: Annotated[MemberRole, Field(description="The caller's.")]
    member_count: Annotated[
        int | None,
        BeforeValidator(lambda count: count or None),
        Field(description="With the owner. Null unless `kind` is `shared`."),
    ]
