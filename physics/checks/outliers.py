"""One place that has left the weather around it, which a mean over the area hides.

A storm's core is extreme in pressure, wind and temperature together, and stays hydrostatic. So an
outlier is a bump that no other variable shares, or a layer whose thickness does not fit its warmth.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from math import isfinite, log
from typing import NamedTuple

import numpy as np

from ..core.arrays import Doubles, Field, Indices
from ..core.compiled import kernel
from ..core.limits import at_most
from ..core.metrics import Metric
from ..core.words import place_name
from ..forecast.model import Moment
from ..grids.elevation import sampled_elevation, standard_surface_pressure
from ..grids.grid import Grid
from ..snapshot.snapshot import Snapshot
from ..statistics.totals import Address
from .agreement.sampling import layer_temperatures
from .contract import Check, LevelBarrier, Measured, Measurement, Output, Summary, always
from .rules import Rule, Symptom
from .shared.levels import each_level
from .shared.scores import contenders, score, summary_of

LEAST_BUMP = {
    "geopotential": 900.0,
    "temperature": 5.0,
    "u": 13.0,
    "v": 13.0,
    "specific_humidity": 8e-3,
    "mslp": 400.0,
    "t2m": 22.0,  # a lone mountain or lake is up to 20 K from its surroundings
    "u10": 12.0,
    "v10": 12.0,
}
"""In SI, under 12 spacings. Thinned output has smaller ones in its thunderstorms."""
VECTORS = {"u": "v", "v": "u", "u10": "v10", "v10": "u10"}
LONELY = 5.0  # times further out than any other variable there, each in its own RMS
ORDINARY = 2.5  # RMS: the largest of a few dozen ordinary points
NEAR = 4  # spacings
HIGHEST_LEVEL, TROPOPAUSE = 50, 400  # hPa
CLEAR_OF_GROUND, CLEAR_OF_PLATEAUS = 100e2, 500  # Pa above the ground; hPa where it is unknown
NEARLY_BURIED, LOW_GROUND = 30e2, 950e2  # Pa above the ground; and at it, for surface fields
LEAST_MISFIT = 3.5  # K
MISFIT, MISFIT_ALOFT = 12.0, 22.0  # K more for each unit of ln p: below and around the tropopause
FAILING = 1.3
DEEPEST_LAYER = 0.75  # in ln p
AIR = ("geopotential", "temperature")

BUMP = Symptom(
    "spike",
    "There is a spike in $names$where near $place: $variable$at stands out by $measure. No "
    "other variable shares it.",
    priority=1,
)
HOT_SPOT = Symptom(
    "inconsistency",
    "Temperature and thickness disagree near $place$where: their misfit$at is $measure.",
    priority=2,
)


class Outlier(NamedTuple):
    """A field's largest anomaly, with its limit and its point. `top` is that of a layer."""

    variable: str
    size: float
    limit: float
    point: int
    top: float | None = None


def _peaks(first: Field, second: Field) -> list[tuple[float, int, float]]:
    """For each row: the largest magnitude of the sum and its place, and the RMS."""
    sizes, rms = _magnitudes(first, second)
    places = sizes.argmax(axis=1)
    columns = sizes[np.arange(len(sizes)), places], places, rms
    return list(zip(*(column.tolist() for column in columns), strict=True))


@kernel
def _magnitudes(first: Field, second: Field) -> tuple[Field, Doubles]:
    """The magnitude of the sum at each point, and its RMS in each row. A NaN counts as nothing."""
    sizes, rms, zero = np.empty(first.shape, np.float32), np.empty(len(first)), np.float32(0)
    for row in range(len(first)):
        squares, count = 0.0, 0
        for i in range(first.shape[1]):
            one, other = first[row, i], second[row, i]
            size = abs(one + (other if other == other else zero)) if one == one else zero
            sizes[row, i], squares, count = size, squares + size * size, count + (one == one)
        rms[row] = np.sqrt(squares / (count or 1))
    return sizes, rms


def _medians(rows: Field) -> Field:
    """The median of the finite values in each row; NaN where there are none."""
    known = np.isfinite(rows)
    ranked, count = np.sort(np.where(known, rows, np.nan)), known.sum(axis=1, keepdims=True)
    middle = np.take_along_axis(ranked, np.hstack([(count - 1) // 2, count // 2]), axis=1)
    return np.asarray(middle.mean(axis=1, keepdims=True))


def _around(grid: Grid, place: int, spacings: float) -> Indices:
    """The places in the grid's sample within some spacings of one of them."""
    point = grid.sample[place]
    reach = spacings * grid.spacing[point] * (grid.size / grid.sample.size) ** 0.25
    near = grid.within(grid.latitude[point], grid.longitude[point], reach)[0]
    places = np.minimum(np.searchsorted(grid.sample, near), grid.sample.size - 1)
    return np.asarray(places[grid.sample[places] == near], np.int32)


def _bumps(snapshot: Snapshot, level: float | None, names: list[str]) -> Iterator[Measurement]:
    scales = snapshot.small_scales_of(names, level)
    bands = {name: found[1:] for name, found in zip(names, scales, strict=True)}
    if not snapshot.dataset.knows_terrain and (level or np.inf) > CLEAR_OF_PLATEAUS:
        # Under the ground, each variable is extrapolated by itself.
        ground = standard_surface_pressure(sampled_elevation(snapshot.grid))
        buried = ground < (100 * level + NEARLY_BURIED if level else LOW_GROUND)
        bands = {name: (np.where(buried, np.nan, a), b) for name, (a, b) in bands.items()}
    rows = {name: [*map(snapshot.by_moment, band)] for name, band in bands.items()}
    peaks, grid = {name: _peaks(*band) for name, band in rows.items()}, snapshot.dataset.grid
    for name in names:
        others = [other for other in names if other not in (name, VECTORS.get(name))]
        others = [other for other in others if other != "specific_humidity"]
        for position, (size, place, usual) in enumerate(peaks[name] if others else ()):
            limit = max(LEAST_BUMP[name], LONELY * ORDINARY * usual)
            if size > LEAST_BUMP[name]:
                near = [[position]], _around(grid, place, NEAR)
                others_there = max(
                    _peaks(*(part[near] for part in rows[other]))[0][0]
                    / (peaks[other][position][2] or np.inf)
                    for other in others
                )
                limit = max(limit, LONELY * others_there * usual)
            yield Measurement(
                "main", Outlier(name, size, limit, grid.sample.item(place)), level, position
            )


def _hot_spots(snapshot: Snapshot, bottom: float, top: float) -> Iterator[Measurement]:
    grid, depth, known = snapshot.grid, log(bottom / top), snapshot.dataset.knows_terrain
    if depth > DEEPEST_LAYER or not (known or bottom <= CLEAR_OF_PLATEAUS):
        return
    misfit = np.subtract(*layer_temperatures(snapshot, bottom, top))
    if known and snapshot.ground is not None:
        misfit[grid.sampled(snapshot.ground) < 100 * bottom + CLEAR_OF_GROUND] = np.nan
    misfit = snapshot.by_moment(misfit)
    some = misfit[:, :: max(1, misfit.shape[1] // 4000)]
    usual = _medians(some)
    peaks = _peaks(misfit, np.repeat(-usual, misfit.shape[1], axis=1))
    # A misfit that is everywhere is for `thickness` to tell.
    limits = 12 * _medians(np.abs(some - usual)).ravel()
    limits += LEAST_MISFIT + (MISFIT_ALOFT if top < TROPOPAUSE else MISFIT) * depth
    for position in np.flatnonzero(np.isfinite(limits)).tolist():
        size, place, _ = peaks[position]
        spot = Outlier("temperature", size, limits.item(position), grid.sample.item(place), top)
        yield Measurement("misfit", spot, bottom, position)


def evaluate(snapshot: Snapshot) -> Output:
    """Each field's largest bump, and each layer's largest hydrostatic residual."""
    hydrostatic = snapshot.has(*AIR) and "geopotential" not in snapshot.forecast.derived
    below = {top: bottom for bottom, top in snapshot.layers(*AIR)} if hydrostatic else {}
    for level, names in each_level(snapshot, LEAST_BUMP):
        if level and level < HIGHEST_LEVEL:
            return
        yield LevelBarrier(level)
        # All at once, while the level is in memory.
        yield from [
            *_bumps(snapshot, level, names),
            *(_hot_spots(snapshot, below[level], level) if level in below else ()),
        ]


def _history(moment: Moment, found: Measurement) -> Hashable:
    """The same for one field's outliers at every lead of a run."""
    return (
        found.name,
        found.value.top or found.value.variable,
        found.level,
        moment.start,
        moment.member,
    )


def summarise(measured: Measured) -> Summary:
    """Judges each outlier against its own limit, and keeps its size by lead."""
    grid, readings = measured.grid, []
    sizes: dict[object, dict[float, float]] = defaultdict(dict)
    finite = [(moment, found) for moment, found in measured.own if isfinite(found.value.size)]
    zones = np.take(grid.zones, grid.zone[[found.value.point for _, found in finite]]).tolist()
    places = []
    for moment, found in measured.own:
        sizes[_history(moment, found)][moment.lead_hours] = found.value.size
    for (moment, found), zone in zip(finite, zones, strict=True):
        place = found.value.variable, "all", found.level, found.value.top, moment.lead_hours
        places.append((Address("outliers", found.name, *place), zone))
    for position in contenders(places, [each.value.size - each.value.limit for _, each in finite]):
        (moment, found), zone = finite[position], zones[position]
        name, size, limit, point, top = found.value
        by_lead = sizes[_history(moment, found)]
        limits = at_most(limit, FAILING * limit)
        rule = Rule(HOT_SPOT, limits, accuses=AIR) if top else Rule(BUMP, limits)
        notes = {"place": place_name(grid.latitude[point], grid.longitude[point])}
        what = "outliers", found.name, (name, found.level), size
        readings.append(score(*what, rule, moment, zone, top, notes=notes, by_lead=by_lead))
    return summary_of(measured.forecast, readings)


OUTLIERS = Check(
    name="outliers",
    rank=290,
    title="The largest local anomaly",
    equation="max |x - a local fit to x|, and max |hydrostatic residual - its median|",
    citation="Real extremes show in pressure, wind and temperature together",
    inputs=(),
    metrics={
        "main": Metric("The largest bump at wavelengths under about 12 spacings", None),
        "misfit": Metric("The largest local hydrostatic residual", "K"),
    },
    evaluate=evaluate,
    stacks=always,
    also_uses=("specific_humidity",),
    any_input=LEAST_BUMP,
    summarise=summarise,
    has_usual_size=False,
)
