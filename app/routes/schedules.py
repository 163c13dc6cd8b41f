"""Audits that recur, of files named by a template."""

import json
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from .. import timetable
from ..bodies import BackfillBody, Name, RunBody, ScheduleBody
from ..problems import Refusal
from ..queue import AWAIT_FILES
from ..store import audits, previews, profiles, schedules
from ..store.database import now, owned
from ..store.tables import Audit, Schedule
from ..views import AuditView, Backfill, Page, SchedulePreview, ScheduleView
from .common import (
    FREES_SPACE,
    WRITE_REFUSALS,
    Caller,
    Calling,
    IdempotencyKey,
    Paged,
)
from .receiving import parse_json

router = APIRouter(prefix="/v1/schedules", tags=["schedules"], responses=WRITE_REFUSALS)

CancelWaiting = Annotated[bool, Query(description="Also cancel its audits that wait for files.")]


def _cancel_waiting(session: Session, id: str) -> None:
    waiting = select(Audit).filter_by(schedule=id).where(Audit.next_look_at.is_not(None))
    for audit in session.scalars(waiting.order_by(Audit.id).with_for_update()).all():
        audits.finish(session, audit, "cancelled")


def _require_sources(caller: Caller, schedule: Schedule, time: datetime) -> None:
    for uris in schedules.uris_at(schedule, time).values():
        caller.require_sources(uris)


def _apply(
    caller: Caller, session: Session, schedule: Schedule, body: ScheduleBody
) -> ScheduleView:
    timing = (schedule.cron, schedule.timezone, schedule.paused)
    for name, value in body:
        setattr(schedule, name, value)
    profiles.require_ready(session, caller.team, body.profile)
    schedule.options = body.options or {}
    caller.check_terms(body.options, body.webhook_url)
    _require_sources(caller, schedule, schedules.time_of(schedule, datetime.now(UTC)))
    if timing != (body.cron, body.timezone, body.paused):
        schedules.plan_next(schedule, now(session))
    session.add(schedule)
    session.flush()
    return ScheduleView.model_validate(schedule)


@router.post("", status_code=201)
def create_schedule(
    caller: Calling, body: ScheduleBody, response: Response, idempotency_key: IdempotencyKey = None
) -> ScheduleView:
    """Adds a schedule, which audits the files that its templates name at each due time."""

    def make(session: Session) -> ScheduleView:
        return _apply(caller, session, Schedule(team=caller.team), body)

    view = caller.create_once(idempotency_key, body.model_dump(), ScheduleView, make)
    response.headers["Location"] = f"{router.prefix}/{view.id}"
    return view


@router.post("/preview")
def preview_schedule(caller: Calling, body: ScheduleBody) -> SchedulePreview:
    """Shows the runs that a schedule would make, and their files. Nothing is saved."""
    caller.check_terms(body.options, body.webhook_url)
    return previews.preview(caller.service, caller.team, body)


@router.get("")
def list_schedules(caller: Calling, paging: Paged, model: Name | None = None) -> Page[ScheduleView]:
    """Lists the team's schedules, the newest first."""
    return paging.page(caller, Schedule, ScheduleView, model=model)


@router.get("/{id}")
async def get_schedule(caller: Calling, id: str) -> ScheduleView:
    """Gives a schedule, with its next due time."""
    return ScheduleView.model_validate(await caller.find(Schedule, id))


@router.patch("/{id}")
def change_schedule(
    caller: Calling, id: str, changes: Annotated[dict[str, Any], Body(examples=[{"paused": True}])]
) -> ScheduleView:
    """Changes the fields that are given. Audits already made keep their terms."""
    with caller.service.database.write() as session:
        schedule = owned(session, Schedule, caller.team, id, lock=True)
        current = {name: getattr(schedule, name) for name in ScheduleBody.model_fields}
        body = parse_json(ScheduleBody, json.dumps(current | changes))
        return _apply(caller, session, schedule, body)


@router.post("/{id}/pause")
def pause_schedule(caller: Calling, id: str, cancel_waiting: CancelWaiting = False) -> ScheduleView:
    """Stops a schedule from making audits until it is resumed."""
    return _set_paused(caller, id, paused=True, cancels=cancel_waiting)


@router.post("/{id}/resume")
def resume_schedule(caller: Calling, id: str) -> ScheduleView:
    """Resumes a schedule. Due times that fell in the pause are skipped, unless backfilled."""
    return _set_paused(caller, id, paused=False)


def _set_paused(caller: Caller, id: str, *, paused: bool, cancels: bool = False) -> ScheduleView:
    with caller.service.database.write() as session:
        schedule = owned(session, Schedule, caller.team, id, lock=True)
        if cancels:
            _cancel_waiting(session, id)
        if schedule.paused != paused:
            schedule.paused = paused
            schedules.plan_next(schedule, now(session))
        return ScheduleView.model_validate(schedule)


@router.delete("/{id}", status_code=204, dependencies=FREES_SPACE)
def delete_schedule(caller: Calling, id: str, cancel_waiting: CancelWaiting = False) -> None:
    """Deletes a schedule. Its audits stay."""
    with caller.service.database.write() as session:
        schedule = owned(session, Schedule, caller.team, id, lock=True)
        if cancel_waiting:
            _cancel_waiting(session, id)
        session.delete(schedule)


@router.post("/{id}/run", status_code=202)
def run_schedule(
    caller: Calling, id: str, body: RunBody | None = None, idempotency_key: IdempotencyKey = None
) -> AuditView:
    """Runs a schedule as if it were due now, or for `time`. This works while it is paused."""
    given = body.time if body else None

    def make(session: Session) -> AuditView:
        schedule = owned(session, Schedule, caller.team, id, lock=True)
        audits.require_room(session, caller.team, caller.service.settings.max_queued)
        time = given or schedules.time_of(schedule, now(session))
        _require_sources(caller, schedule, time)
        audit = schedules.add_run(session, schedule, time, waits_from=now(session))
        return AuditView.model_validate(audit)

    view = caller.create_once(idempotency_key, [id, given], AuditView, make)
    caller.service.queue.wake(AWAIT_FILES)
    return view


@router.post("/{id}/backfill", status_code=202)
def backfill_schedule(
    caller: Calling, id: str, body: BackfillBody, idempotency_key: IdempotencyKey = None
) -> Backfill:
    """Queues an audit for each past due time with none, or with a failed or cancelled one."""
    limit = caller.service.settings.max_queued
    if body.end < body.start:
        raise Refusal("invalid_request", "end: it lies before start.")

    def make(session: Session) -> Backfill:
        schedule = owned(session, Schedule, caller.team, id, lock=True)
        end = min(body.end, now(session))
        times = timetable.due_times(schedule.cron, schedule.timezone, body.start - timedelta(0, 1))
        due = list(islice(takewhile(lambda time: time <= end, times), limit + 1))
        if len(due) > limit:
            raise Refusal("too_large", f"That is more than {limit} due times; take a shorter span.")
        made = {}
        for audit in session.scalars(
            select(Audit).filter_by(schedule=id).where(Audit.due_at.in_(due))
        ):
            if audit.status in ("failed", "cancelled"):
                audit.due_at = None
            else:
                made[audit.due_at] = audit
        audits.require_room(session, caller.team, limit, len(due) - len(made))
        for due_at in due:
            if due_at not in made:
                time = schedules.time_of(schedule, due_at)
                _require_sources(caller, schedule, time)
                made[due_at] = schedules.add_run(
                    session, schedule, time, waits_from=due_at, due_at=due_at, is_backfill=True
                )
        return Backfill(audits=[AuditView.model_validate(made[due_at]) for due_at in due])

    view = caller.create_once(idempotency_key, [id, body.model_dump()], Backfill, make)
    caller.service.queue.wake(AWAIT_FILES)
    return view
