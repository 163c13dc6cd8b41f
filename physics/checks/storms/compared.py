"""How far a storm may differ from the same storm in the reference.

A sound forecast can have a storm too weak or too wide, which is an error but no fault. So one
storm's strength is at most a warning, and only a habit over many storms fails. Its wind against its
own pressure is physics, and is held more tightly.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import hypot, log, sqrt
from statistics import fmean

import numpy as np

from ...core.limits import NEVER, Tolerance, WarnFail
from ...forecast.model import Moment
from ...statistics.weather import weather_share
from ..rules import Pair, Rule, Symptom
from .alone import BALANCE, OPEN_SEA, is_balanced
from .measures import StormState, paired

SIGMAS = 3.0
MANY_STORMS = 5
LEAST_DEPTH = 8.0  # hPa, of the two together; a shallower low has too little shape to compare
LIKE_SPACING = 1.5
ELSEWHERE_KM = 500.0  # so far off, a storm is over other ground and at another stage of its life
DIVERGED_AT_FIRST, DIVERGED_HOURS = 0.4, 96  # analyses differ too; in days, forecasts part wholly
OF_STRENGTH = ("depth", "peak_wind")  # a finer grid can only raise them
OTHER_GROUND = 1.4  # the scatter of the balance, where one storm may have more land under it
UNLIKE_LENIENCE = 1.15  # of the balance, where the two grids differ


LENGTHS, FLOOR_SPACINGS = ("max_wind_radius", "gale_radius", "tilt"), 1.5  # known no better

# The scatter is that between two sound forecasts of one storm that have diverged.
TOLERANCES = {
    "main": Tolerance(1.15, 1.3, floor=0.04, scatter=1.2),
    "peak_wind": Tolerance(1.2, 1.35, floor=2.5, scatter=1.25),
    "depth": Tolerance(1.25, 1.4, floor=3.0, scatter=1.4),
    "max_wind_radius": Tolerance(1.6, 2.0, floor=50.0, scatter=1.6),
    "gale_radius": Tolerance(150, 250, difference=True, scatter=100),
    "warm_core": Tolerance(1.5, 3, difference=True, scatter=1.5),
    "tilt": Tolerance(150, 300, difference=True, scatter=120),
    "deepening": Tolerance(8, 15, difference=True, scatter=6),
}
WORDS = {
    "peak_wind": "The peak $wind of $storm is too ${weak|strong}: it is $measure.",
    "depth": "The centre of $storm is too ${shallow|deep}: its depth is $measure.",
    "max_wind_radius": (
        "The strongest winds of $storm are too ${near|far from} its centre: their radius is "
        "$measure."
    ),
    "gale_radius": "The area of gales of $storm is too ${small|large}: its radius is $measure.",
    "warm_core": "The core of $storm is too ${cold|warm}: its excess over the air around it is "
    "$measure.",
    "tilt": (
        "The axis of $storm tilts too ${little|much}: the low at 500 hPa lies off its centre by "
        "$measure."
    ),
    "deepening": "The pressure of $storm falls too ${slowly|fast}: in up to a day it falls by "
    "$measure.",
}


def _alike(state: StormState) -> bool:
    assert state.match
    return abs(log(state.storm.spacing / state.match.storm.spacing)) < log(LIKE_SPACING)


def _over_like_ground(state: StormState) -> bool:
    assert state.match
    return abs(state.storm.sea_share - state.match.storm.sea_share) < 1 - OPEN_SEA


def comparable(metric: str, state: StormState) -> bool:
    """Whether a metric can be compared. A grid limits sharpness, and a rim hides part of it."""
    if state.match is None or paired(metric, state) is None:
        return False
    ours, theirs = state.storm.centre, state.match.storm.centre
    if metric == "main":
        return is_balanced(state) or is_balanced(state.match)
    cut = ours.on_the_rim or theirs.on_the_rim
    same_place = (ours.lat, ours.lon) == (theirs.lat, theirs.lon)
    deep = ours.depth * theirs.depth >= LEAST_DEPTH**2
    return deep and (_alike(state) or metric in OF_STRENGTH) and (same_place or not cut)


def _diverged(state: StormState, weather_distance: Mapping[Moment, float]) -> float:
    """How far the two forecasts have diverged, from 0 to 1. The lead sets the most."""
    by_lead = DIVERGED_AT_FIRST + state.moment.lead_hours / DIVERGED_HOURS
    weather = min(weather_share([state.moment], weather_distance), by_lead)
    return min(1, hypot(weather, state.apart_km / ELSEWHERE_KM))


def against_reference(
    metric: str, among: Sequence[StormState], weather_distance: Mapping[Moment, float]
) -> tuple[Pair, Rule]:
    """The means of some `comparable` states and of their matches. Each storm is one sample."""
    tolerance, alike = TOLERANCES[metric], all(map(_alike, among))
    ours, theirs = map(fmean, zip(*filter(None, (paired(metric, s) for s in among)), strict=True))
    storms = len({state.match.storm.track for state in among if state.match})
    error = tolerance.system_error
    if metric == "main" and not all(map(_over_like_ground, among)):
        error = log(OTHER_GROUND)
    error *= fmean(_diverged(state, weather_distance) for state in among) / sqrt(storms)
    may_fail = metric == "main" or storms >= MANY_STORMS
    sizes = tolerance.above if may_fail else WarnFail(tolerance.warn)
    above = below = sizes if alike else sizes.times(UNLIKE_LENIENCE)
    if metric in OF_STRENGTH and not alike:
        finer = [state.storm.spacing < state.match.storm.spacing for state in among if state.match]
        above, below = NEVER if any(finer) else above, below if all(finer) else NEVER
    if not tolerance.difference and theirs <= 0:
        above = below = NEVER
    resolution = FLOOR_SPACINGS * max(state.storm.spacing for state in among) * (metric in LENGTHS)
    tolerance = replace(tolerance, floor=np.maximum(tolerance.floor, resolution), gross=1e9)
    symptom = BALANCE if metric == "main" else Symptom("storm_shape", WORDS[metric])
    pair = Pair(ours, theirs, error=error, sigmas=(SIGMAS, 2.0))
    return pair, Rule(symptom, from_reference=tolerance.with_sizes(above, below))
