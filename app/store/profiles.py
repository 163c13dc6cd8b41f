"""Stored profiles. One is learnt by an audit of its own, which shares the queue and its leases."""

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from wxaudit.physics.core import profile as stored

from ..problems import Refusal
from .database import owned
from .datasets import UNFINISHED
from .tables import Audit, Schedule, StoredProfile


def fill(profile: StoredProfile, learnt: stored.Profile) -> None:
    """Stores a learnt profile in its row, which becomes ready."""
    profile.status, profile.content = "ready", learnt.model_dump_json(exclude_none=True)
    profile.summary = learnt.model_dump(mode="json", exclude={"normals"}) | {
        "times": learnt.times,
        "days": learnt.days,
        "measurements": len(learnt.normals),
        "shortfall": learnt.shortfall,
    }


def require_ready(
    session: Session, team: str, id: str | None, *, to_extend: bool = False
) -> str | None:
    """The id, if it is None or that of a usable profile of the team's. Raises Refusal if not."""
    if not id:
        return id
    profile = owned(session, StoredProfile, team, id)
    if profile.status != "ready":
        raise Refusal("conflict", f"The profile's status is {profile.status}; it must be ready.")
    if not (to_extend or profile.is_usable):
        cause = str((profile.summary or {})["shortfall"]).partition(". Add")[0]
        raise Refusal(
            "input_refused", f"The profile cannot be used: {cause}. Add more times to it."
        )
    return id


def name_of(session: Session, id: str | None) -> str | None:
    """A profile's name, which an audit keeps since the profile may be deleted."""
    return session.scalar(select(StoredProfile.name).filter_by(id=id)) if id else None


def remove(session: Session, profile: StoredProfile) -> None:
    """Deletes a profile, unless a schedule or an unfinished audit uses it."""
    uses = or_(Audit.profile == profile.id, Audit.calibrates == profile.id)
    users = (
        select(Audit.id).where(Audit.status.in_(UNFINISHED), uses),
        select(Schedule.id).filter_by(profile=profile.id),
    )
    if any(session.scalar(query.limit(1)) for query in users):
        raise Refusal("conflict", "A schedule or an unfinished audit uses the profile.")
    session.delete(profile)
