"""Geostrophic balance: V = Vg, where Vg = k x grad(Phi) / f.

The residual is the ageostrophic wind V - Vg. Its gain and angle are those of the complex regression
sum(V conj(Vg)) / sum(|Vg|^2), with V = u + iv.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from math import degrees, radians, sin

import numpy as np

from ..core.arrays import Doubles, Field
from ..core.pointwise import departure, where_small
from ..snapshot.snapshot import Snapshot
from .contract import Averages, Check, Metric, Place, Residual, Tolerance
from .shared.balance import require_coriolis
from .shared.limits import (
    STORM_AREA,
    free_of_friction,
    is_average_weather,
)

LOW_ROSSBY = 0.1
# U^2 / (f R), doubled: over a continent for an ordinary jet, and in one storm for a tight trough.
AGEOSTROPHIC = 18.0, 45.0  # m/s
USUAL_MIN_LATITUDE, LEAST_MIN_LATITUDE = 20, 15
REGRESSION_LEVELS = 850, 200  # hPa
CLEAR_OF_PLATEAUS = 500  # hPa
MOST_GAIN = 1.5, 1.7  # wind reaches twice the geostrophic only in the tightest ridge
MOST_ANGLE = 20.0, 75.0  # degrees; flow 20 degrees across the contours doubles in six hours
_GAIN = (
    "The wind that follows the height contours is too {}$where, as when winds are scaled, reversed "
    "in one component or displaced: its gain on the geostrophic wind$at is $measure."
)


def evaluate(snapshot: Snapshot) -> Iterator[Residual]:
    inverse_f = snapshot.grid.inverse_coriolis(snapshot.options.min_latitude)
    for level in snapshot.levels("geopotential", "u", "v"):
        yield _residual(snapshot, level, inverse_f)


def _residual(snapshot: Snapshot, level: float, inverse_f: Field) -> Residual:
    u, v = snapshot.field("u", level), snapshot.field("v", level)
    ug, vg, du, dv, turn = departure(u, v, *snapshot.gradient("geopotential", level), inverse_f)
    slow = where_small(du, snapshot.vorticity(level), snapshot.grid.coriolis, LOW_ROSSBY)
    parts = {"low_rossby": (slow, dv), "wind": (u, v), "balanced": (ug, vg), "turn": (turn,)}
    return Residual((du, dv), level, parts=parts)


def _regression(sums: Mapping[str, Averages]) -> tuple[Doubles, Doubles]:
    """Real and imaginary part of sum(V conj(Vg)) / sum(|Vg|^2)."""
    wind, balanced, residual = (sums[name].rms ** 2 for name in ("wind", "balanced", "main"))
    return (wind + balanced - residual) / (2 * balanced), sums["turn"].mean / balanced


def gain(sums: Mapping[str, Averages]) -> Doubles:
    return np.hypot(*_regression(sums))


def angle(sums: Mapping[str, Averages]) -> Doubles:
    along, across = _regression(sums)
    return np.degrees(np.arctan2(across, along))


def gain_without_noise(sums: Mapping[str, Averages], false_power: float) -> Doubles:
    """Noise in height adds to |Vg|^2 and to nothing else of the regression."""
    balanced = sums["balanced"].rms ** 2
    restored: Doubles = balanced / np.maximum(balanced - false_power, 0)
    return restored


def geostrophic_limit(place: Place) -> float | None:
    if place.band != "synoptic" or place.area < STORM_AREA or not free_of_friction(place):
        return None
    tropics = max(1, sin(radians(USUAL_MIN_LATITUDE)) / sin(radians(place.min_latitude)))
    return AGEOSTROPHIC[not is_average_weather(place)] * tropics


def _regression_limit(continental: float, regional: float, place: Place) -> float | None:
    level, (bottom, top) = place.level or 0, REGRESSION_LEVELS
    if not top <= level <= bottom or place.min_latitude < LEAST_MIN_LATITUDE or place.near_ground:
        return None
    if is_average_weather(place) and (place.knows_terrain or level <= CLEAR_OF_PLATEAUS):
        return continental
    return regional if place.regime == "all" and place.area >= 1.5 * STORM_AREA else None


def rescaled(sums: Mapping[str, Averages], factor: float) -> Doubles:
    """The mean square of factor V - Vg."""
    wind, balanced, residual = (sums[name].rms ** 2 for name in ("wind", "balanced", "main"))
    return factor**2 * wind - factor * (wind + balanced - residual) + balanced


GEOSTROPHIC = Check(
    name="geostrophic",
    rank=20,
    title="Geostrophic imbalance",
    equation="|V - k x grad(Phi) / f|",
    citation="Bonavita (2024), doi:10.1029/2023GL107377; Pasquini et al., arXiv:2604.01454",
    inputs=("geopotential", "u", "v"),
    metrics={
        "main": Metric(
            "The ageostrophic wind",
            "m/s",
            tolerance=Tolerance(warn=1.35, fail=1.7, floor=1.0),
            limit=geostrophic_limit,
            telling=1,
        ),
        "relative": Metric(
            "RMS ageostrophic wind over RMS wind",
            "1",
            formula=lambda sums: sums["main"].rms / sums["wind"].rms,
        ),
        "low_rossby": Metric("The ageostrophic wind where |vorticity / f| < 0.1", "m/s"),
        "gain": Metric(
            "Length of sum(V conj(Vg)) / sum(|Vg|^2), with V = u + iv",
            "1",
            formula=gain,
            tolerance=Tolerance(warn=1.1, fail=1.17, floor=1.0, floor_scale="wind", two_sided=True),
            limit=partial(_regression_limit, *MOST_GAIN),
            words=_GAIN.format("strong"),
            low_words=_GAIN.format("weak"),
            telling=3,
            vouches=("geopotential", "u", "v"),
            without_noise=gain_without_noise,
            rescaled=rescaled,
        ),
        "angle": Metric(
            "Its angle: how far the wind is turned anticlockwise from the geostrophic wind",
            "degrees",
            formula=angle,
            tolerance=Tolerance(
                warn=6,
                fail=9,
                floor=degrees(1.5),
                floor_scale="wind",
                two_sided=True,
                difference=True,
            ),
            limit=partial(_regression_limit, *MOST_ANGLE),
            words="The wind crosses the height contours$where, as when its frame or sign is wrong: "
            "its angle to the geostrophic wind$at is $measure.",
            telling=3,
            large_scale=True,
        ),
    },
    evaluate=evaluate,
    require=require_coriolis,
    banded=True,
)
