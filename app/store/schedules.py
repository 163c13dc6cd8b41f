"""Turning a schedule's due time into an audit that awaits its files."""

from datetime import datetime, timedelta

from pydantic import BaseModel
from sqlalchemy.orm import Session

from .. import timetable
from . import profiles
from .audits import ROLES
from .database import now
from .datasets import name_for
from .tables import Audit, Schedule

AWAITING = "waiting for files"


class Arrival(BaseModel):
    """The files that an audit waits for, copied so that a change of its schedule leaves them."""

    uris: dict[str, list[str]]
    settle_seconds: float
    min_files: int
    archives: list[str] = []
    """References and truths whose templates name no time, so that no run writes them."""
    fingerprint: str | None = None
    unchanged_since: datetime | None = None


def uris_at(schedule: Schedule, time: datetime) -> dict[str, list[str]]:
    """A schedule's paths and URIs for one time, by role."""
    templates = {role: getattr(schedule, role) for role in ROLES}
    return {role: timetable.fill_all(given, time) for role, given in templates.items() if given}


def archives_of(schedule: Schedule) -> list[str]:
    """The references and truths whose templates name no time, so that no run writes them."""
    given = (each for each in (schedule.reference, schedule.truth) if each)
    templates = [one for each in given for one in ([each] if isinstance(each, str) else each)]
    return [template for template in templates if not timetable.PLACEHOLDER.search(template)]


def time_of(schedule: Schedule, due: datetime) -> datetime:
    """The time that goes into a schedule's templates when it is due."""
    return timetable.run_time(due, schedule.offset_hours, schedule.cycle_hours)


def plan_next(schedule: Schedule, after: datetime) -> None:
    """Sets the schedule's next due time after `after`; None if it is paused."""
    upcoming = timetable.due_times(schedule.cron, schedule.timezone, after)
    schedule.next_due_at = None if schedule.paused else next(upcoming, None)


def add_run(
    session: Session,
    schedule: Schedule,
    time: datetime,
    *,
    waits_from: datetime,
    due_at: datetime | None = None,
    is_backfill: bool = False,
) -> Audit:
    """Adds the audit for one time, which waits for its files until the deadline."""
    uris = uris_at(schedule, time)
    arrival = Arrival(
        uris=uris,
        archives=archives_of(schedule),
        settle_seconds=schedule.settle_seconds,
        min_files=schedule.min_files,
    )
    audit = Audit(
        team=schedule.team,
        status="queued",
        stage=AWAITING,
        model=schedule.model,
        options=schedule.options,
        profile=schedule.profile,
        profile_name=profiles.name_of(session, schedule.profile),
        webhook_url=schedule.webhook_url,
        schedule=schedule.id,
        is_bulk=is_backfill,
        series=f"{schedule.id}/backfill" if is_backfill else schedule.id,
        series_time=time,
        due_at=due_at,
        time=time,
        deadline=waits_from + timedelta(hours=schedule.deadline_hours),
        arrival=arrival.model_dump(mode="json"),
        next_look_at=now(session),
        **{f"{role}_name": name_for(given) for role, given in uris.items()},
    )
    session.add(audit)
    session.flush()
    return audit
