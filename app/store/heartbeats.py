"""Which workers and schedulers are alive."""

from collections import Counter
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from wxaudit.app.settings import Settings
from wxaudit.app.store.database import now
from wxaudit.app.store.tables import Heartbeat


def beat(session: Session, id: str, role: str) -> None:
    session.merge(Heartbeat(id=id, role=role, seen_at=now(session)))


def alive(session: Session, settings: Settings) -> Counter[str]:
    silence = timedelta(seconds=max(settings.lease_seconds, 3 * settings.tick_seconds))
    heard = select(Heartbeat.role).where(Heartbeat.seen_at > now(session) - silence)
    return Counter(session.scalars(heard))
