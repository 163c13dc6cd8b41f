"""Which workers and schedulers are alive."""

from collections import Counter
from datetime import timedelta

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from ..settings import ServiceSettings
from .database import now
from .tables import Heartbeat


def beat(session: Session, id: str, role: str) -> None:
    """Records that a worker or scheduler is alive now."""
    session.merge(Heartbeat(id=id, role=role, seen_at=now(session)))


def living(session: Session, settings: ServiceSettings) -> Select[str]:
    """A query for the ids of the processes that have been heard from lately."""
    silence = timedelta(seconds=max(settings.lease_seconds, 3 * settings.tick_seconds))
    return select(Heartbeat.id).where(Heartbeat.seen_at > now(session) - silence)


def alive(session: Session, settings: ServiceSettings) -> Counter[str]:
    """How many processes of each role have been heard from lately."""
    heard = living(session, settings).with_only_columns(Heartbeat.role)
    return Counter(session.scalars(heard))
