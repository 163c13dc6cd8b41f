"""How far a tail may lie from the reference's, and what no sound tail does."""

from dataclasses import replace
from math import hypot, log, sqrt
from typing import NamedTuple

import numpy as np

from ...core.limits import NEVER, Limits, Tolerance, WarnFail, at_most
from ...statistics.weather import weather_error
from ..rules import Pair, Rule, Symptom
from ..shared.areas import GLOBE_AREA, WIDE_AREA

SIGMAS = 3.0
LIKE_SPACING = 1.35
# Models drizzle more than nature, but in a day even they leave a fifth of the globe dry.
ALWAYS_WET = WarnFail(0.93, 0.98)
LONGEST_WINDOW = 24  # hours; in longer ones, everywhere gets some rain
CLIPPED, FEWEST_CLIPPED = WarnFail(0.003, 0.03), 12  # share of the area, and points
ENOUGH_POINTS = 1000  # with fewer, the top 1% is a handful of points
# In other regimes, the coldest air depends on just where the mask lies.
OF_TEMPERATURE = ("all", "quiet", "heat_wave", "cold_spell")
LOWER_ON_FINER_GRIDS = ("wet_share", "drizzle_share", "low")

_BEGINS = (
    "1% of the area is too ${cold|warm}$where: in $quantity$cell it begins at $value, against "
    "$limit $source."
)
TOP = Symptom(
    "tails",
    "The strongest $quantity$cell is too ${weak|strong}: the value that 1% of the area "
    "exceeds is $measure.",
    advice="${In a learned model, a squared-error loss pulls extremes to the mean; try "
    "weighting them.|}",
)
WARM, COLD = (Symptom("tails", f"The {side} {_BEGINS}") for side in ("warmest", "coldest"))
WET = Symptom(
    "wet_area",
    (
        "It rains on too ${little|much} of the area$where: 0.1 mm a day or more falls$at on "
        "$percent."
    ),
)
DRIZZLE = Symptom(
    "wet_area",
    "There is too ${little|much} drizzle$where: 0.1 to 2.4 mm a day falls$at on $percent.",
)
CEILING = Symptom(
    "clipping", "The $quantity$cell is clipped: it has its greatest value on $percent."
)

# Sound models differ by a tenth in their strongest winds, and by half in their heaviest rain.
TOLERANCES = {
    ("wind", "main"): (TOP, Tolerance(1.18, 1.35, floor=2.0, scatter=1.4)),
    ("rain", "main"): (TOP, Tolerance(1.6, 2.5, floor=5.0, scatter=2.2)),
    ("rain", "wet_share"): (WET, Tolerance(0.2, 0.35, difference=True, scatter=0.25)),
    ("rain", "drizzle_share"): (DRIZZLE, Tolerance(0.2, 0.35, difference=True, scatter=0.15)),
    ("air", "main"): (WARM, Tolerance(2.5, 5.0, difference=True, scatter=4.0)),
    ("air", "low"): (COLD, Tolerance(3.5, 7.0, difference=True, scatter=5.0)),
}


class MeanTails(NamedTuple):
    """The tails of one regime and zone, as a mean over snapshots."""

    area: float  # m2
    points: float
    spacing: float  # m
    values: dict[str, float]
    """By metric."""


def rule_for(kind: str, metric: str, regime: str, own: MeanTails, hours: float) -> Rule | None:
    """The rule for a metric of wind, rain or air temperature. Rain fell over `hours`."""
    if metric == "ceiling_share" and regime == "all":
        return Rule(
            CEILING,
            at_most(*(np.maximum(s, FEWEST_CLIPPED / own.points) for s in CLIPPED)),
            is_law=True,
        )
    if (kind, metric) not in TOLERANCES or (kind == "air" and regime not in OF_TEMPERATURE):
        return None
    (symptom, tolerance), limits = TOLERANCES[kind, metric], None
    is_wide = regime == "all" and own.area >= WIDE_AREA
    if metric == "wet_share" and is_wide and hours <= LONGEST_WINDOW:
        limits = Limits(ALWAYS_WET) if own.area >= GLOBE_AREA else at_most(ALWAYS_WET.fail)
    usual = replace(tolerance.both_ways(), scatter=None, needs_climate=True)
    return Rule(symptom, limits, is_law=True, from_reference=tolerance, from_profile=usual)


def against_reference(
    tolerance: Tolerance, metric: str, ours: MeanTails, theirs: MeanTails, weather: float
) -> tuple[Pair, Tolerance]:
    """The two values, and the tolerance on each side that a difference of grids cannot explain."""
    few_points = 1 / sqrt(min(ours.points, theirs.points))
    error = tolerance.system_error * hypot(float(weather_error(weather, ours.area)), few_points)
    pair = Pair(ours.values[metric], theirs.values[metric], error=error, sigmas=(SIGMAS, 2.0))
    above = below = tolerance.above if ours.points >= ENOUGH_POINTS else WarnFail(tolerance.warn)
    if abs(finer := log(theirs.spacing / ours.spacing)) > log(LIKE_SPACING):
        may_rise = (finer > 0) != (metric in LOWER_ON_FINER_GRIDS)
        above, below = (NEVER, below) if may_rise else (above, NEVER)
    if not tolerance.difference and pair.theirs <= 0:
        above = below = NEVER
    return pair, replace(tolerance.with_sizes(above, below), gross=1e9)
