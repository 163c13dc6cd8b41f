"""A batch as its caller sees it. Its members are pooled again only when they have changed."""

import hashlib
from collections import Counter
from typing import Any, cast

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from wxaudit.physics.core.report import Verdict
from wxaudit.physics.report.history.pooling import Outline, pool

from ..views import BatchAudit, BatchSummary, BatchView
from . import headlines, seasons
from .datasets import UNFINISHED
from .tables import Audit, Batch, RunRecord

MEMBER = [getattr(Audit, name) for name in BatchAudit.model_fields]


def view(session: Session, batch: Batch, *, summarise: bool = True) -> BatchView:
    """A batch with its audits. A new summary is left in `batch`, for the caller to store."""
    rows = session.execute(select(*MEMBER).where(Audit.batch == batch.id).order_by(Audit.id))
    names = list(BatchAudit.model_fields)
    members = [BatchAudit.model_validate(dict(zip(names, row, strict=True))) for row in rows]
    return BatchView(
        **_own(batch),
        total=len(members),
        ended=sum(member.status not in UNFINISHED for member in members),
        verdicts=Counter(member.verdict for member in members if member.verdict),
        audits=members,
        summary=_summary(session, batch, members) if summarise else None,
    )


def outline(session: Session, batch: Batch) -> BatchView:
    """A batch with its counts, but without its audits or summary."""
    counted = select(Audit.status, Audit.verdict, func.count()).where(Audit.batch == batch.id)
    rows = session.execute(counted.group_by(Audit.status, Audit.verdict)).all()
    return BatchView(
        **_own(batch),
        total=sum(count for _, _, count in rows),
        ended=sum(count for status, _, count in rows if status not in UNFINISHED),
        verdicts={cast("Verdict", verdict): count for _, verdict, count in rows if verdict},
        audits=[],
        summary=None,
    )


def audit_ids(session: Session, batch: str) -> list[str]:
    """The ids of a batch's audits, in the order in which they were given."""
    return list(session.scalars(select(Audit.id).filter_by(batch=batch).order_by(Audit.id)))


def _own(batch: Batch) -> dict[str, Any]:
    same = {name: getattr(batch, name) for name in ("id", "model", "created_at", "finished_at")}
    return same | {"status": "finished" if batch.finished_at else "running"}


def _summary(session: Session, batch: Batch, members: list[BatchAudit]) -> BatchSummary:
    ran = {member.id for member in members if member.status == "succeeded"}
    digest = hashlib.sha256("".join(sorted(ran)).encode()).hexdigest()
    if batch.pooled is None or batch.pooled_from != digest:
        run_records = session.execute(
            select(
                RunRecord.id, RunRecord.verdict, RunRecord.summary["findings"], RunRecord.headlines
            )
            .join(Audit, Audit.id == RunRecord.id)
            .where(Audit.batch == batch.id)
        )
        pooled = pool(
            Outline(cast("Verdict", verdict), findings, headlines.read(lines))
            for id, verdict, findings, lines in run_records
            if id in ran
        )
        season = seasons.season_of(session, ran).model_dump(mode="json")
        batch.pooled, batch.pooled_from = pooled.model_dump(mode="json") | season, digest
    not_run = Counter(
        member.error.code if member.error else member.status
        for member in members
        if member.id not in ran
    )
    return BatchSummary.model_validate(batch.pooled | {"total": len(members), "not_run": not_run})
