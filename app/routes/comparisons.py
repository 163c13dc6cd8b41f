"""Models side by side: an audit for each forecast, and then one pass over their reports."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any, Literal, Self

from fastapi import APIRouter, Request, Response
from pydantic import Field, model_validator
from sqlalchemy import select, update
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from wxaudit.physics.core.report import Report
from wxaudit.physics.core.strict import StrictModel
from wxaudit.physics.report.comparison import model
from wxaudit.physics.report.comparison.choosing import compare_runs
from wxaudit.physics.report.comparison.samples import Runs

from .. import errors
from ..bodies import MOST_FILES, AuditBody, AuditOptions, Name
from ..problems import Refusal
from ..queue import RUN_AUDITS
from ..store import audits
from ..store.database import owned
from ..store.datasets import UNFINISHED
from ..store.tables import Audit, Batch, StoredComparison
from ..views import ApiModel, Page
from .audits import PAGE_POLICY, add_audit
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

router = APIRouter(tags=["comparisons"])
PREFIX = "/v1/comparisons"
MOST_MODELS = 12
HTML: dict[str, Any] = {
    "response_class": Response,
    "responses": errors.documented(409) | {200: {"content": {"text/html": {}}}},
}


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
    """One model's name, and the ids of its audits."""

    name: str
    audits: list[str]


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
    ids = {id for each in comparison.models for id in each["audits"]}
    waiting = select(Audit.id).where(Audit.team == comparison.team, Audit.status.in_(UNFINISHED))
    left = len(ids.intersection(session.scalars(waiting)))
    given = {name: getattr(comparison, name) for name in ("id", "name", "models", "created_at")}
    counted = {
        "status": "running" if left else "finished",
        "total": len(ids),
        "ended": len(ids) - left,
    }
    return ComparisonView.model_validate(given | counted)


def _of_batch(session: Session, team: str, id: str) -> list[str]:
    batch = owned(session, Batch, team, id)
    return list(session.scalars(select(Audit.id).filter_by(batch=batch.id).order_by(Audit.id)))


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
            ids += _of_batch(session, team, each.batch) if each.batch else []
            for forecast in each.forecasts:
                audit = add_audit(session, team, AuditBody(forecast=forecast, **terms))
                audit.is_bulk = True
                ids.append(audit.id)
            models.append({"name": each.name, "audits": list(dict.fromkeys(ids))})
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


@router.delete(PREFIX + "/{id}", status_code=204, dependencies=FREES_SPACE)
def delete_comparison(caller: Calling, id: str) -> None:
    """Deletes a comparison. Its audits stay."""
    with caller.service.database.write() as session:
        session.delete(owned(session, StoredComparison, caller.team, id))


def _compared(caller: Caller, models: Sequence[ModelAudits]) -> model.Comparison:
    found, notes = [], []

    def reports(ran: Sequence[Audit]) -> Iterator[Report]:
        for audit in ran:
            with caller.service.storage.open(f"{audit.output_prefix}/report.json") as file:
                yield Report.model_validate_json(file.read())

    for each in models:
        rows = caller.service.database.rows(Audit, each.audits).values()
        ran = sorted((row for row in rows if "report.json" in row.outputs), key=lambda row: row.id)
        cause = next((f" {row.error['detail']}" for row in rows if row.error), "")
        if not ran:
            raise Refusal("conflict", f"No audit of {each.name} has a report.{cause}")
        if lost := len(each.audits) - len(ran):
            notes.append(
                f"{lost} of {len(each.audits)} audits of {each.name} have no report.{cause}"
            )
        found.append(Runs.of(each.name, reports(ran)))
    return compare_runs(found, notes)


def _result(caller: Caller, id: str) -> str:
    """The comparison as JSON. It is stored once made, so that it outlives its audits."""
    with caller.service.database.read() as session:
        comparison = owned(session, StoredComparison, caller.team, id)
        view, result = _view(session, comparison), comparison.result
    if result is None:
        if view.status == "running":
            raise Refusal("conflict", f"Only {view.ended} of {view.total} audits have ended.")
        result = _compared(caller, view.models).model_dump_json()
        with caller.service.database.write() as session:
            session.execute(update(StoredComparison).filter_by(id=id).values(result=result))
    return result


def _season(caller: Caller, id: str) -> model.Comparison:
    with caller.service.database.read() as session:
        name = owned(session, Batch, caller.team, id).model or "the batch"
        members = ModelAudits(name=name, audits=_of_batch(session, caller.team, id))
    return _compared(caller, [members])


def _page(comparison: model.Comparison) -> Response:
    from wxaudit.physics.report.comparison.page import render_comparison  # Matplotlib is slow

    page = render_comparison(comparison).encode(errors="backslashreplace")
    return Response(page, 200, {"Content-Security-Policy": PAGE_POLICY}, "text/html")


@router.get(
    PREFIX + "/{id}/report", response_model=model.Comparison, responses=errors.documented(409)
)
async def get_comparison_report(caller: Calling, id: str) -> Response:
    """Gives a finished comparison as JSON, with the model to recommend."""
    return Response(await in_turn(lambda: _result(caller, id)), media_type="application/json")


@router.get(PREFIX + "/{id}/report.html", **HTML)
async def get_comparison_page(caller: Calling, id: str) -> Response:
    """Gives a finished comparison as a self-contained HTML page."""
    return await in_turn(lambda: _page(model.Comparison.model_validate_json(_result(caller, id))))


@router.get(
    "/v1/batches/{id}/report", response_model=model.Comparison, responses=errors.documented(409)
)
async def get_batch_report(caller: Calling, id: str) -> Response:
    """Pools a batch's audits so far as one season, by check, regime, zone, level and lead."""
    text = await in_turn(lambda: _season(caller, id).model_dump_json())
    return Response(text, media_type="application/json")


@router.get("/v1/batches/{id}/report.html", **HTML)
async def get_batch_page(caller: Calling, id: str) -> Response:
    """Gives a batch's pooled report as a self-contained HTML page."""
    return await in_turn(lambda: _page(_season(caller, id)))
