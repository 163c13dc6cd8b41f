"""Whose key the caller holds."""

from fastapi import APIRouter

from ..views import TeamView
from .common import Calling

router = APIRouter(prefix="/v1/team", tags=["team"])


@router.get("")
async def get_team(caller: Calling) -> TeamView:
    """Gives the name of the team that the caller's key belongs to."""
    return TeamView(name=caller.team)
