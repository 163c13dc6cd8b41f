"""Grid-scale detail that stays in place while the weather moves, as a graph network's mesh does.

Terrain and coasts hold detail in place too, so this looks over the sea and high above the land.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...core.arrays import Field
from ...core.limits import at_most
from ...core.variables import UNITS
from ...core.words import quantity
from ...forecast.model import Forecast
from ...grids.grid import Grid
from ...snapshot.snapshot import Snapshot
from ..agreement.sampling import over_water
from ..contract import Measurement, Series
from ..rules import Reading, Rule, Symptom
from ..shared.levels import Key
from ..shared.point_samples import PointSample, runs, sample_places
from ..shared.scores import score
from .search import LEAST

CLEAR_OF_TERRAIN = 500  # hPa
FEEL_COASTS = ("surface_pressure", "t2m")  # and the sea's own fronts, which hardly move
APART = 12  # hours at the least
SLOW_DRIFT = 4.5e3  # m/h; weather that moves a spacing at this speed has mostly gone
KEPT, KEPT_BY_CHANCE = 68.0, 120.0  # per cent; and more, over the root of the points
FAILING_MARGIN = 6.0

IMPRINT = Symptom(
    "pattern",
    "There is a pattern in $names$where that weather does not make: $size of grid-scale detail in "
    "$variable$at stays in place while the weather moves. The share of it that keeps its sign "
    "over $hours h is $measure.",
)


def lasts_long(snapshot: Snapshot) -> bool:
    """Whether the snapshot's run is long enough to show a print."""
    run = snapshot.dataset.timeline.run(snapshot.moment)
    return (run[-1].valid - run[0].valid).total_seconds() >= 3600 * APART


class DetailSampler:
    """Keeps the grid band of each field at a few points."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._fields: dict[str, dict[Key, Field]] = defaultdict(dict)
        lasts = lasts_long(snapshot)
        self._places = sample_places(snapshot.forecast, snapshot.dataset.grid) if lasts else {}
        water = over_water(snapshot) if lasts else None
        self._water = None if water is None else snapshot.by_moment(water)

    def take(self, name: str, level: float | None) -> None:
        """Adds one field."""
        aloft = level is not None and level <= CLEAR_OF_TERRAIN
        for zone, places in self._places.items():
            if name not in FEEL_COASTS and (aloft or self._water is not None):
                detail = self._snapshot.by_moment(self._snapshot.small_scales(name, level).grid)[
                    :, places
                ]
                if self._water is not None and not aloft:
                    detail[~self._water[:, places]] = np.nan
                self._fields[zone][name, level] = detail

    def samples(self) -> Iterator[Measurement]:
        """What was taken, by zone and snapshot."""
        for zone, fields in self._fields.items():
            for position, sample in enumerate(PointSample.each(zone, fields)):
                yield Measurement("detail", sample, position=position)


def scores(forecast: Forecast, grid: Grid, series: Series) -> Iterator[Reading]:
    """For each field, the share of its detail that has the same sign once the weather has moved."""
    for zone, histories in runs(forecast, series):
        apart = max(APART, round(grid.zone_spacing[grid.zones.index(zone)] / SLOW_DRIFT))
        for (name, level), history in histories.items():
            # The first time is often an analysis, which the network has not printed on.
            first = int(len(history.moments) > 3)
            hours, values = np.append(0, np.cumsum(history.hours))[first:], history.known[first:]
            later = np.searchsorted(hours, hours + apart)
            before, after = values[later < hours.size], values[later[later < hours.size]]
            size = float(np.median(np.abs(values)))
            # A field that is frozen whole is for `evolution` to tell.
            moving = (before != after).any(axis=1)
            if moving.any():
                kept = 100 * float(np.mean((before * after)[moving] > 0))
                warn = KEPT + KEPT_BY_CHANCE / np.sqrt(values.shape[1] * moving.sum() ** 0.5)
                warn = warn if size > LEAST[name] else 100
                notes = {"size": quantity(size, UNITS[name], name), "hours": str(apart)}
                rule = Rule(IMPRINT, at_most(warn, warn + FAILING_MARGIN))
                yield score(
                    "patterns", "imprint", (name, level), kept, rule, zone=zone, notes=notes
                )
