"""Audits that recur, of files named by a template."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request, Response
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from .. import notice_addresses
from ..bodies import Name, ScheduleBody
from ..problems import Refusal
from ..queue import AWAIT_FILES
from ..store import audits, notices, previews, profiles, schedules
from ..store.database import now, owned
from ..store.tables import Delivery, Schedule
from ..views import DeliveryView, Page, SchedulePreview, ScheduleView
from .common import FREES_SPACE, WRITE_REFUSALS, Caller, Calling, IdempotencyKey, Paged
from .receiving import parse_json

router = APIRouter(prefix="/v1/schedules", tags=["schedules"], responses=WRITE_REFUSALS)

CancelWaiting = Annotated[bool, Query(description="Also cancel its audits that wait for files.")]


def _cancel_waiting(session: Session, id: str) -> None:
    for audit in schedules.waiting_audits(session, id):
        audits.finish(session, audit, "cancelled")


def _apply(
    request: Request, caller: Caller, session: Session, schedule: Schedule, body: ScheduleBody
) -> ScheduleView:
    profiles.require_ready(session, caller.team, body.profile)
    caller.check_terms(body.options, body.webhook_url)
    private = caller.service.settings.webhook_private_networks
    addresses = notice_addresses.to_store(body.notify or [], schedule.notify or [], private)
    if addresses != schedule.notify:
        schedule.dashboard_url = str(request.base_url)
    timing = (schedule.cron, schedule.timezone, schedule.paused)
    stored = body.model_dump(mode="json") | {"options": body.options or {}, "notify": addresses}
    for name, value in stored.items():
        setattr(schedule, name, value)
    time = schedules.timetable_of(schedule).time_of(datetime.now(UTC))
    for uris in schedules.uris_at(schedule, time).values():
        caller.require_sources(uris)
    if timing != (body.cron, body.timezone, body.paused):
        schedules.plan_next(schedule, now(session))
    session.add(schedule)
    session.flush()
    return ScheduleView.model_validate(schedule)


@router.post("", status_code=201)
def create_schedule(
    request: Request,
    caller: Calling,
    body: ScheduleBody,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> ScheduleView:
    """Adds a schedule, which audits the files that its templates name at each due time."""
    caller.check_terms(body.options, body.webhook_url)

    def make(session: Session) -> ScheduleView:
        return _apply(request, caller, session, Schedule(team=caller.team), body)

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
    request: Request,
    caller: Calling,
    id: str,
    changes: Annotated[dict[str, Any], Body(examples=[{"paused": True}])],
    revision: Annotated[
        int | None, Query(description="Refuse the change if the schedule is at another revision.")
    ] = None,
) -> ScheduleView:
    """Changes the fields that are given, also for the audits that still wait for files."""
    caller.require_sources([])  # reads the roots ahead of the transaction
    with caller.service.database.write() as session:
        schedule = owned(session, Schedule, caller.team, id, lock=True)
        if revision not in (None, schedule.revision):
            raise Refusal(
                "conflict", "Someone has changed the schedule meanwhile. Read it, and try again."
            )
        before, stored = schedules.timetable_of(schedule), ScheduleView.model_validate(schedule)
        current = stored.model_dump(mode="json", include=set(ScheduleBody.model_fields))
        body = parse_json(ScheduleBody, json.dumps(current | changes))
        schedule.revision += 1
        view = _apply(request, caller, session, schedule, body)
        for audit in schedules.waiting_audits(session, id):
            if audit.due_at and audit.time == before.time_of(audit.due_at):
                audit.time = schedules.timetable_of(schedule).time_of(audit.due_at)
            schedules.set_terms(session, audit, schedule)
    caller.service.queue.wake(AWAIT_FILES)
    return view


@router.post("/{id}/notify", status_code=202)
def send_test_notice(caller: Calling, id: str) -> Page[DeliveryView]:
    """Sends a test notice to each of the schedule's addresses, and gives the deliveries."""
    with caller.service.database.write() as session:
        schedule = owned(session, Schedule, caller.team, id, lock=True)
        if not schedule.notify:
            raise Refusal("conflict", "The schedule has no address in `notify`. Add one first.")
        unsent = select(Delivery).filter_by(team=caller.team, subject=id, status="pending")
        session.execute(
            delete(Delivery).where(Delivery.id.in_(unsent.with_only_columns(Delivery.id)))
        )
        notices.queue_test(session, schedule)
        items = [DeliveryView.model_validate(delivery) for delivery in session.scalars(unsent)]
        return Page(items=items, next_cursor=None)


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
