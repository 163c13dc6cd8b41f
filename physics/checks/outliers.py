"""One place that has left the weather around it, which a mean over the area hides.

A storm's core is extreme in pressure, wind and temperature together, and stays hydrostatic. So an
outlier is a bump that no other variable shares, or a layer whose thickness does not fit its warmth.
"""

from collections import defaultdict
from collections.abc import Iterator
from math import log
from typing import NamedTuple

import numpy as np

from ..core.arrays import Field, Indices
from ..core.compiled import kernel
from ..core.limits import at_most
from ..core.metrics import Metric
from ..core.words import place_name
from ..grids.elevation import sampled_elevation, standard_surface_pressure
from ..grids.grid import Grid
from ..snapshot.snapshot import Snapshot
from .agreement.sampling import layer_temperatures
from .contract import Check, LevelBarrier, Measured, Measurement, Output, Summary
from .rules import Rule, Symptom
from .shared.levels import each_level
from .shared.scores import score, summary_of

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


def _peak(first: Field, second: Field) -> tuple[float, int, float]:
    """The largest magnitude of the sum and its place, and the RMS. A NaN counts as nothing."""
    if not first.size:
        return 0.0, 0, 0.0
    sizes, rms = _magnitudes(first, second)
    at = int(sizes.argmax())
    return sizes.item(at), at, rms


@kernel
def _magnitudes(first: Field, second: Field) -> tuple[Field, float]:
    sizes, squares, count, zero = np.empty(first.size, np.float32), 0.0, 0, np.float32(0)
    for i in range(first.size):
        one, other = first[i], second[i]
        size = abs(one + (other if other == other else zero)) if one == one else zero
        sizes[i], squares, count = size, squares + size * size, count + (one == one)
    return sizes, np.sqrt(squares / (count or 1))


def _around(grid: Grid, place: int, spacings: float) -> Indices:
    """The places in the grid's sample within some spacings of one of them."""
    point = grid.sample[place]
    reach = spacings * grid.spacing[point] * (grid.size / grid.sample.size) ** 0.25
    near = grid.within(grid.latitude[point], grid.longitude[point], reach)[0]
    places = np.minimum(np.searchsorted(grid.sample, near), grid.sample.size - 1)
    return np.asarray(places[grid.sample[places] == near], np.int32)


def _bumps(snapshot: Snapshot, level: float | None, names: list[str]) -> Iterator[Outlier]:
    scales = snapshot.small_scales_of(names, level)
    bands = {name: found[1:] for name, found in zip(names, scales, strict=True)}
    if not snapshot.dataset.knows_terrain and (level or np.inf) > CLEAR_OF_PLATEAUS:
        # Under the ground, each variable is extrapolated by itself.
        ground = standard_surface_pressure(sampled_elevation(snapshot.grid))
        buried = ground < (100 * level + NEARLY_BURIED if level else LOW_GROUND)
        bands = {name: (np.where(buried, np.nan, a), b) for name, (a, b) in bands.items()}
    peaks = {name: _peak(*band) for name, band in bands.items()}
    for name, (size, place, usual) in peaks.items():
        others = [other for other in names if other not in (name, VECTORS.get(name))]
        others = [other for other in others if other != "specific_humidity"]
        if not others:
            continue
        limit = max(LEAST_BUMP[name], LONELY * ORDINARY * usual)
        if size > LEAST_BUMP[name]:
            near = _around(snapshot.grid, place, NEAR)
            others_there = max(
                _peak(*(part[near] for part in bands[other]))[0] / (peaks[other][2] or np.inf)
                for other in others
            )
            limit = max(limit, LONELY * others_there * usual)
        yield Outlier(name, size, limit, int(snapshot.grid.sample[place]))


def _hot_spot(snapshot: Snapshot, bottom: float, top: float) -> Iterator[Outlier]:
    grid, depth, known = snapshot.grid, log(bottom / top), snapshot.dataset.knows_terrain
    if depth > DEEPEST_LAYER or not (known or bottom <= CLEAR_OF_PLATEAUS):
        return
    misfit = np.subtract(*layer_temperatures(snapshot, bottom, top))
    if known and snapshot.ground is not None:
        misfit[grid.sampled(snapshot.ground) < 100 * bottom + CLEAR_OF_GROUND] = np.nan
    some = misfit[:: max(1, misfit.size // 4000)]
    if not (some := some[np.isfinite(some)]).size:
        return
    usual = np.median(some)
    size, place, _ = _peak(misfit, np.full_like(misfit, -usual))
    # A misfit that is everywhere is for `thickness` to tell.
    limit = LEAST_MISFIT + (MISFIT_ALOFT if top < TROPOPAUSE else MISFIT) * depth
    limit += 12 * np.median(np.abs(some - usual))
    yield Outlier("temperature", size, float(limit), int(grid.sample[place]), top)


def evaluate(snapshot: Snapshot) -> Output:
    """Each field's largest bump, and each layer's largest hydrostatic residual."""
    hydrostatic = snapshot.has(*AIR) and "geopotential" not in snapshot.forecast.derived
    below = {top: bottom for bottom, top in snapshot.layers(*AIR)} if hydrostatic else {}
    for level, names in each_level(snapshot, LEAST_BUMP):
        if level and level < HIGHEST_LEVEL:
            return
        yield LevelBarrier(level)
        found = [Measurement("main", bump, level) for bump in _bumps(snapshot, level, names)]
        if level in below:
            spots = _hot_spot(snapshot, below[level], level)
            found += [Measurement("misfit", spot, below[level]) for spot in spots]
        yield from found


def summarise(measured: Measured) -> Summary:
    """Judges each outlier against its own limit, and keeps its size by lead."""
    grid, readings = measured.grid, []
    sizes: dict[object, dict[float, float]] = defaultdict(dict)
    for moment, found in measured.own:
        name, size, limit, point, top = found.value
        by_lead = sizes[found.name, top or name, found.level, moment.start, moment.member]
        by_lead[moment.lead_hours] = size
        limits = at_most(limit, FAILING * limit)
        rule = Rule(HOT_SPOT, limits, accuses=AIR) if top else Rule(BUMP, limits)
        notes = {"place": place_name(grid.latitude[point], grid.longitude[point])}
        what = "outliers", found.name, (name, found.level), size
        zone = grid.zones[grid.zone[point]]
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
    also_uses=("specific_humidity",),
    any_input=LEAST_BUMP,
    summarise=summarise,
    has_usual_size=False,
)
