"""An audit's way from queued to a final status, and who is told of it."""

import json
from collections.abc import Mapping, Sequence

from pydantic import BaseModel
from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from .. import logs
from ..problems import Problem, Refusal
from ..views import AuditView
from . import batches, garbage, notices, queue_order, runs
from .database import now
from .datasets import UNFINISHED
from .tables import Audit, Batch, Delivery, StoredDataset, StoredProfile

ROLES = ("forecast", "reference", "truth")


def require_room(session: Session, team: str, limit: int, wanted: int = 1) -> None:
    """Raises Refusal unless the team's queue has room for `wanted` more audits."""
    if wanted > limit:
        raise Refusal("too_large", f"{wanted} audits are more than the queue's {limit} places.")
    queued = select(func.count()).where(Audit.team == team, Audit.status == "queued")
    if session.scalars(queued).one() + wanted > limit:
        raise Refusal(
            "queue_full",
            f"A team may have {limit} audits queued (WXAUDIT_MAX_QUEUED). Try again later.",
            {"Retry-After": "30"},
        )


def attach(session: Session, audit: Audit, datasets: Mapping[str, StoredDataset]) -> None:
    """Makes datasets an audit's forecast, reference and truth, and marks them as just used."""
    for role, dataset in datasets.items():
        setattr(audit, role, dataset.id)
        setattr(audit, f"{role}_name", dataset.name)
        dataset.used_at = now(session)
        if role == "forecast":
            audit.forecast_files = dataset.file_names


def datasets_of(session: Session, audit: Audit) -> dict[str, StoredDataset]:
    """An audit's datasets, by role."""
    ids = {role: getattr(audit, role) for role in ROLES}
    return {role: session.get_one(StoredDataset, id) for role, id in ids.items() if id}


def finish(session: Session, audit: Audit, status: str, error: Problem | None = None) -> None:
    """Gives an audit its final status, and queues its webhooks and notices in the same transaction.

    The caller holds the row's lock.
    """
    audit.status = audit.stage = status
    audit.error = error.model_dump() if error else None
    audit.finished_at = now(session)
    audit.lease_until = audit.next_look_at = audit.lacking = None
    if audit.calibrates and status != "succeeded":
        ended = {"status": status, "error": audit.error}
        session.execute(update(StoredProfile).filter_by(id=audit.calibrates).values(ended))
    elif error:
        runs.record_failure(session, audit, error)
    if audit.schedule and audit.arrival and status != "cancelled":
        audit.next_watch_at = audit.finished_at
    session.flush()
    notices.tell(session, audit)
    logs.info(
        f"audit {status}", audit_id=audit.id, verdict=audit.verdict, error=error and error.detail
    )
    _notify(session, audit, f"audit.{status}", AuditView.model_validate(audit))
    if audit.batch:
        _finish_batch_if_last(session, audit.batch)


def cancel_unfinished(session: Session, which: ColumnElement[bool]) -> None:
    """Cancels those of some audits that are queued or running."""
    unfinished = select(Audit).where(which, Audit.status.in_(UNFINISHED))
    for audit in session.scalars(unfinished.order_by(Audit.id).with_for_update()).all():
        finish(session, audit, "cancelled")


def _finish_batch_if_last(session: Session, id: str) -> None:
    batch = session.get_one(Batch, id, with_for_update={"key_share": True})
    unfinished = select(Audit.id).where(Audit.batch == id, Audit.status.in_(UNFINISHED))
    if session.scalar(unfinished.limit(1)) is None:
        batch.finished_at = now(session)
        if batch.webhook_url:
            _notify(session, batch, "batch.finished", batches.view(session, batch))


def _notify(session: Session, subject: Audit | Batch, event: str, view: BaseModel) -> None:
    if subject.webhook_url:
        time = now(session)
        body = {"type": event, "timestamp": time.isoformat(), "data": view.model_dump(mode="json")}
        session.add(
            Delivery(
                team=subject.team,
                url=subject.webhook_url,
                event=event,
                subject=subject.id,
                body=json.dumps(body),
                next_attempt_at=time,
            )
        )


def views(session: Session, rows: Sequence[Audit]) -> list[AuditView]:
    """Audits as the API shows them, with the place in the queue of those that wait."""
    places = queue_order.places(session, {audit.id for audit in rows if audit.status == "queued"})
    return [
        AuditView.model_validate(audit).model_copy(update={"place": places.get(audit.id)})
        for audit in rows
    ]


def remove(session: Session, audit: Audit) -> None:
    """Deletes a finished audit, and marks its outputs for removal."""
    if audit.status in UNFINISHED:
        raise Refusal("conflict", f"The audit is {audit.status}. Cancel it first.")
    garbage.discard(session, audit.prefix)
    session.delete(audit)
