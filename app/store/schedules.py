"""A schedule's runs. Each gets an audit that awaits its files, and another only for a reason."""

from datetime import datetime, timedelta

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from .. import timetable
from ..awaited import Arrival, Listing
from ..bodies import Expected
from ..views import RunReason
from . import profiles
from .audits import ROLES
from .database import now
from .datasets import UNFINISHED, name_for
from .tables import Audit, RunRecord, Schedule

AWAITING = "waiting for files"
SKIPPED: tuple[RunReason, ...] = ("under_way", "unchanged", "files_gone")


def timetable_of(schedule: Schedule) -> timetable.Timetable:
    """When a schedule's runs are, and where their forecasts lie."""
    return timetable.Timetable(*(getattr(schedule, name) for name in timetable.Timetable._fields))


def uris_at(schedule: Schedule, time: datetime) -> dict[str, list[str]]:
    """A schedule's paths and URIs for one time, by role."""
    templates = {role: getattr(schedule, role) for role in ROLES}
    return {role: timetable.fill_all(given, time) for role, given in templates.items() if given}


def archives_of(schedule: Schedule) -> list[str]:
    """The references and truths whose templates name no time, so that no run writes them."""
    given = (each for each in (schedule.reference, schedule.truth) if each)
    templates = [one for each in given for one in ([each] if isinstance(each, str) else each)]
    return [template for template in templates if not timetable.PLACEHOLDER.search(template)]


def plan_next(schedule: Schedule, after: datetime) -> None:
    """Sets the schedule's next due time after `after`; None if it is paused."""
    upcoming = timetable.due_times(schedule.cron, schedule.timezone, after)
    schedule.next_due_at = None if schedule.paused else next(upcoming, None)


def arrival_at(schedule: Schedule, time: datetime) -> Arrival:
    """What the schedule's run of this time waits for."""
    runs, expect = timetable_of(schedule), Expected.model_validate(schedule.expect or {})
    starts = runs.starts_of(time)
    if expect.start_offset_hours is not None:
        stated = time + timedelta(hours=expect.start_offset_hours)
        starts = stated, stated
    return Arrival(
        uris=uris_at(schedule, time),
        archives=archives_of(schedule),
        settle_seconds=schedule.settle_seconds,
        min_files=schedule.min_files,
        expect=expect,
        starts=starts,
        shares_paths=runs.shares_paths(time),
        revision=schedule.revision,
    )


def set_terms(
    session: Session,
    audit: Audit,
    schedule: Schedule,
    *,
    waits_from: datetime | None = None,
    is_whole: bool = False,
) -> None:
    """Gives a waiting audit the schedule's present terms, and has it look at its files anew."""
    assert audit.time
    old = Arrival.model_validate(audit.arrival) if audit.arrival else None
    arrival = arrival_at(schedule, audit.time)
    arrival.is_whole = is_whole or bool(old and old.is_whole and old.uris == arrival.uris)
    arrival.waits_from = waits_from or (old and old.waits_from) or audit.due_at or audit.created_at
    audit.arrival = arrival.model_dump(mode="json")
    audit.deadline = arrival.waits_from + timedelta(hours=schedule.deadline_hours)
    audit.model, audit.options = schedule.model, schedule.options
    audit.profile, audit.webhook_url = schedule.profile, schedule.webhook_url
    audit.profile_name = profiles.name_of(session, schedule.profile)
    audit.series_time, audit.next_look_at, audit.lacking = audit.time, now(session), None
    for role in ROLES:
        setattr(audit, role, None)
        setattr(audit, f"{role}_name", (given := arrival.uris.get(role)) and name_for(given))


def waiting_audits(session: Session, schedule: str) -> list[Audit]:
    """The schedule's audits that wait for files, locked."""
    waiting = select(Audit).filter_by(schedule=schedule).where(Audit.next_look_at.is_not(None))
    return list(session.scalars(waiting.order_by(Audit.id).with_for_update()))


def add_audit(
    session: Session,
    schedule: Schedule,
    time: datetime,
    *,
    waits_from: datetime,
    due_at: datetime | None = None,
    is_backfill: bool = False,
    is_whole: bool = False,
    follows: str | None = None,
) -> Audit:
    """Adds an audit of the run of this time, which waits for its files until the deadline."""
    if due_at:  # only a run's latest audit holds its due time
        held = update(Audit).filter_by(schedule=schedule.id, due_at=due_at)
        session.execute(held.values(due_at=None))
    audit = Audit(
        team=schedule.team,
        status="queued",
        stage=AWAITING,
        schedule=schedule.id,
        is_bulk=is_backfill,
        series=f"{schedule.id}/backfill" if is_backfill else schedule.id,
        due_at=due_at,
        time=time,
        follows=follows,
    )
    set_terms(session, audit, schedule, waits_from=waits_from, is_whole=is_whole)
    session.add(audit)
    session.flush()
    return audit


def latest_audit(session: Session, schedule: Schedule, time: datetime) -> Audit | None:
    """The schedule's latest audit of the run of this time. 00:00 and 01:00 may name one run."""
    runs = timetable_of(schedule)
    near = Audit.time.between(*runs.starts_of(time))
    query = select(Audit).filter_by(schedule=schedule.id).where(near).order_by(Audit.id.desc())
    alike = (a for a in session.scalars(query).all() if a.time and runs.is_one_run(a.time, time))
    if runs.cycle_hours or not runs.shares_paths(time):
        return next(alike, None)
    return next((a for a in alike if a.time == time or _holds(session, schedule, a, time)), None)


def _holds(session: Session, schedule: Schedule, audit: Audit, time: datetime) -> bool:
    """Whether an audit for another time, at paths that runs share, is of this time's run."""
    if audit.status in UNFINISHED:
        return not (audit.due_at or audit.follows)  # it was asked for by hand, ahead of time
    starts, run_record = arrival_at(schedule, time).starts, session.get(RunRecord, audit.id)
    return bool(starts and run_record and starts[0] <= run_record.start <= starts[1])


def reason_for(
    session: Session, schedule: Schedule, latest: Audit | None, listing: Listing | None
) -> RunReason:
    """Why a run with this latest audit gets another, or none. `listing` is of its files now."""
    if latest is None:
        return "new"
    if latest.status in UNFINISHED:
        return "under_way"
    if latest.status != "succeeded":
        return "not_audited"
    assert latest.time
    before, present = Arrival.model_validate(latest.arrival), arrival_at(schedule, latest.time)
    is_same = listing is None or (
        listing.by_role == before.seen.by_role or listing.fingerprint == before.fingerprint
    )
    if listing and (listing.lacking or (not is_same and _is_replaced(session, schedule, latest))):
        return "files_gone"
    terms = (schedule.model, schedule.options, schedule.profile, present.uris)
    if terms != (latest.model, latest.options, latest.profile, before.uris):
        return "schedule_changed"
    return "unchanged" if is_same else "files_changed"


def _is_replaced(session: Session, schedule: Schedule, audit: Audit) -> bool:
    """Whether a later run has been audited at the same paths."""
    later = select(Audit.time).filter_by(schedule=schedule.id, status="succeeded")
    times = session.scalars(later.where(Audit.time > audit.time)).all()
    assert audit.time
    runs, own = timetable_of(schedule), audit.time
    return any(time and runs.paths(time) == runs.paths(own) for time in times)


def make_due(session: Session, schedule: Schedule, due_at: datetime) -> Audit | None:
    """Adds the audit for a due time, unless its run has one. The caller locks the schedule."""
    time = timetable_of(schedule).time_of(due_at)
    if session.scalar(select(Audit.id).filter_by(schedule=schedule.id, due_at=due_at)):
        return None
    latest = latest_audit(session, schedule, time)
    if latest:
        session.refresh(latest, with_for_update=True)
    if reason_for(session, schedule, latest, None) not in SKIPPED:
        return add_audit(session, schedule, time, waits_from=due_at, due_at=due_at)
    assert latest
    if latest.due_at is None:  # it was asked for ahead of time
        latest.due_at = due_at
        if latest.next_look_at:
            set_terms(session, latest, schedule, waits_from=max(due_at, latest.created_at))
    return None
