"""Finds fields that no atmosphere could have: missing, constant, or far out of range.

Only points that the checks see are judged: those above ground, less the gaps that a reader can
account for (`forecast.gaps`).
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..core.constants import GRAVITY
from ..core.variables import UPPER_AIR
from ..forecast.model import Moment
from .snapshot import ALWAYS_ABOVE_GROUND, Snapshot, Survey

# Ranges in SI units. Each lies well beyond the extremes that have been observed.
POSSIBLE = {
    "temperature": (100.0, 360.0),
    "u": (-300.0, 300.0),
    "v": (-300.0, 300.0),
    "specific_humidity": (-0.02, 0.1),
    "omega": (-1000.0, 1000.0),
    "mslp": (800e2, 1150e2),
    "surface_pressure": (250e2, 1150e2),
    "t2m": (160.0, 350.0),
    "u10": (-150.0, 150.0),
    "v10": (-150.0, 150.0),
}
SCALE_HEIGHTS = (5000.0, 9200.0)  # m, of columns at 170 K and 315 K
SURFACE_HEIGHTS = (-1800.0, 1000.0)  # m, of 1000 hPa under the deepest low and the highest high
HIGHEST_PLATEAU = 500  # hPa
MIN_POINTS_FOR_CONSTANT = 9  # above ground, for a field to be called constant
MIN_SHARE_FOR_CONSTANT = 0.05  # of a level; the little that is above ground may be all alike
COARSE_OMEGA = 0.1  # Pa/s; a packing step that rounds ordinary vertical motion away
MAX_ZERO_SHARE = 0.2  # of a wind field; rounding to whole m/s gives fewer
MAX_MISSING_SHARE = 0.001  # of a field, beyond what all the snapshot's fields lack

Problem = Literal["missing", "constant", "impossible", "holes", "zeros", "outside"]
"""The kinds of defect. `zeros` and `outside` count only if they vary: see `over_time`."""


class Defect(NamedTuple):
    """A problem with one field of the forecast, the reference or the truth (its `role`)."""

    problem: Problem
    role: str
    variable: str
    level: float | None
    moment: Moment
    value: float
    """The constant, the worst value, or the share that is missing."""


def possible_range(variable: str, level: float | None) -> tuple[float, float]:
    """The least and greatest value in SI units that air can have, at a level in hPa."""
    if variable != "geopotential" or level is None:
        return POSSIBLE[variable]
    heights = sorted(height * np.log(1000 / level) for height in SCALE_HEIGHTS)
    return GRAVITY * (heights[0] + SURFACE_HEIGHTS[0]), GRAVITY * (heights[1] + SURFACE_HEIGHTS[1])


def defects(snapshot: Snapshot, role: str) -> list[Defect]:
    """The defects of the fields that have so far been read from the snapshot."""
    surveys = {
        key: _without_known_gaps(snapshot, *key, survey)
        for key, survey in list(snapshot.surveys.items())
        if key[0] in POSSIBLE or key[0] in UPPER_AIR
    }
    outside_domain = min((survey.missing for survey in surveys.values()), default=0)
    found = []
    if 0 < outside_domain < 1:
        found += [Defect("outside", role, *key, snapshot.moment, outside_domain) for key in surveys]
    for (variable, level), survey in surveys.items():
        if diagnosis := _diagnose(snapshot, variable, level, survey, outside_domain):
            found.append(Defect(diagnosis[0], role, variable, level, snapshot.moment, diagnosis[1]))
    return found


def _without_known_gaps(
    snapshot: Snapshot, variable: str, level: float | None, survey: Survey
) -> Survey:
    """The survey less the gaps that the reader can explain, unless the whole field is missing."""
    if not MAX_MISSING_SHARE < survey.missing < 1:
        return survey
    gaps = snapshot.forecast.known_gaps(variable, snapshot.moment, level)
    if gaps is None:
        return survey
    return survey._replace(missing=max(survey.missing - float(gaps.mean()), 0))


def _diagnose(
    snapshot: Snapshot, variable: str, level: float | None, survey: Survey, outside_domain: float
) -> tuple[Problem, float] | None:
    low, high = possible_range(variable, level)
    if survey.missing == 1:
        others = [s.missing for (_, at), s in snapshot.surveys.items() if at == level]
        gaps = snapshot.forecast.known_gaps(variable, snapshot.moment, level)
        if gaps is not None and gaps.all():  # the model's own levels do not reach it here
            return None
        is_below_ground = min(others) == 1 and _share_above_ground(snapshot, level) <= 0.5
        return None if is_below_ground else ("missing", 1)
    has_enough_points = survey.visible >= max(
        MIN_POINTS_FOR_CONSTANT / snapshot.grid.size, MIN_SHARE_FOR_CONSTANT
    )
    if survey.least == survey.greatest and has_enough_points:
        # Packing can flatten the tiny humidity and omega of the stratosphere.
        may_be_rounded_flat = (
            variable in ("specific_humidity", "omega") and (level or 0) < ALWAYS_ABOVE_GROUND
        )
        # Some producers write the lower boundary condition, no vertical motion, at 1000 hPa.
        is_boundary = variable == "omega" and (level or 0) >= 1000 and survey.least == 0
        # A model may also start from rest in the vertical.
        is_start = snapshot.forecast.has_start and not snapshot.moment.lead_hours
        is_boundary |= variable == "omega" and is_start and survey.least == 0
        step = snapshot.forecast.precision(variable, snapshot.moment, level)
        may_be_rounded_flat |= variable == "omega" and step >= COARSE_OMEGA
        return None if may_be_rounded_flat or is_boundary else ("constant", survey.least + 0.0)
    if survey.least < low or survey.greatest > high:
        return (
            "impossible",
            survey.least if low - survey.least > survey.greatest - high else survey.greatest,
        )
    if survey.missing - outside_domain > MAX_MISSING_SHARE:
        unexplained = survey.missing - outside_domain - (1 - _share_above_ground(snapshot, level))
        if unexplained > MAX_MISSING_SHARE and not _looks_like_mountains(snapshot, level):
            return "holes", unexplained
    return (
        ("zeros", survey.zeros)
        if variable in ("u", "v") and survey.zeros > MAX_ZERO_SHARE
        else None
    )


def over_time(found: Sequence[Defect], snapshots: int) -> list[Defect]:
    """The defects without the masks and calms that all of the `snapshots` have.

    Those are part of the dataset. One that comes and goes is a half-written step.
    """
    kept, shares = [], defaultdict(list)
    for defect in found:
        if defect.problem in ("outside", "zeros"):
            shares[defect[:4]].append(defect)
        else:
            kept.append(defect)
    masked = {defect.moment for defect in found if defect.problem == "outside"}
    for (problem, role, *_), series in shares.items():
        everywhere = len(masked if problem == "outside" else series) >= snapshots
        usual = min(defect.value for defect in series) if everywhere else 0
        margin = MAX_MISSING_SHARE if problem == "outside" else MAX_ZERO_SHARE
        kept += [
            defect._replace(
                problem="holes" if problem == "outside" else "zeros", value=defect.value - usual
            )
            for defect in series
            if role == "forecast" and defect.value - usual > margin
        ]
    return kept


def _share_above_ground(snapshot: Snapshot, level: float | None) -> float:
    """The share of points at which a level is surely above the lowest model level."""
    if level is None or level <= ALWAYS_ABOVE_GROUND:
        return 1
    if (near := snapshot.near_ground(level)) is None:
        # With the terrain unknown, take it that it hides no more than on the whole globe's land.
        return float(np.interp(level, (500, 600, 850, 925, 1000), (1, 0.9, 0.55, 0.51, 0)))
    return 1 - float(near.mean())


def _looks_like_mountains(snapshot: Snapshot, level: float | None) -> bool:
    """Whether, with the terrain unknown, every variable has a gap that only widens downwards."""
    if level is None or level <= HIGHEST_PLATEAU or snapshot.near_ground(level) is not None:
        return False
    aloft = [
        (at, s.missing) for (name, at), s in snapshot.surveys.items() if at and name in UPPER_AIR
    ]
    here = [missing for at, missing in aloft if at == level]
    is_shared = len(here) > 1 and max(here) - min(here) <= MAX_MISSING_SHARE
    return is_shared and all(missing >= min(here) for at, missing in aloft if at > level)
