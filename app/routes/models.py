"""Each model's runs over time."""

from datetime import timedelta
from functools import lru_cache

from fastapi import APIRouter, Response
from pydantic_core import to_json
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from wxaudit.physics.report.season.model import Season

from ..bodies import Name
from ..problems import Refusal
from ..service import Service
from ..store import headlines, seasons
from ..store.tables import Audit, Run, Schedule
from ..views import History, ModelView, Page, RunStatus, RunView, UnauditedRun
from .common import Caller, Calling, Paged, Paging, in_turn

router = APIRouter(prefix="/v1/models", tags=["models"])

MOST_POOLED = 400  # runs
RECENT = timedelta(days=14)
STORED = [name for name in RunView.model_fields if name not in ("values", "is_expired")]


@router.get("")
def list_models(caller: Calling, paging: Paged) -> Page[ModelView]:
    """Lists the models that have a run, audited or not, each with its latest."""
    counted = (
        select(Run.model, func.count().label("runs"), func.max(Run.start).label("start"))
        .filter_by(team=caller.team)
        .group_by(Run.model)
        .subquery()
    )
    latest = select(Run.id, counted.c.runs).where(
        Run.team == caller.team, Run.model == counted.c.model, Run.start == counted.c.start
    )
    due = select(Schedule.model, func.min(Schedule.next_due_at)).filter_by(team=caller.team)
    with caller.service.database.read() as session:
        counts = {row.id: row.runs for row in session.execute(latest)}
        rows = paging.rows(session, Run, Run.id.in_(counts))
        next_due = dict(session.execute(due.group_by(Schedule.model)).all())
        unaudited = {run.model: _unaudited(session, run) for run in rows}

    def view(run: Run) -> ModelView:
        names = ("audit", "start", "status", "verdict", "findings")
        own: dict[str, object] = {
            "name": run.model,
            "runs": counts[run.id],
            "next_due_at": next_due.get(run.model),
        }
        own["unaudited"] = unaudited[run.model]
        return ModelView.model_validate(own | {f"latest_{n}": getattr(run, n) for n in names})

    return paging.cut(rows, view)


def _unaudited(session: Session, latest: Run) -> list[UnauditedRun]:
    query = select(Run).filter_by(team=latest.team, model=latest.model)
    query = query.where(Run.status != "audited", Run.start > latest.start - RECENT)
    return list(map(UnauditedRun.model_validate, session.scalars(query.order_by(Run.start.desc()))))


@router.get("/history", response_model=History)
async def get_history_by_query(
    caller: Calling,
    name: Name,
    paging: Paged,
    check: str | None = None,
    regime: str | None = None,
    status: RunStatus | None = None,
) -> Response:
    """As `/v1/models/{name}/history`, also for names such as `..` that a path cannot hold."""
    return await get_history(caller, name, paging, check, regime, status)


@router.get("/{name:path}/history", response_model=History)
async def get_history(
    caller: Calling,
    name: str,
    paging: Paged,
    check: str | None = None,
    regime: str | None = None,
    status: RunStatus | None = None,
) -> Response:
    """Lists a model's runs, the latest start first, with headline values by check and regime.

    The first page also pools the table of extremes over its runs.
    """
    page = await in_turn(lambda: _history(caller, name, paging, check, regime, status))
    return Response(page, media_type="application/json")


def _history(
    caller: Caller,
    model: str,
    paging: Paging,
    check: str | None,
    regime: str | None,
    status: str | None,
) -> bytes:
    is_expired = ~select(Audit.id).where(Audit.id == Run.audit).exists()
    query = select(Run.id, Run.headlines, is_expired, *(getattr(Run, name) for name in STORED))
    query = query.where(Run.team == caller.team, Run.model == model)
    if status:
        query = query.where(Run.status == status)
    with caller.service.database.read() as session:
        if paging.cursor:
            query = query.where(Run.start < _start_at(session, caller.team, paging.cursor))
        rows = session.execute(query.order_by(Run.start.desc()).limit(paging.limit + 1)).all()
        if not rows and not any(
            session.scalar(select(table.id).filter_by(team=caller.team, model=model).limit(1))
            for table in (Run, Audit, Schedule)
        ):
            raise Refusal("not_found", f"No audit or schedule has the model {model!r}.")

    pick, items = headlines.picker(check, regime), []
    for _, lines, expired, *stored in rows[: paging.limit]:
        run = to_json(dict(zip(STORED, stored, strict=True), is_expired=bool(expired)))
        items.append(b'%b,"values":%b}' % (run[:-1], pick(lines).encode()))
    cursor = rows[paging.limit - 1].id if len(rows) > paging.limit else None
    audited = [row for row in rows[: min(paging.limit, MOST_POOLED)] if row.status == "audited"]
    alike = tuple(row.audit for row in audited if row.setup == audited[0].setup)
    season = Season() if paging.cursor else _season(caller.service, alike)
    pooled = season.model_dump_json().encode()
    return b'{"items":[%b],"next_cursor":%b,%b' % (b",".join(items), to_json(cursor), pooled[1:])


@lru_cache(maxsize=64)
def _season(service: Service, audits: tuple[str, ...]) -> Season:
    """A record never changes, and the dashboard asks for the same ones every few seconds."""
    with service.database.read() as session:
        return seasons.season_of(session, audits)


def _start_at(session: Session, team: str, cursor: str) -> object:
    if start := session.scalar(select(Run.start).filter_by(team=team, id=cursor)):
        return start
    raise Refusal("not_found", f"There is no run with id {cursor!r}.")
