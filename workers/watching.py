"""After a scheduled audit has ended, its run is audited again if files arrive or are rewritten."""

from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from wxaudit.app import logs
from wxaudit.app.awaited import Arrival, Listing, list_files
from wxaudit.app.problems import Refusal
from wxaudit.app.service import Service
from wxaudit.app.store import schedules
from wxaudit.app.store.database import now
from wxaudit.app.store.datasets import UNFINISHED
from wxaudit.app.store.tables import Audit, Schedule

LONGEST_PAUSE = timedelta(minutes=5)


def _is_watched(session: Session, audit: Audit, schedule: Schedule) -> bool:
    assert audit.time
    assert audit.deadline
    if not schedule.watch_hours:
        return False
    # A run that was missed is looked for at a corrected path; one that was audited is done with.
    is_moved = schedules.uris_at(schedule, audit.time) != Arrival.model_validate(audit.arrival).uris
    is_over = now(session) > audit.deadline + timedelta(hours=schedule.watch_hours)
    return not (is_over or (is_moved and audit.status == "succeeded"))


def _listing(service: Service, audit: Audit) -> Listing | None:
    """The run's files by the schedule's present terms; None if there is nothing to look for."""
    assert audit.time
    with service.database.read() as session:
        schedule = session.get(Schedule, audit.schedule) if audit.schedule else None
        if schedule is None or schedule.paused or not _is_watched(session, audit, schedule):
            return None
    try:
        return list_files(
            service.source_roots(audit.team), schedules.arrival_at(schedule, audit.time)
        )
    except Refusal:
        return None


def _decide(session: Session, audit: Audit, schedule: Schedule, listing: Listing | None) -> None:
    assert audit.time
    assert audit.finished_at
    latest, time = schedules.latest_audit(session, schedule, audit.time), now(session)
    is_latest = latest is None or latest.id == audit.id
    is_under_way = latest is not None and latest.status in UNFINISHED
    if not (_is_watched(session, audit, schedule) and (is_latest or is_under_way)):
        return
    audit.next_watch_at = time + min((time - audit.finished_at) / 10, LONGEST_PAUSE)
    if is_under_way or listing is None or listing.lacking:
        return
    arrival = Arrival.model_validate(audit.arrival)
    before = arrival.watched or arrival.seen
    # Old runs are cleared away file by file, but deleting a stray file may mend a failed one.
    is_mended = audit.status == "failed" and listing.by_role != before.by_role
    if is_mended or listing.has_more_than(before):
        arrival.watched = listing
        audit.arrival = arrival.model_dump(mode="json")
        again = schedules.add_audit(
            session, schedule, audit.time, waits_from=time, follows=audit.id
        )
        logs.info("files changed after the audit", audit_id=again.id, follows=audit.id)


def watch_runs(service: Service) -> None:
    """Lists the files of each recent run, and adds an audit where they have changed."""
    with service.database.read() as session:
        due = select(Audit).where(Audit.next_watch_at <= now(session)).order_by(Audit.id)
        watched = session.scalars(due).all()
    for listed in watched:
        listing = _listing(service, listed)
        with service.database.write() as session:
            own = select(Schedule).filter_by(id=listed.schedule).with_for_update(key_share=True)
            schedule = session.scalar(own)
            audit = session.get(Audit, listed.id, with_for_update=True)
            if audit and audit.next_watch_at == listed.next_watch_at:
                audit.next_watch_at = None
                if schedule:
                    _decide(session, audit, schedule, listing)
