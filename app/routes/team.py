"""Whose key the caller holds."""

from fastapi import APIRouter

from ..views import TeamView
from .common import Calling

router = APIRouter(prefix="/v1/team", tags=["team"])


@router.get("")
async def get_team(caller: Calling) -> TeamView:
    return TeamView(name=caller.team)
