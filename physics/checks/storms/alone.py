"""What no storm can be, whatever the reference has."""

from collections.abc import Iterator, Sequence
from math import inf, isfinite, sqrt
from statistics import median

import numpy as np

from ...core.limits import NEVER, Limits, WarnFail, at_least, at_most
from ...grids.elevation import elevation_at
from ..rules import Rule, Symptom
from .measures import DEEPENING_HOURS, MEASURES, StormState

# Friction leaves 0.6 to 0.8 of the gradient wind at 10 m over the sea, and half as much over land.
OVER_SEA, ANYWHERE, ALOFT = WarnFail(0.45, 0.3), WarnFail(0.1, -0.1), WarnFail(0.45, 0.3)
TOO_FAST, TOO_FAST_ALOFT = WarnFail(1.2, 1.5), WarnFail(1.5, 2.0)
OPEN_SEA = 0.9  # of the storm's area
HIGH_GROUND = 400.0  # m, as a mean within 3 degrees
HIGHEST_WIND = 700  # hPa; higher up, the wind no longer circles the surface low
SEA_ICE = 60.0  # degrees; ice is as rough as land
FEWEST_SPACINGS = 4  # in 500 km; a coarser grid misjudges the slope of a storm's pressure
COARSE_LENIENCE = 1.4
# Holland's (1980) profiles with B from 1 to 2.5 span 0.7 to 1.3 of Atkinson and Holliday's wind.
WEAK_PEAK, STRONG_PEAK = WarnFail(0.55, 0.4), WarnFail(2.2, 3.0)
EYE_WALL_KM = 50  # a wider spacing cuts the peak wind, by about the cube root of the ratio
# A low's depth changes by a tenth up to 900 hPa, and the density of its air by as much.
SHALLOWER, DEEPER = WarnFail(0.7, 0.6), WarnFail(1.6, 2.0)
FILLS_THE_COLUMN = 15.0  # hPa; a weaker low may be half gone by that level
RECORD_FALL = 120.0  # hPa in a day; hurricanes Wilma and Patricia fell about 100
BALANCED_DEPTH = 8.0  # hPa; a shallower low may be a heat low or a lee trough, which barely turns
TROPICS, HURRICANE_DEPTH = 25.0, 25.0  # degrees and hPa: such a low can only be a hurricane

BALANCE = Symptom(
    "imbalance",
    "The $wind round $storm is too ${weak|strong} for its pressure field: as a share of the "
    "gradient wind it is $measure.",
)
PEAK = Symptom(
    "imbalance",
    "The peak $wind of $storm does not fit its depth: as a share of the wind of Atkinson and "
    "Holliday it is $measure.",
)
DEPTH = Symptom(
    "inconsistency",
    "The sea-level pressure of $storm does not fit the heights above it: its depth, as a share of "
    "theirs, is $measure.",
)
FALL = Symptom(
    "storm_shape",
    "The central pressure of $storm falls faster than in any storm on record: by $measure.",
)
COLD_CORE = Symptom(
    "storm_shape",
    "A hurricane has a warm core, but the upper air over $storm differs from its surroundings by "
    "$measure.",
)


def _between(low: WarnFail, high: WarnFail, lenience: float = 1.0) -> Limits:
    return Limits(high.times(lenience), low.times(1 / lenience))


def is_balanced(state: StormState) -> bool:
    """Whether it is a storm of which balance can be asked."""
    centre = state.storm.centre
    may_be_heat_low = abs(centre.lat) < TROPICS and not state.storm.sea_share >= OPEN_SEA
    spins = centre.warm_core or centre.depth >= BALANCED_DEPTH * (1 + may_be_heat_low)
    is_low_level = (state.storm.wind_level or 1000) >= HIGHEST_WIND
    return (
        spins and is_low_level and not _among_mountains(state) and isfinite(MEASURES["main"](state))
    )


def _among_mountains(state: StormState) -> bool:
    """With no terrain in the file, a low there may be made of values from under the ground."""
    centre, steps = state.storm.centre, np.linspace(-3, 3, 7)
    heights = elevation_at(*np.meshgrid(centre.lat + steps, centre.lon + steps))
    return not isfinite(state.storm.sea_share) and bool(heights.mean() > HIGH_GROUND)


def balance_limits(life: Sequence[StormState]) -> Limits:
    """The limits of a storm's wind, as a share of its gradient wind."""
    storm = life[0].storm
    lenience = 1.0 if FEWEST_SPACINGS * storm.spacing <= 500 else COARSE_LENIENCE
    if storm.wind_level:
        return _between(ALOFT if storm.wind_level < 950 else ANYWHERE, TOO_FAST_ALOFT, lenience)
    at_sea = all(s.storm.sea_share >= OPEN_SEA and abs(s.storm.centre.lat) < SEA_ICE for s in life)
    return _between(OVER_SEA if at_sea else ANYWHERE, TOO_FAST, lenience)


def _is_tropical(state: StormState) -> bool:
    return state.storm.centre.warm_core or abs(state.storm.centre.lat) < TROPICS


def physical_limits(life: Sequence[StormState]) -> Iterator[tuple[str, float, Rule]]:
    """Each metric of one storm that has limits of its own, with its value and its rule."""

    def known(metric: str, among: Sequence[StormState]) -> list[float]:
        return [value for state in among if isfinite(value := MEASURES[metric](state))]

    tropical = [s for s in life if _is_tropical(s) and s.storm.sea_share >= OPEN_SEA]
    if life[0].storm.wind_level is None and (shares := known("wind_pressure", tropical)):
        resolved = min(1.0, EYE_WALL_KM / life[0].storm.spacing) ** (1 / 3)
        # On the rim, the eye wall itself may be outside.
        inside = not any(state.storm.centre.on_the_rim for state in tropical)
        weak = WEAK_PEAK.times(resolved) if inside else WarnFail(-inf, -inf)
        yield "wind_pressure", median(shares), Rule(PEAK, Limits(STRONG_PEAK, weak))

    # Under unknown mountains both are extrapolations, so there only a shortfall is believed.
    if ratios := known("depth_ratio", [state for state in life if not _among_mountains(state)]):
        is_deep = median(known("depth", life) or [0]) >= FILLS_THE_COLUMN
        deeper = DEEPER if is_deep and isfinite(life[0].storm.sea_share) else NEVER
        yield "depth_ratio", median(ratios), Rule(DEPTH, Limits(deeper, SHALLOWER))

    def record(state: StormState) -> float:
        return RECORD_FALL * sqrt(state.hours / DEEPENING_HOURS)

    if falling := [state for state in life if isfinite(state.deepening)]:
        fastest = max(falling, key=lambda state: state.deepening / record(state))
        yield (
            "deepening",
            fastest.deepening,
            Rule(FALL, at_most(record(fastest), 1.5 * record(fastest)), is_law=True),
        )
    hurricane = [
        state
        for state in life
        if abs(state.storm.centre.lat) < TROPICS and state.storm.centre.depth >= HURRICANE_DEPTH
    ]
    if cores := known("warm_core", hurricane):
        yield "warm_core", median(cores), Rule(COLD_CORE, at_least(0.2))
