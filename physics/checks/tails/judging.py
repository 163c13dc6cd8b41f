"""How far a tail may lie from the reference's, and what no sound tail does."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import hypot, inf, log, sqrt

from ...statistics.weather import weather_error
from ..readings import NEVER, Allowance, Limits, Pair, Symptom, WarnFail
from ..shared.limits import CONTINENT_AREA

SIGMAS = 3.0
LIKE_SPACING = 1.35
GLOBE_AREA = 2e14  # m2; most of the globe, which always holds deserts and subtropical highs
# Models drizzle more than nature, but in a day even they leave a fifth of the globe dry.
ALWAYS_WET = WarnFail(0.93, 0.98)
LONGEST_WINDOW = 24  # hours; in longer ones, everywhere gets some rain
CLIPPED, FEWEST_CLIPPED = WarnFail(0.003, 0.03), 12  # share of the area, and points
ENOUGH_POINTS = 1000  # with fewer, the top 1% is a handful of points


@dataclass(frozen=True)
class Rule:
    steps: WarnFail
    scatter: float
    """Between two weather systems: a factor, or a difference."""
    words: str
    sharper: int
    """The side to which a finer grid moves it."""
    floor: float = 0.0
    ratios: bool = True
    shows: str = "tails"

    @property
    def symptom(self) -> Symptom:
        return Symptom(self.shows, self.words)


_TOP = "The strongest $quantity$cell is amiss: the value that 1% of the area exceeds is $measure."
_WARM = "The warmest 1% of the area in $quantity$cell begins at $value, against $limit $source."
_COLD = "The coldest 1% of the area in $quantity$cell begins at $value, against $limit $source."
WET = "Rain of 0.1 mm a day or more falls$cell on $percent."
_DRIZZLE = "Drizzle, of 0.1 to 2.4 mm a day, falls$cell on $percent."
# Sound models differ by a tenth in their strongest winds, and by half in their heaviest rain.
RULES: Mapping[tuple[str, str], Rule] = {
    ("wind", "main"): Rule(WarnFail(1.18, 1.35), 1.4, _TOP, 1, floor=2.0),
    ("rain", "main"): Rule(WarnFail(1.6, 2.5), 2.2, _TOP, 1, floor=5.0),
    ("rain", "wet_share"): Rule(WarnFail(0.2, 0.35), 0.25, WET, -1, ratios=False, shows="wet_area"),
    ("rain", "drizzle_share"): Rule(
        WarnFail(0.2, 0.35), 0.15, _DRIZZLE, -1, ratios=False, shows="wet_area"
    ),
    ("air", "main"): Rule(WarnFail(2.5, 5.0), 4.0, _WARM, 1, ratios=False),
    ("air", "low"): Rule(WarnFail(3.5, 7.0), 5.0, _COLD, -1, ratios=False),
}
CEILING = Symptom(
    "clipping",
    "The $quantity$cell is clipped: it has its greatest value on $percent.",
)


@dataclass(frozen=True)
class Extent:
    """Of a cell, in a mean snapshot."""

    area: float
    points: float
    spacing: float


def against_reference(
    rule: Rule, values: tuple[float, float], ours: Extent, theirs: Extent, weather: float
) -> tuple[Pair, Allowance]:
    scatter = log(rule.scatter) if rule.ratios else rule.scatter
    few_points = 1 / sqrt(min(ours.points, theirs.points))
    error = scatter * hypot(float(weather_error(weather, ours.area)), few_points)
    steps = rule.steps if ours.points >= ENOUGH_POINTS else WarnFail(rule.steps.warn, inf)
    above = below = steps
    if abs(finer := log(theirs.spacing / ours.spacing)) > log(LIKE_SPACING):
        above, below = (NEVER, steps) if finer * rule.sharper > 0 else (steps, NEVER)
    if rule.ratios and values[1] <= 0:
        above = below = NEVER
    allowance = Allowance(above, below, rule.ratios, rule.floor, scatter=rule.scatter, gross=1e9)
    return Pair(*values, error=error, spans=(SIGMAS, 2.0)), allowance


def wet_limits(extent: Extent, hours: float) -> Limits | None:
    if extent.area < CONTINENT_AREA or hours > LONGEST_WINDOW:
        return None
    return Limits(ALWAYS_WET if extent.area >= GLOBE_AREA else WarnFail(ALWAYS_WET.fail))


def ceiling_limits(extent: Extent) -> Limits:
    return Limits(WarnFail(*(max(step, FEWEST_CLIPPED / extent.points) for step in CLIPPED)))
