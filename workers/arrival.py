"""A scheduled audit waits until its files are all there and have stopped growing."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from wxaudit.app import logs
from wxaudit.app.problems import Refusal, problem
from wxaudit.app.queue import INSPECT_DATASETS, RUN_AUDITS
from wxaudit.app.service import Service
from wxaudit.app.store import audits, datasets
from wxaudit.app.store.database import now
from wxaudit.app.store.schedules import AWAITING, Arrival
from wxaudit.app.store.tables import Audit

LONGEST_PAUSE = timedelta(minutes=1)


@dataclass(frozen=True)
class ArrivalState:
    """What one listing of an audit's files found: what is lacking, or a hash of them all."""

    lacking: str | None
    fingerprint: str = ""
    last_change: datetime | None = None


def _list_files(service: Service, team: str, arrival: Arrival) -> ArrivalState:
    roots, everything = service.source_roots(team), []
    for role, uris in arrival.uris.items():
        count = 0
        for uri in uris:
            try:
                files = roots.top_files(uri) if uri in arrival.archives else roots.files(uri)
            except Refusal:
                raise
            except Exception as error:
                return ArrivalState(f"{uri} could not be listed ({type(error).__name__})")
            if not files:
                return ArrivalState(f"nothing matched {uri}")
            count += len(files)
            everything += files
        if role == "forecast" and count < arrival.min_files:
            return ArrivalState(
                f"only {count} of {arrival.min_files} files matched {', '.join(uris)}"
            )
    changes = [file.changed for file in everything if file.changed]
    is_dated = len(changes) == len(everything)
    return ArrivalState(
        None,
        hashlib.sha256(repr(everything).encode()).hexdigest(),
        datetime.fromtimestamp(max(changes), UTC) if is_dated else None,
    )


def _decide(session: Session, audit: Audit, state: ArrivalState) -> None:
    arrival, time = Arrival.model_validate(audit.arrival), now(session)
    settle = timedelta(seconds=arrival.settle_seconds)
    assert audit.deadline
    is_late = time >= audit.deadline
    # Files first seen at the deadline still get the time to prove that they are whole.
    is_changing = bool(arrival.fingerprint) and state.fingerprint != arrival.fingerprint
    if arrival.unchanged_since is None or state.fingerprint != arrival.fingerprint:
        # A file server's clock is trusted only at first sight; after that we see for ourselves.
        dated = state.last_change if arrival.fingerprint is None else None
        arrival.fingerprint, arrival.unchanged_since = state.fingerprint, min(dated or time, time)
    audit.arrival, audit.lacking = arrival.model_dump(mode="json"), state.lacking
    settles_at = arrival.unchanged_since + settle

    if is_late and (state.lacking or is_changing):
        _fail_as_missed(session, audit, state.lacking or "the files were still changing")
    elif not state.lacking and settles_at <= time:
        if audit.forecast is None:
            made = {role: datasets.of_uris(audit.team, uris) for role, uris in arrival.uris.items()}
            audits.attach(session, audit, {r: datasets.add(session, d) for r, d in made.items()})
        audit.stage, audit.next_look_at = "queued", None
    else:
        pause = min((time - audit.created_at) / 10, LONGEST_PAUSE)
        audit.next_look_at = min(time + pause, audit.deadline if state.lacking else settles_at)


def _fail_as_missed(session: Session, audit: Audit, cause: str) -> None:
    detail = (
        f"At the deadline, {audit.deadline:%Y-%m-%d %H:%M} UTC, {cause}. When the files are "
        "there, run the schedule for this time, or backfill it."
    )
    audits.finish(session, audit, "failed", problem("missed", detail))


def await_files(service: Service) -> None:
    """Checks the files of each waiting audit, and queues it or fails it at its deadline."""
    with service.database.read() as session:
        due = select(Audit).where(Audit.next_look_at <= now(session)).order_by(Audit.id)
        waiting = session.scalars(due).all()
    for listed in waiting:
        state: ArrivalState | Refusal
        try:
            state = _list_files(service, listed.team, Arrival.model_validate(listed.arrival))
        except Refusal as refusal:
            state = refusal
        with service.database.write() as session, logs.context(audit_id=listed.id):
            audit = session.get(Audit, listed.id, with_for_update=True)
            if audit is None or audit.next_look_at != listed.next_look_at:
                continue
            if isinstance(state, Refusal):
                audits.finish(session, audit, "failed", problem("input_refused", str(state)))
            else:
                _decide(session, audit, state)
        if audit.stage == "queued":
            service.queue.wake(RUN_AUDITS)
            service.queue.wake(INSPECT_DATASETS)


def has_changed(service: Service, audit: Audit) -> bool:
    """Whether the writer had only paused, so that the audit has read part of a forecast."""
    if audit.arrival is None:
        return False
    arrival = Arrival.model_validate(audit.arrival)
    try:
        state = _list_files(service, audit.team, arrival)
    except Refusal:
        return False
    return not state.lacking and state.fingerprint != arrival.fingerprint


def wait_again(session: Session, audit: Audit) -> None:
    """Puts an audit whose files changed back to waiting for them."""
    logs.info("files changed during the audit")
    audit.status, audit.stage, audit.progress = "queued", AWAITING, 0.0
    audit.lease_until, audit.next_look_at = None, now(session)
