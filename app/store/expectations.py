"""Whether the forecast that a scheduled audit found is the right run, and the whole of it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import median_high

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from wxaudit.physics.core.options import parse_options

from .. import contents
from ..awaited import Arrival, Shortfall
from ..contents import Contents, Found
from ..timetable import DAY, HOUR, fill_all, in_words
from .tables import Audit, RunRecord, Schedule

RUNS_TO_GO_BY = 5
RUNS_SEARCHED = 24 * RUNS_TO_GO_BY  # an hourly model has only one a day at each hour
HALF_A_DAY = timedelta(hours=12)


def _audited(session: Session, audit: Audit, *conditions: ColumnElement[bool]) -> list[RunRecord]:
    """The team's audited runs that meet the conditions, the latest first."""
    query = select(RunRecord).filter_by(team=audit.team, status="audited")
    query = query.where(
        RunRecord.contents.is_not(None), RunRecord.stands | RunRecord.is_called_whole, *conditions
    )
    latest_first = query.order_by(RunRecord.start.desc(), RunRecord.id.desc())
    return list(session.scalars(latest_first.limit(RUNS_SEARCHED)))


def _own_runs(session: Session, audit: Audit) -> list[RunRecord]:
    """The schedule's runs up to this one, also under a former name if their paths still hold."""
    is_own = (RunRecord.schedule == audit.schedule) & (RunRecord.time <= audit.time)
    named = _audited(session, audit, is_own, RunRecord.model == audit.model)
    templates = session.scalar(select(Schedule.forecast).filter_by(id=audit.schedule))
    if not templates or len(named) == RUNS_SEARCHED:
        return named
    former = select(Audit.id, Audit.time, Audit.arrival).filter_by(schedule=audit.schedule)
    former = former.where(Audit.model != audit.model, Audit.time <= audit.time)
    ids = [
        id
        for id, time, arrival in session.execute(
            former.order_by(Audit.time.desc()).limit(RUNS_SEARCHED)
        )
        if time and arrival and arrival["uris"]["forecast"] == fill_all(templates, time)
    ]
    renamed = _audited(session, audit, RunRecord.id.in_(ids)) if ids else []
    return sorted(named + renamed, key=lambda each: (each.start, each.id), reverse=True)


def _models_runs(session: Session, audit: Audit) -> list[RunRecord]:
    """The model's runs up to this one, less those of its schedules of other files or hours."""
    schedules = select(Schedule).filter_by(team=audit.team, model=audit.model)
    work = {each.id: (each.forecast, each.cron) for each in session.scalars(schedules)}
    unlike = [id for id in work if work[id] != work.get(audit.schedule or "")]
    is_alike = RunRecord.schedule.is_(None) | RunRecord.schedule.not_in(unlike)
    is_earlier = RunRecord.start <= audit.time
    return _audited(session, audit, RunRecord.model == audit.model, is_earlier, is_alike)


def _to_go_by(run_records: Sequence[RunRecord]) -> list[RunRecord]:
    """The first few, one for each run. A run that a user called whole outdates those before it."""
    by_start: dict[datetime, RunRecord] = {}
    for run_record in run_records:
        by_start.setdefault(run_record.start, run_record)
        if run_record.is_called_whole or len(by_start) == RUNS_TO_GO_BY:
            break
    return list(by_start.values())


def _apart(audit: Audit, run_record: RunRecord) -> timedelta:
    """How far apart their times of day are."""
    assert audit.time
    gap = ((run_record.time or run_record.start) - audit.time) % DAY
    return min(gap, DAY - gap)


def _at_same_time_of_day(audit: Audit, run_records: Sequence[RunRecord]) -> list[RunRecord]:
    return [each for each in run_records if not _apart(audit, each)]


def _most_alike(session: Session, audit: Audit) -> list[RunRecord]:
    """The runs to go by. Many models run further at 00 and 12 UTC than at 06 and 18."""
    own = _own_runs(session, audit)
    if alike := _at_same_time_of_day(audit, own):
        return _to_go_by(alike)
    models = _models_runs(session, audit)
    is_own = (RunRecord.model == audit.model) & (RunRecord.schedule == audit.schedule)
    called_whole = _audited(session, audit, is_own & RunRecord.is_called_whole)
    return _to_go_by(
        _at_same_time_of_day(audit, called_whole[::-1])  # a later one, for a backfill
        or _at_same_time_of_day(audit, models)
        or [
            each for each in own or models if _apart(audit, each) <= HOUR
        ]  # the clocks have changed
        or [each for each in own or models if _apart(audit, each) == HALF_A_DAY]
        or own
        or models
    )


def _expected(audit: Audit, to_go_by: Sequence[RunRecord]) -> Contents:
    stated = Arrival.model_validate(audit.arrival).expect
    held = [Contents.model_validate(run_record.contents) for run_record in to_go_by]
    return contents.expected(held, stated, parse_options(audit.options).input.forecast)


def expected(session: Session, audit: Audit) -> Contents:
    """What the whole run of a scheduled audit holds."""
    return _expected(audit, _most_alike(session, audit))


def _usual_age(session: Session, audit: Audit, *, of_any_hour: bool) -> timedelta | None:
    """How long before their `time` the schedule's runs at this time of day have started."""
    own = [each for each in _own_runs(session, audit) if each.time != audit.time]
    before = _to_go_by(_at_same_time_of_day(audit, own) or (own if of_any_hour else []))
    ages = [each.time - each.start for each in before if each.time]
    return median_high(ages) if ages else None


def _allowed_starts(audit: Audit, arrival: Arrival) -> tuple[datetime, datetime]:
    assert audit.time
    return arrival.starts or (audit.time - timedelta(days=1, seconds=-1), audit.time)


def awaited_start(session: Session, audit: Audit) -> datetime:
    """The start under which a run that did not come is filed, which must not be another run's."""
    assert audit.time
    arrival = Arrival.model_validate(audit.arrival)
    first, last = _allowed_starts(audit, arrival)
    if arrival.expect.start_offset_hours is not None:
        return first
    age = _usual_age(session, audit, of_any_hour=first == audit.time)
    return audit.time - age if age and audit.time - age > last else audit.time


def _span_of_starts(
    session: Session, audit: Audit, arrival: Arrival, found: Found
) -> tuple[datetime, datetime]:
    """The starts that the schedule allows, narrowed by when its runs have usually started."""
    assert audit.time
    first, last = _allowed_starts(audit, arrival)
    if arrival.expect.start_offset_hours is not None:
        return first, last
    # Only where `time` is the run's own start can runs at other times of day be compared.
    age = _usual_age(session, audit, of_any_hour=first == audit.time and not found.has_start)
    usual = None if age is None or arrival.is_whole else audit.time - age
    if not found.has_start and (usual is None or usual > last):  # step 0 is often left out
        step = timedelta(hours=max(found.contents.lead_hours[:2]))
        last = max(last + step, usual or last)
    return max(first, usual) if usual and usual <= last else first, last


def _wrong_run(session: Session, audit: Audit, arrival: Arrival, found: Found) -> Shortfall | None:
    assert audit.time
    first, last = _span_of_starts(session, audit, arrival, found)
    is_stated = arrival.expect.start_offset_hours is not None
    earliest = found.starts[0]
    latest = earliest if is_stated else found.starts[-1]
    if first <= earliest and latest <= last:
        return None
    start = latest if latest > last else earliest
    text = f"the files hold the run of {in_words(start)}, not that of {in_words(audit.time)}"
    if is_stated or not found.has_start:
        due = in_words(last if latest > last else first)
        text = f"the files begin at {in_words(start)}, and this run should begin at {due}"
        text += "" if first == last else " or earlier" if latest > last else " or later"
    return Shortfall(kind="wrong_run", text=text, is_replaced=latest > last)


def _left_over(session: Session, audit: Audit, arrival: Arrival) -> Shortfall | None:
    """Files with no dates can be told from another run's only by having changed."""
    if audit.follows and arrival.shares_paths:
        return Shortfall(kind="wrong_run", text="the files have no dates", is_replaced=True)
    before = select(Audit).filter_by(schedule=audit.schedule, status="succeeded")
    before = before.where(Audit.time < audit.time).order_by(Audit.time.desc(), Audit.id.desc())
    if previous := session.scalar(before.limit(1)):
        theirs = Arrival.model_validate(previous.arrival).seen.by_role.get("forecast")
        if previous.time and theirs == arrival.seen.by_role["forecast"]:
            text = f"the files have not changed since the run of {in_words(previous.time)}"
            return Shortfall(kind="wrong_run", text=text)
    return None


def shortfall(session: Session, audit: Audit, found: Found) -> Shortfall | None:
    """Why what a scheduled audit found is not its whole run; None if it is."""
    arrival = Arrival.model_validate(audit.arrival)
    if found.starts:
        wrong = _wrong_run(session, audit, arrival, found)
    else:
        wrong = _left_over(session, audit, arrival) if arrival.seen.by_role else None
    if wrong or arrival.is_whole:
        return wrong
    to_go_by = _most_alike(session, audit)
    lack = contents.lacking(found.contents, _expected(audit, to_go_by))
    if lack is None:
        return None
    is_stated = contents.lacking(found.contents, _expected(audit, [])) == lack
    if not (is_stated or _at_same_time_of_day(audit, to_go_by)):
        lack += f", going by other times of day, as none of {audit.time:%H:%M} UTC has been audited"
    return Shortfall(kind="partial", text=f"the run lacks {lack}")
