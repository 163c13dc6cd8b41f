"""Requests for maps: the API adds one and waits, and a worker draws it and stores the answer."""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, exists, func, or_, select, update
from sqlalchemy.orm import Session, aliased, undefer

from ..problems import Problem, Refusal
from ..service import Service
from . import heartbeats, teams
from .database import now, owned
from .tables import Audit, MapRequest

MOST_WAITING = 32  # for one team
ANSWER_LIFE = timedelta(minutes=2)  # for a caller who timed out and asks again

FORECAST_DELETED = (
    "The forecast's dataset has been deleted or has expired, so no map can be drawn. The report "
    "keeps its own maps. To explore the forecast, send it and audit it again."
)


def add(service: Service, team: str, audit: str, view: str) -> str:
    """The id of the request for a view, which is added unless someone has made it already."""
    with service.database.write() as session:
        teams.lock_team(session, team)
        if not owned(session, Audit, team, audit).forecast:
            raise Refusal("gone", FORECAST_DELETED)
        if id := session.scalar(select(MapRequest.id).filter_by(audit=audit, view=view)):
            return id
        if not heartbeats.alive(session, service.settings)["worker"]:
            detail = "No worker is running, and only a worker draws maps. Start one."
            raise Refusal("unavailable", detail, {"Retry-After": "5"})
        waiting = select(func.count()).where(MapRequest.team == team, ~MapRequest.is_answered)
        if session.scalars(waiting).one() >= MOST_WAITING:
            detail = f"A team may wait for {MOST_WAITING} maps at once. Try again in a moment."
            raise Refusal("queue_full", detail, {"Retry-After": "2"})
        request = MapRequest(team=team, audit=audit, view=view, created_at=now(session))
        session.add(request)
        session.flush()
        return request.id


def collect(service: Service, id: str) -> MapRequest | None:
    """Removes an answered request and gives it; None if another caller was first."""
    with service.database.write() as session:
        request = session.get(MapRequest, id, options=[undefer(MapRequest.drawn)])
        session.execute(delete(MapRequest).filter_by(id=id))
        return request


def withdraw(service: Service, id: str) -> None:
    """Removes a request that nobody waits for any more, unless a worker has begun on it."""
    with service.database.write() as session:
        session.execute(delete(MapRequest).filter_by(id=id, worker=None))


def claim(service: Service, worker: str, audit: str | None, grace: float) -> MapRequest | None:
    """Takes the oldest request that a slot may draw, if there is one.

    Those of `audit`, which the slot has open, are its at once. Any other must first have waited
    `grace` seconds for a slot that has that audit open, and no slot may be drawing for that audit.
    """
    with service.database.read() as session:
        other = aliased(MapRequest)
        living = heartbeats.living(session, service.settings)
        is_served = exists().where(
            other.audit == MapRequest.audit, ~other.is_answered, other.worker.in_(living)
        )
        has_waited = MapRequest.created_at < now(session) - timedelta(seconds=grace)
        may_draw: ColumnElement[bool] = (MapRequest.audit == audit) | (has_waited & ~is_served)
        is_free = or_(MapRequest.worker.is_(None), MapRequest.worker.not_in(living))
        waiting = select(MapRequest).where(~MapRequest.is_answered, is_free, may_draw)
        found = session.scalar(waiting.order_by(MapRequest.id).limit(1))
    if found is None:
        return None
    with service.database.write() as session:
        unchanged = update(MapRequest).filter_by(id=found.id, worker=found.worker)
        taken = session.scalar(unchanged.values(worker=worker).returning(MapRequest.id))
    return found if taken else None


def answer(service: Service, id: str, result: str | Problem) -> None:
    """Stores a request's map as JSON, or why it could not be drawn."""
    given = {"drawn": result} if isinstance(result, str) else {"error": result.model_dump()}
    with service.database.write() as session:
        answered = {"is_answered": True, "created_at": now(session), **given}
        session.execute(update(MapRequest).filter_by(id=id).values(answered))


def expire(session: Session, drawing_seconds: float) -> None:
    """Deletes answers that nobody has collected, and requests that nobody has answered."""
    cutoff = now(session) - ANSWER_LIFE
    uncollected = MapRequest.is_answered & (MapRequest.created_at < cutoff)
    forgotten = MapRequest.created_at < cutoff - timedelta(seconds=drawing_seconds)
    session.execute(delete(MapRequest).where(uncollected | forgotten))
