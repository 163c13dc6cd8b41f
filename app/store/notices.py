"""What a schedule tells people by chat or e-mail, and when."""

from urllib.parse import quote

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from ..timetable import in_words
from .database import now
from .tables import Audit, Delivery, Run, RunRecord, Schedule

TEST = "notice.test"
STATES = {
    "pass": "passed",
    "warn": "has a warning",
    "fail": "failed",
    "inconclusive": "is inconclusive",
    "absent": "did not come",
    "wrong_run": "did not come; the files are another run's",
    "partial": "is incomplete",
    "error": "could not be audited",
}


class Notice(BaseModel):
    """One message. `page` is the part of the dashboard's address from its `#`."""

    state: str
    title: str
    text: str
    dashboard_url: str
    page: str


def _state(run: Run) -> str:
    if run.status == "audited":
        return run.verdict
    return run.miss or ("absent" if run.status == "missed" else "error")


def queue(session: Session, schedule: Schedule, event: str, subject: str, notice: Notice) -> None:
    """Queues a notice to each of the schedule's addresses."""
    for address in schedule.notify or ():
        session.add(
            Delivery(
                team=schedule.team,
                url=address["label"],
                address=address["url"],
                event=event,
                subject=subject,
                body=notice.model_dump_json(),
                next_attempt_at=now(session),
            )
        )


def queue_test(session: Session, schedule: Schedule) -> None:
    """Queues a notice that only shows that the addresses work."""
    notice = Notice(
        state="test",
        title=f"{schedule.model}: a test notice",
        text="Notices of this model's runs will come here.",
        dashboard_url=schedule.dashboard_url or "",
        page=f"#/schedules/{schedule.id}",
    )
    queue(session, schedule, TEST, schedule.id, notice)


def tell(session: Session, audit: Audit) -> None:
    """Queues a notice of a scheduled audit's run, if its state differs from what was last told.

    That is the run's own earlier state, or else the state of the run before.
    """
    schedule = session.get(Schedule, audit.schedule) if audit.schedule else None
    run_record = session.get(RunRecord, audit.id)
    if not (schedule and schedule.notify and run_record):
        return
    runs = select(Run).filter_by(team=audit.team, model=audit.model)
    run = session.scalars(runs.filter_by(start=run_record.start)).one()
    told = select(RunRecord.start, RunRecord.told).filter_by(
        team=audit.team, model=audit.model, schedule=schedule.id
    )
    told = told.where(RunRecord.told.is_not(None), RunRecord.start <= run.start)
    last = session.execute(told.order_by(RunRecord.start.desc(), RunRecord.id.desc()).limit(1))
    start, before = last.first() or (None, "pass")
    if audit.is_bulk and start != run.start:
        return  # a backfill is no news, unless it changes a run that was told of
    run_record.told = state = _state(run)
    if state == before and schedule.notify_on == "change":
        return
    is_repeated = (run.regression or "").startswith((run.reason or "").rstrip("."))
    lines = [None if is_repeated else run.reason, run.regression]
    if start and before and state != before:
        lines.append(
            f"{'Earlier, it' if start == run.start else 'The run before'} {_past(before)}."
        )
    latest = session.scalars(runs.order_by(Run.start.desc()).limit(1)).one()
    if latest.start > run.start:
        lines.append(f"The latest run, of {in_words(latest.start)}, {STATES[_state(latest)]}.")
    notice = Notice(
        state=state,
        title=f"{audit.model}: the run of {in_words(run.start)} {STATES[state]}",
        text="\n".join(filter(None, lines)),
        dashboard_url=schedule.dashboard_url or "",
        page=f"#/audits/{quote(run.audit)}",
    )
    queue(session, schedule, f"run.{state}", audit.id, notice)


def _past(state: str) -> str:
    return STATES[state].partition(";")[0].replace("is ", "was ").replace("has ", "had ")
