"""Teams and their API keys."""

import base64
import hashlib
import re
import secrets
from collections.abc import Collection, Sequence

from sqlalchemy import func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from wxaudit.physics.core.errors import InputError

from ..sources import parse_root
from .tables import ApiKey, Team

DEFAULT_TEAM = "default"


def new_webhook_secret() -> str:
    """A random signing secret, in the form that Standard Webhooks use."""
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def lock_team(session: Session, name: str) -> Team:
    """Locks a team's row, made if new, so that limits and in-use checks are exact."""
    if session.get(Team, name) is None:
        dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
        insert = dialect.insert(Team).values(name=name, webhook_secret=new_webhook_secret())
        session.execute(insert.on_conflict_do_nothing())
    return session.get_one(Team, name, with_for_update={"key_share": True})


def _digest(key: str) -> str:
    """A key holds 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode()).hexdigest()


def create_key(session: Session, team: str, name: str) -> tuple[ApiKey, str]:
    """Makes an API key. Returns its row and the key itself, which is not stored."""
    # A team's name can become a folder in WXAUDIT_SOURCE_ROOTS.
    if not re.fullmatch(r"\w[\w.-]{0,63}", team):
        raise InputError(f"team {team!r}: use up to 64 letters, digits, '_', '.' and '-'")
    lock_team(session, team)
    key = f"wxa_{secrets.token_urlsafe(32)}"
    row = ApiKey(team=team, name=name, digest=_digest(key))
    session.add(row)
    session.flush()
    return row, key


def has_keys(session: Session) -> bool:
    """Whether any key was ever made. Revoking the last one must not open the service."""
    return session.scalar(select(ApiKey.id).limit(1)) is not None


def closed_roots(session: Session, source_roots: Sequence[str]) -> list[str]:
    """The source roots that no team may read, since several have had keys and these name none."""
    unassigned = [root.prefix for root in map(parse_root, source_roots) if not root.is_assigned]
    counted = select(func.count(ApiKey.team.distinct()))
    return unassigned if unassigned and session.scalars(counted).one() > 1 else []


def teams_of_keys(session: Session, keys: Collection[str]) -> dict[str, str]:
    """The team of each of these keys that is valid."""
    by_digest = {_digest(key): key for key in keys}
    valid = select(ApiKey.digest, ApiKey.team).filter_by(revoked_at=None)
    rows = session.execute(valid.where(ApiKey.digest.in_(by_digest)))
    return {by_digest[row.digest]: row.team for row in rows}
