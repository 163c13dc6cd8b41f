"""Geostrophic balance: V = Vg, where Vg = k x grad(Phi) / f.

The residual is the ageostrophic wind V - Vg. Its gain and angle are those of the complex regression
sum(V conj(Vg)) / sum(|Vg|^2), with V = u + iv.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import degrees, radians, sin

import numpy as np

from ..core.arrays import Doubles, Mask
from ..core.limits import Numbers, Tolerance
from ..core.metrics import Metric, Terms
from ..core.pointwise import where_small
from ..core.words import number
from ..equations.winds import ageostrophic_wind
from ..snapshot.snapshot import Snapshot
from .cells import Cells
from .contract import Check, Output, Residual, always
from .residuals import residual_rule
from .rules import Rule, Symptom
from .shared.areas import SYSTEM_AREA, WIDE_AREA
from .shared.balance import free_of_friction, inverse_coriolis, require_coriolis

LOW_ROSSBY = 0.1
# m/s. U^2 / (f R), doubled: over a continent for an ordinary jet, and in one storm for a trough.
MOST_OVER_A_CONTINENT, MOST_IN_A_STORM = 18.0, 45.0
USUAL_MIN_LATITUDE, LEAST_MIN_LATITUDE = 20, 15
LOWEST_REGRESSION, HIGHEST_REGRESSION = 850, 200  # hPa
CLEAR_OF_PLATEAUS = 500  # hPa; this level is above the ground everywhere
GAIN = Symptom(
    "imbalance",
    "The wind along the height contours is too ${weak|strong}$where: its ratio to the "
    "geostrophic wind$at is $measure. This happens when winds are scaled, displaced, or "
    "reversed in one component.",
    priority=3,
)
ANGLE = Symptom(
    "imbalance",
    "The wind crosses the height contours$where: its angle to the geostrophic wind$at is "
    "$measure. This happens when its frame or sign is wrong.",
    priority=3,
    large_scale=True,
)


def evaluate(snapshot: Snapshot) -> Output:
    """The ageostrophic wind at each level, with the terms of its regression."""
    for level in snapshot.levels("geopotential", "u", "v"):
        yield _residual(snapshot, level)


def _residual(snapshot: Snapshot, level: float) -> Residual:
    wind = snapshot.field("u", level), snapshot.field("v", level)
    gradient = snapshot.gradient("geopotential", level)
    (ua, va), balanced, cross = ageostrophic_wind(wind, gradient, inverse_coriolis(snapshot))
    slow = where_small(ua, snapshot.vorticity(level), snapshot.grid.coriolis, LOW_ROSSBY)
    parts = {"low_rossby": (slow, va), "wind": wind, "balanced": balanced, "turn": (cross,)}
    return Residual((ua, va), level, parts=parts)


def _regression(terms: Terms) -> tuple[Doubles, Doubles]:
    """The real and the imaginary part of sum(V conj(Vg)) / sum(|Vg|^2)."""
    wind, balanced, residual = (terms[name].rms ** 2 for name in ("wind", "balanced", "main"))
    return (wind + balanced - residual) / (2 * balanced), terms["turn"].mean / balanced


def _angle(terms: Terms) -> Doubles:
    along, across = _regression(terms)
    return np.degrees(np.arctan2(across, along))


def _gain_without_noise(terms: Terms, noise: float) -> Doubles:
    """Noise in height adds to |Vg|^2 and to nothing else of the regression."""
    balanced = terms["balanced"].rms ** 2
    return np.asarray(balanced / np.maximum(balanced - noise, 0))


def _undo_gain(
    cells: Cells, cell: tuple[int, int], ours: float, theirs: float
) -> tuple[str, float] | None:
    """Multiplies the wind to give it the reference's gain."""
    if not (ours > 0 and cells.evidence.own(cells.address)):
        return None
    wind, balanced, residual = (cells.terms[name].rms ** 2 for name in ("wind", "balanced", "main"))
    factor = theirs / ours
    square = factor**2 * wind - factor * (wind + balanced - residual) + balanced
    return f"Multiplying the winds by {number(factor, 3)}", square.item(cell)


def ageostrophic_limit(cells: Cells) -> Numbers:
    """In m/s, for the synoptic band. An eye wall or a mountain wave is not geostrophic at all."""
    if cells.band != "synoptic" or not free_of_friction(cells):
        return np.nan
    latitude = cells.dataset.options.min_latitude
    tropics = max(1, sin(radians(USUAL_MIN_LATITUDE)) / sin(radians(latitude)))
    limit = np.where(_is_average_weather(cells), MOST_OVER_A_CONTINENT, MOST_IN_A_STORM)
    return np.where(cells.area >= SYSTEM_AREA, limit * tropics, np.nan)


def _is_average_weather(cells: Cells) -> Mask:
    return ~cells.extreme & (cells.area >= WIDE_AREA)


def _regression_limit(cells: Cells, continental: float, regional: float) -> Numbers:
    in_range = HIGHEST_REGRESSION <= cells.level <= LOWEST_REGRESSION and not cells.near_ground
    if not in_range or cells.dataset.options.min_latitude < LEAST_MIN_LATITUDE:
        return np.nan
    above_ground = cells.dataset.knows_terrain or cells.level <= CLEAR_OF_PLATEAUS
    is_region = cells.in_regime("all") & (cells.area >= 1.5 * SYSTEM_AREA)
    is_continent = _is_average_weather(cells) & above_ground
    return np.where(is_continent, continental, np.where(is_region, regional, np.nan))


def rules(cells: Cells) -> Iterator[Rule]:
    """The rules for the ageostrophic wind, the gain and the angle."""
    match cells.metric:
        case "main":
            tolerance, symptom = Tolerance(1.35, 1.7, floor=1.0), Symptom("imbalance", priority=1)
            yield residual_rule(cells, tolerance, ageostrophic_limit(cells), symptom)
        case "gain":  # the wind reaches twice the geostrophic only in the tightest ridge
            tolerance = Tolerance(1.1, 1.17, floor=1.0).both_ways()
            limit, inputs = _regression_limit(cells, 1.5, 1.7), GEOSTROPHIC.inputs
            rule = residual_rule(cells, tolerance, limit, GAIN, floor_over="wind", clears=inputs)
            yield replace(rule, undo=partial(_undo_gain, cells))
        case "angle":  # flow 20 degrees across the contours doubles in six hours
            tolerance = Tolerance(6, 9, floor=degrees(1.5), difference=True).both_ways()
            limit = _regression_limit(cells, 20.0, 75.0)
            yield residual_rule(cells, tolerance, limit, ANGLE, floor_over="wind")


GEOSTROPHIC = Check(
    name="geostrophic",
    rank=20,
    title="Geostrophic imbalance",
    equation="|V - k x grad(Phi) / f|",
    citation="Bonavita (2024), doi:10.1029/2023GL107377; Pasquini et al., arXiv:2604.01454",
    inputs=("geopotential", "u", "v"),
    metrics={
        "main": Metric("The ageostrophic wind", "m/s"),
        "relative": Metric(
            "RMS ageostrophic wind over RMS wind",
            "1",
            formula=lambda terms: terms["main"].rms / terms["wind"].rms,
        ),
        "low_rossby": Metric("The ageostrophic wind where |vorticity / f| < 0.1", "m/s"),
        "gain": Metric(
            "Length of sum(V conj(Vg)) / sum(|Vg|^2), with V = u + iv",
            "1",
            formula=lambda terms: np.hypot(*_regression(terms)),
            without_noise=_gain_without_noise,
        ),
        "angle": Metric(
            "Its angle: how far the wind is turned anticlockwise from the geostrophic wind",
            "degrees",
            formula=_angle,
        ),
    },
    evaluate=evaluate,
    stacks=always,
    is_balance=True,
    rules=rules,
    require=require_coriolis,
    banded=True,
)
