"""Each variable's own mean, spread and pattern, against the reference's.

A sound forecast drifts into other weather, so the limits widen with lead, and with how far the
other variables have left the reference: a fault spoils one variable, and other weather all.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from math import log, sqrt
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Field
from ..core.errors import Unavailable
from ..core.limits import Limits, WarnFail, at_least, either_sign
from ..core.metrics import Metric
from ..forecast.model import Moment
from ..grids.grid import Grid
from ..snapshot.snapshot import Snapshot
from ..statistics.weather import weather_error
from .cells import FEWEST_IN_A_CELL
from .contract import Check, LevelBarrier, Measured, Measurement, Output, Summary
from .rules import Rule, Symptom
from .shared import scores
from .shared.areas import SYSTEM_AREA
from .shared.levels import each_level
from .shared.thinning import evenly

NAME = "bias_and_pattern"
MOST_POINTS = 20_000


class Sizes(NamedTuple):
    """Of one variable, in SI units, near the ground."""

    models: float
    """How far the area means of two sound models lie apart in the same weather."""
    weather: float
    """The standard deviation of one weather system's mean."""
    least_spread: float
    """With less contrast over the area, spread and pattern are chance."""


_WIND, _PRESSURE = Sizes(3.0, 7.0, 3.0), Sizes(300.0, 900.0, 200.0)
SIZES = {
    ("geopotential",): Sizes(250.0, 700.0, 150.0),
    ("temperature",): Sizes(2.5, 3.5, 1.5),
    ("u", "v"): _WIND,
    ("specific_humidity",): Sizes(2e-3, 2e-3, 5e-4),
    ("mslp",): _PRESSURE,
    ("t2m",): Sizes(3.5, 3.5, 2.5),
    ("u10", "v10"): _WIND,
}
"""A wind's mean is a vector, its spread the RMS speed, and its pattern includes the mean."""
GROWS_ALOFT = ("geopotential", "u")  # by its own size for each unit of ln p
STRATOSPHERE, BIASED_ALOFT = 100, 2.0  # hPa; from there up, models differ so many times more
HIGHEST_JUDGED = 30  # hPa
SIGMAS, FAILING = 3.0, 1.5
SPREAD_IN_MODELS, SPREAD_IN_WEATHER = log(1.3), 0.4  # as log ratios
LEAST_CORRELATION, FAILING_CORRELATION, LOST_IN_WEATHER = 0.4, 0.5, 2.5
SAME_WEATHER, OTHER_WEATHER = 0.1, 0.7  # the spread of a difference, over that of the field
PREDICTABLE_HOURS = 168
UNTOLD_WEATHER = 0.4  # where no other variable tells
MEAN = Symptom(
    "unlike_reference",
    "The mean of $names is too ${low|high}$where: $variable$at differs from the reference's by "
    "$value, where this lead and weather allow $limit.",
    priority=2,
    aspect="mean",
    large_scale=True,
)
SPREAD = Symptom(
    "unlike_reference",
    "The variations of $names are too ${weak|strong}$where: those of $variable$at are $value "
    "times the reference's, where this lead and weather allow $limit.",
    priority=3,
    large_scale=True,
)
PATTERN = Symptom(
    "unlike_reference",
    "The pattern of $names is not the reference's$where: the correlation of $variable$at with it "
    "is $value, where this lead and weather leave at least $limit.",
    priority=4,
    large_scale=True,
)


class Likeness(NamedTuple):
    """One field against the reference's, over the points that both have."""

    bias: float
    ours: float
    """The forecast's spread."""
    theirs: float
    correlation: float
    area: float
    """In m2."""

    @property
    def distance(self) -> float:
        """The spread of the difference, over the reference's: 0 if alike, 1.4 if unrelated."""
        ratio = self.ours / self.theirs
        return sqrt(max(1 + ratio**2 - 2 * ratio * self.correlation, 0))


def evaluate(snapshot: Snapshot) -> Output:
    """The likeness of each field to the reference's."""
    found = {}
    for level, names in each_level(snapshot, [name for group in SIZES for name in group]):
        yield LevelBarrier(level)
        for group in (group for group in SIZES if {*group} <= {*names}):
            theirs = [f for name in group if (f := snapshot.reference(name, level)) is not None]
            ours = [snapshot.field(name, level) for name in group]
            if len(theirs) == len(ours) and (likeness := _likeness(snapshot.grid, ours, theirs)):
                found[group, level] = likeness
    if found:
        yield Measurement("likeness", found)


def _likeness(grid: Grid, ours: list[Field], theirs: list[Field]) -> Likeness | None:
    points = grid.sample[evenly(np.arange(grid.sample.size, dtype=np.int32), MOST_POINTS)]
    values = np.array([[field[points] for field in side] for side in (ours, theirs)], np.float64)
    known = np.isfinite(values).all(axis=(0, 1)) & (grid.area[points] > 0)
    if known.sum() < FEWEST_IN_A_CELL:
        return None
    values, area = values[..., known], grid.area[points].astype(float)
    weight = area[known] / area[known].sum()
    means = values @ weight
    is_wind = len(ours) > 1
    bias = np.hypot(*(means[0] - means[1])) if is_wind else (means[0] - means[1]).item()
    values = values if is_wind else values - means[..., None]
    own, other = np.sqrt((values**2).sum(axis=1) @ weight)
    correlation = (values[0] * values[1]).sum(axis=0) @ weight / (own * other)
    covered = grid.total_area * area[known].sum() / area.sum()
    return Likeness(bias, own, other, correlation, covered) if other > 0 else None


def _other_weather(moment: Moment, found: Mapping[Any, Likeness], group: tuple[str, ...]) -> float:
    """From 0 to 1: how far the forecast is in other weather, as lead and other variables tell."""
    by_group = defaultdict(list)
    for (other, _), likeness in found.items():
        if other != group and likeness.theirs > SIZES[other].least_spread:
            by_group[other].append(likeness.distance)
    by_lead = moment.lead_hours / PREDICTABLE_HOURS
    if not by_group:
        return min(UNTOLD_WEATHER + by_lead, 1)
    distance = median(map(median, by_group.values()))
    by_distance = float(np.interp(distance, (SAME_WEATHER, OTHER_WEATHER), (0, 1)))
    # The climate hides other weather in a wide area's pattern, so lead counts once that has moved.
    return min(by_distance * (1 + 2 * by_lead), 1)


def _rules(
    group: tuple[str, ...], level: float | None, likeness: Likeness, weather: float
) -> Iterator[tuple[str, float, Rule]]:
    sizes, hpa = SIZES[group], level or 1000
    chance = SIGMAS * float(weather_error(weather, likeness.area))
    models = sizes.models * (BIASED_ALOFT if hpa <= STRATOSPHERE else 1)
    most = (models + chance * sizes.weather) * (1 + log(1000 / hpa) * (group[0] in GROWS_ALOFT))
    rule = partial(Rule, limits_from="reference", accuses=group)
    yield (
        "main",
        likeness.bias,
        rule(MEAN, either_sign(most, most + (FAILING - 1) * models)),
    )
    is_wide = len(group) > 1 or likeness.area >= SYSTEM_AREA  # else contrasts are the terrain's
    if likeness.theirs > sizes.least_spread and is_wide:
        factor = np.exp(np.array([1, FAILING]) * SPREAD_IN_MODELS + chance * SPREAD_IN_WEATHER)
        limits = Limits(WarnFail(*factor), WarnFail(*1 / factor))
        yield "spread_ratio", likeness.ours / likeness.theirs, rule(SPREAD, limits)
        least = LEAST_CORRELATION - LOST_IN_WEATHER * weather
        yield (
            "correlation",
            likeness.correlation,
            rule(PATTERN, at_least(least, least - FAILING_CORRELATION)),
        )


def summarise(measured: Measured) -> Summary:
    """Judges each field at each time, and reports the worst."""
    readings = [
        scores.score(NAME, metric, (group[0], level), value, rule, moment)
        for moment, found in measured.own
        for (group, level), likeness in found.value.items()
        if (level or np.inf) >= HIGHEST_JUDGED
        for weather in [_other_weather(moment, found.value, group)]
        for metric, value, rule in _rules(group, level, likeness, weather)
    ]
    if not readings:
        raise Unavailable("the reference shares none of its variables, on 30 points or more")
    return scores.summary_of(measured.forecast, readings)


BIAS_AND_PATTERN = Check(
    name=NAME,
    rank=148,
    title="Each variable's likeness to the reference",
    equation="mean(x - r), spread(x) / spread(r) and correlation(x, r), for the reference's r",
    citation="The statistics of Taylor (2001), doi:10.1029/2000JD900719",
    inputs=(),
    metrics={
        "main": Metric(
            "The mean difference; for u or u10, the length of the wind's", None, kind="bias"
        ),
        "spread_ratio": Metric("The spread, or the RMS wind speed, over the reference's", "1"),
        "correlation": Metric("The correlation with the reference", "1"),
    },
    evaluate=evaluate,
    summarise=summarise,
    any_input=[name for group in SIZES for name in group],
    needs_reference=True,
    is_compared=False,
    has_usual_size=False,
)
