from typing import Literal

from pkb.errors import PkbError, Reason
from pkb_gateway.http.authentication import CurrentUser
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.schemas.base import ResponseModel, Success

router = create_v1_router("reading")


class Space(ResponseModel):
    """Each user has one, for English, under the user's own id."""

    id: str
    owner_id: str
    language: Literal["en"] = "en"


@router.get("/space")
async def get_own_space(user: CurrentUser) -> Success[Space]:
    return Success(data=Space(id=user.user_id, owner_id=user.user_id))


@router.get("/spaces/{space_id}")
async def get_space(space_id: str, user: CurrentUser) -> Success[Space]:
    if space_id != user.user_id:
        raise PkbError(Reason.NOT_FOUND, "space_not_found", t"There is no such space.")
    return await get_own_space(user)
