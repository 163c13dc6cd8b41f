"""Whose key the caller holds."""

from fastapi import APIRouter

from wxaudit.app.routes.common import Calling
from wxaudit.app.views import TeamView

router = APIRouter(prefix="/v1/team", tags=["team"])


@router.get("")
async def get_team(caller: Calling) -> TeamView:
    return TeamView(name=caller.team)
