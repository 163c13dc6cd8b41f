"""A model's record. A run is a model and a start time; each audit of it is one look."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session, undefer

from wxaudit.physics.report.history.summary import NO_DATE, RunSummary, merged

from .. import logs, timetable
from . import headlines
from .database import Database, lock, now
from .tables import Audit, Run, RunRecord, Schedule

DAY = timedelta(days=1)
WORST_LAST = ("pass", "warn", "inconclusive", "fail")
FILED_AT_ONCE = 50


def record(session: Session, audit: Audit, summary: RunSummary) -> None:
    look = _look(session, audit, "audited")
    look.start, look.setup, look.verdict = summary.start, summary.setup, summary.verdict
    look.summary = summary.model_dump(mode="json", exclude_defaults=True)
    _file(session, look, summary)


def record_failure(session: Session, audit: Audit, code: str) -> None:
    """Only a scheduled audit says which run it would have seen."""
    if audit.time:
        look = _look(session, audit, "missed" if code == "missed" else "failed")
        look.start, look.setup, look.verdict, look.summary = audit.time, "", "inconclusive", {}
        _file(session, look, None)


def _look(session: Session, audit: Audit, status: str) -> RunRecord:
    same = {name: getattr(audit, name) for name in ("id", "team", "model", "batch", "time")}
    return RunRecord(**same, created_at=now(session), status=status)


def forget(session: Session, id: str) -> None:
    """The run is then what its other looks make it."""
    if look := session.get(RunRecord, id):
        lock(session, f"{look.team}/{look.model}")
        session.refresh(look)
        session.delete(look)
        if look.model:
            _judge(session, look.team, look.model, look.start)


def catch_up(database: Database) -> None:
    """Files the looks that an earlier release stored. It may be cut short, or run twice at once."""
    unfiled = (
        select(RunRecord).where(~RunRecord.is_filed).order_by(RunRecord.id).limit(FILED_AT_ONCE)
    )
    while True:
        with database.read() as session:
            if session.scalar(unfiled.with_only_columns(RunRecord.id)) is None:
                return
        with database.write() as session:
            lock(session, "catching up")
            looks = session.scalars(unfiled.options(undefer(RunRecord.summary))).all()
            for look in looks:
                summary = RunSummary.model_validate(look.summary) if look.summary else None
                if look.start == NO_DATE:
                    look.start = look.time or look.created_at
                _file(session, look, summary)
        logs.info("history brought up to date", looks=len(looks))


def _file(session: Session, look: RunRecord, summary: RunSummary | None) -> None:
    look.is_filed, look.headlines = True, headlines.write(summary.values) if summary else ""
    lock(session, f"{look.team}/{look.model}")
    session.add(look)
    if look.model:
        left = _make_up(session, look)
        for start in {look.start, *left}:
            _judge(session, look.team, look.model, start, {look.id: summary} if summary else {})


def _make_up(session: Session, look: RunRecord) -> list[datetime]:
    """Moves each miss to the run that it turns out to have been. Gives the starts that it left."""
    times = [time for time in (look.start, look.time) if time]
    near = [
        column.between(time - DAY, time + DAY)
        for time in times
        for column in (RunRecord.start, RunRecord.time)
    ]
    others = select(RunRecord).filter_by(team=look.team, model=look.model).where(or_(*near))
    if look.status == "audited":
        unmet = others.where(RunRecord.status != "audited", RunRecord.made_up_by.is_(None))
        pairs = [(miss, look) for miss in session.scalars(unmet)]
    else:
        pairs = [(look, seen) for seen in session.scalars(others.filter_by(status="audited"))]
    left = []
    for miss, seen in pairs:
        if _is_of(session, miss, seen):
            left.append(miss.start)
            miss.start = seen.start
    return left


def _is_of(session: Session, miss: RunRecord, seen: RunRecord) -> bool:
    """A schedule's time need not be the start: 01:00 and 00:00 may name one day's folder."""
    assert miss.time
    time = seen.time or seen.start
    if time == miss.time:
        return True
    if seen.time is None and not miss.time - DAY < seen.start < miss.time:
        return False
    own = select(Schedule.forecast).where(Audit.id == miss.id, Audit.schedule == Schedule.id)
    given = session.scalar(own)
    awaited, named, a_day_later = (
        timetable.fill_all(given or [], each) for each in (miss.time, time, miss.time + DAY)
    )
    return awaited == named != a_day_later


def _judge(
    session: Session,
    team: str,
    model: str,
    start: datetime,
    known: dict[str, RunSummary] | None = None,
) -> None:
    """A look stands until a later one has seen all that it saw. The worst that stands decides."""
    key = {"team": team, "model": model, "start": start}
    looks = session.scalars(select(RunRecord).filter_by(**key).order_by(RunRecord.id)).all()
    if not looks:
        session.execute(delete(Run).filter_by(**key))
        return
    audited = [look for look in looks if look.status == "audited"]
    # A look that has been replaced stays so until one is deleted, so its summary need not be read.
    candidates = [look for look in audited if look.stands or known is None]
    summaries = {
        look.id: (known or {}).get(look.id) or RunSummary.model_validate(look.summary)
        for look in candidates
    }
    scopes = {id: summary.seen for id, summary in summaries.items()}
    for look in candidates:
        look.stands = not any(
            _turn(later) > _turn(look) and scopes[later.id] >= scopes[look.id]
            for later in candidates
        )
    standing = _latest_first([look for look in candidates if look.stands])
    worst_first = sorted(standing, key=lambda look: -WORST_LAST.index(look.verdict))
    deciding = worst_first[0] if standing else looks[-1]
    for look in looks:
        if look.status != "audited":
            look.made_up_by = deciding.id if standing else None

    run = session.scalar(select(Run).filter_by(**key)) or Run(**key)
    run.status, run.verdict, run.setup = deciding.status, deciding.verdict, deciding.setup or None
    run.audit, run.audited_at = deciding.id, deciding.created_at
    run.audits = [look.id for look in looks]
    findings = [summaries[look.id].findings for look in worst_first] or [[]]
    others = dict.fromkeys(kind for kinds in findings[1:] for kind in kinds)
    run.findings = [*findings[0], *(kind for kind in others if kind not in findings[0])]
    run.headlines = deciding.headlines
    if len(standing) > 1:
        alike = [summaries[look.id] for look in worst_first if look.setup == deciding.setup]
        run.headlines = headlines.write(merged(alike).values)
    session.add(run)


def _turn(look: RunRecord) -> str:
    """Ids sort by time of making. The members of a batch were asked for together."""
    return look.batch or look.id


def _latest_first(looks: Sequence[RunRecord]) -> list[RunRecord]:
    return sorted(looks, key=lambda look: (_turn(look), look.headlines), reverse=True)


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
    for look in session.scalars(wanted):
        by_start[look.start].append(look)
    return [
        merged([RunSummary.model_validate(look.summary) for look in _latest_first(looks)])
        for looks in by_start.values()
        if looks
    ]
