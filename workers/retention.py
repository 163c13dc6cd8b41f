"""Removes what has outlived its retention, and what crashes left behind."""

from datetime import timedelta

from sqlalchemy import delete, exists, select

from wxaudit.app import logs
from wxaudit.app.service import Service
from wxaudit.app.store import audits, comparisons, datasets, garbage, map_requests, teams
from wxaudit.app.store.database import now
from wxaudit.app.store.tables import (
    Audit,
    Batch,
    Delivery,
    Garbage,
    Heartbeat,
    Replay,
    RunRecord,
    StoredDataset,
    Team,
    Upload,
)

DAY = timedelta(days=1)
REPLAY_LIFE = DAY
DELIVERY_LIFE = 30 * DAY


def _expire_audits(service: Service, life: timedelta) -> None:
    """Deletes old audits and batches. A model's history keeps their summaries."""
    with service.database.write() as session:
        cutoff = now(session) - life
        old = select(Audit).where(Audit.finished_at < cutoff).with_for_update(skip_locked=True)
        needed = comparisons.needed_audits(session)
        for audit in (audit for audit in session.scalars(old).all() if audit.id not in needed):
            logs.info("audit expired", audit_id=audit.id)
            audits.remove(session, audit)
        session.flush()
        has_audit = exists().where(Audit.id == RunRecord.id)
        session.execute(delete(RunRecord).where(RunRecord.model.is_(None), ~has_audit))
        session.execute(delete(Batch).where(Batch.finished_at < cutoff))


def _expire_datasets(service: Service, team: str, life: timedelta) -> None:
    with service.database.write() as session:
        teams.lock_team(session, team)
        unused = (StoredDataset.used_at < now(session) - life, ~datasets.is_in_use())
        for dataset in session.scalars(
            select(StoredDataset).filter_by(team=team).where(*unused)
        ).all():
            logs.info("dataset expired", dataset_id=dataset.id)
            datasets.remove(session, dataset)


def clean(service: Service) -> None:
    """Deletes expired audits, datasets, uploads and bookkeeping, and files that no row owns."""
    settings = service.settings
    if settings.audit_retention_days:
        _expire_audits(service, settings.audit_retention_days * DAY)
    if settings.dataset_retention_days:
        with service.database.read() as session:
            names = session.scalars(select(Team.name)).all()
        for team in names:
            _expire_datasets(service, team, settings.dataset_retention_days * DAY)
    with service.database.write() as session:
        time = now(session)
        session.execute(delete(Upload).where(Upload.expires_at < time))
        session.execute(delete(Replay).where(Replay.created_at < time - REPLAY_LIFE))
        session.execute(delete(Heartbeat).where(Heartbeat.seen_at < time - DAY))
        settled = (Delivery.status != "pending", Delivery.created_at < time - DELIVERY_LIFE)
        session.execute(delete(Delivery).where(*settled))
        map_requests.expire(session, settings.map_timeout_seconds)
    garbage.collect(service, Garbage.collect_at <= time)
    service.queue.prune()
