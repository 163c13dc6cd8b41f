"""The scheduler's tick: make the audits that are due, and recover whatever was dropped."""

from sqlalchemy import select

from wxaudit.app import logs
from wxaudit.app.queue import INSPECT_DATASETS, RUN_AUDITS
from wxaudit.app.service import Service
from wxaudit.app.store import heartbeats, schedules
from wxaudit.app.store.database import now
from wxaudit.app.store.tables import Audit, Schedule, StoredDataset

from . import leases

MOST_RUNS_A_TICK = 100


def make_due_audits(service: Service) -> None:
    """Adds an audit for each due schedule, in one transaction with its next due time."""
    for _ in range(MOST_RUNS_A_TICK):
        with service.database.write() as session:
            due = select(Schedule).where(Schedule.next_due_at <= now(session))
            first = due.order_by(Schedule.next_due_at).limit(1).with_for_update(skip_locked=True)
            schedule = session.scalar(first)
            if schedule is None or (due_at := schedule.next_due_at) is None:
                return
            if audit := schedules.make_due(session, schedule, due_at):
                logs.info("audit due", audit_id=audit.id, schedule_id=schedule.id, due_at=due_at)
            schedules.plan_next(schedule, due_at)


def reconcile(service: Service) -> None:
    """Re-queues work whose lease has expired, and wakes the workers if any work is waiting."""
    leases.release_expired(service, Audit)
    leases.release_expired(service, StoredDataset)
    with service.database.read() as session:
        workers = heartbeats.alive(session, service.settings)["worker"]
        for table, task in ((Audit, RUN_AUDITS), (StoredDataset, INSPECT_DATASETS)):
            if session.scalar(select(table.id).where(leases.is_waiting(table)).limit(1)):
                service.queue.wake(task, workers)
