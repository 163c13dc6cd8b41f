"""Comparisons in the store. A result is kept once its last audit ends, and outlives the audits."""

from collections.abc import Iterable, Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from wxaudit.physics.core.report import Report
from wxaudit.physics.report.comparison.audits import Audited
from wxaudit.physics.report.comparison.comparing import compare_audits
from wxaudit.physics.report.comparison.model import Comparison, RefusedModel

from .. import logs
from ..service import Service
from .datasets import UNFINISHED
from .tables import Audit, Json, StoredComparison


def audit_ids(comparison: StoredComparison) -> set[str]:
    """The ids of all its models' audits."""
    return {id for each in comparison.models for id in each["audits"]}


def unfinished_audits(session: Session, comparison: StoredComparison) -> set[str]:
    """The ids of its audits that are queued or running."""
    waiting = select(Audit.id).where(Audit.team == comparison.team, Audit.status.in_(UNFINISHED))
    return audit_ids(comparison).intersection(session.scalars(waiting))


def without_result(session: Session, team: str | None = None) -> Sequence[StoredComparison]:
    """The comparisons that still need their audits' reports, of one team or of all."""
    query = select(StoredComparison).where(StoredComparison.result.is_(None))
    return session.scalars(query.filter_by(team=team) if team else query).all()


def _cause(audits: Iterable[Audit]) -> str:
    lost = [audit for audit in audits if "report.json" not in audit.outputs]
    statuses = sorted({audit.status for audit in lost})
    stated = (str(audit.error["detail"]) for audit in lost if audit.error)
    return next(stated, f"Status: {', '.join(statuses) or 'deleted'}.")


def compared(service: Service, models: Sequence[Json]) -> Comparison:
    """The comparison of models, each given by its `name` and the ids of its `audits`."""
    found, notes, refused = {}, [], []

    def read(audit: Audit) -> Audited:
        with service.storage.open(f"{audit.output_prefix}/report.json") as file:
            return Audited.of(Report.model_validate_json(file.read()), audit.id)

    for name, ids in ((each["name"], each["audits"]) for each in models):
        rows = service.database.rows(Audit, ids).values()
        ran = sorted((row for row in rows if "report.json" in row.outputs), key=lambda row: row.id)
        if not ran:
            refused.append(RefusedModel(name=name, reason=_cause(rows)))
            continue
        if lost := len(ids) - len(ran):
            notes.append(f"{lost} of {len(ids)} audits of {name} have no report. {_cause(rows)}")
        found[name] = [read(audit) for audit in ran]
    return compare_audits(found, notes, refused)


def store_result(service: Service, comparison: StoredComparison) -> None:
    """Compares and stores. Of two processes that do so at once, the first one's result stays."""
    result = compared(service, comparison.models).model_dump_json()
    unset = StoredComparison.id == comparison.id, StoredComparison.result.is_(None)
    with service.database.write() as session:
        session.execute(update(StoredComparison).where(*unset).values(result=result))


def store_finished(service: Service) -> None:
    """Stores the result of every comparison whose audits have all ended."""
    with service.database.read() as session:
        due = [each for each in without_result(session) if not unfinished_audits(session, each)]
    for comparison in due:
        try:
            store_result(service, comparison)
        except Exception:  # one lost report must not hold up the other comparisons
            logs.exception("comparison not stored", comparison_id=comparison.id)


def store_those_of(service: Service, team: str, audit: str) -> None:
    """Stores the result of each finished comparison that needs an audit, before that is deleted."""
    with service.database.read() as session:
        users = (each for each in without_result(session, team) if audit in audit_ids(each))
        due = [each for each in users if not unfinished_audits(session, each)]
    for comparison in due:
        store_result(service, comparison)


def needed_audits(session: Session, team: str | None = None) -> set[str]:
    """The ids of the audits that must stay, since a comparison has yet to read them."""
    return {id for each in without_result(session, team) for id in audit_ids(each)}
