"""What a schedule would do, before it is saved."""

from datetime import UTC, datetime
from itertools import islice

from sqlalchemy import select

from .. import timetable
from ..bodies import ScheduleBody
from ..problems import Refusal
from ..service import Service
from ..sources import SourceRoots
from ..views import PlannedFiles, PlannedRun, SchedulePreview
from . import schedules
from .tables import Schedule

UPCOMING = 3
SAME_WORK = ("cron", "timezone", "offset_hours", "cycle_hours")


def _files(roots: SourceRoots, role: str, uri: str, archives: list[str]) -> PlannedFiles:
    try:
        found = roots.top_files(uri) if uri in archives else roots.files(uri)
        return PlannedFiles(role=role, uri=uri, found=len(found))
    except Refusal:
        raise
    except Exception:  # each store has errors of its own
        return PlannedFiles(role=role, uri=uri, found=None)


def preview(service: Service, team: str, body: ScheduleBody) -> SchedulePreview:
    """A schedule's last and next runs with their files, and the schedules that it duplicates."""
    draft, roots, now = Schedule(**dict(body)), service.source_roots(team), datetime.now(UTC)
    past = timetable.last_due_time(body.cron, body.timezone, now)
    upcoming = islice(timetable.due_times(body.cron, body.timezone, now), UPCOMING)
    runs, archives = [], schedules.archives_of(draft)
    for due in filter(None, (past, *upcoming)):
        time = schedules.timetable_of(draft).time_of(due)
        named = schedules.uris_at(draft, time).items()
        files = [_files(roots, role, uri, archives) for role, uris in named for uri in uris]
        runs.append(PlannedRun(due_at=due, is_past=due is past, time=time, files=files))

    def work(schedule: Schedule) -> object:
        return [getattr(schedule, name) for name in SAME_WORK], schedules.uris_at(schedule, now)

    with service.database.read() as session:
        others = session.scalars(select(Schedule).filter_by(team=team, model=body.model))
        return SchedulePreview(runs=runs, same_as=[s.id for s in others if work(s) == work(draft)])
