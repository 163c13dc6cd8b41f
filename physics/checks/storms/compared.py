"""How far a storm may differ from the same storm in the reference.

A sound forecast can have a storm too weak or too wide, which is an error but no fault. So one
storm's strength is at most a warning, and only a habit over many storms fails. Its wind against its
own pressure is physics, and is held more tightly.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import hypot, inf, log, sqrt
from statistics import fmean

from ...forecast.model import Moment
from ...statistics.weather import weather_share
from ..readings import NEVER, Allowance, Pair, Symptom, WarnFail
from .alone import OPEN_SEA, is_balanced
from .measures import Sighting, paired

SIGMAS = 3.0
MANY_STORMS = 5
LEAST_DEPTH = 8.0  # hPa, of the two together; a shallower low has too little shape to compare
LIKE_SPACING = 1.5
ELSEWHERE_KM = 500.0  # so far off, a storm is over other ground and at another stage of its life
PARTED_AT_FIRST, PARTED_HOURS = 0.4, 96  # analyses differ too; in days, forecasts part wholly
OF_STRENGTH = ("depth", "peak_wind")  # a finer grid can only raise them
OTHER_GROUND = 1.4  # the scatter of the balance, where one storm may have more land under it
UNLIKE_LENIENCE = 1.15  # of the balance, where the two grids differ


@dataclass(frozen=True)
class Rule:
    steps: WarnFail
    scatter: float
    """Between two sound forecasts of one storm that have parted: a factor, or a difference."""
    floor: float
    words: str
    suspects: str = "mass"
    ratios: bool = True
    floor_spacings: float = 0.0

    @property
    def symptom(self) -> Symptom:
        return Symptom("storm_shape", self.words)


RULES: Mapping[str, Rule] = {
    "main": Rule(WarnFail(1.15, 1.3), 1.2, 0.04, "", "wind"),
    "peak_wind": Rule(
        WarnFail(1.2, 1.35), 1.25, 2.5, "The peak $wind of $storm is $measure.", "wind"
    ),
    "depth": Rule(WarnFail(1.25, 1.4), 1.4, 3.0, "The depth of $storm is $measure."),
    "max_wind_radius": Rule(
        WarnFail(1.6, 2.0),
        1.6,
        50.0,
        "The radius of the strongest wind of $storm is $measure.",
        "wind",
        floor_spacings=1.5,
    ),
    "gale_radius": Rule(
        WarnFail(150, 250),
        100,
        0,
        "The radius of the gales of $storm is $measure.",
        "wind",
        ratios=False,
        floor_spacings=1.5,
    ),
    "warm_core": Rule(
        WarnFail(1.5, 3),
        1.5,
        0,
        "The warmth of the core of $storm is $measure.",
        "air",
        ratios=False,
    ),
    "tilt": Rule(
        WarnFail(150, 300),
        120,
        0,
        "The low at 500 hPa lies off the centre of $storm by $measure.",
        "height",
        ratios=False,
        floor_spacings=1.5,
    ),
    "deepening": Rule(
        WarnFail(8, 15),
        6,
        0,
        "In up to a day, the pressure of $storm falls $measure.",
        ratios=False,
    ),
}


def _alike(seen: Sighting) -> bool:
    assert seen.twin
    return abs(log(seen.storm.spacing / seen.twin.storm.spacing)) < log(LIKE_SPACING)


def _over_like_ground(seen: Sighting) -> bool:
    assert seen.twin
    return abs(seen.storm.sea_share - seen.twin.storm.sea_share) < 1 - OPEN_SEA


def comparable(metric: str, seen: Sighting) -> bool:
    """A storm is as sharp as its grid allows, and one on the rim is only partly seen."""
    if seen.twin is None or paired(metric, seen) is None:
        return False
    ours, theirs = seen.storm.centre, seen.twin.storm.centre
    if metric == "main":
        return is_balanced(seen) or is_balanced(seen.twin)
    cut = ours.on_the_rim or theirs.on_the_rim
    same_place = (ours.lat, ours.lon) == (theirs.lat, theirs.lon)
    deep = ours.depth * theirs.depth >= LEAST_DEPTH**2
    return deep and (_alike(seen) or metric in OF_STRENGTH) and (same_place or not cut)


def _parted(seen: Sighting, weather_distance: Mapping[Moment, float]) -> float:
    """From 0 to 1. In a small domain a spoilt storm is itself other weather, so lead caps that."""
    by_lead = PARTED_AT_FIRST + seen.moment.lead_hours / PARTED_HOURS
    weather = min(weather_share([seen.moment], weather_distance), by_lead)
    return min(1, hypot(weather, seen.apart_km / ELSEWHERE_KM))


def against_twins(
    metric: str, among: Sequence[Sighting], weather_distance: Mapping[Moment, float]
) -> tuple[Pair, Allowance]:
    """Of sightings that are `comparable`. Each storm is one sample, however long it lives."""
    rule = RULES[metric]
    ours, theirs = map(fmean, zip(*filter(None, (paired(metric, s) for s in among)), strict=True))
    storms = len({seen.twin.storm.track for seen in among if seen.twin})
    parted = fmean(_parted(seen, weather_distance) for seen in among)
    scatter = rule.scatter
    if metric == "main" and not all(map(_over_like_ground, among)):
        scatter = OTHER_GROUND
    error = parted * (log(scatter) if rule.ratios else scatter) / sqrt(storms)
    steps = rule.steps
    if metric != "main" and storms < MANY_STORMS:
        steps = WarnFail(steps.warn, inf)
    if not all(map(_alike, among)):
        steps = steps.times(UNLIKE_LENIENCE)
    floor = max(rule.floor, rule.floor_spacings * max(seen.storm.spacing for seen in among))
    allowance = Allowance(steps, steps, rule.ratios, floor, scatter=rule.scatter, gross=1e9)
    if metric in OF_STRENGTH and not all(map(_alike, among)):
        finer = [seen.storm.spacing < seen.twin.storm.spacing for seen in among if seen.twin]
        above, below = NEVER if any(finer) else steps, steps if all(finer) else NEVER
        allowance = replace(allowance, above=above, below=below)
    if rule.ratios and theirs <= 0:
        allowance = replace(allowance, above=NEVER, below=NEVER)
    return Pair(ours, theirs, error=error, spans=(SIGMAS, 2.0)), allowance
