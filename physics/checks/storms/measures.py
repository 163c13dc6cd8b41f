"""The numbers that describe a storm, and which storm of the reference is the same one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import isfinite, nan

import numpy as np

from ...features.storms.structure import Structure
from ...forecast.model import Moment
from ...snapshot.tracks import distances, hours_between, pair_off, positions
from ..contract import Measured, Series

LEAST_GRADIENT_WIND = 8.0  # m/s; round a weaker low, breezes and terrain rule the wind
LEAST_DEFICIT = 10.0  # hPa; a shallower low's peak wind is that of the flow around it
DEEPENING_HOURS = 24
UNLIKE_DEPTH = 3.0  # times; beyond it two lows are not the same storm, however near


def atkinson_holliday(deficit_hpa: float) -> float:
    """The peak wind in m/s: 6.7 knots times the deficit to the power of 0.644."""
    return float(3.447 * deficit_hpa**0.644)


@dataclass(frozen=True)
class Sighting:
    """One storm at one time."""

    moment: Moment
    storm: Structure
    deepening: float = nan
    """The fall in hPa over the last `hours`."""
    hours: float = nan
    twin: "Sighting | None" = None
    apart_km: float = nan


def _balance(seen: Sighting) -> float:
    storm = seen.storm
    strong = storm.gradient_wind >= LEAST_GRADIENT_WIND
    return storm.rotation / storm.gradient_wind if strong else nan


def _wind_pressure(seen: Sighting) -> float:
    depth = seen.storm.centre.depth
    return seen.storm.peak_wind / atkinson_holliday(depth) if depth >= LEAST_DEFICIT else nan


MEASURES: Mapping[str, Callable[[Sighting], float]] = {
    "main": _balance,
    "peak_wind": lambda seen: seen.storm.peak_wind,
    "depth": lambda seen: seen.storm.centre.depth,
    "depth_ratio": lambda seen: seen.storm.depth_ratio,
    "wind_pressure": _wind_pressure,
    "max_wind_radius": lambda seen: seen.storm.max_wind_radius,
    "gale_radius": lambda seen: seen.storm.gale_radius,
    "warm_core": lambda seen: seen.storm.warm_core,
    "tilt": lambda seen: seen.storm.tilt,
    "deepening": lambda seen: seen.deepening,
}


def _with_deepening(series: Series) -> Iterator[Sighting]:
    lives: dict[int, list[Sighting]] = defaultdict(list)
    for moment, found in series:
        storm, life = found.value, lives[found.value.track]
        recent = (s for s in life if 0 < hours_between(s.moment, moment) <= DEEPENING_HOURS)
        seen = Sighting(moment, storm)
        if not storm.centre.on_the_rim:
            if earlier := next(recent, None):
                fall = earlier.storm.centre.minimum - storm.centre.minimum
                seen = Sighting(moment, storm, fall, hours_between(earlier.moment, moment))
            life.append(seen)
        yield seen


def _by_moment(series: Series) -> dict[Moment, list[Sighting]]:
    found = defaultdict(list)
    for seen in _with_deepening(series):
        found[seen.moment].append(seen)
    return found


def sightings(measured: Measured) -> tuple[list[Sighting], list[Sighting]]:
    """The forecast's storms; and those that the reference has too, each with its twin."""
    reach = measured.options.thresholds_of("cyclone").match_within_km
    theirs, matched = _by_moment(measured.reference), []
    for moment, ours in _by_moment(measured.compared).items():
        sides = [[seen.storm.centre for seen in side] for side in (ours, theirs[moment])]
        apart = distances(*map(positions, sides)) / 1e3
        own, other = (np.log([max(centre.depth, 1) for centre in side]) for side in sides)
        unlike = np.abs(own[:, None] - other) / np.log(UNLIKE_DEPTH)
        candidates = [(a, b) for a, b in np.argwhere((apart < reach) & (unlike < 1)).tolist()]
        cost = apart / reach + unlike
        for left, right in pair_off(sorted(candidates, key=lambda at: cost[at])).items():
            seen, twin = ours[left], theirs[moment][right]
            fields = seen.storm, seen.deepening, seen.hours, twin, float(apart[left, right])
            matched.append(Sighting(moment, *fields))
    return list(_with_deepening(measured.own)), matched


def paired(metric: str, seen: Sighting) -> tuple[float, float] | None:
    """A measure of a storm and of its twin, if they are measured alike."""
    if seen.twin is None:
        return None
    ours, theirs = MEASURES[metric](seen), MEASURES[metric](seen.twin)
    of_mass = metric in ("depth", "depth_ratio", "deepening", "warm_core", "tilt")
    alike = of_mass or seen.storm.wind_level == seen.twin.storm.wind_level
    alike = alike and (metric != "deepening" or seen.hours == seen.twin.hours)
    return (ours, theirs) if alike and isfinite(ours + theirs) else None
