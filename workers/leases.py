"""One worker at a time holds a piece of work, for as long as it keeps saying so."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar, cast

from sqlalchemy import ColumnElement, and_, select, update
from sqlalchemy.orm import Session

from wxaudit.app import logs
from wxaudit.app.problems import Problem, problem
from wxaudit.app.service import Service
from wxaudit.app.store import audits, queue_order
from wxaudit.app.store.database import lock, now
from wxaudit.app.store.tables import Audit, Leased, StoredDataset

from .protocol import Interrupted

Work = TypeVar("Work", Audit, StoredDataset)

RENEW_SECONDS = 1


def is_waiting(table: type[Leased]) -> ColumnElement[bool]:
    """The SQL condition that a row waits for a worker."""
    if table is Audit:
        return and_(Audit.status == "queued", Audit.next_look_at.is_(None))
    return and_(StoredDataset.status == "inspecting", StoredDataset.lease_until.is_(None))


def claim(service: Service, table: type[Work]) -> Work | None:
    """The first work in the queue, now leased to the caller under a new attempt number."""
    with service.database.write() as session:
        # One claim at a time, or two free slots would both go to the team that had none.
        lock(session, f"claiming {table.__tablename__}")
        for id in (
            queue_order.of_audits(session)
            if table is Audit
            else queue_order.of_inspections(session)
        ):
            waiting = select(table).where(table.id == id, is_waiting(table))
            if work := session.scalar(waiting.with_for_update(skip_locked=True, key_share=True)):
                work.attempts += 1
                work.started_at = time = now(session)
                work.lease_until = time + timedelta(seconds=service.settings.lease_seconds)
                if isinstance(work, Audit):
                    work.status, work.stage = "running", "starting"
                return work
        return None


def fail(session: Session, work: Audit | StoredDataset, error: Problem) -> None:
    """Ends an audit as failed, or an inspection as rejected."""
    if isinstance(work, Audit):
        audits.finish(session, work, "failed", error)
    else:
        work.status, work.error, work.lease_until = "rejected", error.model_dump(), None


def release(
    session: Session, work: Audit | StoredDataset, why: Interrupted, max_attempts: int
) -> None:
    """Puts the work back in the queue, or fails it after too many interruptions."""
    work.interruptions += why.counts
    logs.warning("work interrupted", id=work.id, cause=why.cause, attempt=work.attempts)
    if work.interruptions >= max_attempts:
        detail = f"Given up after {work.interruptions} interruptions; the last time, {why.cause}."
        fail(session, work, problem("internal", detail))
        return
    work.lease_until = None
    if isinstance(work, Audit):
        work.status = work.stage = "queued"  # it keeps its progress, as it will resume


def release_expired(service: Service, table: type[Work]) -> None:
    """Puts back the work whose worker has stopped renewing its lease."""
    with service.database.write() as session:
        expired = select(table).where(table.lease_until < now(session))
        for work in session.scalars(expired.with_for_update(skip_locked=True)).all():
            why = Interrupted(cause="its worker fell silent")
            release(session, work, why, service.settings.max_attempts)


class Lease:
    """A worker's hold on a row, renewed while entered.

    Cancelling or re-queueing the row ends it.
    """

    def __init__(self, service: Service, work: Audit | StoredDataset) -> None:
        self._service = service
        self._table = type(work)
        self._is_ours = and_(
            self._table.id == work.id,
            self._table.attempts == work.attempts,
            self._table.lease_until.is_not(None),
        )
        self._done = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)
        self.is_held = True
        self.news: dict[str, Any] = {}
        """Columns to write with the next renewal."""

    def __enter__(self) -> "Lease":
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._renewer.join()

    def _keep_renewing(self) -> None:
        length = timedelta(seconds=self._service.settings.lease_seconds)
        while self.is_held and not self._done.wait(RENEW_SECONDS):
            try:
                with self._service.database.write() as session:
                    renewal = update(self._table).where(self._is_ours).returning(self._table.id)
                    renewal = renewal.values(lease_until=now(session) + length, **self.news)
                    self.is_held = session.scalar(renewal) is not None
            except Exception as error:
                # The work goes on: the database may well be back before the lease runs out.
                logs.warning("lease not renewed", error=str(error))
                time.sleep(1)

    @contextmanager
    def writing(self) -> Iterator[tuple[Session, Audit | StoredDataset | None]]:
        """A transaction with the locked row, or with None if the lease has been lost."""
        with self._service.database.write() as session:
            ours = select(self._table).where(self._is_ours).with_for_update(key_share=True)
            yield session, cast("Audit | StoredDataset | None", session.scalar(ours))
