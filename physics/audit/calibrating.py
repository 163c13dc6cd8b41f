"""Learns a profile: the audit's measurements, one snapshot at a time, as running moments."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..checks.evidence import Evidence
from ..checks.rules import Reading
from ..core.errors import InputError
from ..core.limits import Numbers
from ..core.options import Options
from ..core.profile import Profile, Season, season_of
from ..forecast.model import Moment
from ..statistics.normals import Key, Normals, Spread
from ..verdict.fields import field_readings
from .describing import open_source
from .fitting import grid_of, require_fit
from .judging import gather_evidence
from .mapping import mapper
from .plan import Plan, make_plan
from .reporting import summaries
from .request import Executor, Progress, Source
from .running import find_tracks, values_to_read
from .scene import Tracks
from .tally import tally_moments

DAY = timedelta(days=1)
BROKEN = ("missing", "constant", "impossible")


@dataclass
class Learnt:
    """The statistics of some snapshots, and why others were left out."""

    normals: Normals = field(default_factory=Normals)
    skipped: dict[Moment, str] = field(default_factory=dict)

    def merge(self, other: "Learnt") -> None:
        """Adds those of other snapshots."""
        self.normals.merge(other.normals)
        self.skipped |= other.skipped


def _values(
    evidence: Evidence, readings: Iterable[Reading]
) -> Iterator[tuple[Key, tuple[str, str] | None, Numbers]]:
    seen = set()
    for reading in readings:
        key = reading.address.at(), reading.rule.symptom.name
        # Some checks read a snapshot once by itself, and once more under its lead.
        mark = key, reading.cell, reading.value if reading.cell else None
        is_judged = reading.rule.from_profile or reading.rule.limits
        if is_judged and mark not in seen and np.isfinite(reading.value).any():
            seen.add(mark)
            yield key, reading.cell, reading.value
    for address in evidence.estimates.addresses:  # the headlines, for comparisons
        if address.metric == "main" and not address.axes and (own := evidence.own(address)):
            yield (address, ""), None, own.value


@np.errstate(all="ignore")
def learn_moment(plan: Plan, moment: Moment, tracks: Tracks) -> Learnt:
    """What one snapshot adds to a profile."""
    tally, learnt = tally_moments(plan, [moment], tracks), Learnt()
    if broken := [defect for defect in tally.defects if defect.problem in BROKEN]:
        return Learnt(skipped={moment: f"{broken[0].variable} is {broken[0].problem}"})
    evidence = gather_evidence(plan, tally, [moment])
    readings = [*field_readings(evidence), *summaries(plan, tally).readings]
    for key, cell, values in _values(evidence, readings):
        regimes, zones = ([cell[0]], [cell[1]]) if cell else (evidence.regimes, evidence.zones)
        table = np.atleast_2d(values)
        for row, column in np.argwhere(np.isfinite(table)).tolist():
            name = f"{season_of(moment.valid)} {zones[column]} {regimes[row]}"
            learnt.normals.add(key, name, Spread.of(table.item(row, column)))
    return learnt


def _seasons(moments: Sequence[Moment], earlier: dict[str, Season]) -> dict[str, Season]:
    """A time stands for the step before it, and for a day at most."""
    seasons = defaultdict(Season, {name: season.model_copy() for name, season in earlier.items()})
    times = sorted({moment.valid for moment in moments})
    steps = [min((later - time) / DAY, 1) for time, later in pairwise(times)] or [0.25]
    for time, days in zip(times, [steps[0], *steps], strict=False):
        seasons[season_of(time)].times += 1
        seasons[season_of(time)].days += days
    for moment in moments:
        seasons[season_of(moment.valid)].snapshots += 1
    return dict(seasons)


def _period(moments: Sequence[Moment], earlier: Profile | None) -> tuple[datetime, datetime]:
    times = [moment.valid.replace(tzinfo=UTC) for moment in moments]
    for first, last in earlier.periods if earlier else ():
        if any(first <= time <= last for time in times):
            raise InputError(
                f"the profile already holds {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC, "
                "which would count twice. Extend it with other times, or calibrate afresh"
            )
    return min(times), max(times)


def calibrate(
    source: Source,
    options: Options | None = None,
    extend: Profile | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Profile:
    """A profile of a trusted archive, or an earlier profile extended by it."""
    executor, options = executor or Executor(), options or Options()
    tell = progress or (lambda *_: None)
    with tempfile.TemporaryDirectory(prefix="wxaudit-", dir=executor.scratch) as scratch:
        archive = open_source(source, options.input.forecast, Path(scratch))
        plan, moments = make_plan(archive, None, None, options), archive.moments
        if extend:
            require_fit(extend, plan)
        period, values = _period(moments, extend), values_to_read([source], archive)
        with mapper(executor, len(moments), values) as spread:
            tracks = find_tracks(plan, spread)
            tasks = [partial(learn_moment, plan, m, tracks.alive(plan, m)) for m in moments]
            learnt = spread("snapshot", tasks, Learnt.merge, partial(tell, "calibrating"))
    notes = list(extend.notes if extend else ())
    if learnt.skipped:
        moment, why = next(iter(learnt.skipped.items()))
        fault = f"{why} at {moment.valid:%Y-%m-%d %H:%M} UTC"
        if len(learnt.skipped) == len(moments):
            raise InputError(f"the archive is broken at every time ({fault}); send a sound one")
        notes.append(f"{len(learnt.skipped)} broken snapshots were left out: {fault}.")
    if extend:
        learnt.normals.merge(Normals.stored_in(extend.normals))
    kept = [moment for moment in moments if moment not in learnt.skipped]
    return Profile(
        made_by=f"wxaudit {version('wxaudit')}",
        grid=grid_of(plan.forecast.grid),
        min_latitude=options.min_latitude,
        periods=[*(extend.periods if extend else ()), period],
        seasons=_seasons(kept, extend.seasons if extend else {}),
        notes=notes,
        variables=extend.variables if extend else list(archive.variables),
        normals=list(learnt.normals.to_store()),
    )
