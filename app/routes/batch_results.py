"""A batch's results together: as one table, and as one model's season."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from wxaudit.physics.core.redaction import redact
from wxaudit.physics.report.comparison.model import Comparison
from wxaudit.physics.report.table import COLUMNS, inert

from .. import errors
from ..problems import Refusal
from ..row_filters import refuse_filters
from ..store import batches, comparisons
from ..store.database import owned
from ..store.tables import Audit, Batch, RunRecord
from .audits import download
from .common import Caller, Calling, in_turn
from .comparisons import page_of
from .sending import named, send_blocks

router = APIRouter(prefix="/v1/batches", tags=["batches"])

OF_THE_RUN = ("audit", "forecast", "run_start")


def _season(caller: Caller, id: str) -> tuple[Comparison, str]:
    """The pooled report, and the name to give its files."""
    with caller.service.database.read() as session:
        batch = owned(session, Batch, caller.team, id)
        members = {"name": batch.model or "the batch", "audits": batches.audit_ids(session, id)}
    season = comparisons.compared(caller.service, [members])
    if season.refused:
        raise Refusal("conflict", f"No audit of the batch has a report. {season.refused[0].reason}")
    return season, batch.model or "batch"


@router.get("/{id}/report", response_model=Comparison, responses=errors.documented(409))
async def get_batch_report(caller: Calling, id: str) -> Response:
    """Pools a batch's audits so far as one season, by check, regime, zone, level and lead."""

    def answer() -> Response:
        season, name = _season(caller, id)
        headers = named(name, id, "report.json")
        return Response(season.model_dump_json(), 200, headers, "application/json")

    return await in_turn(answer)


@router.get("/{id}/report.html", **download("text/html"))
async def get_batch_page(caller: Calling, id: str) -> Response:
    """Gives a batch's pooled report as a self-contained HTML page."""
    return await in_turn(lambda: page_of(*_season(caller, id), id))


def _table(caller: Caller, runs: Sequence[tuple[Audit, datetime]]) -> Iterator[bytes]:
    """The audits' tables as one, with a block for each."""
    yield ",".join([*OF_THE_RUN, *COLUMNS]).encode() + b"\n"
    for audit, start in runs:
        run = audit.id, inert(redact(audit.forecast_name)), f"{start:%Y-%m-%dT%H:%M:%SZ}"
        block, key = io.StringIO(), f"{audit.output_prefix}/results.csv"
        # An audit may be deleted while the earlier ones are being sent.
        with suppress(FileNotFoundError), caller.service.storage.open(key) as file:
            rows = csv.DictReader(io.TextIOWrapper(file, "utf-8", newline=""))
            cells = ([*run, *(row.get(name) for name in COLUMNS)] for row in rows)
            csv.writer(block, lineterminator="\n").writerows(cells)
        yield block.getvalue().encode()


@router.get("/{id}/results.csv", **download("text/csv"))
def get_batch_table(request: Request, caller: Calling, id: str) -> Response:
    """Gives the result rows of a batch's audits so far as one CSV, the earliest run first."""
    refuse_filters(request.query_params)
    query = select(Audit, RunRecord.start).join(RunRecord, RunRecord.id == Audit.id)
    query = query.where(Audit.batch == id, Audit.status == "succeeded")
    with caller.service.database.read() as session:
        batch = owned(session, Batch, caller.team, id)
        rows = session.execute(query.order_by(RunRecord.start, Audit.id))
        runs = [(audit, start) for audit, start in rows]
    if not runs:
        raise Refusal("conflict", "No audit of the batch has results yet.")
    headers = named(batch.model or "batch", id, "results.csv")
    return send_blocks(request, _table(caller, runs), "text/csv", headers)
