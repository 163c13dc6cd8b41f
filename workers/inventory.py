"""Takes stock of a forecast in a job's subprocess, from its labels alone."""

import tempfile
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING

from wxaudit.app.contents import Contents, Found
from wxaudit.physics.core.read_options import ReadOptions
from wxaudit.physics.report.history.summary import NO_DATE

if TYPE_CHECKING:
    from wxaudit.physics.audit.request import Source
    from wxaudit.physics.forecast.model import Forecast

MOST_COUNTED = 1000  # times; more make an archive and not a run


def contents_of(forecast: "Forecast") -> Contents:
    """A forecast's leads, members, variables and levels. Leads count from its first start."""
    first = forecast.moments[0].start
    leads = {m: round((m.valid - first).total_seconds() / 3600, 4) for m in forecast.moments}
    contents = Contents(
        lead_hours=sorted(set(leads.values())),
        members=len({moment.member for moment in forecast.moments}),
        variables=sorted(forecast.variables),
        levels_hpa=sorted({level for levels in forecast.variables.values() for level in levels}),
    )
    if len(contents.lead_hours) <= MOST_COUNTED:
        for name, levels in forecast.variables.items():
            counts = contents.fields[name] = dict.fromkeys(contents.lead_hours, 0)
            for moment, lead in leads.items():
                counts[lead] += sum(forecast.has(name, moment, each) for each in levels or [None])
    return contents


def look_into(source: "Source", options: ReadOptions, folder: Path) -> Found:
    """Opens a forecast, and says which run it is and what it holds."""
    from wxaudit.physics.audit.describing import open_source

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        forecast = open_source(source, options, Path(scratch))
        starts = sorted({moment.start.replace(tzinfo=UTC) for moment in forecast.moments})
        return Found(
            starts=[] if starts == [NO_DATE] else starts,
            has_start=forecast.has_start,
            contents=contents_of(forecast),
        )
