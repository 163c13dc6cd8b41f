"""Audits and their outputs."""

from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import or_
from sqlalchemy.orm import Session

from wxaudit.physics.core.redaction import redact
from wxaudit.physics.core.report import Report, Verdict

from .. import errors, logs
from ..bodies import AuditBody, AuditTerms, Name, Time
from ..lookups import Lookups
from ..problems import Refusal
from ..queue import RUN_AUDITS
from ..row_filters import refuse_filters
from ..service import Service
from ..store import audits, comparisons, garbage, profiles, queue_order, runs
from ..store.database import owned
from ..store.datasets import UNFINISHED
from ..store.tables import Audit, Garbage, RunRecord, StoredDataset
from ..views import AuditStatus, AuditView, Page
from .common import (
    FREES_SPACE,
    WRITE_REFUSALS,
    Caller,
    Calling,
    IdempotencyKey,
    Paged,
    Wait,
    wait_for,
)
from .receiving import BINARY
from .sending import named, send_file

router = APIRouter(prefix="/v1/audits", tags=["audits"])

# The page shows text from users' files on the API's origin, so it may run and fetch nothing.
PAGE_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)
EXPIRED = "The audit and its report have expired. Its verdict stays in its model's history."


def add_audit(
    session: Session,
    team: str,
    body: AuditBody,
    batch: str | None = None,
    calibrates: str | None = None,
) -> Audit:
    """Adds a queued audit, or the calibration of a profile. The caller holds the team's lock."""
    ids = {role: getattr(body, role) for role in audits.ROLES}
    given = {role: owned(session, StoredDataset, team, id) for role, id in ids.items() if id}
    audit = Audit(
        team=team,
        status="queued",
        model=body.model,
        options=body.options or {},
        webhook_url=body.webhook_url,
        profile=profiles.require_ready(session, team, body.profile, to_extend=bool(calibrates)),
        calibrates=calibrates,
        batch=batch,
        is_bulk=batch is not None,
    )
    if batch and body.model:
        audit.series, audit.series_time = batch, given["forecast"].start
    audit.profile_name = profiles.name_of(session, audit.profile)
    audits.attach(session, audit, given)
    session.add(audit)
    session.flush()
    logs.info("audit accepted", audit_id=audit.id)
    return audit


@router.post("", status_code=202, responses=WRITE_REFUSALS)
def create_audit(
    caller: Calling, body: AuditBody, response: Response, idempotency_key: IdempotencyKey = None
) -> AuditView:
    """Queues an audit of a dataset.

    The datasets need not be `ready`: read options can succeed where plain inspection failed.
    """
    caller.check_terms(body.options, body.webhook_url)

    def make(session: Session) -> AuditView:
        audits.require_room(session, caller.team, caller.service.settings.max_queued)
        return audits.views(session, [add_audit(session, caller.team, body)])[0]

    view = caller.create_once(idempotency_key, body.model_dump(), AuditView, make)
    caller.service.queue.wake(RUN_AUDITS)
    response.headers["Location"] = f"{router.prefix}/{view.id}"
    return view


@router.post("/check", status_code=204)
def check_audit_terms(caller: Calling, body: AuditTerms) -> None:
    """Refuses bad options or a bad profile, as an audit would, before any file has been sent."""
    caller.check_terms(body.options, body.webhook_url)
    with caller.service.database.read() as session:
        profiles.require_ready(session, caller.team, body.profile)


@router.get("")
def list_audits(
    caller: Calling,
    paging: Paged,
    status: AuditStatus | None = None,
    verdict: Verdict | None = None,
    model: Name | None = None,
    batch: Name | None = None,
    schedule: Name | None = None,
    in_batch: bool | None = None,
    search: Annotated[
        Name | None, Query(description="Part of the name of the model or of any forecast file.")
    ] = None,
    since: Annotated[Time | None, Query(description="Created at or after.")] = None,
    until: Annotated[Time | None, Query(description="Created before.")] = None,
) -> Page[AuditView]:
    """Lists the team's audits, the newest first."""
    equal = {"status": status, "verdict": verdict, "model": model, "batch": batch}
    equal |= {"schedule": schedule, "team": caller.team}
    wanted = [getattr(Audit, name) == value for name, value in equal.items() if value]
    if in_batch is not None:
        wanted.append(Audit.batch.is_not(None) if in_batch else Audit.batch.is_(None))
    wanted.append(Audit.calibrates.is_(None))
    if search:
        names = (Audit.model, Audit.forecast_name, Audit.forecast_files)
        wanted.append(or_(*(name.icontains(search, autoescape=True) for name in names)))
    if since:
        wanted.append(Audit.created_at >= since)
    if until:
        wanted.append(Audit.created_at < until)
    with caller.service.database.read() as session:
        rows = paging.rows(session, Audit, *wanted)
        views = {view.id: view for view in audits.views(session, rows)}
    return paging.cut(rows, lambda audit: views[audit.id])


@cache
def _places(service: Service) -> Lookups[int]:
    def fetch(ids: Collection[str]) -> dict[str, int]:
        with service.database.read() as session:
            return queue_order.places(session, ids)

    return Lookups(fetch)


async def _has_expired(caller: Caller, id: str) -> bool:
    """Whether retention removed the audit, which is all that leaves a record without one."""
    with suppress(Refusal):
        return bool(await caller.find(RunRecord, id))
    return False


@router.get("/{id}")
async def get_audit(request: Request, caller: Calling, id: str, wait: Wait = 0) -> AuditView:
    """Gives an audit's status and progress, and its verdict once it has one."""
    try:
        audit = await wait_for(request, wait, Audit, id, lambda row: row.status not in UNFINISHED)
    except Refusal:
        if await _has_expired(caller, id):
            raise Refusal("not_found", EXPIRED) from None
        raise
    view = AuditView.model_validate(audit)
    if audit.status == "queued":
        view.place = await _places(request.app.state.service).get(id)
    return view


@router.post("/{id}/cancel", dependencies=FREES_SPACE, responses=errors.documented(409))
def cancel_audit(caller: Calling, id: str) -> AuditView:
    """Cancels a queued or running audit."""
    with caller.service.database.write() as session:
        audit = owned(session, Audit, caller.team, id, lock=True)
        if audit.status in UNFINISHED:
            audits.finish(session, audit, "cancelled")
        elif audit.status != "cancelled":
            raise Refusal("conflict", f"The audit has already {audit.status}.")
        return AuditView.model_validate(audit)


@router.delete("/{id}", status_code=204, dependencies=FREES_SPACE, responses=errors.documented(409))
def delete_audit(caller: Calling, id: str) -> None:
    """Deletes a finished audit and its outputs, also from its model's history and baseline."""
    comparisons.store_those_of(caller.service, caller.team, id)
    with caller.service.database.write() as session:
        audit = owned(session, Audit, caller.team, id, lock=True)
        if id in comparisons.needed_audits(session, caller.team):
            cure = "Wait for it, or cancel or delete it."
            raise Refusal("conflict", f"A comparison that is still running uses the audit. {cure}")
        audits.remove(session, audit)
        runs.forget(session, id)
    garbage.collect(caller.service, Garbage.prefix == audit.prefix)


def audit_with(caller: Caller, id: str, name: str) -> Audit:
    """The caller's audit, if it has written the output `name`. Raises Refusal if it has not."""
    with caller.service.database.read() as session:
        audit = owned(session, Audit, caller.team, id)
    if audit.status != "succeeded":
        cause = f" {audit.error['detail']}" if audit.error else ""
        raise Refusal(
            "conflict", f"There is no {name}: the audit's status is {audit.status}.{cause}"
        )
    if name not in audit.outputs:
        cure = ' Ask for it with "fields": true in the options.' if name == "fields.nc" else ""
        raise Refusal("not_found", f"The audit wrote no {name}.{cure}")
    return audit


def _output(
    request: Request, caller: Caller, id: str, name: str, media_type: str, **headers: str
) -> Response:
    audit = audit_with(caller, id, name)
    refuse_filters(request.query_params)
    file = caller.service.storage.open(f"{audit.output_prefix}/{name}")
    headers = {key.replace("_", "-"): value for key, value in headers.items()}
    headers |= named(redact(audit.forecast_name), audit.id, name)
    return send_file(request, file, media_type, headers)


def download(media_type: str) -> dict[str, Any]:
    """What a route that sends a file tells the API's description."""
    responses = errors.documented(409) | {200: {"content": {media_type: {"schema": BINARY}}}}
    return {"response_class": Response, "responses": responses}


@router.get("/{id}/report", response_model=Report, responses=errors.documented(409))
def get_report(request: Request, caller: Calling, id: str) -> Response:
    """Gives a finished audit's report as JSON."""
    return _output(request, caller, id, "report.json", "application/json")


@router.get("/{id}/report.html", **download("text/html"))
def get_report_page(request: Request, caller: Calling, id: str) -> Response:
    """Gives a finished audit's report as a self-contained HTML page."""
    return _output(
        request, caller, id, "report.html", "text/html", content_security_policy=PAGE_POLICY
    )


@router.get("/{id}/results.csv", **download("text/csv"))
def get_results_table(request: Request, caller: Calling, id: str) -> Response:
    """Gives a finished audit's result rows as CSV."""
    return _output(request, caller, id, "results.csv", "text/csv")


@router.get("/{id}/fields.nc", **download("application/x-netcdf"))
def get_fields(request: Request, caller: Calling, id: str) -> Response:
    """Gives the residual fields and regime masks as NetCDF, if the options asked for them."""
    return _output(request, caller, id, "fields.nc", "application/x-netcdf")
