"""The numbers that describe a storm, and which storm of the reference is the same one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import isfinite, nan

import numpy as np

from ...equations.winds import atkinson_holliday_wind
from ...features.storms.structure import Structure
from ...forecast.model import Moment
from ...snapshot.tracks import distances, hours_between, pair_off, positions
from ..contract import Measured, Series

LEAST_GRADIENT_WIND = 8.0  # m/s; round a weaker low, breezes and terrain rule the wind
LEAST_DEFICIT = 10.0  # hPa; a shallower low's peak wind is that of the flow around it
DEEPENING_HOURS = 24
UNLIKE_DEPTH = 3.0  # times; beyond it two lows are not the same storm, however near


@dataclass(frozen=True)
class StormState:
    """One storm at one time."""

    moment: Moment
    storm: Structure
    deepening: float = nan
    """The fall in hPa over the last `hours`."""
    hours: float = nan
    match: "StormState | None" = None
    """The same storm in the reference."""
    apart_km: float = nan


def _balance(state: StormState) -> float:
    storm = state.storm
    strong = storm.gradient_wind >= LEAST_GRADIENT_WIND
    return storm.rotation / storm.gradient_wind if strong else nan


def _wind_pressure(state: StormState) -> float:
    depth = state.storm.centre.depth
    return state.storm.peak_wind / atkinson_holliday_wind(depth) if depth >= LEAST_DEFICIT else nan


MEASURES: Mapping[str, Callable[[StormState], float]] = {
    "main": _balance,
    "peak_wind": lambda state: state.storm.peak_wind,
    "depth": lambda state: state.storm.centre.depth,
    "depth_ratio": lambda state: state.storm.depth_ratio,
    "wind_pressure": _wind_pressure,
    "max_wind_radius": lambda state: state.storm.max_wind_radius,
    "gale_radius": lambda state: state.storm.gale_radius,
    "warm_core": lambda state: state.storm.warm_core,
    "tilt": lambda state: state.storm.tilt,
    "deepening": lambda state: state.deepening,
}


def _with_deepening(series: Series) -> Iterator[StormState]:
    lives: dict[int, list[StormState]] = defaultdict(list)
    for moment, found in series:
        storm, life = found.value, lives[found.value.track]
        recent = (s for s in life if 0 < hours_between(s.moment, moment) <= DEEPENING_HOURS)
        state = StormState(moment, storm)
        if not storm.centre.on_the_rim:
            if earlier := next(recent, None):
                fall = earlier.storm.centre.minimum - storm.centre.minimum
                state = StormState(moment, storm, fall, hours_between(earlier.moment, moment))
            life.append(state)
        yield state


def _by_moment(series: Series) -> dict[Moment, list[StormState]]:
    found = defaultdict(list)
    for state in _with_deepening(series):
        found[state.moment].append(state)
    return found


def storm_states(measured: Measured) -> tuple[list[StormState], list[StormState]]:
    """The forecast's storms; and those that the reference has too, each with its match."""
    reach = measured.options.thresholds_of("cyclone").match_within_km
    theirs, matched = _by_moment(measured.reference), []
    for moment, ours in _by_moment(measured.compared).items():
        sides = [[state.storm.centre for state in side] for side in (ours, theirs[moment])]
        apart = distances(*map(positions, sides)) / 1e3
        own, other = (np.log([max(centre.depth, 1) for centre in side]) for side in sides)
        unlike = np.abs(own[:, None] - other) / np.log(UNLIKE_DEPTH)
        candidates = [(a, b) for a, b in np.argwhere((apart < reach) & (unlike < 1)).tolist()]
        cost = apart / reach + unlike
        for left, right in pair_off(sorted(candidates, key=lambda at: cost[at])).items():
            state, match = ours[left], theirs[moment][right]
            fields = state.storm, state.deepening, state.hours, match, float(apart[left, right])
            matched.append(StormState(moment, *fields))
    return list(_with_deepening(measured.own)), matched


def paired(metric: str, state: StormState) -> tuple[float, float] | None:
    """A measure of a storm and of its match, if they are measured alike."""
    if state.match is None:
        return None
    ours, theirs = MEASURES[metric](state), MEASURES[metric](state.match)
    of_mass = metric in ("depth", "depth_ratio", "deepening", "warm_core", "tilt")
    alike = of_mass or state.storm.wind_level == state.match.storm.wind_level
    alike = alike and (metric != "deepening" or state.hours == state.match.hours)
    return (ours, theirs) if alike and isfinite(ours + theirs) else None
