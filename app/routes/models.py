"""Each model's results over time."""

from fastapi import APIRouter
from sqlalchemy import func, literal, select, tuple_

from wxaudit.app.problems import Refusal
from wxaudit.app.routes.common import Calling, Paged
from wxaudit.app.store.database import owned
from wxaudit.app.store.tables import Audit, Run, Schedule, UtcTime
from wxaudit.app.views import ModelView, Page, RunView
from wxaudit.physics.report.history.summary import Headline, RunSummary

router = APIRouter(prefix="/v1/models", tags=["models"])

LATEST_FIRST = (Run.start.desc(), Run.id.desc())


@router.get("")
def list_models(caller: Calling, paging: Paged) -> Page[ModelView]:
    """The models that have a finished audit, each with its latest run."""
    ranked = (
        select(
            Run.id,
            func.row_number().over(partition_by=Run.model, order_by=LATEST_FIRST).label("rank"),
            func.count().over(partition_by=Run.model).label("runs"),
        )
        .where(Run.team == caller.team, Run.model.is_not(None))
        .subquery()
    )
    with caller.service.database.read() as session:
        latest = select(ranked.c.id, ranked.c.runs).where(ranked.c.rank == 1)
        counts = {row.id: row.runs for row in session.execute(latest)}
        rows = paging.rows(session, Run, Run.id.in_(counts))

    def view(run: Run) -> ModelView:
        return ModelView.model_validate(
            {
                "name": run.model,
                "runs": counts[run.id],
                "latest_audit": run.id,
                "latest_start": run.start,
                "latest_verdict": run.verdict,
            }
        )

    return paging.cut(rows, view)


@router.get("/{name:path}/history")
def get_history(
    caller: Calling, name: str, paging: Paged, check: str | None = None, regime: str | None = None
) -> Page[RunView]:
    """Latest forecast first, with each run's headline values by check and regime."""
    query = select(Run).filter_by(team=caller.team, model=name)
    with caller.service.database.read() as session:
        if paging.cursor:
            last = owned(session, Run, caller.team, paging.cursor)
            bound = tuple_(literal(last.start, UtcTime), literal(last.id))
            query = query.where(tuple_(Run.start, Run.id) < bound)
        rows = session.scalars(query.order_by(*LATEST_FIRST).limit(paging.limit + 1)).all()
        if not rows and not any(
            session.scalar(select(table.id).filter_by(team=caller.team, model=name).limit(1))
            for table in (Run, Audit, Schedule)
        ):
            raise Refusal("not_found", f"No audit or schedule has the model {name!r}.")

    def view(run: Run) -> RunView:
        summary = RunSummary.model_validate(run.summary)
        values = [
            Headline.model_validate(value.model_dump())
            for value in summary.values
            if value.is_headline and check in (None, value.check) and regime in (None, value.regime)
        ]
        return RunView(
            audit=run.id,
            start=run.start,
            audited_at=run.created_at,
            verdict=summary.verdict,
            findings=summary.findings,
            values=values,
        )

    return paging.cut(rows, view)
