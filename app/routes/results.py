"""Parts of an audit's report, for callers who do not want all of it."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, Query, Request

from wxaudit.physics.core.report import Report, Row
from wxaudit.physics.report.brief import Summary, summary_of

from .. import errors
from ..row_filters import RowQuery, refuse_filters
from ..service import Service
from ..views import Page
from .audits import audit_with
from .common import Caller, Calling, Result, in_turn

router = APIRouter(prefix="/v1/audits", tags=["audits"], responses=errors.documented(409))

REPORTS_KEPT = 2  # parsed, so that the pages of one list cost one reading


@lru_cache(maxsize=REPORTS_KEPT)
def _parsed(service: Service, output_prefix: str) -> Report:
    with service.storage.open(f"{output_prefix}/report.json") as file:
        return Report.model_validate_json(file.read())


async def from_report(caller: Caller, id: str, take: Callable[[Report], Result]) -> Result:
    """What `take` makes of a finished audit's report, which it must not change."""

    def work() -> Result:
        return take(_parsed(caller.service, audit_with(caller, id, "report.json").output_prefix))

    return await in_turn(work)


@router.get("/{id}/summary")
async def get_summary(request: Request, caller: Calling, id: str) -> Summary:
    """Gives a finished audit's verdict, findings and what was examined, in under 20 kB."""
    refuse_filters(request.query_params)
    return await from_report(caller, id, summary_of)


@router.get("/{id}/scalars")
async def get_scalars(request: Request, caller: Calling, id: str) -> dict[str, float]:
    """Gives each check's pooled main value by regime, as in `geostrophic/cyclone`."""
    refuse_filters(request.query_params)
    return await from_report(caller, id, Report.scalars)


@router.get("/{id}/results")
async def list_results(caller: Calling, id: str, query: Annotated[RowQuery, Query()]) -> Page[Row]:
    """Lists a finished audit's rows, filtered by any field of their address or by status.

    A filter that is repeated matches any of its values. `null` selects rows that pool that axis.
    """
    rows, end = await from_report(caller, id, query.matching), query.cursor + query.limit
    following = str(end) if end < len(rows) else None
    return Page(items=list(rows[query.cursor : end]), next_cursor=following)
