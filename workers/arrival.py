"""A scheduled audit waits until its files are all there, have settled, and hold its whole run.

The scheduler only lists files. A worker opens them, and sends the audit back if they fall short.
"""

from datetime import datetime, timedelta

from sqlalchemy import or_, select, update
from sqlalchemy.orm import Session

from wxaudit.app import logs
from wxaudit.app.awaited import Arrival, Listing, Shortfall, list_files
from wxaudit.app.problems import Refusal, problem
from wxaudit.app.queue import INSPECT_DATASETS, RUN_AUDITS
from wxaudit.app.service import Service
from wxaudit.app.store import audits, datasets, schedules, teams
from wxaudit.app.store.database import now
from wxaudit.app.store.tables import Audit, Schedule, StoredDataset
from wxaudit.app.timetable import in_words
from wxaudit.app.views import Miss

LONGEST_PAUSE = timedelta(minutes=1)
CURES: dict[Miss, str] = {
    "absent": "Files that come after the schedule's `watch_hours` need a run for this time, or "
    "a backfill.",
    "wrong_run": "If that is the run that is meant, correct the schedule's `offset_hours` or "
    "`cycle_hours`, or set `expect.start_offset_hours`.",
    "partial": "If the model writes less on purpose, take the run as whole (`is_whole`), and later "
    "ones at that time of day need hold no more.",
}


def _note(arrival: Arrival, listing: Listing, deadline: datetime, time: datetime) -> bool:
    """Notes a listing, and says whether the files have changed twice since the deadline."""
    if arrival.unchanged_since and listing.fingerprint == arrival.fingerprint:
        arrival.seen = listing
        return False
    since = arrival.unchanged_since
    # Files that are first seen late, as after an outage, still get the time to settle.
    is_restless = bool(arrival.fingerprint and since and since >= deadline)
    # A file server's clock is trusted only at first sight; after that we see for ourselves.
    dated = listing.last_change if arrival.fingerprint is None else None
    arrival.fingerprint, arrival.unchanged_since = listing.fingerprint, min(dated or time, time)
    arrival.seen, arrival.is_opened = listing, False
    return is_restless


def _decide(session: Session, audit: Audit, listing: Listing) -> None:
    arrival, time = Arrival.model_validate(audit.arrival), now(session)
    assert audit.deadline
    is_restless = _note(arrival, listing, audit.deadline, time)
    assert arrival.unchanged_since
    shortfall = None if listing.lacking else arrival.shortfall
    is_stuck = bool(listing.lacking or (shortfall and arrival.is_opened))
    if is_restless and not listing.lacking:
        arrival.seen = Listing(count=listing.count)  # so that the files count as new afterwards
    audit.arrival = arrival.model_dump(mode="json")
    audit.lacking = listing.lacking or (shortfall.text if shortfall else None)
    settles_at = arrival.unchanged_since + timedelta(seconds=arrival.settle_seconds)

    if audit.follows and (listing.lacking or is_restless):
        _hand_back(session, audit)
    elif time >= audit.deadline and (is_stuck or is_restless):
        _give_up(session, audit, listing, shortfall if is_stuck else None)
    elif not is_stuck and settles_at <= time:
        if audit.forecast is None:
            made = {role: datasets.of_uris(audit.team, uris) for role, uris in arrival.uris.items()}
            audits.attach(session, audit, {r: datasets.add(session, d) for r, d in made.items()})
        audit.stage, audit.next_look_at, audit.lacking = "queued", None, None
    else:
        pause = min((time - audit.created_at) / 10, LONGEST_PAUSE)
        audit.next_look_at = min(time + pause, audit.deadline if is_stuck else settles_at)


def _hand_back(session: Session, audit: Audit) -> None:
    """Drops an audit that a watch started, which starts another once the files are there."""
    if watcher := session.get(Audit, audit.follows, with_for_update=True):
        watcher.arrival = (watcher.arrival or {}) | {"watched": None}
    session.delete(audit)


def _give_up(session: Session, audit: Audit, listing: Listing, shortfall: Shortfall | None) -> None:
    miss: Miss = "partial" if listing.count else "absent"
    cause = listing.lacking or "the files were still changing"
    if shortfall:
        if shortfall.kind == "unreadable":
            return audits.finish(session, audit, "failed", problem("input_refused", shortfall.text))
        miss, cause = shortfall.kind, shortfall.text
    assert audit.deadline
    cure = CURES[miss if shortfall else "absent"]
    detail = f"At the deadline, {in_words(audit.deadline)}, {cause}. {cure}"
    audit.miss = miss
    return audits.finish(session, audit, "failed", problem("missed", detail))


def await_files(service: Service) -> None:
    """Checks the files of each waiting audit, and queues it or fails it at its deadline."""
    with service.database.read() as session:
        due = select(Audit).where(Audit.next_look_at <= now(session)).order_by(Audit.id)
        waiting = session.scalars(due).all()
    for listed in waiting:
        arrival = Arrival.model_validate(listed.arrival)
        listing: Listing | Refusal
        try:
            listing = list_files(service.source_roots(listed.team), arrival)
        except Refusal as refusal:
            listing = refusal
        with service.database.write() as session, logs.context(audit_id=listed.id):
            audit = session.get(Audit, listed.id, with_for_update=True)
            if audit is None or audit.next_look_at != listed.next_look_at:
                continue
            schedule = session.get(Schedule, audit.schedule) if audit.schedule else None
            if schedule and schedule.revision != arrival.revision:  # edited while a worker had it
                schedules.set_terms(session, audit, schedule)
            elif isinstance(listing, Refusal):
                audits.finish(session, audit, "failed", problem("input_refused", str(listing)))
            else:
                _decide(session, audit, listing)
        if audit.stage == "queued":
            service.queue.wake(RUN_AUDITS)
            service.queue.wake(INSPECT_DATASETS)


def has_changed(service: Service, audit: Audit) -> bool:
    """Whether the writer had only paused, so that the audit has read part of a forecast."""
    if audit.arrival is None:
        return False
    arrival = Arrival.model_validate(audit.arrival)
    try:
        listing = list_files(service.source_roots(audit.team), arrival)
    except Refusal:
        return False
    return not listing.lacking and listing.fingerprint != arrival.fingerprint


def wait_again(session: Session, audit: Audit, shortfall: Shortfall | None) -> None:
    """Puts back to waiting an audit whose files fall short, or else changed while it read them."""
    logs.info("waiting for files again", cause=shortfall.text if shortfall else "they changed")
    arrival = Arrival.model_validate(audit.arrival)
    if audit.follows and shortfall:
        # What the next run does to paths that it shares says nothing of this one.
        if shortfall.is_replaced:
            session.execute(update(Audit).filter_by(id=audit.follows).values(next_watch_at=None))
        if shortfall.is_replaced or (shortfall.kind == "unreadable" and arrival.shares_paths):
            return session.delete(audit)
    arrival.shortfall, arrival.is_opened = shortfall, shortfall is not None
    audit.arrival = arrival.model_dump(mode="json")
    audit.lacking = shortfall.text if shortfall else None
    audit.status, audit.stage, audit.progress = "queued", schedules.AWAITING, 0.0
    audit.lease_until, audit.next_look_at = None, now(session)
    audit.forecast = audit.reference = audit.truth = None
    return None


def drop_datasets(service: Service, audit: Audit) -> None:
    """Deletes the datasets that an audit had before it waited again, which describe other files."""
    ids = [id for role in audits.ROLES if (id := getattr(audit, role))]
    users = select(Audit.id).where(
        or_(*(getattr(Audit, role) == StoredDataset.id for role in audits.ROLES))
    )
    with service.database.write() as session:
        teams.lock_team(session, audit.team)
        unused = select(StoredDataset).where(StoredDataset.id.in_(ids), ~users.exists())
        for dataset in session.scalars(unused).all():
            datasets.remove(session, dataset)
