"""Which workers and schedulers are alive."""

from collections import Counter
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..settings import ServiceSettings
from .database import now
from .tables import Heartbeat


def beat(session: Session, id: str, role: str) -> None:
    """Records that a worker or scheduler is alive now."""
    session.merge(Heartbeat(id=id, role=role, seen_at=now(session)))


def alive(session: Session, settings: ServiceSettings) -> Counter[str]:
    """How many processes of each role have been heard from lately."""
    silence = timedelta(seconds=max(settings.lease_seconds, 3 * settings.tick_seconds))
    heard = select(Heartbeat.role).where(Heartbeat.seen_at > now(session) - silence)
    return Counter(session.scalars(heard))
