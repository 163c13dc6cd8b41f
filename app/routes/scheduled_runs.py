"""A schedule's runs: listing them, and asking for one or for a span of them."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice, takewhile

from fastapi import APIRouter
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from .. import timetable
from ..awaited import Listing, list_files
from ..bodies import BackfillBody, RunBody
from ..problems import Refusal
from ..queue import AWAIT_FILES
from ..store import audits, schedules
from ..store.database import now, owned
from ..store.schedules import SKIPPED
from ..store.tables import Audit, Schedule
from ..views import AuditView, Backfill, Page, RequestedRun, RunReason
from .common import WRITE_REFUSALS, Caller, Calling, IdempotencyKey, Paged

router = APIRouter(prefix="/v1/schedules", tags=["schedules"], responses=WRITE_REFUSALS)

IN_WORDS: dict[RunReason, str] = {
    "new": "not audited before",
    "not_audited": "missed, failed or cancelled before",
    "files_changed": "with files that have changed",
    "schedule_changed": "audited under another model name, path, profile or options",
    "forced": "to be audited again as asked",
    "under_way": "already waiting or being audited",
    "unchanged": "already audited, with the same files and settings",
    "files_gone": "already audited, with files that are gone or replaced",
}


def _read(caller: Caller, id: str) -> Schedule:
    with caller.service.database.read() as session:
        return owned(session, Schedule, caller.team, id)


def _listings(caller: Caller, schedule: Schedule, times: Iterable[datetime]) -> dict[str, Listing]:
    """The present files of those runs that were audited, by audit. No lock is held meanwhile."""
    audited = {}
    for time in times:
        for uris in schedules.uris_at(schedule, time).values():
            caller.require_sources(uris)
        with caller.service.database.read() as session:
            latest = schedules.latest_audit(session, schedule, time)
        if latest and latest.time and latest.status == "succeeded":
            audited[latest.id] = schedules.arrival_at(schedule, latest.time)
    return {id: list_files(caller.source_roots, arrival) for id, arrival in audited.items()}


def _decide(
    session: Session, schedule: Schedule, time: datetime, listings: dict[str, Listing], force: bool
) -> tuple[Audit | None, RunReason]:
    """The audit that a run already has and keeps, or None if it needs another; and why."""
    latest = schedules.latest_audit(session, schedule, time)
    reason = schedules.reason_for(
        session, schedule, latest, listings.get(latest.id) if latest else None
    )
    if force and reason in ("unchanged", "files_gone"):
        reason = "forced"
    return latest if reason in SKIPPED else None, reason


@router.get("/{id}/runs")
def list_scheduled_runs(caller: Calling, id: str, paging: Paged) -> Page[AuditView]:
    """Lists the latest audit of each of a schedule's runs, the latest run first."""
    with caller.service.database.read() as session:
        owned(session, Schedule, caller.team, id)
        latest = select(func.max(Audit.id)).filter_by(schedule=id).group_by(Audit.time)
        if paging.cursor:
            latest = latest.where(
                Audit.time < owned(session, Audit, caller.team, paging.cursor).time
            )
        page = latest.order_by(Audit.time.desc()).limit(paging.limit + 1)
        query = select(Audit).where(Audit.id.in_(page)).order_by(Audit.time.desc())
        rows = session.scalars(query).all()
        views = {view.id: view for view in audits.views(session, rows)}
    return paging.cut(rows, lambda audit: views[audit.id])


@router.post("/{id}/run", status_code=202)
def run_schedule(
    caller: Calling, id: str, body: RunBody | None = None, idempotency_key: IdempotencyKey = None
) -> RequestedRun:
    """Audits the latest run that has been due, or that of `time`. This works during a pause.

    A run that is under way, or whose files and settings are as they were audited, keeps its audit.
    """
    asked, stored = body or RunBody(), _read(caller, id)
    due_at = None
    if (time := asked.time) is None:
        due_at = timetable.last_due_time(stored.cron, stored.timezone, datetime.now(UTC))
        if due_at is None:
            raise Refusal("conflict", "The schedule has never been due. Give the run's `time`.")
        time = schedules.timetable_of(stored).time_of(due_at)
    listings = _listings(caller, stored, [time])

    def make(session: Session) -> RequestedRun:
        schedule = owned(session, Schedule, caller.team, id, lock=True)
        audit, reason = _decide(session, schedule, time, listings, asked.force)
        fresh, is_whole = now(session), asked.is_whole
        if audit is None:
            audits.require_room(session, caller.team, caller.service.settings.max_queued)
            audit = schedules.add_audit(
                session, schedule, time, waits_from=fresh, due_at=due_at, is_whole=is_whole
            )
        else:
            session.refresh(audit, with_for_update=True)
            if reason == "under_way":
                audit.follows = None  # it has been asked for, so it must end and not be dropped
            if audit.next_look_at:
                schedules.set_terms(session, audit, schedule, waits_from=fresh, is_whole=is_whole)
        is_new = reason not in SKIPPED
        did = "Queued" if is_new else "Skipped"
        return RequestedRun(
            **dict(AuditView.model_validate(audit)),
            is_new=is_new,
            reason=reason,
            message=f"{did} the run of {timetable.in_words(time)}: {IN_WORDS[reason]}.",
        )

    view = caller.create_once(idempotency_key, [id, asked.model_dump()], RequestedRun, make)
    caller.service.queue.wake(AWAIT_FILES)
    return view


def _counted(did: str, reasons: dict[RunReason, int]) -> str:
    total = sum(reasons.values())
    why = "; ".join(f"{count} {IN_WORDS[reason]}" for reason, count in reasons.items())
    return f"{did} {total} run{'s' * (total != 1)}{': ' * bool(why)}{why}."


@router.post("/{id}/backfill", status_code=202)
def backfill_schedule(
    caller: Calling, id: str, body: BackfillBody, idempotency_key: IdempotencyKey = None
) -> Backfill:
    """Audits each run that was due in a span, unless it is under way or has not changed."""
    limit, stored = caller.service.settings.max_queued, _read(caller, id)
    if body.end < body.start:
        raise Refusal("invalid_request", "end: it lies before start.")
    end = min(body.end, datetime.now(UTC))
    later = timetable.due_times(stored.cron, stored.timezone, body.start - timetable.SECOND)
    due = list(islice(takewhile(lambda time: time <= end, later), limit + 1))
    if len(due) > limit:
        raise Refusal("too_large", f"That is more than {limit} due times; take a shorter span.")
    times = [schedules.timetable_of(stored).time_of(due_at) for due_at in due]
    runs = dict(zip(times, due, strict=True))  # several due times may name one run
    listings = _listings(caller, stored, runs)

    def make(session: Session) -> Backfill:
        schedule = owned(session, Schedule, caller.team, id, lock=True)
        decided = {time: _decide(session, schedule, time, listings, body.force) for time in runs}
        reasons = Counter(reason for _, reason in decided.values())
        queued = {reason: count for reason, count in reasons.items() if reason not in SKIPPED}
        skipped = {reason: count for reason, count in reasons.items() if reason in SKIPPED}
        audits.require_room(session, caller.team, limit, sum(queued.values()))
        made = {
            time: kept
            or schedules.add_audit(
                session, schedule, time, waits_from=runs[time], due_at=runs[time], is_backfill=True
            )
            for time, (kept, _) in decided.items()
        }
        return Backfill(
            audits=[AuditView.model_validate(made[time]) for time in times],
            queued=sum(queued.values()),
            skipped=sum(skipped.values()),
            reasons=reasons,
            message=f"{_counted('Queued', queued)} {_counted('Skipped', skipped)}",
        )

    view = caller.create_once(idempotency_key, [id, body.model_dump()], Backfill, make)
    caller.service.queue.wake(AWAIT_FILES)
    return view
