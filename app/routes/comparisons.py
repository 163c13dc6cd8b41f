"""Models side by side: an audit for each forecast, and then one pass over their reports."""

from datetime import datetime
from functools import partial
from typing import Literal, Self

from fastapi import APIRouter, Request, Response
from pydantic import Field, model_validator
from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from wxaudit.physics.core.strict import StrictModel
from wxaudit.physics.report.comparison import model

from .. import errors
from ..bodies import MOST_FILES, AuditBody, AuditOptions, Name
from ..problems import Refusal
from ..queue import RUN_AUDITS
from ..store import audits, batches, comparisons
from ..store.database import owned
from ..store.tables import Audit, Batch, Json, StoredComparison
from ..views import ApiModel, Page, Redacted
from .audits import PAGE_POLICY, add_audit, download
from .common import (
    FREES_SPACE,
    WRITE_REFUSALS,
    Caller,
    Calling,
    IdempotencyKey,
    Paged,
    Wait,
    in_turn,
    polled,
)
from .sending import named

router = APIRouter(tags=["comparisons"])
PREFIX = "/v1/comparisons"
MOST_MODELS = 12
MOST_NAMES = 20


class ModelBody(StrictModel):
    """One model of a comparison. Give any of `forecasts`, `audits` and `batch`."""

    name: Name
    forecasts: list[Name] = Field([], max_length=MOST_FILES, description="Datasets to audit.")
    audits: list[Name] = Field([], max_length=MOST_FILES, description="Audits to use as they are.")
    batch: Name | None = Field(None, description="All the audits of a batch.")

    @model_validator(mode="after")
    def _has_runs(self) -> Self:
        if not (self.forecasts or self.audits or self.batch):
            raise ValueError("give 'forecasts', 'audits' or 'batch'")
        return self


class ComparisonBody(StrictModel):
    """Two or more models to compare, and the terms of the audits that this needs."""

    models: list[ModelBody] = Field(min_length=2, max_length=MOST_MODELS)
    reference: Name | None = Field(None, description="By default the truth.")
    truth: Name | None = None
    profile: Name | None = None
    options: AuditOptions | None = None

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len({each.name for each in self.models}) < len(self.models):
            raise ValueError("give each model its own name")
        return self


class ModelAudits(ApiModel):
    """One model's name, the ids of its audits, and the first few names of what those read."""

    name: str
    audits: list[str]
    forecast_names: Redacted[list[str]] = Field([])
    reference_names: Redacted[list[str]] = Field([])
    truth_names: Redacted[list[str]] = Field([])
    profile_names: Redacted[list[str]] = Field([])


class ComparisonView(ApiModel):
    """A comparison, and how far its audits have come."""

    id: str
    name: str
    status: Literal["running", "finished"]
    models: list[ModelAudits]
    total: int
    ended: int = Field(description="How many of the `total` audits have a final status.")
    created_at: datetime


def _view(session: Session, comparison: StoredComparison) -> ComparisonView:
    ids = comparisons.audit_ids(comparison)
    left = len(comparisons.unfinished_audits(session, comparison))
    given = {name: getattr(comparison, name) for name in ("id", "name", "models", "created_at")}
    counted = {
        "status": "running" if left else "finished",
        "total": len(ids),
        "ended": len(ids) - left,
    }
    return ComparisonView.model_validate(given | counted)


def _names(session: Session, ids: list[str]) -> Json:
    """What some audits read. A comparison keeps that, since they may be deleted."""
    names = {}
    for role in (*audits.ROLES, "profile"):
        column = getattr(Audit, f"{role}_name")
        distinct = select(column).where(Audit.id.in_(ids), column.is_not(None)).distinct()
        names[f"{role}_names"] = list(session.scalars(distinct.order_by(column).limit(MOST_NAMES)))
    return names


@router.post(PREFIX, status_code=202, responses=WRITE_REFUSALS)
def create_comparison(
    caller: Calling,
    body: ComparisonBody,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> ComparisonView:
    """Starts a comparison of models, and queues an audit for each forecast in it."""
    caller.check_terms(body.options, None)
    team, count = caller.team, sum(len(each.forecasts) for each in body.models)
    terms = body.model_dump(exclude={"models"}) | {"reference": body.reference or body.truth}

    def make(session: Session) -> ComparisonView:
        audits.require_room(session, team, caller.service.settings.max_queued, count)
        models = []
        for each in body.models:
            ids = [owned(session, Audit, team, id).id for id in each.audits]
            if each.batch:
                ids += batches.audit_ids(session, owned(session, Batch, team, each.batch).id)
            queued = []
            for forecast in each.forecasts:
                audit = add_audit(session, team, AuditBody(forecast=forecast, **terms))
                audit.is_bulk = True
                queued.append(audit.id)
            ids = list(dict.fromkeys(ids + queued))
            models.append(
                {"name": each.name, "audits": ids, "queued": queued} | _names(session, ids)
            )
        name = " against ".join(each.name for each in body.models)
        session.add(comparison := StoredComparison(team=team, name=name, models=models))
        session.flush()
        return _view(session, comparison)

    view = caller.create_once(idempotency_key, body.model_dump(), ComparisonView, make)
    caller.service.queue.wake(RUN_AUDITS, count)
    response.headers["Location"] = f"{PREFIX}/{view.id}"
    return view


@router.get(PREFIX)
def list_comparisons(caller: Calling, paging: Paged) -> Page[ComparisonView]:
    """Lists the team's comparisons, the newest first."""
    with caller.service.database.read() as session:
        rows = paging.rows(session, StoredComparison, StoredComparison.team == caller.team)
        return paging.cut(rows, lambda comparison: _view(session, comparison))


def _fetch_view(caller: Caller, id: str) -> ComparisonView:
    with caller.service.database.read() as session:
        return _view(session, owned(session, StoredComparison, caller.team, id))


@router.get(PREFIX + "/{id}")
async def get_comparison(
    request: Request, caller: Calling, id: str, wait: Wait = 0
) -> ComparisonView:
    """Gives a comparison's status."""
    fetch = partial(run_in_threadpool, _fetch_view, caller, id)
    return await polled(request, wait, fetch, lambda view: view.status == "finished")


@router.post(PREFIX + "/{id}/cancel", dependencies=FREES_SPACE)
def cancel_comparison(caller: Calling, id: str) -> ComparisonView:
    """Cancels the unfinished audits that a comparison queued. The others are still compared."""
    with caller.service.database.write() as session:
        comparison = owned(session, StoredComparison, caller.team, id)
        queued = [audit for each in comparison.models for audit in each.get("queued", ())]
        audits.cancel_unfinished(session, Audit.id.in_(queued))
        return _view(session, comparison)


@router.delete(PREFIX + "/{id}", status_code=204, dependencies=FREES_SPACE)
def delete_comparison(caller: Calling, id: str) -> None:
    """Deletes a comparison. Its audits stay."""
    with caller.service.database.write() as session:
        session.delete(owned(session, StoredComparison, caller.team, id))


def _result(caller: Caller, id: str) -> tuple[str, str]:
    """The comparison as JSON, and its name. It is stored now if the scheduler has not yet."""
    with caller.service.database.read() as session:
        comparison = owned(session, StoredComparison, caller.team, id)
        view, result = _view(session, comparison), comparison.result
    if result is not None:
        return result, view.name
    if view.status == "running":
        raise Refusal("conflict", f"Only {view.ended} of {view.total} audits have ended.")
    comparisons.store_result(caller.service, comparison)
    return _result(caller, id)


def page_of(comparison: model.Comparison, name: str, id: str) -> Response:
    """The response that holds a comparison, or a batch's season, as a page."""
    from wxaudit.physics.report.comparison.page import render_comparison  # Matplotlib is slow

    page = render_comparison(comparison).encode(errors="backslashreplace")
    headers = {"content-security-policy": PAGE_POLICY} | named(name, id, "report.html")
    return Response(page, 200, headers, "text/html")


@router.get(
    PREFIX + "/{id}/report", response_model=model.Comparison, responses=errors.documented(409)
)
async def get_comparison_report(caller: Calling, id: str) -> Response:
    """Gives a finished comparison as JSON, with the model to recommend."""
    result, name = await in_turn(lambda: _result(caller, id))
    return Response(result, 200, named(name, id, "report.json"), "application/json")


@router.get(PREFIX + "/{id}/report.html", **download("text/html"))
async def get_comparison_page(caller: Calling, id: str) -> Response:
    """Gives a finished comparison as a self-contained HTML page."""
    result, name = await in_turn(lambda: _result(caller, id))
    return await in_turn(lambda: page_of(model.Comparison.model_validate_json(result), name, id))
