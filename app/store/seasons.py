"""The table of extremes of many audits together, from their records."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from wxaudit.physics.report.season.model import RunExtremes, Season
from wxaudit.physics.report.season.pooling import pool_extremes

from .tables import RunRecord


def season_of(session: Session, audits: Collection[str]) -> Season:
    """Pools these audits. One whose record has no table of extremes adds nothing."""
    query = select(RunRecord.id, RunRecord.summary["extremes"]).where(RunRecord.id.in_(audits))
    rows = session.execute(query.order_by(RunRecord.id))
    return pool_extremes([(id, RunExtremes.model_validate(kept)) for id, kept in rows if kept])
