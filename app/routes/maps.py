"""The explorer's routes. A worker draws each map; the API only passes it on."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from wxaudit.physics.core.report import Report
from wxaudit.physics.report.explorer.links import Links
from wxaudit.physics.report.explorer.model import Choices, DrawnMap, MapView
from wxaudit.physics.report.page.focus import Rows

from .. import errors
from ..problems import Refusal
from ..queue import DRAW_MAPS
from ..store import map_requests
from ..store.tables import MapRequest
from .audits import audit_with
from .common import Calling
from .results import from_report

router = APIRouter(prefix="/v1/audits", tags=["audits"], responses=errors.documented(409))

POLL_SECONDS = 0.025
FIRST_WAKE_SECONDS = 0.1  # a worker that has the audit open takes a request sooner, unasked
WAKE_SECONDS = 2
PATIENCE_SECONDS = 25  # under the idle limit of common proxies
NOT_YET = "The map is not drawn yet: the workers are busy, or still opening the files. Ask again."


def _choices(report: Report) -> Choices:
    return Links(Rows(report)).choices()


@router.get("/{id}/explorer")
async def get_explorer_choices(caller: Calling, id: str) -> Choices:
    """Lists what can be mapped of a finished audit, with the query for each finding's map."""
    return await from_report(caller, id, _choices)


@router.get("/{id}/map", response_model=DrawnMap, responses=errors.documented(410, 429, 500, 507))
async def get_map(
    request: Request, caller: Calling, id: str, view: Annotated[MapView, Query()]
) -> Response:
    """Draws a variable or a residual on the model's own points, beside the reference's.

    A 503 with `Retry-After` means that it is still being drawn; the same request picks it up.
    """
    service, wanted = caller.service, view.model_dump_json(exclude_defaults=True)
    await run_in_threadpool(audit_with, caller, id, "report.json")
    started, ticket = time.monotonic(), ""
    next_wake = started + FIRST_WAKE_SECONDS
    while time.monotonic() < started + PATIENCE_SECONDS:
        ticket = ticket or await run_in_threadpool(
            map_requests.add, service, caller.team, id, wanted
        )
        await asyncio.sleep(POLL_SECONDS)
        row = (await run_in_threadpool(service.database.rows, MapRequest, [ticket])).get(ticket)
        if row and row.is_answered:
            row = await run_in_threadpool(map_requests.collect, service, ticket)
        if row is None:  # another caller collected or withdrew the same request
            ticket = ""
        elif row.error:
            raise Refusal(row.error["code"], row.error["detail"])
        elif row.is_answered:
            return Response(row.drawn, media_type="application/json")
        elif await request.is_disconnected():
            await run_in_threadpool(map_requests.withdraw, service, ticket)
            break
        elif time.monotonic() >= next_wake:
            next_wake = time.monotonic() + WAKE_SECONDS
            service.queue.wake(DRAW_MAPS)
    raise Refusal("unavailable", NOT_YET, {"Retry-After": "1"})
