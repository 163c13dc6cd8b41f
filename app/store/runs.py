"""A model's history. A run is a model and a start time; each audit of it leaves a RunRecord."""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session, undefer

from wxaudit.physics.report.history.summary import NO_DATE, RunSummary, merged

from .. import contents, logs, timetable
from ..awaited import Arrival
from ..contents import Contents
from ..problems import Problem
from . import expectations, headlines
from .database import Database, lock, now
from .tables import Audit, Run, RunRecord, Schedule

DAY = timedelta(days=1)
WORST_LAST = ("pass", "warn", "inconclusive", "fail")
FILED_AT_ONCE = 50


def record(session: Session, audit: Audit, summary: RunSummary, **columns: object) -> None:
    """Records a finished audit in its model's history, with any further columns of its record."""
    run_record = _new_record(
        session,
        audit,
        status="audited",
        start=summary.start,
        setup=summary.setup,
        verdict=summary.verdict,
        summary=summary.model_dump(mode="json", exclude_defaults=True),
        **columns,
    )
    _add_to_run(session, run_record, summary)


def record_failure(session: Session, audit: Audit, error: Problem) -> None:
    """Records a failed audit, if it was scheduled: no other says which run it was for."""
    if audit.time:
        expected = expectations.expected(session, audit) if audit.arrival else None
        run_record = _new_record(
            session,
            audit,
            status="missed" if error.code == "missed" else "failed",
            start=expectations.awaited_start(session, audit) if audit.arrival else audit.time,
            setup="",
            verdict="inconclusive",
            summary={},
            reason=error.detail,
            is_rewritten=_is_rewritten(session, audit),
            contents=expected and expected.model_dump(mode="json"),
        )
        _add_to_run(session, run_record, None)


def _is_rewritten(session: Session, audit: Audit) -> bool:
    """Whether files were written since the run was audited, other than by a later run."""
    same = select(Audit).filter_by(schedule=audit.schedule, time=audit.time, status="succeeded")
    before = session.scalar(same.order_by(Audit.id.desc()).limit(1)) if audit.schedule else None
    if not (before and before.arrival and audit.arrival):
        return False
    ours, theirs = (Arrival.model_validate(each.arrival) for each in (audit, before))
    if ours.shortfall and ours.shortfall.is_replaced:
        return False
    return bool(ours.seen.by_role and theirs.seen.by_role) and ours.seen.has_more_than(theirs.seen)


def _new_record(session: Session, audit: Audit, **columns: object) -> RunRecord:
    names = ("id", "team", "model", "batch", "time", "schedule", "miss")
    same = {name: getattr(audit, name) for name in names}
    run_record = RunRecord(**same, **columns, created_at=now(session))
    if audit.arrival:
        arrival = Arrival.model_validate(audit.arrival)
        terms = json.dumps([audit.options, audit.profile, arrival.uris], sort_keys=True)
        run_record.terms = hashlib.sha256(terms.encode()).hexdigest()[:16]
        run_record.is_called_whole = arrival.is_whole
    return run_record


def forget(session: Session, id: str) -> None:
    """Deletes an audit's record, and works out its run again from the records that are left."""
    if run_record := session.get(RunRecord, id):
        lock(session, f"{run_record.team}/{run_record.model}")
        session.refresh(run_record)
        session.delete(run_record)
        if run_record.model:
            _update_run(session, run_record.team, run_record.model, run_record.start)


def catch_up(database: Database) -> None:
    """Files under their runs the records that migration 0002 left.

    It may be cut short, or run twice at once.
    """
    unfiled = (
        select(RunRecord).where(~RunRecord.is_filed).order_by(RunRecord.id).limit(FILED_AT_ONCE)
    )
    while True:
        with database.read() as session:
            if session.scalar(unfiled.with_only_columns(RunRecord.id)) is None:
                return
        with database.write() as session:
            lock(session, "catching up")
            run_records = session.scalars(unfiled.options(undefer(RunRecord.summary))).all()
            for run_record in run_records:
                summary = (
                    RunSummary.model_validate(run_record.summary) if run_record.summary else None
                )
                if run_record.start == NO_DATE:
                    run_record.start = run_record.time or run_record.created_at
                _add_to_run(session, run_record, summary)
        logs.info("history brought up to date", looks=len(run_records))


def _add_to_run(session: Session, run_record: RunRecord, summary: RunSummary | None) -> None:
    run_record.is_filed, run_record.headlines = (
        True,
        headlines.write(summary.values) if summary else "",
    )
    lock(session, f"{run_record.team}/{run_record.model}")
    session.add(run_record)
    if run_record.model:
        left = _match_missed(session, run_record)
        for start in {run_record.start, *left}:
            _update_run(
                session,
                run_record.team,
                run_record.model,
                start,
                {run_record.id: summary} if summary else {},
            )


def _match_missed(session: Session, run_record: RunRecord) -> list[datetime]:
    """Moves each missed audit to the run that it turns out to be, and gives the starts it left."""
    times = [time for time in (run_record.start, run_record.time) if time]
    near = [
        column.between(time - DAY, time + DAY)
        for time in times
        for column in (RunRecord.start, RunRecord.time)
    ]
    others = (
        select(RunRecord).filter_by(team=run_record.team, model=run_record.model).where(or_(*near))
    )
    if run_record.status == "audited":
        unmet = others.where(RunRecord.status != "audited", RunRecord.made_up_by.is_(None))
        pairs = [(miss, run_record) for miss in session.scalars(unmet)]
    else:
        pairs = [(run_record, seen) for seen in session.scalars(others.filter_by(status="audited"))]
    left = []
    for miss, seen in pairs:
        if _is_same_run(session, miss, seen):
            left.append(miss.start)
            miss.start = seen.start
    return left


def _is_same_run(session: Session, miss: RunRecord, seen: RunRecord) -> bool:
    """Whether a missed audit was for this run: 01:00 and 00:00 may name one day's folder."""
    assert miss.time
    if (seen.schedule, seen.time) == (miss.schedule, miss.time):
        return True
    arrival = session.scalar(select(Audit.arrival).filter_by(id=miss.id))
    starts = Arrival.model_validate(arrival).starts if arrival else None
    if starts and not starts[0] <= seen.start <= starts[1]:
        return False  # as where a morning's and an evening's run share the day's folder
    time = seen.time or seen.start
    if time == miss.time:
        return bool(seen.time) or miss.start == miss.time
    if seen.time is None and not miss.time - DAY < seen.start < miss.time:
        return False
    own = select(Schedule.forecast).where(Audit.id == miss.id, Audit.schedule == Schedule.id)
    given = session.scalar(own)
    awaited, named, a_day_later = (
        timetable.fill_all(given or [], each) for each in (miss.time, time, miss.time + DAY)
    )
    return awaited == named != a_day_later


def _update_run(
    session: Session,
    team: str,
    model: str,
    start: datetime,
    known: dict[str, RunSummary] | None = None,
) -> None:
    """Works out a run from its records. The worst of those that are not superseded decides.

    A record is superseded by a later one whose audit covered all that its own did, or that a
    schedule made on the same terms. A failure decides until an audit has made it up.
    """
    key = {"team": team, "model": model, "start": start}
    run_records = session.scalars(select(RunRecord).filter_by(**key).order_by(RunRecord.id)).all()
    if not run_records:
        session.execute(delete(Run).filter_by(**key))
        return
    audited = [run_record for run_record in run_records if run_record.status == "audited"]
    # A superseded record stays so until one is deleted, so its summary need not be read.
    candidates = [run_record for run_record in audited if run_record.stands or known is None]
    summaries = {
        run_record.id: (known or {}).get(run_record.id)
        or RunSummary.model_validate(run_record.summary)
        for run_record in candidates
    }
    scopes = {id: summary.seen for id, summary in summaries.items()}
    for run_record in candidates:
        run_record.stands = not any(
            _request_order(later) > _request_order(run_record)
            and (scopes[later.id] >= scopes[run_record.id] or _has_same_terms(later, run_record))
            for later in candidates
        )
    current = _latest_first([run_record for run_record in candidates if run_record.stands])
    worst_first = sorted(current, key=lambda run_record: -WORST_LAST.index(run_record.verdict))
    failures = [run_record for run_record in run_records if run_record.status != "audited"]
    for failure in failures:
        is_made_up = any(_makes_up(session, seen, failure) for seen in audited)
        failure.made_up_by = worst_first[0].id if is_made_up else None
    unmet = [failure for failure in failures if not failure.made_up_by]
    if unmet and not (current and worst_first[0].verdict == "fail" and not unmet[-1].is_rewritten):
        current, worst_first = [], []
    deciding = worst_first[0] if current else unmet[-1]

    run = session.scalar(select(Run).filter_by(**key)) or Run(**key)
    run.status, run.verdict, run.setup = deciding.status, deciding.verdict, deciding.setup or None
    run.audit, run.audited_at = deciding.id, deciding.created_at
    run.miss, run.reason, run.regression = deciding.miss, deciding.reason, deciding.regression
    scheduled = next((each for each in (deciding, *run_records[::-1]) if each.schedule), deciding)
    run.schedule, run.time = scheduled.schedule, scheduled.time
    run.audits = [run_record.id for run_record in run_records]
    findings = [summaries[run_record.id].findings for run_record in worst_first] or [[]]
    others = dict.fromkeys(kind for kinds in findings[1:] for kind in kinds)
    run.findings = [*findings[0], *(kind for kind in others if kind not in findings[0])]
    run.headlines = deciding.headlines
    if len(current) > 1:
        alike = [
            summaries[run_record.id]
            for run_record in worst_first
            if run_record.setup == deciding.setup
        ]
        run.headlines = headlines.write(merged(alike).values)
    session.add(run)


def _has_same_terms(one: RunRecord, other: RunRecord) -> bool:
    return one.terms is not None and one.terms == other.terms


def _makes_up(session: Session, seen: RunRecord, failure: RunRecord) -> bool:
    """Whether an audit saw the run that a failed one did not."""
    if failure.is_rewritten and seen.id < failure.id:
        return False
    if seen.schedule == failure.schedule or not (seen.contents and failure.contents):
        return True
    ours, theirs = (
        session.scalar(select(Schedule.forecast).filter_by(id=each.schedule))
        for each in (failure, seen)
    )
    if ours and theirs and ours != theirs:
        return False  # it audits other files of the model, such as its ensemble
    # Only the schedule's own audits were held against what it expects.
    found, wanted = (Contents.model_validate(each.contents) for each in (seen, failure))
    return contents.lacking(found, wanted) is None


def _request_order(run_record: RunRecord) -> str:
    """A key by time of request, which ids sort by. A batch's members were requested together."""
    return run_record.batch or run_record.id


def _latest_first(run_records: Sequence[RunRecord]) -> list[RunRecord]:
    return sorted(
        run_records,
        key=lambda run_record: (_request_order(run_record), run_record.headlines),
        reverse=True,
    )


def earlier(
    session: Session, audit: Audit, setup: str, before: datetime, most: int
) -> list[RunSummary]:
    """The latest runs of the audit's model that started before, one summary each, latest first."""
    alike = select(RunRecord).filter_by(
        team=audit.team, model=audit.model, setup=setup, stands=True
    )
    starts = alike.with_only_columns(RunRecord.start).where(RunRecord.start < before).distinct()
    by_start: dict[datetime, list[RunRecord]] = {
        start: [] for start in session.scalars(starts.order_by(RunRecord.start.desc()).limit(most))
    }
    wanted = alike.where(RunRecord.start.in_(by_start)).options(undefer(RunRecord.summary))
    for run_record in session.scalars(wanted):
        by_start[run_record.start].append(run_record)
    return [
        merged(
            [
                RunSummary.model_validate(run_record.summary)
                for run_record in _latest_first(run_records)
            ]
        )
        for run_records in by_start.values()
        if run_records
    ]
